"""One-off moves: out of the idle pose, one action at its own length, and back."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import BadMotionError
from ..model.motion_model import MotionModel, Window
from ..motion import cleanup
from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.contacts import foot_contacts
from ..motion.ground import bearing, to_heading_frame, wrap_angle
from ..motion.hands import AUTO, SHAPES
from ..motion.idle_joins import join_poses
from ..motion.legs import solve_legs
from ..motion.planting import plant_feet
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT
from ..motion.smoothing import gaussian
from ..motion.spans import runs, smoothstep
from ..request import Progress, Request
from .stages import fill_timelines
from .timeline import timeline_of

_IDLE_PROMPT = "a person stands still"
_DRAWS = 4
_BOLDNESS = 0.7
# For our own figure, in metres, seconds and radians.
_SITTING, _LYING = 0.2, 0.5  # heights below those of the deepest squat
_ROLLING_HEIGHT, _FLIP_HEIGHT = 0.08, 1.3  # of the lowest joint, and of the mean one
_COMES_BACK = 0.4
_TURNS = 1.1
_WIDE_STANCE = 0.35
_ASKEW = 0.6
_MOST_SLOWING = 1.25
_SPARE = 0.1  # on each side of an action
_SETTLING = 0.4
_RELAXING = 0.25
_ENDS = [JOINT[name] for name in ("head", "left_wrist", "right_wrist", "left_foot", "right_foot")]
_idle_poses = WeakKeyDictionary[MotionModel, Motion]()


def idle_pose(model: MotionModel) -> Motion:
    """The mean of the model's standing and its mirror image, so that mirrored moves share it."""
    if model not in _idle_poses:
        drawn = model.sample([Window(_IDLE_PROMPT, 10, seed) for seed in range(2)])
        clips = [model.decode(latents) for latents in drawn]
        frames = np.concatenate([c.rotations for clip in clips for c in (clip, clip.mirrored())])
        rotations = rot.from_6d(rot.to_6d(frames).mean(axis=0, keepdims=True))
        pose = Motion(np.zeros((1, 3)), rotations, FPS, model.offsets)
        ankles = pose.joints[:, FEET[::2]]
        level = rot.yaw(bearing(pose.world_rotations[:, FEET[::2]][..., ::2, 2]))
        root = np.array([[0, pose.foot_heights[0] - ankles[..., 1].mean(), 0]])
        rotations = solve_legs(pose, np.zeros(1), ankles, level)
        _idle_poses[model] = replace(pose, root=root, rotations=rotations)
    return _idle_poses[model]


def make_one_off(model: MotionModel, request: Request, progress: Progress) -> Motion:
    """A body that starts or ends on the floor does so in its own pose, as in a death."""
    idle = idle_pose(model)
    draws = _draw_actions(model, request, progress)
    action = _choose(draws)
    action = cleanup.clean(_ground_rolls(action)) if request.clean else action
    pelvis, head = action.joints[[0, -1], :, 1].T[[0, JOINT["head"]]] / action.leg_scale
    lies = (pelvis < _SITTING) | (np.maximum(pelvis, head) < _LYING)
    if request.loop and lies.any():
        raise BadMotionError(
            f'"{request.blocks[-1].prompt}" is on the floor at one end, so it can\'t loop through '
            "the idle pose. Drop loop or once."
        )
    turn = 0.0 if request.loop else _meant_turn(action, draws)
    action = action if lies.any() else _unwind(action, turn, clean=request.clean)
    action = _face_ahead(action, idle, -1 if lies[0] and not lies[1] else 0)
    if len(request.blocks) == 1 and model.happens_once(request.blocks[0].prompt):
        action = _trim(action, keep_start=lies[0], keep_end=lies[1])
    action = _settle(action) if lies[1] else action
    first = None if lies[0] else idle
    last = None if lies[1] else _stand_after(action, idle, turn)
    clip = join_poses(action.resampled(request.fps), first, last)
    if request.natural_length:
        return clip
    # Time to spare is spent in the last pose, since a slowed blow is no blow.
    pace = max((len(clip) - 1) / max(request.end - 1, 1), 1 / _MOST_SLOWING)
    return clip.sampled(np.arange(request.end) * pace, request.fps)


