"""Following a mark while Blender's own Move, Rotate or Scale drags it, and keying the release."""

from collections.abc import Iterator
from itertools import chain
from time import monotonic
from typing import TYPE_CHECKING, ClassVar

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Object, Scene

from bad_core.errors import BadMotionError

from ..jobs.runner import TaskRunner, cancel_active
from ..properties.cast import list_targets
from ..redraw import redraw

if TYPE_CHECKING:
    from ..jobs.bending import Bend
    from .ghost_shapes import Ghosts

_TICK, _READING = 0.005, 0.05  # seconds
_RELEASES = {f"TRANSFORM_OT_{name}": f"after_{name}" for name in ("translate", "rotate", "resize")}
_DATA_IS_REPLACED = ("load_pre", "undo_pre", "redo_pre")


class Drag:
    """From the first move of the mouse until the keys are written."""

    current: ClassVar["Drag | None"] = None
    last_step: ClassVar[int] = 0
    """The last finished operator that has been seen, by its address."""

    def __init__(self, moved: list[Object], bends: "list[Bend]", refusal: str = "") -> None:
        self.moved, self.bends, self.refusal = moved, bends, refusal
        self.ghosts: list[Ghosts] = []
        self.updates = 0
        self.release = ""
        """The operator that will key it, once it has been let go."""
        self.run: TaskRunner | None = None
        self.held = False
        """Whether the mouse has a point of the trail."""
        self._reading: Iterator[None] = chain(*(bend.read() for bend in bends))
        self._shown: object = None

    def start(self) -> None:
        Drag.current = self
        if not bpy.app.timers.is_registered(_tick):
            bpy.app.timers.register(_tick)

    def follow(self) -> None:
        """Only where the marks are now is worked out, so the ghosts never fall behind."""
        from .ghost_shapes import shape_bent_take

        deadline = monotonic() + _READING
        for _ in self._reading:
            if monotonic() > deadline:
                return
        places = [obj.matrix_world.copy() for obj in self.moved], [b.offset for b in self.bends]
        if places == self._shown:
            return
        self._shown = places
        if self.bends:
            try:
                self.ghosts = [shape_bent_take(b, b.preview(self.moved)) for b in self.bends]
                self.refusal, self.updates = "", self.updates + 1
            except BadMotionError as error:
                self.refusal = str(error)
        redraw("WINDOW")


def _is_transforming() -> bool:
    windows = bpy.context.window_manager.windows
    return any(op and op.bl_idname in _RELEASES for w in windows for op in w.modal_operators)


def _take_release() -> str:
    """The operator for a transform that has been confirmed since the last look, if one has."""
    done = bpy.context.window_manager.operators
    address, Drag.last_step = Drag.last_step, done[-1].as_pointer() if done else 0
    return _RELEASES.get(done[-1].bl_idname, "") if done and address != Drag.last_step else ""


@persistent
def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    drag, context = Drag.current, bpy.context
    if bpy.app.background or (drag and not drag.run):
        return
    release = _take_release()
    if not (scene.bad_motion.live and context.mode == "OBJECT" and (release or _is_transforming())):
        return
    if TaskRunner.active not in (None, drag and drag.run):
        return
    moved = list(context.view_layer.objects.selected)
    cast = [obj for obj in scene.objects if obj.type == "ARMATURE" and obj.bad_motion.version]
    cast = [obj for obj in cast if not set(moved).isdisjoint(list_targets(obj))]
    if not cast or any(obj.bad_motion.takes.actions for obj in cast):
        return
    from ..jobs.bending import list_bends
    from ..keys.strips import list_playing_curves

    # Reading the take changes the frame, which would pull an animated object from the mouse.
    paths = (fcurve.data_path for obj in moved for fcurve in list_playing_curves(obj))
    is_keyed = any(path.startswith(("location", "rotation", "scale")) for path in paths)
    if is_keyed:
        return
    if not any(
        each.is_updated_transform and each.id.original in moved for each in depsgraph.updates
    ):
        return
    # The newest drag wins, and takes on the marks of one that is still waiting for its keys.
    if drag and TaskRunner.active:
        cancel_active()
        moved, release = [*{*moved, *drag.moved}], release or drag.release * bool(drag.moved)
    try:
        drag = Drag(moved, list_bends(moved))
    except BadMotionError as error:
        drag = Drag(moved, [], str(error))
    drag.release = release
    drag.start()


def _tick() -> float | None:
    if (drag := Drag.current) is None:
        return None
    try:
        if drag.run:
            is_over = TaskRunner.active is not drag.run
        elif drag.held or _is_transforming():
            drag.follow()
            is_over = False
        else:
            is_over = not _let_go(drag)
    except BaseException:
        Drag.current = None
        raise
    if is_over:
        _forget()
    return None if is_over else _TICK


def _let_go(drag: Drag) -> bool:
    """Start keying, unless the drag was cancelled."""
    drag.release = _take_release() or drag.release
    if drag.release and drag.bends and not TaskRunner.active:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            getattr(bpy.ops.bad_motion, drag.release)("INVOKE_DEFAULT", True)
        drag.run = TaskRunner.active
    return drag.run is not None


@persistent
def _forget(*_args: object) -> None:
    if Drag.current:
        Drag.current = None
        redraw("WINDOW")


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_on_update)
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).append(_forget)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_on_update)
    for name in _DATA_IS_REPLACED:
        getattr(bpy.app.handlers, name).remove(_forget)
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    Drag.current = None
