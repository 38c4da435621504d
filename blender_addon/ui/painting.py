"""Shapes for the overlays, and keeping an overlay's draw handler."""

from collections.abc import Callable, Sequence

import gpu
from bpy.types import Space
from gpu_extras.batch import batch_for_shader

Colour = tuple[float, float, float, float]
Points = Sequence[Sequence[float]]

KEY_POSE: Colour = (1.0, 0.75, 0.2, 1.0)
WAYPOINT: Colour = (0.4, 0.9, 0.5, 1.0)
PIN: Colour = (1.0, 0.4, 0.45, 1.0)


def fill(corners: Points, colour: Colour) -> None:
    """A convex shape."""
    triangles = [(0, index, index + 1) for index in range(1, len(corners) - 1)]
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "TRIS", {"pos": corners}, indices=triangles).draw(shader)
    gpu.state.blend_set("NONE")


def box(left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
    fill([(left, bottom), (right, bottom), (right, top), (left, top)], colour)


def line(points: Points, colour: Colour, width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width)
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "LINE_STRIP", {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")


def overlay(
    space: type[Space], draw: Callable[[], None], stage: str
) -> tuple[Callable[[], None], Callable[[], None]]:
    """The functions that register and unregister `draw` in an editor."""
    handles = []

    def register() -> None:
        handles.append(space.draw_handler_add(draw, (), "WINDOW", stage))

    def unregister() -> None:
        space.draw_handler_remove(handles.pop(), "WINDOW")

    return register, unregister
