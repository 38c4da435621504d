"""The take that is playing, read back and bent to marks that have moved."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import bpy
import numpy as np
from bpy.types import Object

from bad_core import Motion
from bad_core.constraints import Constraint, KeyPose, Path, Pin, Seat, Waypoint
from bad_core.motion import skeleton
from bad_core.motion.blending import concatenate
from bad_core.motion.ground import bearing
from bad_core.motion.rotations import Array
from bad_core.request import Block, Request
from bad_core.retarget import transforms
from bad_core.solver.bending import bend_take, move_hips
from bad_core.solver.feasibility import check_possible
from bad_core.solver.route import stepping_speed
from bad_core.terrain.mesh import Ground

from .. import rig, runtime
from ..properties.cast import find_carriers
from ..properties.character import check_version, find_blocks
from ..properties.entries import list_constraints, read_span, read_target
from ..properties.settings import Options
from ..rig.binding import bind
from .bend_range import Mark, find_bend_range
from .constraints import SceneConstraints, is_put_aside
from .context_frames import ContextFrames, keeping_poses
from .ground import read_ground
from .output import Segment, writing
from .runner import Outcome, Steps

_FRAMES_A_STEP = 32
_MOST_HASTE, _STROLL = 1.35, 1.0  # a ratio, and metres a second


@dataclass(eq=False)
class Bend:
    """One character's frames. `read` them once; `preview` can then follow the marks."""

    obj: Object
    moved: list[Mark]
    window: ContextFrames
    key_poses: list[int]
    hips: int | None = None
    """The frame on which the hips are dragged by `offset`, which is in the world."""
    offset: Sequence[float] = (0, 0, 0)
    _parts: list[Motion] = field(default_factory=list)
    _seen: dict[Constraint, tuple[Object, Array]] | None = None
    _ground: Ground | None = None
    placement: rig.Placement = field(init=False)

    @classmethod
    def plan(
        cls, obj: Object, moved: Collection[Object] | None, hips: int | None = None
    ) -> "Bend | None":
        """For the marks that those objects carry; with None, for all. Changes no frame."""
        marks = [
            (kind, entry)
            for kind, _, entry in list_constraints(obj)
            if not is_put_aside(obj, entry.action)
            and (moved is None or any(c in moved for c in find_carriers(read_target(kind, entry))))
        ]
        if not (marks or hips is not None):
            return None
        check_version(obj)
        found = find_bend_range(obj, marks, hips)
        return found and cls(obj, marks, *found, hips)

    @property
    def frames(self) -> range:
        return range(self.window.opening, self.window.closing + 1)

    @property
    def take(self) -> Motion:
        (take,) = self._parts
        return take

    @property
    def marked_frames(self) -> list[int]:
        starts = [read_span(*mark)[0] for mark in self.moved]
        return starts if self.hips is None else [self.hips]

    @property
    def part(self) -> tuple[str, ...] | None:
        only_looks = {kind for kind, _ in self.moved} == {"looks"}
        return ("upper_body",) if only_looks else None

    def read(self) -> Iterator[None]:
        """A few frames a step, from wherever an earlier reading stopped."""
        while frames := self.frames[sum(map(len, self._parts)) :][:_FRAMES_A_STEP]:
            with keeping_poses():
                if not self._parts:
                    seam = self.window.first - self.window.joins[0]
                    self.placement = rig.find_placement(self.obj, [seam])
                self._parts.append(rig.read_motion(self.obj, frames, self.placement))
            yield
        self._parts = [concatenate(self._parts)]

    def preview(self, dragged: Collection[Object] = ()) -> Motion:
        """By geometry alone. The scene is read once, and the marks then move with their targets."""
        if self._seen is None:
            with keeping_poses():
                _, targets = self._read_constraints()
            self._ground = read_ground(self.obj, self.placement, without=dragged)
            self._seen = {
                each: (target, np.linalg.pinv(self._place(target)))
                for each, target in targets.items()
            }
        moved = [_move(each, self._place(obj) @ back) for each, (obj, back) in self._seen.items()]
        request = self._build_request(moved, self._ground)
        check_possible(request, skeleton.OFFSETS)
        return bend_take(request)

    def compute(self, options: Options) -> Steps[tuple[Segment, SceneConstraints]]:
        """With the model's help, from the scene as it is now."""
        rig.check(self.obj)
        yield from self.read()
        with keeping_poses():
            in_scene, constraints = self._read_constraints()
        ground, window = read_ground(self.obj, self.placement), self.window
        job = runtime.client().run([self._build_request([*constraints], ground)])
        yield job
        (motion,) = job.result()
        # Fingers keep their keys, unless those say where in the world they are.
        reaching = any(each.reaching for each in bind(self.obj).controls.fingers.values())
        keys = rig.compute_keys(
            self.obj,
            motion if reaching else replace(motion, hands=None),
            window.first,
            window.last,
            root_motion="PRESENT",
            plant_feet=options.plant_feet,
            placement=self.placement,
            part=self.part,
            motion_start=window.opening,
            keep=sorted(window.seams + self.key_poses),
            pins=[pin for pin in constraints if isinstance(pin, Pin)],
            ground=ground,
        )
        keys.warnings.extend(_check_pace(self.take, motion))
        return Segment(keys, window.joins, self.key_poses), in_scene

    def _place(self, target: Object) -> Array:
        return np.asarray(np.linalg.inv(self.placement.matrix) @ np.array(target.matrix_world))

    def _read_constraints(self) -> tuple[SceneConstraints, dict[Constraint, Object]]:
        """A path that has not moved is left out: the take is on it, at a pace of its own."""
        part, on_path = self.part, any(kind == "path" for kind, _ in self.moved)
        found = SceneConstraints(
            self.obj, self.window, self.placement, False, None, part, bool(part)
        )
        found.build()
        wanted = [each for each in found.targets if on_path or not isinstance(each, Path)]
        return found, {each: found.targets[each] for each in wanted}

    def _build_request(self, constraints: list[Constraint], ground: Ground | None) -> Request:
        take, window = self.take, self.window
        for frame in self.key_poses:
            at, name = frame - window.opening, f"the key pose at frame {frame}"
            constraints.append(KeyPose(at, take, at, name))
        if self.hips is not None:
            at, name = self.hips - window.opening, f"the hips at frame {self.hips}"
            x, y, z = self.placement.to_motion(self.placement.to_world(take.root[at]) + self.offset)
            mark = move_hips(take, at, (x, y, z)) if self.offset[2] else Waypoint(at, x, z)
            constraints.append(replace(mark, name=name))
        span = window.first - window.opening, window.last + 1 - window.opening
        block = Block("", *span, part=self.part)
        return Request((block,), take.fps, take, (*constraints,), ground=ground, take=take)


