"""Keying a motion onto an armature and reading it back, without the operators."""

from blender_addon import rig
from blender_addon.keys import write_curves


def animate(obj, motion, *frames, **options):
    keys = rig.compute_keys(obj, motion, *frames, **options)
    write_curves(obj, keys.frames, keys.curves)
    return keys


def read(obj, frames):
    placement = rig.find_placement(obj, frames)
    return rig.read_motion(obj, frames, placement), placement
