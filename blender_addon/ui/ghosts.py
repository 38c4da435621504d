"""Drawing ghosts: of a take that is being dragged, of key poses, and of the other takes."""

import colorsys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import blf
import bpy
import gpu
from bpy.types import Object
from gpu_extras.batch import batch_for_shader

from bad_core.errors import BadMotionError

from ..jobs.runner import TaskRunner
from ..properties.cast import find_armature
from ..redraw import redraw
from . import key_cache
from .live import Drag
from .overlays import draw_line

if TYPE_CHECKING:
    from .ghost_shapes import Ghosts

Colour = tuple[float, float, float]
_BENT, _MARKED, _REFUSED = (0.45, 0.72, 1.0), (0.5, 1.0, 0.6), (1.0, 0.35, 0.3)
_KEY_POSE = (1.0, 0.75, 0.2)
_OPACITY = 0.6
_read: dict[str, tuple[object, Any]] = {}
"""For each kind of ghost, what it was read from, and what was found."""
_handlers: list[object] = []


def list_ghosts(obj: Object) -> Iterator[tuple["Ghosts", Colour, int]]:
    """Those that were asked for, each with its take's number or 0. They come a redraw late."""
    scene, takes = bpy.context.scene, obj.bad_motion.takes
    if not (scene.bad_motion.ghost_key_poses or (scene.bad_motion.ghost_takes and takes.actions)):
        return
    from ..jobs.ghost_poses import read_key_poses, read_takes
    from .ghost_shapes import shape_poses

    # An object that travels is no reason to read again.
    place = obj.matrix_world.copy() if not key_cache.moves_itself(obj) else None
    if scene.bad_motion.ghost_key_poses and (frames := key_cache.key_poses(obj)):
        state = place, frames, key_cache.posed_values(obj)
        if found := _look_up("poses", obj, state, partial(read_key_poses, frames=frames)):
            yield shape_poses(found[0], [*range(len(found[0]))], found[1]), _KEY_POSE, 0
    if scene.bad_motion.ghost_takes and takes.actions and takes.request:
        state = place, [take.action and take.action.session_uid for take in takes.actions], []
        if not (found := _look_up("takes", obj, state, read_takes)):
            return
        motions, span, placement = found
        for number, motion in enumerate(motions, 1):
            at = min(max(scene.frame_current - span.start, 0) // span.step, len(span) - 1)
            if number != takes.shown:
                colour = colorsys.hsv_to_rgb(number * 0.38 % 1, 0.55, 1)
                yield shape_poses(motion, [at], placement), colour, number


def _look_up(kind: str, obj: Object, state: object, read: Callable[[Object], Any]) -> Any:
    """Drawing code may not change the frame, so a timer does the reading."""
    uid = obj.session_uid

    def refresh() -> float | None:
        windows = bpy.context.window_manager.windows
        running = [op.bl_idname for window in windows for op in window.modal_operators if op]
        if TaskRunner.active or any(name.startswith("TRANSFORM_OT") for name in running):
            return 0.1
        now = find_armature(bpy.context)
        if _read.get(kind, [None])[0] == (uid, state) and now and now.session_uid == uid:
            with suppress(BadMotionError):  # The panel says what is wrong with the rig or takes.
                _read[kind] = (uid, state), read(now)
            redraw("WINDOW")
        return None

    if _read.get(kind, [None])[0] != (uid, state):
        _read[kind] = (uid, state), None
        bpy.app.timers.register(refresh)
    return _read[kind][1]


def _find_asked() -> list[tuple["Ghosts", Colour, int]]:
    context = bpy.context
    obj = context.space_data.overlay.show_overlays and find_armature(context)
    return list(list_ghosts(obj)) if obj and obj.mode != "EDIT" else []


def _draw_bodies() -> None:
    for ghosts, colour, number in _find_asked():
        _draw(ghosts, colour, colour, has_trail=bool(number))
    if drag := Drag.current:
        colours = (_REFUSED, _REFUSED) if drag.refusal else (_BENT, _MARKED)
        for ghosts in drag.ghosts:
            _draw(ghosts, *colours, has_trail=True)


def _draw(ghosts: "Ghosts", colour: Colour, marked: Colour, has_trail: bool) -> None:
    colours = ghosts.shades[:, None] * (*colour, 0)
    colours[: ghosts.marked] = ghosts.shades[: ghosts.marked, None] * (*marked, 0)
    colours[:, 3] = _OPACITY
    shader = gpu.shader.from_builtin("SMOOTH_COLOR")
    content = {"pos": ghosts.points, "color": colours.astype("f")}
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    gpu.state.face_culling_set("BACK")
    batch_for_shader(shader, "TRIS", content, indices=ghosts.triangles).draw(shader)
    gpu.state.face_culling_set("NONE")
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")
    if has_trail:
        draw_line(
            ghosts.trail.tolist(), (*marked, 0.9), 2 * bpy.context.preferences.system.ui_scale
        )


def _draw_words() -> None:
    from bpy_extras.view3d_utils import location_3d_to_region_2d

    context, scale = bpy.context, bpy.context.preferences.system.ui_scale
    words = []
    for ghosts, colour, number in _find_asked():
        top = ghosts.points[ghosts.points[:, 2].argmax()]
        if number and (at := location_3d_to_region_2d(context.region, context.region_data, top)):
            words.append((str(number), at.x - 4 * scale, at.y + 6 * scale, colour))
    lines = textwrap.wrap(Drag.current.refusal, 80) if Drag.current else []
    for row, line in enumerate(reversed(lines)):
        words.append((line, 70 * scale, (24 + 18 * row) * scale, _REFUSED))
    for text, x, y, colour in words:
        blf.size(0, 13 * scale)
        blf.color(0, *colour, 1)
        blf.position(0, x, y, 0)
        blf.draw(0, text)


def register() -> None:
    for draw, stage in ((_draw_bodies, "POST_VIEW"), (_draw_words, "POST_PIXEL")):
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    _read.clear()
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
