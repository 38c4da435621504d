"""Judging latents by how well they decode to what is asked, and moving them to do better."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..model.hints import FRAMES_PER_TOKEN
from ..model.motion_model import MotionModel
from ..motion.clip import FPS
from ..motion.ground import rotate_on_ground
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT, JOINT_COUNT
from ..request import Progress
from .route import Route
from .timeline import Timeline
from .token_grid import TokenGrid

_STEPS_A_METRE, _FEWEST_STEPS = 14, 4
_REACH, _MOMENTUM = 0.5, 0.5
_LONGEST = 0.25  # step, as a share of the latents' own spread
_NEAR_ENOUGH = 0.06  # metres, which geometry makes up unseen
_TIE_SECONDS = 0.6
_MARGIN = 6  # tokens beyond the first and last thing asked that may still change
# What each fault costs, against a metre's miss of a whole pose.
_TRAVEL, _TURN, _SKATE, _JOLT, _DRIFT = 0.35, 0.3, 0.2, 1.5, 0.02
_LEFT, _RIGHT = ([JOINT[f"{side}_hip"], JOINT[f"{side}_shoulder"]] for side in ("left", "right"))


class Candidate:
    """Sampled latents, and the cost, in metres, of what geometry would have to put right."""

    def __init__(
        self,
        model: MotionModel,
        latents: Tensor,
        grid: TokenGrid,
        timeline: Timeline,
        route: Route,
        wanted: Array,
    ) -> None:
        self._model, self.latents = model, latents
        given = ~np.isnan(wanted[..., 0])
        frames, ties = np.flatnonzero(given.any(axis=1)), _ties(timeline)
        asked = grid.slot(np.concatenate([frames, ties]))
        self._slots = slice(max(asked.min() - _MARGIN, 0), asked.max() + 1 + _MARGIN)

        def times(frames: Array) -> Array:
            return grid.position(frames) - FRAMES_PER_TOKEN * self._slots.start

        self._pose_times = _tensor(times(frames))
        self._poses = _tensor(np.nan_to_num(wanted[frames]))
        # A lone key pose counts for as much as a seam, and a long pin for as much a second.
        runs = np.cumsum(np.diff(frames, prepend=-2) > 1)
        share = np.maximum(1 / np.bincount(runs)[runs], 1 / timeline.fps)
        self._pose_weights = _tensor(given[frames] * (share / given[frames].sum(axis=1))[:, None])

        is_set = ~np.isnan(timeline.heading[ties])
        heading = np.where(is_set, timeline.heading[ties], route.heading[ties])
        ground = np.where(np.isnan(timeline.ground), route.ground, timeline.ground)[ties]
        self._tie_times = _tensor(times(ties))
        self._legs = _tensor(rotate_on_ground(np.diff(ground, axis=0), -heading[:-1]))
        self._turns = _tensor(np.stack([np.sin(np.diff(heading)), np.cos(np.diff(heading))], 1))
        self._turn_weights = _tensor((is_set | route.going[ties])[1:])
        first, last = times(np.array([timeline.start, timeline.end]))
        self._made = slice(max(int(first) - 2, 0), int(last) + 2)
        self._start = latents[self._slots].clone().requires_grad_()
        with torch.enable_grad():
            self._first, poses = self._judge(self._start)
        self.cost, self._sampled = self._first.item(), poses.detach()

    @torch.enable_grad()
    def refine(self, most_steps: int, progress: Progress) -> Tensor:
        """Latents near the sampled ones that cost less. It can be asked only once.

        Each step is as long as would take away a share of the cost, if that fell evenly (Polyak).
        """
        steps = min(max(round(_STEPS_A_METRE * self.cost), _FEWEST_STEPS), most_steps)
        cost, moved, start = self._first, self._start, self._start.detach()
        stride, square = torch.zeros_like(start), torch.zeros(1, 1)
        for step in range(steps):
            if step:
                cost, poses = self._judge(moved.requires_grad_())
                # The sample's own life is kept: only slow changes to it are cheap.
                jolts = (poses - self._sampled).diff(n=2, dim=0).square().sum() / JOINT_COUNT
                drift = (moved - start).square().mean(dim=1).sum() / start.square().mean()
                cost = cost + _JOLT * jolts + _DRIFT * drift
            if cost.item() < _NEAR_ENOUGH:
                break
            (gradient,) = torch.autograd.grad(cost, moved)
            # One scale for each token and a floor under it: tokens that hardly matter stay put.
            square = square.lerp(gradient.square().mean(dim=1, keepdim=True), 0.2)
            way = gradient / ((square + square.mean()).sqrt() + 1e-12)
            way *= _REACH * cost.item() / ((way * gradient).sum() + 1e-12)
            # Where little of the cost can be taken away, that length has no bound.
            way /= (way.square().mean() / start.square().mean()).sqrt().div(_LONGEST).clamp(min=1)
            stride = _MOMENTUM * stride + way
            moved = moved.detach() - stride * min(1, 2 * (1 - step / steps))
            progress((step + 1) / steps)
        latents = self.latents.clone()
        latents[self._slots] = moved.detach()
        return latents

    def _judge(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """The cost, and each frame's joints as the body sees them."""
        joints = self._model.joints(latents[None])[0]
        facing, ground = _facing(joints), joints[:, 0, ::2]
        x, z = _turned_back(joints[..., ::2] - ground[:, None], facing[:, None]).unbind(dim=-1)
        poses = torch.stack([x, joints[..., 1], z], dim=-1)
        misses = _size(_at(poses, self._pose_times) - self._poses)
        cost = (misses * self._pose_weights).sum() + _SKATE * _skate(joints[self._made])

        facing, ground = _at(torch.stack([facing, ground], dim=1), self._tie_times).unbind(dim=1)
        legs = _turned_back(ground.diff(dim=0), facing[:-1])
        turns = _turned_back(facing[1:], facing[:-1])
        cost = cost + _TRAVEL * _size(legs - self._legs).sum()
        return cost + _TURN * (_size(turns - self._turns) * self._turn_weights).sum(), poses


