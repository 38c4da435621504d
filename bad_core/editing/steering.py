"""Judging latents by how well they decode to what is asked, and moving them to do better."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..model.motion_model import MotionModel
from ..motion.clip import FPS
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS, JOINT
from .canvas import Canvas
from .route import Route, turned
from .timeline import Timeline

STEPS = 16
_RATE = 0.08  # of the latents' own spread
_TIE_SECONDS = 0.6
# What each fault costs, against a metre's miss of a whole pose.
_TRAVEL, _TURN, _SKATE, _JERK, _DRIFT = 1.0, 0.3, 0.3, 1.0, 0.1
_LEFT, _RIGHT = ([JOINT[f"{side}_hip"], JOINT[f"{side}_shoulder"]] for side in ("left", "right"))


class Objective:
    """The cost, in metres, of what geometry would have to put right in a decoded clip."""

    def __init__(
        self, model: MotionModel, canvas: Canvas, timeline: Timeline, route: Route, wanted: Array
    ) -> None:
        self._model = model
        self._frames = 4 * len(canvas)
        given = ~np.isnan(wanted[..., 0])
        frames = np.flatnonzero(given.any(axis=1))
        self._pose_times = _tensor(canvas.position(frames))
        self._poses = _tensor(np.nan_to_num(wanted[frames]))
        # A lone key pose counts for as much as a seam, and a long pin for no more a second.
        runs = np.cumsum(np.diff(frames, prepend=-2) > 1)
        share = np.maximum(1 / np.bincount(runs)[runs], 1 / timeline.fps)
        counts = given[frames].sum(axis=1)
        self._pose_weights = _tensor(given[frames] * (share / np.maximum(counts, 2))[:, None])

        ties = _ties(timeline)
        is_set = ~np.isnan(timeline.heading[ties])
        heading = np.where(is_set, timeline.heading[ties], route.heading[ties])
        ground = np.where(np.isnan(timeline.ground), route.ground, timeline.ground)[ties]
        self._tie_times = _tensor(canvas.position(ties))
        self._legs = _tensor(turned(np.diff(ground, axis=0), -heading[:-1]))
        self._turns = _tensor(np.stack([np.sin(np.diff(heading)), np.cos(np.diff(heading))], 1))
        self._turn_weights = _tensor((is_set | route.going[ties])[1:])
        first, last = canvas.position(np.array([timeline.start, timeline.end]))
        self._made = slice(max(int(first) - 2, 0), int(last) + 2)

    def __call__(self, latents: Tensor) -> Tensor:
        """(batch, tokens, code_dim) -> (batch,)"""
        joints = self._model.joints(latents)
        cost = _SKATE * _skate(joints[:, self._made]) + _JERK * _jerk(joints[:, self._made])
        if len(self._pose_times):
            at = self._at(joints, self._pose_times)
            seen = _turned_back(at[..., ::2] - at[:, :, :1, ::2], _facing(at)[:, :, None])
            poses = torch.stack([seen[..., 0], at[..., 1], seen[..., 1]], dim=-1)
            cost = cost + (_size(poses - self._poses) * self._pose_weights).sum(dim=(1, 2))
        if len(self._legs):
            at = self._at(joints, self._tie_times)
            facing = _facing(at)
            legs = _turned_back(at[:, :, 0, ::2].diff(dim=1), facing[:, :-1])
            turns = _turned_back(facing[:, 1:], facing[:, :-1])
            cost = cost + _TRAVEL * _size(legs - self._legs).sum(dim=1) / 3
            cost = cost + _TURN * (_size(turns - self._turns) * self._turn_weights).sum(dim=1)
        return cost

    def _at(self, joints: Tensor, times: Tensor) -> Tensor:
        before = times.floor().clamp(0, self._frames - 2)
        share = (times - before).clamp(0, 1)[:, None, None]
        return torch.lerp(joints[:, before.long()], joints[:, before.long() + 1], share)


def _skate(joints: Tensor) -> Tensor:
    """How far the feet go while they are on the floor, and how deep they sink."""
    feet = joints[:, :, FEET]
    above = feet[..., 1] - _tensor(FOOT_HEIGHTS)
    down = (1.5 - torch.maximum(above[:, 1:], above[:, :-1]).detach() / 0.02).clamp(0, 1)
    slid = (_size(feet[..., ::2].diff(dim=1), 0.002) * down).sum(dim=1).mean(dim=1)
    return slid + F.relu(-above - 0.01).sum(dim=(1, 2)) / FPS


def _ties(timeline: Timeline) -> Array:
    """The frames between which travel is measured: the marks, thinned, and points on the paths."""
    tied = ~np.isnan(timeline.ground[:, 0]) | timeline.is_in_between
    for track in timeline.tracks:
        tied[track.start : track.end] = True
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


def _jerk(joints: Tensor) -> Tensor:
    """Grows with the square of any jolt, so that smooth and lively motion costs little."""
    return joints.diff(n=3, dim=1).square().sum(dim=(1, 3)).mean(dim=1)


def refined(objective: Objective, latents: Tensor, steps: int) -> Tensor:
    """Latents near the given ones that cost less, by a few steps of Adam."""
    spread = float(latents.square().mean().sqrt())
    change = torch.zeros_like(latents)
    mean, square = torch.zeros_like(latents), torch.zeros(len(latents), 1)
    with torch.enable_grad():
        for step in range(1, steps + 1):
            change.requires_grad_()
            cost = objective((latents + spread * change)[None]).sum()
            cost = cost + _DRIFT * change.square().mean(dim=1).sum()
            (gradient,) = torch.autograd.grad(cost, change)
            # One scale for each token and a floor under it: tokens that hardly matter stay put.
            mean = mean.lerp(gradient, 0.3)
            square = square.lerp(gradient.square().mean(dim=1, keepdim=True), 0.1)
            scale = ((square + square.mean()) / (2 - 2 * 0.9**step)).sqrt() + 1e-9
            rate = _RATE * min(1, 2 * (1 - (step - 1) / steps))
            change = change.detach() - rate * mean / (1 - 0.7**step) / scale
    return latents + spread * change
