"""Putting a motion file on an armature."""

from pathlib import Path

from bpy.types import Object

from bad_core import Motion

from .. import rig
from ..properties.character import check_version
from ..properties.settings import Options
from .context_frames import check_editable
from .output import Segment, choose_root_motion, write_segments
from .runner import Outcome, Steps


def apply_file(
    obj: Object, path: Path, start: int, options: Options, up: str | None
) -> Steps[Outcome]:
    check_version(obj)
    yield from rig.learn_controls(obj)
    rig.check(obj)
    motion = Motion.load(path, up)
    yield None
    keys = rig.compute_keys(
        obj,
        motion,
        start,
        root_motion=choose_root_motion(options),
        plant_feet=options.plant_feet,
        new_action=options.destination == "NEW",
    )
    yield None
    end = int(keys.frames[-1])
    if options.destination != "NEW":
        check_editable(obj, start, end)
    edit, warnings = write_segments(obj, [Segment(keys)], options, path.stem, False)
    place = " in an NLA strip" if edit.destination == "STRIP" else ""
    return Outcome(f"Applied {path.name} to frames {start} to {end}{place}", tuple(warnings))