def relax_hands(request: Request, clip: Motion) -> Motion:
    """The idle pose has relaxed hands, unless they are told to hold a shape."""
    if clip.hands is None:
        return clip
    hands, seconds = clip.hands.copy(), np.arange(len(clip)) / clip.fps
    for block, away in ((request.blocks[0], seconds), (request.blocks[-1], seconds[::-1])):
        sides = np.equal(block.hands, AUTO)
        share = 1 - smoothstep(away / _RELAXING)[:, None, None, None]
        hands[:, sides] += share * (SHAPES["relaxed"] - hands[:, sides])
    return replace(clip, hands=hands)


def _draw_actions(model: MotionModel, request: Request, progress: Progress) -> list[Motion]:
    blocks, fps, timelines = request.blocks, request.fps, []
    if len(blocks) == 1 and model.happens_once(blocks[0].prompt):
        blocks = (replace(blocks[0], end=round(model.usual_seconds(blocks[0].prompt) * FPS)),)
        fps = FPS
    for number in range(_DRAWS):
        seeds = (np.random.SeedSequence([b.seed, number]).generate_state(1)[0] for b in blocks)
        own = tuple(replace(b, seed=int(seed)) for b, seed in zip(blocks, seeds, strict=True))
        plain = Request(own, fps, clean=False, sampling=request.sampling)
        timelines.append(timeline_of(plain, model.offsets))
    clips = fill_timelines(model, timelines, progress)
    return [replace(clip, offsets=model.offsets) for clip in clips]


def _choose(draws: list[Motion]) -> Motion:
    """A draw that misses its action is unlike the others, or else does less than they do."""
    ends = [to_heading_frame(clip, clip.joints[:, _ENDS]) for clip in draws]
    # How far the head, hands and feet reach, and how high they start and end.
    outlines = np.array(
        [np.r_[e.min(0).flat, e.max(0).flat, e[0, :, 1], e[-1, :, 1]] for e in ends]
    )
    unlike = rot.length(outlines[:, None] - outlines).sum(axis=1) / (len(draws) - 1)
    turns = np.array([min(abs(_turn_of(clip)), 2 * np.pi) for clip in draws])
    unlike += 0.3 * np.abs(turns - np.median(turns))
    reach = np.array([np.linalg.norm(np.ptp(each, axis=0)) for each in ends])
    return draws[int((unlike - _BOLDNESS * reach).argmin())]


def _ground_rolls(action: Motion) -> Motion:
    """A body that turns head over heels too low for a flip is rolling, and so is on the floor."""
    heights = action.joints[..., 1] / action.leg_scale
    above, sink = heights.min(axis=1) - _ROLLING_HEIGHT, np.zeros(len(action))
    upright = action.world_rotations[:, JOINT["spine3"], 1, 1]
    for start, end in runs(above > 0):
        if upright[start:end].min() < -0.3 and heights[start:end].mean(axis=1).max() < _FLIP_HEIGHT:
            sink[start:end] = above[start:end] * action.leg_scale
    sink = gaussian(sink, 0.05 * action.fps)
    return replace(action, root=action.root - np.outer(sink, (0, 1, 0)))


def _turn_of(clip: Motion) -> float:
    return _gaze(clip, -1) - _gaze(clip, 0)


def _meant_turn(action: Motion, draws: list[Motion]) -> float:
    """In whole quarters. The model's heading drifts in a violent move, differently in each draw."""
    least, usual, most = np.percentile([abs(_turn_of(each)) for each in draws], (0, 50, 100))
    meant = usual > 2 * _TURNS or (least > _TURNS and most - least < _TURNS / 2)
    # Only a body that turns where it stands is taken to mean a quarter or a half.
    stays = rot.length(action.root[-1] - action.root[0]) < 3 * _COMES_BACK
    quarters = round(usual / (np.pi / 2)) if meant and (stays or most - least < _TURNS / 2) else 0
    return float(np.sign(_turn_of(action)) * quarters * (quarters < 4) * np.pi / 2)


