"""Choosing among variations."""

from bpy.props import IntProperty
from bpy.types import Context, Object, Operator

from bad_core.errors import BadMotionError

from .base import ArmatureOperator


class _Choosing(ArmatureOperator):
    @classmethod
    def obstacle(cls, obj: Object) -> str | None:
        if obj.animation_data and obj.animation_data.use_tweak_mode:
            return "Leave tweak mode first."
        return None if obj.bad_motion.takes.actions else "Make some variations first."


class BAD_MOTION_OT_show_take(_Choosing, Operator):
    bl_idname = "bad_motion.show_take"
    bl_label = "Show Take"
    # Looking is no edit: one undo takes all the variations back.
    bl_options: set[str] = set()

    number: IntProperty(name="Take", description="From 1; 0 is what was there before", min=0)

    @classmethod
    def description(cls, _context: Context, properties: Operator) -> str:
        return f"Play take {properties.number}" if properties.number else "Play the old animation"

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.delivery import show_take

        if self.number > (count := len(obj.bad_motion.takes.actions)):
            raise BadMotionError(f"There is no take {self.number}: there are {count}.")
        show_take(obj, self.number)


class BAD_MOTION_OT_keep_take(_Choosing, Operator):
    bl_idname = "bad_motion.keep_take"
    bl_label = "Keep"
    bl_description = "Keep the take that is playing, and delete the others"

    @classmethod
    def obstacle(cls, obj: Object) -> str | None:
        chosen = obj.bad_motion.takes.shown
        return super().obstacle(obj) or (None if chosen else "Show the take to keep first.")

    def act(self, context: Context, obj: Object) -> None:
        from ..jobs.delivery import keep_shown_take

        context.scene.bad_motion.seed = keep_shown_take(obj)


class BAD_MOTION_OT_discard_takes(_Choosing, Operator):
    bl_idname = "bad_motion.discard_takes"
    bl_label = "Discard"
    bl_description = "Delete all the takes, and go back to what was there. Keys that you set stay"

    def act(self, _context: Context, obj: Object) -> None:
        from ..jobs.delivery import discard_takes

        for warning in discard_takes(obj):
            self.report({"WARNING"}, warning)
