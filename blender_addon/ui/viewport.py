"""Drawing the character's path along the floor of the 3D viewport."""

import bpy
import gpu

from ..properties.staging import armature_of
from . import insight, painting

_TRAIL = (0.35, 0.62, 1.0, 0.9)


def _draw() -> None:
    context = bpy.context
    obj = armature_of(context)
    shown = context.scene.bad_motion.show_overlays and context.space_data.overlay.show_overlays
    # Only characters that the add-on has been used on.
    if obj and shown and obj.bad_motion.version and len(trail := insight.root_trail(obj)) > 1:
        gpu.state.depth_test_set("NONE")
        painting.line(trail, _TRAIL, 2.5 * context.preferences.system.ui_scale)


register, unregister = painting.overlay(bpy.types.SpaceView3D, _draw, "POST_VIEW")
