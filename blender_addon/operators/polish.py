"""Tweak, Mirror and Smooth."""

from dataclasses import replace

from bpy.types import Context, Object, Operator

from ..jobs.runner import Outcome
from ..properties.settings import GenerateFields, KeyingFields, Options, PolishFields
from .base import ArmatureOperator, TaskOperator
from .generation import read_part


def _pick(owner: type, *names: str) -> dict[str, object]:
    return {name: owner.__annotations__[name] for name in names}


class _PolishOperator(ArmatureOperator):
    @classmethod
    def find_obstacle(cls, obj: Object) -> str | None:
        if obj.mode == "EDIT":
            return "Leave Edit Mode first."
        return TaskOperator.find_obstacle(obj)

    def announce(self, outcome: Outcome) -> None:
        self.report({"INFO"}, outcome.message)
        for warning in outcome.warnings:
            self.report({"WARNING"}, warning)


class BAD_MOTION_OT_tweak(_PolishOperator, Operator):
    bl_idname = "bad_motion.tweak"
    bl_label = "Tweak"
    bl_description = (
        "Spread the change that you posed on this frame over the frames around it. "
        "Planted feet stay"
    )
    __annotations__ = _pick(PolishFields, "falloff")

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.tweak import spread_tweak

        self.announce(spread_tweak(obj, self.option("falloff")))


class _RangeOperator(_PolishOperator, KeyingFields):
    __annotations__ = _pick(GenerateFields, "frame_end", "part", "keep_key_poses")

    def read_range(self) -> tuple[int, int]:
        return self.option("frame_start"), self.option("frame_end")

    def read_options(self, obj: Object) -> Options:
        part, keep = read_part(obj, self.option("part")), self.option("keep_key_poses")
        return replace(self.read_keying(), part=part, keep_key_poses=keep)


class BAD_MOTION_OT_mirror(_RangeOperator, Operator):
    bl_idname = "bad_motion.mirror"
    bl_label = "Mirror"
    bl_description = "Swap left and right in the range, blending into the frames around it"

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.polish import mirror_range

        self.announce(mirror_range(obj, *self.read_range(), self.read_options(obj)))


class BAD_MOTION_OT_smooth(_RangeOperator, Operator):
    bl_idname = "bad_motion.smooth"
    bl_label = "Smooth"
    bl_description = "Take the jitter out of the range. Planted feet stay"
    __annotations__ = _pick(PolishFields, "smoothing")

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.polish import smooth_range

        width, options = self.option("smoothing"), self.read_options(obj)
        self.announce(smooth_range(obj, *self.read_range(), width, options))
