"""Putting a motion file on an armature."""

from dataclasses import replace
from pathlib import Path

from bpy.types import Object

from bad_core import Motion

from .. import rig
from ..keys import survey
from ..keys.destinations import choose_destination
from ..properties.staging import check_unlocked
from .delivery import Piece, deliver
from .request import Keying
from .running import Outcome, Steps


def apply_file(
    obj: Object, path: Path, start: int, keying: Keying, up: str | None
) -> Steps[Outcome]:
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
    body = survey.body_curves(obj, rig.bones_of(obj))
    destination = choose_destination(obj, keying.destination, body, range(start, end + 1))
    if destination != "NEW":
        check_unlocked(obj, start, end)
    warnings = deliver(
        obj, [Piece(keys)], replace(keying, destination=destination), path.stem, False
    )
    return Outcome(f"Applied {path.name} to frames {start} to {end}", tuple(warnings))