def key_bends(bends: Sequence[Bend], options: Options) -> Steps[Outcome]:
    """All are computed before any is written."""
    made, warnings = [], []
    for bend in bends:
        made.append((bend.obj, *(yield from bend.compute(options))))
    options = replace(options, destination="CURRENT")
    with ExitStack() as undo:
        for obj, segment, in_scene in made:
            edit, noted = undo.enter_context(writing(obj, [segment], options, "Bend", True))
            in_scene.assign_to(edit.action)
            warnings += noted + in_scene.warnings
    for bend in bends:
        for block in (b for m in bend.moved for b in find_blocks(bend.obj, *read_span(*m))):
            block.made_through = block.made_through and block.constraints
    spans = dict.fromkeys(f"{bend.window.first} to {bend.window.last}" for bend in bends)
    return Outcome(f"Bent frames {', '.join(spans)}", tuple(dict.fromkeys(warnings)))


def list_bends(moved: Collection[Object]) -> list[Bend]:
    """For the characters that have a take through marks on those objects, and stay in place."""
    cast = (obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")
    still = (obj for obj in cast if not any(each in moved for each in find_carriers(obj)))
    return [bend for obj in still if (bend := Bend.plan(obj, moved))]


def _check_pace(take: Motion, bent: Motion) -> list[str]:
    """A take keeps its number of steps, so one that must go much further lunges."""
    was, now = (stepping_speed(clip) for clip in (take, bent))
    if (now < _MOST_HASTE * np.maximum(was, _STROLL)).all():
        return []
    return ["The steps are now much longer. Generate for new ones, or give the mark more time."]


def _move(mark: Constraint, by: Array) -> Constraint:
    def turned(heading: float | None) -> float | None:
        if heading is None:
            return None
        return float(bearing((by[:3, :3] @ (np.sin(heading), 0, np.cos(heading)))[::2]))

    if isinstance(mark, Waypoint):
        x, y, z = transforms.apply(by, (mark.x, mark.y or 0, mark.z)).tolist()
        return replace(mark, x=x, y=y, z=z, heading=turned(mark.heading))
    if isinstance(mark, Path):
        return replace(mark, points=transforms.apply(by, np.insert(mark.points, 1, 0, 1))[:, ::2])
    assert not isinstance(mark, KeyPose)
    mark = replace(mark, position=transforms.apply(by, mark.position))
    return replace(mark, heading=turned(mark.heading)) if isinstance(mark, Seat) else mark