def _unwind(action: Motion, meant: float, *, clean: bool) -> Motion:
    """With only the turn that is `meant`. The rest is taken out while the body turns anyway."""
    turn = float(wrap_angle(np.array(_turn_of(action) - meant)))
    if abs(turn) < 0.3:
        return action
    turned = np.cumsum(np.diff(action.heading, prepend=action.heading[0]) ** 2 + 1e-9)
    undo = rot.yaw(-turn * gaussian(turned / turned[-1], 0.1 * action.fps))
    steps = rot.rotate(undo, np.diff(action.root, axis=0, prepend=action.root[:1]))
    rotations = action.rotations.copy()
    rotations[:, 0] = undo @ rotations[:, 0]
    unwound = replace(action, root=action.root[0] + steps.cumsum(axis=0), rotations=rotations)
    return plant_feet(unwound, foot_contacts(action)) if clean else unwound


def _gaze(clip: Motion, frame: int) -> float:
    """Where a body is aimed. One in a fighting stance stands side on, and looks at its target."""
    heading, face = clip.heading[frame], clip.world_rotations[frame, JOINT["head"], ::2, 2]
    aside = float(wrap_angle(bearing(face) - heading)) * (rot.length(face) > 0.7)
    squared_up = rot.length(np.diff(clip.joints[frame, FEET[::2]], axis=0))[0] > _WIDE_STANCE
    return float(heading + np.clip(aside, -0.9, 0.9) * (squared_up and abs(aside) > 0.25))


def _footing(clip: Motion, frame: int) -> Array:
    return np.asarray(clip.joints[frame, FEET].mean(axis=0) * (1, 0, 1))


def _face_ahead(action: Motion, idle: Motion, frame: int) -> Motion:
    """Aimed along +Z and standing where the idle pose does, on that frame."""
    action = action.moved(-_gaze(action, frame))
    travel = (action.root[-1] - action.root[0])[::2]
    askew = float(wrap_angle(4 * bearing(travel))) / 4
    if rot.length(travel) > 2 * _COMES_BACK and abs(askew) < _ASKEW:
        action = action.moved(-askew)
    return action.moved(shift=_footing(idle, 0) - _footing(action, frame))


def _trim(action: Motion, *, keep_start: bool, keep_end: bool) -> Motion:
    """The liveliest action alone: from the rest before it to the rest after it."""
    ends = action.joints[:, _ENDS]
    speed = gaussian(rot.length(np.gradient(ends, axis=0)).max(axis=1), 0.12 * action.fps)
    poses = to_heading_frame(action, ends)
    away = np.minimum(*(rot.length(poses - poses[end]).max(axis=1) for end in (0, -1)))
    resting = (speed < 0.3 * speed.max()) & (away < 0.3 * away.max() + 0.02)
    # The action is wherever the body is both quick and far from rest, as it may be more than once.
    lively = np.flatnonzero((speed > 0.6 * speed.max()) | (away > 0.7 * away.max()))
    before, after = np.flatnonzero(resting[: lively[0]]), np.flatnonzero(resting[lively[-1] :])
    start = before[-1] if len(before) and not keep_start else 0
    end = lively[-1] + after[0] if len(after) else len(action)
    spare = round(_SPARE * action.fps)
    return action[max(start - spare, 0) : end + 1 + (5 if keep_end else 1) * spare]


def _settle(action: Motion) -> Motion:
    """Slowing to a stop, so that the last frame can be held."""
    frames = min(round(_SETTLING * action.fps / 2), len(action) - 1)
    left = np.linspace(1, 0, 2 * frames + 1) ** 2 * frames
    clock = np.append(np.arange(len(action) - 1 - frames), len(action) - 1 - left)
    return action.sampled(np.append(clock, clock[-1]), action.fps)


def _stand_after(action: Motion, idle: Motion, turn: float) -> Motion:
    """The idle pose where the action began, unless it has clearly gone elsewhere."""
    pose = idle.moved(turn)
    way = _footing(action, -1) - _footing(pose, 0)
    return pose.moved(shift=way * (rot.length(way) > _COMES_BACK * idle.leg_scale))
