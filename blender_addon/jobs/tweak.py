"""Spreading a change of pose on one frame over the frames around it."""

from contextlib import ExitStack
from dataclasses import replace
from math import ceil, floor

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .. import rig
from ..keys.actions import check_writable
from ..keys.coverage import find_animated_span, find_body_curves, list_keyed_frames
from ..keys.key_poses import find_key_poses
from ..keys.strips import list_playing_curves
from ..keys.tweaked_keys import undo_tweaked_keys
from ..properties.character import check_version
from ..properties.settings import Options
from ..rig.evaluated_pose import (
    ensure_evaluated,
    find_scene,
    read_matrices,
    read_world_poses,
    save_pose,
)
from ..rig.fcurves import rotation_property
from .context_frames import check_editable
from .editable import make_editable
from .output import Segment, refresh_pose, trying, write_segments
from .runner import Outcome
from .tweak_legs import Leg, count_fade_frames, fade, find_legs
from .tweak_poses import Change, Take

_FALLOFF_SECONDS = (0.5, 2.0)  # the least and the most that is chosen
_CALM = 0.5  # The share of a joint's usual top acceleration that a tweak may add.
_PRECISION = 0.005  # metres; fine, since the misses of one tweak after another add up
_OPTIONS = Options("CURRENT", "AUTO", plant_feet=False, tolerance=0.0)


def spread_tweak(obj: Object, falloff: int) -> Outcome:
    """Spread how the pose differs from the animation on this frame. A `falloff` of 0 is chosen."""
    check_version(obj)
    check_writable(obj)
    scene, posed = find_scene(obj), read_matrices(obj.pose.bones, "matrix_basis")
    frame, fps = scene.frame_current, rig.scene_fps(scene)
    with ExitStack() as undo:
        undo.callback(save_pose(obj))
        with ensure_evaluated(obj):
            wanted = read_world_poses(obj)
        bones = rig.find_keyed_bones(obj)
        span = find_animated_span(obj, find_body_curves(obj, bones))
        if not span or not span[0] <= frame <= span[1] or span[1] - span[0] < 2:
            raise BadMotionError(f"'{obj.name}' has no animation to tweak on frame {frame}.")
        _unpose(obj, bones, frame, undo)
        reach = max(falloff, round(_FALLOFF_SECONDS[1] * fps))
        first, last = max(frame - reach, ceil(span[0])), min(frame + reach, floor(span[1]))
        old, at = Take.read(obj, np.arange(first, last + 1)), frame - first
        changes = Change.find(obj, old, at, posed)
        if not changes:
            raise BadMotionError(
                f"No animated control differs from the animation on frame {frame}. Pose one first."
            )
        size = float(transforms.scale_of(rig.find_placement(obj, [frame]).matrix))
        falloff = falloff or _choose_falloff(obj, old, at, wanted, fps)
        legs = find_legs(obj, old, at, wanted, changes, falloff, size, fps)
        weights = fade(np.abs(old.frames - frame), falloff)
        new = replace(old, bases=old.bases.copy())
        for name, change in changes.items():
            own = next((leg.weights for leg in legs if name in leg.controls), weights)
            change.apply(new.bases[:, obj.pose.bones.find(name)], own)
        moving = np.flatnonzero(weights + sum(leg.weights for leg in legs))
        knots = _find_knots(obj, list(changes), old.frames)
        run = _widen(moving[0], moving[-1], knots, len(old.frames))
        frames = old.frames[run].tolist()
        check_editable(obj, frames[0], frames[-1])
        joins = (frames[0] > span[0], frames[-1] < span[1])
        warnings = _hold_feet(obj, old, new, run, joins, legs, size)

        keys = new.make_keys(obj, old, run, size)
        poses = find_key_poses(
            obj, list({c.group for c in keys.curves}), frames[0], frames[-1], fps
        )
        if len(knots):
            exact = [frame, *poses, *old.frames[knots].tolist()]
            keys = make_editable(obj, keys, replace(_OPTIONS, precision=_PRECISION), exact, False)
        warnings += write_segments(obj, [Segment(keys, joins, poses)], _OPTIONS, "Tweak", True)[1]
        undo.pop_all()
    return Outcome(f"Spread the tweak over frames {frames[0]} to {frames[-1]}", tuple(warnings))


def _unpose(obj: Object, bones: list[str], frame: int, undo: ExitStack) -> None:
    """Go back to what played before the tweak, whether or not it was keyed."""
    # A body bone that was away from its place would have got keys for that.
    places = {obj.pose.bones[name].path_from_id("location"): name for name in bones}
    undo_tweaked_keys(obj, frame, places, undo)
    animated = {fcurve.data_path for fcurve in list_playing_curves(obj)}
    for path, name in places.items():
        bone = obj.pose.bones[name]
        if path not in animated and bone.path_from_id(rotation_property(bone)) in animated:
            bone.location = (0, 0, 0)
    refresh_pose()


def _choose_falloff(obj: Object, old: Take, at: int, wanted: Array, fps: float) -> int:
    """The shortest with which no joint is hurried."""
    joints = [obj.pose.bones.find(name) for name in rig.find_bone_map(obj).values()]
    paths = old.poses[:, joints][..., :3, 3]
    moves = rot.length(wanted[joints, :3, 3] - paths[at])
    usual = np.percentile(rot.length(np.diff(paths, 2, axis=0)), 95, axis=0)
    frames = count_fade_frames(moves, _CALM * usual)
    return ceil(float(np.clip(frames, *np.multiply(_FALLOFF_SECONDS, fps))))


def _find_knots(obj: Object, bones: list[str], frames: Array) -> Array:
    """Which of `frames` have keys, if the bones have editable curves there; otherwise none."""
    keyed = list_keyed_frames(obj, find_body_curves(obj, bones), int(frames[0]), int(frames[-1]))
    knots = np.flatnonzero(np.isin(frames, keyed))
    return knots if len(knots) < 0.6 * len(frames) else knots[:0]


def _widen(first: int, last: int, knots: Array, count: int) -> slice:
    """Out to frames that don't change, and to the keys that are there if those are few."""
    first = max(knots[knots < first], default=max(first - 1, 0))
    return slice(first, min(knots[knots > last], default=min(last + 1, count - 1)) + 1)


def _hold_feet(
    obj: Object,
    old: Take,
    new: Take,
    run: slice,
    joins: tuple[bool, bool],
    legs: list[Leg],
    size: float,
) -> list[str]:
    """Correct the legs of `new` until Blender puts the feet where they belong. Returns warnings."""
    astray = legs
    for correct in (Leg.place_target, Leg.bend, Leg.bend, None):
        with trying(obj, Segment(new.make_keys(obj, old, run, size), joins)):
            seen = Take.read(obj, old.frames[run]).poses
        for leg in legs if correct is Leg.place_target else ():
            leg.ease_landings(seen, run)
        astray = [leg for leg in legs if leg.measure_miss(seen, run) > 1e-3]
        if not (astray and correct):
            break
        for leg in astray:
            correct(leg, new.bases[run], seen, run)
    warnings = [
        f"The {leg.side} foot slides, as it takes no step nearby." for leg in legs if leg.slides
    ]
    return warnings + [
        f"The {leg.side} leg is too short to keep its foot in place."
        for leg in astray
        if leg.measure_miss(seen, run) > 0.01
    ]
