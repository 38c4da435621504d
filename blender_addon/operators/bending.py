"""Bending the take to marks that have moved: from a button, a script, or the end of a drag."""

from typing import TYPE_CHECKING

from bpy.props import FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Object, Operator

from bad_core.errors import BadMotionError

from ..jobs.runner import Outcome, Steps
from ..properties.settings import KeyingFields
from ..ui.live import Drag
from .base import TaskOperator
from .constraints import find_object

if TYPE_CHECKING:
    from ..jobs.bending import Bend


class BAD_MOTION_OT_bend(TaskOperator, KeyingFields, Operator):
    bl_idname = "bad_motion.bend"
    bl_label = "Bend to Marks"
    bl_description = "Keep this take, and bend it to where its waypoints, pins and seats are now"

    target: StringProperty(
        name="Target",
        description="The object that has moved; otherwise all are met",
        options={"SKIP_SAVE"},
    )
    frame: IntProperty(name="Frame", description="When to move the hips", options={"SKIP_SAVE"})
    offset: FloatVectorProperty(
        name="Offset", description="How far to move the hips", subtype="XYZ", options={"SKIP_SAVE"}
    )

    def task(self, _context: Context, obj: Object) -> Steps[Outcome]:
        from ..jobs.bending import Bend, key_bends

        if self.properties.is_property_set("frame"):
            bend = Bend.plan(obj, (), self.frame)
        else:
            bend = Bend.plan(obj, [find_object(self.target)] if self.target else None)
        if bend is None:
            raise BadMotionError(
                f"The action of '{obj.name}' has no take through such a mark, or is a loop. "
                "Add a waypoint, a pin or a seat, and generate."
            )
        bend.offset = self.offset[:]
        return key_bends([bend], self.read_keying())


class _Release(TaskOperator, KeyingFields):
    bl_label = "Bend"

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return Drag.current is not None

    @classmethod
    def list_cast(cls, _context: Context) -> list[Object]:
        return [bend.obj for bend in Drag.current.bends] if Drag.current else []

    def task(self, _context: Context, _obj: Object) -> Steps[Outcome]:
        assert Drag.current
        return self._key(Drag.current.bends, Drag.current.moved)

    def _key(self, bends: "list[Bend]", moved: list[Object]) -> Steps[Outcome]:
        """A mark may be on its way to a new generation, so one out of reach is no error."""
        from ..jobs.bending import key_bends

        try:
            outcome = yield from key_bends(bends, self.read_keying())
        except BadMotionError as error:
            outcome = Outcome("The take was left as it was", (str(error),))
        # This undo step replaces the transform's, and must know what that one changed.
        for obj in moved:
            obj.update_tag(refresh={"OBJECT"})
        return outcome


class BAD_MOTION_OT_after_hips(_Release, Operator):
    bl_idname = "bad_motion.after_hips"
    bl_options = {"UNDO", "INTERNAL"}


# A grouped step takes the place of one of the same name, so one undo takes back mark and keys.
class BAD_MOTION_OT_after_translate(_Release, Operator):
    bl_idname = "bad_motion.after_translate"
    bl_options, bl_undo_group = {"UNDO_GROUPED", "INTERNAL"}, "Move"


class BAD_MOTION_OT_after_rotate(_Release, Operator):
    bl_idname = "bad_motion.after_rotate"
    bl_options, bl_undo_group = {"UNDO_GROUPED", "INTERNAL"}, "Rotate"


class BAD_MOTION_OT_after_resize(_Release, Operator):
    bl_idname = "bad_motion.after_resize"
    bl_options, bl_undo_group = {"UNDO_GROUPED", "INTERNAL"}, "Resize"
