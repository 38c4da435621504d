"""The same take, bent to marks that have moved. No torch, and quick enough to follow a mouse."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..constraints import Constraint, KeyPose, LookAt, Seat
from ..errors import BadMotionError
from ..motion import ik, skeleton
from ..motion.blending import overwrite
from ..motion.clip import Motion
from ..motion.ground import rotate_on_ground
from ..motion.sitting import is_seated, seat_share, set_seat_height, thighs_heading
from ..request import Block, Request
from ..terrain.levels import find_levels
from ..terrain.mesh import Ground
from .bending_on_ground import keep_way, step_anew
from .exact_fit import fit_exactly
from .feasibility import check_applies
from .looks import add_looks
from .pins import add_stands
from .root_warp import warp_root
from .route import can_step
from .seats import pelvis_on, seats_of, with_approaches
from .timeline import Timeline, floor_height, result_of, timeline_of

_ANY_PROMPT = "the take"  # with none, the gap would be drawn as a plain in-between
_LEVEL, _SINK = 0.1, 0.005  # metres


def bend(
    take: Motion,
    constraints: Iterable[Constraint],
    start: int = 0,
    end: int | None = None,
    ground: Ground | None = None,
) -> Motion:
    """`take` with frames `start` to `end` steered onto the constraints, by geometry alone.

    Give all of its constraints, moved or not. One that is out of reach is met as nearly as may be.
    """
    block = Block(_ANY_PROMPT, start, len(take) if end is None else end)
    request = Request((block,), take.fps, take, tuple(constraints), ground=ground, take=take)
    check_applies(request)
    return bend_take(request)


def bend_take(request: Request) -> Motion:
    """What the generator makes of a request with a take, less the model's reshaping of steps."""
    assert request.take is not None
    take = request.take
    return add_looks(request, bend_request(with_approaches(request, take.offsets), take))


def move_hips(take: Motion, frame: int, position: Iterable[float]) -> KeyPose:
    """The take's own pose with its pelvis at (x, y, z), and its feet as high as they were."""
    pose = replace(KeyPose(frame, take, frame).pose, hands=None)
    moved = replace(pose, root=np.array([[*position]], dtype=float))
    for side in ("left", "right"):
        ankle = pose.joints[:, skeleton.JOINT[f"{side}_ankle"]]
        moved = ik.reach(moved, f"{side}_ankle", ankle + (moved.root - pose.root) * (1, 0, 1))
    return KeyPose(frame, moved, name=f"the hips at frame {frame}")


def bend_request(
    request: Request, take: Motion, rework: Callable[[Motion, Timeline], Motion] | None = None
) -> Motion:
    """The take over all that the request asks but its looks. `rework` may bring it nearer first."""
    seats, unbent = seats_of(request), take
    ground = request.ground if request.chosen[0] else None
    for seat in seats:
        take = _at_seat_height(request, take, seat)
    source = take
    if request.source is not None:
        # The kept frames may have been changed since the take was made.
        made = take[request.start : request.end]
        is_inside = request.end <= len(request.source)
        source = overwrite(request.source if is_inside else take, request.start, made)
    # Feet are planted on a level floor only.
    lowest = take.joints[request.start : request.end, skeleton.FEET, 1].min(axis=1)
    is_level = np.ptp(np.percentile(lowest, (0, 60))) < _LEVEL * take.leg_scale
    edit = Request(
        (Block(_ANY_PROMPT, request.start, request.end, part=request.blocks[0].part),),
        request.fps,
        source,
        tuple(c for c in request.constraints if not isinstance(c, LookAt)),
        clean=bool(request.clean and is_level and request.ground is None),
    )
    timeline = timeline_of(edit, skeleton.OFFSETS)
    first = request.start - timeline.start
    own = source[first : first + len(timeline)]
    root = (own.root - timeline.floor) * timeline.scale
    motion = Motion(root, own.rotations, own.fps, timeline.base.offsets)
    for seat in seats:
        _mark_seat(timeline, motion, seat, first)
    if ground is not None:
        keep_way(timeline, motion, ground)
    planned = timeline
    if timeline.pins and timeline.chosen[0]:
        planned = add_stands(timeline, warp_root(motion, timeline))
        down = can_step(motion) == 0
        planned.ground[down], planned.heading[down] = timeline.ground[down], timeline.heading[down]
    steps = motion
    # The model knows only a floor at zero.
    if rework and is_level and abs(motion.joints[..., 1].min()) < _LEVEL:
        motion = rework(motion, planned)
    motion = fit_exactly(motion, timeline, planned, steps)
    if edit.clean and timeline.chosen[skeleton.FEET].all():
        motion = _raise_feet(motion, steps, timeline)
    bent = result_of(edit, timeline, motion)
    return bent if ground is None else step_anew(request, ground, unbent, bent)


def _raise_feet(motion: Motion, take: Motion, timeline: Timeline) -> Motion:
    """Planting fades out beside a set pose, where lowered hips would push a foot into the floor."""
    least = np.minimum(take.joints[:, skeleton.FEET, 1], take.foot_heights) - _SINK
    depths = (least - motion.joints[:, skeleton.FEET, 1]).clip(0) * ~timeline.posed[:, None]
    for name, depth in zip(("left_ankle", "right_ankle"), np.hsplit(depths, 2), strict=True):
        if depth.any() and name not in timeline.pins:
            ankles = motion.joints[:, skeleton.JOINT[name]] + np.outer(depth.max(axis=1), (0, 1, 0))
            raised = ik.reach(motion, name, ankles).rotations
            sunk = depth.any(axis=1)[:, None, None, None]
            motion = replace(motion, rotations=np.where(sunk, raised, motion.rotations))
    return motion


def _at_seat_height(request: Request, take: Motion, seat: Seat) -> Motion:
    pose = take[seat.start : seat.start + 1]
    if not is_seated(pose)[0]:
        raise BadMotionError(f"This take does not sit when {seat} starts. Generate it again.")
    floor, height = floor_height(pose), pelvis_on(seat, take.leg_scale)[1]
    if request.ground is not None:
        floor = float(find_levels(request.ground, pose)[0])
    fitted = set_seat_height(take, seat.start, height, floor, seat_share(take, seat.start))
    return overwrite(take, request.start, fitted[request.start : request.end])


def _mark_seat(timeline: Timeline, motion: Motion, seat: Seat, first: int) -> None:
    """Sitting down, staying and getting up all move with the seat, as one piece."""
    frame = seat.start - first
    frames = (seat_share(motion, frame) > 0) & ~timeline.posed
    turn = (seat.heading or 0) - thighs_heading(motion[frame : frame + 1])
    around = motion.root[frames, ::2] - motion.root[frame, ::2]
    timeline.ground[frames] = seat.point[::2] * timeline.scale + rotate_on_ground(around, turn)
    timeline.heading[frames] = motion.heading[frames] + turn
