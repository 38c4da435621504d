"""Which controls of a control rig get the keys, and the user's corrections."""

from bpy.types import Context, Object, Panel

from bad_core.retarget.slots import LABELS

from ... import rig, runtime
from ...properties.cast import find_armature
from ...rig.stored_map import name_control_field
from ..panels import _Subpanel as Subpanel


class BAD_MOTION_PT_controls(Subpanel, Panel):
    bl_label = "Controls"
    bl_order = 90

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = find_armature(context)
        return obj is not None and bool(obj.bad_motion_bones.learned)

    def draw(self, context: Context) -> None:
        obj: Object = find_armature(context)
        known, stored = rig.find_known_controls(obj), obj.bad_motion_bones
        in_use = {control.slot: control.name for control in known.keyed} if known else {}
        runtime.paragraph(self.layout, "Found by trying the rig. Pick a bone to key it instead.")
        column = self.layout.column(align=True)
        for slot, label in LABELS.items():
            field = name_control_field(slot)
            if slot in in_use or getattr(stored, field):
                row = column.row(align=True)
                row.label(text=label.title())
                row.label(text=in_use.get(slot, ""), translate=False)
                row.prop_search(stored, field, obj.data, "bones", text="")
