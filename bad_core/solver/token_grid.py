"""The model's view of a timeline: a row of tokens, some known and some hinted at."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..model.hints import FRAMES_PER_TOKEN, Hints
from ..model.motion_model import MotionModel
from ..motion.blending import concatenate, extrapolate_pose
from ..motion.clip import FPS, Motion
from ..motion.ground import rotate_on_ground, to_heading_frame
from ..motion.rotations import Array
from ..motion.skeleton import ANCESTRY, JOINT, JOINT_COUNT
from .route import Route, velocity_of
from .timeline import Timeline

_MOST_STRETCH = 1.05  # a clip this little over the model's window is slowed, not made in two
_SEAM_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class TokenGrid:
    origin: float
    """The timeline frame on which the first token starts."""
    step: float
    """Timeline frames to one of the model's."""
    known: Tensor
    """(slots, code_dim) the latents of the kept frames and body parts, and NaN elsewhere."""

    @property
    def is_kept(self) -> Array:
        """(slots,) true where nothing is left to sample."""
        return self.known.isfinite().all(dim=1).numpy()

    def __len__(self) -> int:
        return len(self.known)

    def position(self, frames: Array) -> Array:
        """Timeline frames as fractional frames of the decoded clip."""
        return np.asarray((frames - self.origin) / self.step)

    def slot(self, frames: Array) -> Array:
        """The token that each timeline frame falls in."""
        slots = (self.position(frames) + 0.5) // FRAMES_PER_TOKEN
        return np.asarray(slots.astype(int).clip(0, len(self) - 1))

    def on_timeline(self, decoded: Motion, timeline: Timeline) -> Motion:
        """A decoded clip at the timeline's rate, and on its skeleton if anything must be met."""
        positions = self.position(np.arange(len(timeline)))
        if np.array_equal(positions, np.arange(len(timeline))):
            motion = decoded[: len(timeline)]
        else:
            motion = concatenate([decoded, extrapolate_pose(decoded)]).sampled(
                positions, timeline.fps
            )
        offsets = timeline.base.offsets if timeline.plan.search_steps else decoded.offsets
        return Motion(motion.root, motion.rotations, timeline.fps, offsets)


def grid_of(model: MotionModel, timeline: Timeline) -> TokenGrid:
    """Tokens are laid so that the generated frames start on one, wherever that is in the source."""
    step = timeline.fps / FPS
    span = FRAMES_PER_TOKEN * step
    before = math.ceil(timeline.start / span - 1e-6)
    origin = timeline.start - before * span
    count = max(math.ceil((len(timeline) - origin) / span - 1e-6), 1)
    is_alone = timeline.end - timeline.start == len(timeline)
    if is_alone and model.max_tokens < count <= model.max_tokens * _MOST_STRETCH:
        step, count = step * count / model.max_tokens, model.max_tokens

    known = torch.full((count, model.code_dim), torch.nan)
    frames = origin + step * np.arange(count * FRAMES_PER_TOKEN).reshape(count, -1)
    # Legs that stay as they are keep their tokens, so that the rest is drawn in step with them.
    if not (redone := model.channels_of(timeline.chosen))[0]:
        whole = model.encode(timeline.base.sampled(frames.ravel(), FPS))
        known = whole.masked_fill(redone, torch.nan)
    # Each side is encoded by itself, so that what the range held before plays no part.
    for first, last in ((0, timeline.start), (timeline.end, len(timeline))):
        inside = (frames[:, 0] > first - 1e-6) & (frames[:, -1] < last - 1 + step)
        if inside.any():
            kept = timeline.base[first:last].sampled(frames[inside].ravel() - first, FPS)
            known[torch.from_numpy(inside)] = model.encode(kept)
    return TokenGrid(origin, step, known)


def with_key_tokens(model: MotionModel, grid: TokenGrid, timeline: Timeline) -> Tensor:
    """The known tokens and one for each key pose, held still: for models that take no hints."""
    known = grid.known.clone()
    frames = np.flatnonzero(timeline.posed)
    for frame, slot in zip(frames, grid.slot(frames), strict=True):
        if known[slot].isnan().any() and timeline.start <= frame < timeline.end:
            held = timeline.base[np.full(3 * FRAMES_PER_TOKEN, frame)]
            known[slot] = model.encode(replace(held, fps=FPS))[1]
    return known


def wanted_poses(timeline: Timeline, stance: Motion, offsets: Array) -> Array:
    """(frames, 22, 3) where joints should be as the body sees them, or NaN.

    x and z are from the pelvis in the heading frame, and y is from the floor. Pins are seen from
    `stance`, a clip that is over its marks. `offsets` are the model's.
    """
    wanted = np.full((len(timeline), JOINT_COUNT, 3), np.nan)
    frames, seam = np.arange(len(timeline)), max(_SEAM_SECONDS * timeline.fps, 2)
    near = (frames >= timeline.start - seam) & (frames < timeline.end + seam)
    unmoved = (ANCESTRY @ timeline.chosen - timeline.chosen == 0) & ~timeline.chosen[0]
    given = (timeline.posed[:, None] | unmoved) & near[:, None]
    shown = given.any(axis=1)
    if shown.any():
        poses = replace(timeline.base[shown], offsets=offsets)
        wanted[shown] = np.where(
            given[shown, :, None], to_heading_frame(poses, poses.joints), np.nan
        )
    for name, pin in timeline.pins.items():
        held = ~np.isnan(pin[:, 0])
        wanted[held, JOINT[name]] = to_heading_frame(stance, pin[:, None])[held, 0]
    return wanted


def hints_for(grid: TokenGrid, timeline: Timeline, route: Route, wanted: Array) -> Hints:
    """What the route and the wanted poses say about each unknown token."""
    travel = np.full((len(timeline), 3), np.nan)
    marks = timeline.marks
    if len(marks) > 1:
        between, rate = slice(marks[0], marks[-1] + 1), grid.step * FPS / timeline.fps
        heading = route.heading[between]
        travel[between, 0] = rate * velocity_of(heading, timeline.fps)
        travel[between, 1:] = rate * rotate_on_ground(
            velocity_of(route.ground[between], timeline.fps), -heading
        )
    slots = grid.slot(np.arange(len(timeline)))
    hints = Hints(*(_mean_by_slot(values, slots, len(grid)) for values in (travel, wanted)))
    for values in (hints.travel, hints.pose):
        values[grid.is_kept] = np.nan
    return hints


def _mean_by_slot(values: Array, slots: Array, count: int) -> Array:
    """The mean of each token's frames, leaving out NaN."""
    firsts = np.flatnonzero(np.diff(slots, prepend=-1))
    sums = np.add.reduceat(np.nan_to_num(values), firsts)
    counts = np.add.reduceat(~np.isnan(values), firsts, dtype=float)
    means = np.full((count, *values.shape[1:]), np.nan, dtype=np.float32)
    means[slots[firsts]] = np.where(counts > 0, sums / counts.clip(min=1), np.nan)
    return means