def _at(values: Tensor, times: Tensor) -> Tensor:
    """(frames, m, n) values at fractional frames."""
    before = times.floor().clamp(0, len(values) - 2)
    share = (times - before).clamp(0, 1)[:, None, None]
    return torch.lerp(values[before.long()], values[before.long() + 1], share)


def _skate(joints: Tensor) -> Tensor:
    """How far the feet go while they are on the floor, and how deep they sink."""
    feet = joints[:, FEET]
    above = feet[..., 1] - _tensor(FOOT_HEIGHTS)
    down = (1.5 - torch.maximum(above[1:], above[:-1]).detach() / 0.02).clamp(0, 1)
    slid = (_size(feet[..., ::2].diff(dim=0), 0.002) * down).sum() / len(FEET)
    return slid + F.relu(-above - 0.01).sum() / FPS


def _ties(timeline: Timeline) -> Array:
    """The frames between which travel is measured: the marks, thinned, and points on the paths."""
    tied = ~np.isnan(timeline.ground[:, 0]) | timeline.on_path | timeline.plan.calm
    tied[: max(timeline.start - 1, 0)] = tied[timeline.end + 1 :] = False
    inner = np.append(False, tied[:-1]) & np.append(tied[1:], False)
    on_beat = np.arange(len(tied)) % max(round(_TIE_SECONDS * timeline.fps), 1) == 0
    return np.flatnonzero(tied & (on_beat | ~inner))


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _size(vectors: Tensor, slack: float = 0.01) -> Tensor:
    """Length, rounded off near zero so that its gradient dies away there."""
    return (vectors.square().sum(dim=-1) + slack**2).sqrt() - slack


def _facing(joints: Tensor) -> Tensor:
    """(..., 2) the unit (x, z) direction in which the hips and shoulders face."""
    across = (joints[..., _LEFT, :] - joints[..., _RIGHT, :]).sum(dim=-2)
    return F.normalize(torch.stack([-across[..., 2], across[..., 0]], dim=-1), dim=-1)


def _turned_back(vectors: Tensor, facing: Tensor) -> Tensor:
    """(..., 2) ground vectors as a body that faces that way sees them."""
    (x, z), (sin, cos) = vectors.unbind(dim=-1), facing.unbind(dim=-1)
    return torch.stack([cos * x - sin * z, cos * z + sin * x], dim=-1)
