"""Points on the hips' trail that can be dragged."""

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Event, Gizmo, GizmoGroup, Object, Operator
from bpy_extras import view3d_utils
from mathutils import Vector
from mathutils.geometry import intersect_line_plane

from bad_core.errors import BadMotionError

from .. import rig
from ..operators.base import TaskOperator
from ..properties.cast import find_armature
from ..properties.entries import list_constraints, read_span
from . import key_cache
from .live import Drag
from .overlays import draw_dot

_EVERY = 0.5  # seconds
_GRAB = 9  # pixels
_UP = Vector((0, 0, 1))


def find_handles(context: Context) -> dict[int, Vector]:
    """By frame, where each is in the region. None lies where a mark holds the hips."""
    obj: Object = find_armature(context)
    handles: dict[int, Vector] = {}
    every = max(round(_EVERY * rig.scene_fps(context.scene)), 1)
    held = [read_span(k, e) for k, _, e in list_constraints(obj) if k in ("waypoints", "seats")]
    trail = key_cache.root_trail(obj)
    last, place_before = trail[0]
    height = abs(place_before[2] - obj.matrix_world.translation.z)
    for frame, place in trail:
        is_free = not any(start - every < frame < end + every for start, end in held)
        # Where the body stands they would all lie on it, and on each other.
        is_apart = (Vector(place) - Vector(place_before)).xy.length > height / 4
        if frame >= last + every and is_free and is_apart:
            last, place_before = frame, place
            if seen := view3d_utils.location_3d_to_region_2d(
                context.region, context.region_data, place
            ):
                handles[frame] = seen
    return handles


class BAD_MOTION_GT_trail(Gizmo):
    bl_idname = "BAD_MOTION_GT_trail"

    def draw(self, context: Context) -> None:
        scale = context.preferences.system.ui_scale
        for frame, place in find_handles(context).items():
            is_hot = self.is_highlight and frame == self.group.arguments.frame
            draw_dot(place, (6 if is_hot else 4) * scale, is_hot)

    def test_select(self, context: Context, location: tuple[int, int]) -> int:
        handles = find_handles(context).items()
        near = [((place - Vector(location)).length, frame) for frame, place in handles]
        if not near or min(near)[0] > _GRAB * context.preferences.system.ui_scale:
            return -1
        self.group.arguments.frame = min(near)[1]
        return 0


class BAD_MOTION_GGT_trail(GizmoGroup):
    bl_label = "Hips' Trail"
    bl_space_type, bl_region_type = "VIEW_3D", "WINDOW"
    bl_options = {"PERSISTENT", "SCALE"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        settings, obj = context.scene.bad_motion, find_armature(context)
        shown = settings.show_overlays and context.space_data.overlay.show_overlays
        # In Pose Mode they would take the clicks that are meant for bones.
        if not (obj and shown and settings.live and context.mode == "OBJECT") or Drag.current:
            return False
        is_free = obj.bad_motion.version and not TaskOperator.find_obstacle(obj)
        return bool(is_free and key_cache.root_trail(obj))

    def setup(self, _context: Context) -> None:
        gizmo = self.gizmos.new(BAD_MOTION_GT_trail.bl_idname)
        self.arguments = gizmo.target_set_operator(BAD_MOTION_OT_drag_hips.bl_idname)


class BAD_MOTION_OT_drag_hips(Operator):
    bl_idname = "bad_motion.drag_hips"
    bl_label = "Drag the Hips"
    bl_description = "Bend the take through another place. Hold Ctrl to raise or lower the hips"
    bl_options = {"INTERNAL", "BLOCKING"}

    frame: IntProperty(options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        from ..jobs.bending import Bend

        obj = find_armature(context)
        try:
            bend = Bend.plan(obj, (), self.frame)
        except BadMotionError as error:
            self.report({"WARNING"}, str(error))
            return {"CANCELLED"}
        if bend is None:
            return {"CANCELLED"}
        self._place = Vector(dict(key_cache.root_trail(obj))[self.frame])
        self._mouse = event.mouse_region_x, event.mouse_region_y
        self._drag = Drag([], [bend])
        self._drag.held = True
        self._drag.start()
        context.workspace.status_text_set("Hold Ctrl to raise or lower the hips. Esc cancels")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type in ("ESC", "RIGHTMOUSE") or Drag.current is not self._drag:
            self.cancel(context)
            return {"CANCELLED"}
        (bend,), mouse = self._drag.bends, (event.mouse_region_x, event.mouse_region_y)
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            self._drag.release = "after_hips" * any(bend.offset)
            self.cancel(context)
            return {"FINISHED"}
        if mouse != self._mouse:
            step = self._project(context, mouse, event) - self._project(context, self._mouse, event)
            step = step * _UP if event.ctrl else step - step * _UP
            bend.offset, self._mouse = (Vector(bend.offset) + step)[:], mouse
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        self._drag.held = False
        context.workspace.status_text_set(None)

    def _project(self, context: Context, mouse: tuple[int, int], event: Event) -> Vector:
        """Onto the level of the hips; with Ctrl, or seen from that level, square to the view."""
        view = context.region, context.region_data
        ahead = context.region_data.view_rotation @ _UP
        facing = view3d_utils.region_2d_to_location_3d(*view, mouse, self._place)
        if event.ctrl or abs(ahead.z) < 0.2:
            return facing
        eye = view3d_utils.region_2d_to_origin_3d(*view, mouse)
        return intersect_line_plane(eye, facing, self._place, _UP) or facing


register, unregister = bpy.utils.register_classes_factory(
    [BAD_MOTION_OT_drag_hips, BAD_MOTION_GT_trail, BAD_MOTION_GGT_trail]
)
