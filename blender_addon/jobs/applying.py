"""Putting a motion file on an armature."""

from pathlib import Path

from bpy.types import Object

from bad_core import Motion

from .. import rig
from ..properties.staging import check_unlocked, check_version
from .delivery import Piece, deliver
from .request import Keying
from .running import Outcome, Steps
from .surroundings import check_time


def apply_file(
    obj: Object, path: Path, start: int, keying: Keying, up: str | None
) -> Steps[Outcome]:
    check_version(obj)
    rig.check(obj)
    motion = Motion.load(path, up)
    yield None
    keys = rig.compute_keys(
        obj,
        motion,
        start,
        root_motion=keying.root_motion,
        plant_feet=keying.plant_feet,
        new_action=keying.destination == "NEW",
    )
    yield None
    end = int(keys.frames[-1])
    if keying.destination != "NEW":
        check_time(obj, start, end)
        check_unlocked(obj, start, end)
    delivery = deliver(obj, [Piece(keys)], keying, path.stem, False)
    place = " in an NLA strip" if delivery.destination == "STRIP" else ""
    return Outcome(
        f"Applied {path.name} to frames {start} to {end}{place}", tuple(delivery.warnings)
    )
