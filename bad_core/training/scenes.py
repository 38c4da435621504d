"""Turning a lesson into feature rows: cut at some speed, looped, held, joined or layered."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..motion import features
from ..motion.clip import FPS
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..motion.smoothing import gaussian
from ..motion.spans import smoothstep
from .frames import Frames
from .lessons import Action, Lesson, Span

MAX_FRAMES = 196
_SHORTEST_CYCLE = 12
_CONTEXT_SHARE = 0.16  # of labelled actions, shown between known motion as an edit has them
_USUAL_FRAMES = 80

# How much a difference in each column shows at a cut.
_VISIBILITY = torch.ones(features.FEATURE_COUNT)
_VISIBILITY[: features.ROTATIONS.start] = torch.tensor([8.0, 20, 20, 6])


def _columns(*joints: str) -> list[int]:
    return [features.ROTATIONS.start + 6 * JOINT[j] + axis for j in joints for axis in range(6)]


_VISIBILITY[_columns("left_hip", "right_hip", "left_knee", "right_knee")] = 2.5
_ARMS = {s: _columns(f"{s}_shoulder", f"{s}_elbow", f"{s}_wrist") for s in ("left", "right")}
_ARMS["both"] = _ARMS["left"] + _ARMS["right"]


@dataclass(frozen=True)
class Scene:
    rows: Tensor
    """(frames, features), a whole number of tokens."""
    usual_frames: int
    """How long the lesson takes when nothing sets its length."""
    told: tuple[int, int] | None = None
    """The frames that the text is about, where the rest is only their setting."""


def _joined(first: Tensor, second: Tensor, slack: tuple[int, int] = (6, 6)) -> Tensor:
    """Cut where the two are most alike within `slack` frames, and fade the jump out both ways."""
    tail = first[-min(slack[0], len(first) // 2) :]
    head = second[: min(slack[1], len(second) // 2)]
    distances = torch.cdist(tail * _VISIBILITY, head * _VISIBILITY)
    leave, enter = divmod(int(distances.argmin()), len(head))
    jump = head[enter] - tail[leave]
    first, second = first[: len(first) - len(tail) + leave], second[enter:]
    fade = min(int(3 + 1.5 * distances.min()), 9, len(first), len(second))
    shares = smoothstep(np.arange(2 * fade) / (2 * fade))
    shares[fade:] -= 1
    rows = torch.cat([first, second])
    rows[len(first) - fade : len(first) + fade] += torch.from_numpy(shares).float()[:, None] * jump
    return rows


def _held(count: int, before: int, after: int, rng: np.random.Generator) -> Array:
    """Frame positions that wait, ease through `count` frames, and wait again."""
    frames = np.arange(-before, count + after)
    # Drifting back and forth over the last frames looks like waiting, not like a freeze.
    sway = np.cos((frames - count).clip(min=0) * rng.uniform(0.08, 0.16)) - 1
    return gaussian(frames.clip(0, count - 1) + sway, 2.5)


def _activity(rows: Tensor) -> float:
    return float((rows.diff(dim=0) * _VISIBILITY).norm(dim=1).mean())


class Scenes:
    def __init__(self, frames: Frames, everyday: dict[str, Action]) -> None:
        self.frames, self.everyday = frames, everyday
        self._cycles: dict[Span, tuple[int, int, Tensor]] = {}
        self._odds: dict[Action, Array] = {}

    def draw(self, lesson: Lesson, rng: np.random.Generator) -> Scene:
        wanted = int(np.clip(rng.lognormal(np.log(84), 0.45), 24, MAX_FRAMES))
        wanted = int(rng.integers(140, MAX_FRAMES + 1)) if rng.random() < 0.08 else wanted
        action, *later = lesson.actions
        told = None
        if later:
            wanted = int(rng.integers(70, 170))
            share = rng.uniform(0.38, 0.62)
            rows = self._rows(action, int(wanted * share) + 8, rng)
            options = [self._rows(later[0], wanted - len(rows) + 16, rng) for _ in range(2)]
            after = min(options, key=lambda r: float(((r[0] - rows[-1]) * _VISIBILITY).norm()))
            rows, usual = _joined(rows, after, (self._slack(action), self._slack(later[0]))), 120
        elif lesson.body:
            arms, columns = self._rows(action, wanted, rng), _ARMS[action.arms]
            rows, usual = self._rows(lesson.body, len(arms), rng)[: len(arms)], 60
            rows[:, columns] = arms[:, columns]
        elif self.everyday and len(action.spans) > 1 and rng.random() < _CONTEXT_SHARE:
            rows, told = self._in_setting(action, rng)
            usual = 0
        else:
            rows = self._rows(action, wanted, rng)
            usual = {"whole": len(rows), "once": 60}.get(action.kind, _USUAL_FRAMES)
        if len(rows) > MAX_FRAMES and told is None:
            rows = rows[(len(rows) - MAX_FRAMES) // 2 :]
        return Scene(rows[: min(len(rows) // 4 * 4, MAX_FRAMES)], usual, told)

    def _slack(self, action: Action) -> int:
        return 16 if action.kind in ("steady", "sampled") else 5

    def _in_setting(
        self, action: Action, rng: np.random.Generator
    ) -> tuple[Tensor, tuple[int, int]]:
        rows = self._rows(action, int(rng.integers(36, 100)), rng)[:130]
        settings, slack = list(self.everyday.values()), self._slack(action)
        setting = settings[rng.integers(len(settings))]
        start, sides = 0, rng.random()
        if sides < 0.9:
            own = len(rows)
            rows = _joined(self._rows(setting, int(rng.integers(36, 56)), rng), rows, (14, slack))
            start = max(len(rows) - own - 4, 4)
        end = len(rows)
        if sides > 0.45:
            rows = _joined(rows, self._rows(setting, int(rng.integers(36, 50)), rng), (slack, 14))
            end += 4
        return rows, (start, end)

    def _rows(self, action: Action, wanted: int, rng: np.random.Generator) -> Tensor:
        """About `wanted` frames of the action: exactly that for a steady one."""
        if action not in self._odds:
            sizes = np.sqrt([span.after - span.before for span in action.spans])
            self._odds[action] = np.cumsum(sizes) / sizes.sum()
        span = action.spans[self._odds[action].searchsorted(rng.random())]
        speed, wanted = rng.uniform(*action.speed), max(wanted, 20)
        available = span.end - span.start
        if action.kind == "steady":
            rows = self._steady(span, wanted, speed, rng)
            if not action.curved:
                rows[:, features.TURN] -= rows[:, features.TURN].mean()
            return rows
        if action.kind == "once":
            return self._once(action, span, wanted, speed, rng)
        if action.kind == "whole":
            speed = max(speed, 0.9 * available / MAX_FRAMES)
            count = min(int(available * rng.uniform(0.88, 1) / speed), MAX_FRAMES)
        else:
            count = min(max(wanted, 60), int(available / speed))
        spare = max(available - count * speed, 0)
        cuts = [
            self._cut(span, span.start + spare * rng.random(), count, speed)
            for _ in range(1 if action.kind == "whole" else 2)
        ]
        # Long takes start and end idle, so the livelier of two cuts is the likelier to show it.
        return max(cuts, key=_activity) if len(cuts) > 1 else cuts[0]

    def _cut(self, span: Span, start: float, count: int, speed: float) -> Tensor:
        return self._at(span, start + speed * np.arange(count), np.array(speed))

    def _at(self, span: Span, positions: Array, speeds: Array) -> Tensor:
        return self.frames.cut(np.array(span.clip), positions, speeds, np.array(span.mirrored))

    def _steady(self, span: Span, count: int, speed: float, rng: np.random.Generator) -> Tensor:
        spare = span.end - span.start - count * speed
        if spare >= 0:
            return self._cut(span, span.start + spare * rng.random(), count, speed)
        if span not in self._cycles:
            self._cycles[span] = self._cycle(span)
        start, period, jump = self._cycles[span]
        phases = (rng.random() * period + speed * np.arange(count)) % period
        rows = self._at(span, start + phases, np.array(speed))
        return rows + torch.from_numpy(phases / period).float()[:, None] * jump

    def _cycle(self, span: Span) -> tuple[int, int, Tensor]:
        """The start and period of the span's best loop, and what is left to close it."""
        rows = self._cut(span, span.start, span.end - span.start, 1.0)
        states = torch.cat([rows, 3 * torch.gradient(rows, dim=0)[0]], 1) * _VISIBILITY.repeat(2)
        frames = torch.arange(len(rows))
        periods = frames - frames[:, None]
        costs = torch.cdist(states, states) / periods.clamp(min=1) ** 0.5
        costs[periods < min(_SHORTEST_CYCLE, len(rows) - 1)] = torch.inf
        first, last = divmod(int(costs.argmin()), len(rows))
        return span.start + first, last - first, rows[first] - rows[last]

    def _once(
        self, action: Action, span: Span, wanted: int, speed: float, rng: np.random.Generator
    ) -> Tensor:
        spare = max(wanted * speed - (span.end - span.start), 0)
        start = max(span.start - min(spare * rng.uniform(0.15, 0.6), 40), span.before)
        end = min(max(start + wanted * speed, span.end), span.after)
        rows = self._cut(span, start, max(int((end - start) / speed), 12), speed)
        missing = wanted - len(rows)
        if missing < 8:
            return rows
        if action.repeats and missing > 0.8 * (span.end - span.start) and rng.random() < 0.6:
            again = [s for s in action.spans if (s.clip, s.mirrored) == (span.clip, span.mirrored)]
            more = self._once(action, again[rng.integers(len(again))], missing + 6, speed, rng)
            return _joined(rows, more)
        still = rows[:, features.STEP].norm(dim=1) * FPS < 0.4
        if still[-4:].all():
            lead = min(int(missing * rng.uniform(0, 0.3)), 12) if still[:4].all() else 0
            positions = _held(len(rows), lead, missing - lead, rng) * speed
            return self._at(span, start + positions, np.gradient(positions))
        if "walk" in self.everyday and 0.5 < rows[-8:, features.STEP][:, 1].mean() * FPS < 1.7:
            walk = self.everyday["walk"]
            rows = _joined(rows, self._rows(walk, missing // 2 + 16, rng), (4, 22))
            if rows[:8, features.STEP][:, 1].mean() * FPS > 0.5:
                rows = _joined(self._rows(walk, missing // 2 + 16, rng), rows, (22, 4))
        return rows
