"""Turning actions into examples: cut at some speed, looped, held, joined or layered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..model.body_parts import BODY_PARTS, from_chest_frame, rotation_columns, to_chest_frame
from ..motion import features
from ..motion.clip import FPS
from ..motion.rotations import Array
from ..motion.skeleton import JOINT
from ..motion.smoothing import gaussian
from ..motion.spans import smoothstep
from .actions import Action, Span
from .frames import Frames
from .sides import swap_sides

MAX_FRAMES = 196
_SHORTEST_CYCLE = 12
_USUAL_FRAMES = 80
_WHOLE_UP_TO = 240  # frames; a caption on more than this is taken to hold throughout
# The catalogue's names for the actions that others are set among.
STAND, WALK, RUN, SIT = "stand idle", "walk forward", "run", "sit still on a chair"
_UPRIGHT = 0.8  # metres of pelvis height
_EASE = 8  # frames over which a layer comes and goes

# How much a difference in each column shows at a cut.
_VISIBILITY = torch.ones(features.FEATURE_COUNT)
_VISIBILITY[: features.ROTATIONS.start] = torch.tensor([8.0, 20, 20, 6])
_VISIBILITY[rotation_columns([j for j in BODY_PARTS["legs"] if j < 6])] = 2.5  # thighs and shins
_ARMS = {side: BODY_PARTS[f"{side}_arm"] + [JOINT[f"{side}_wrist"]] for side in ("left", "right")}
_LAYERS = {
    layer: rotation_columns(joints + BODY_PARTS["head"])
    for layer, joints in {
        "left arm": _ARMS["left"],
        "right arm": _ARMS["right"],
        "arms": _ARMS["left"] + _ARMS["right"],
        "upper": _ARMS["left"] + _ARMS["right"],
        "head": [],
    }.items()
}


@dataclass(frozen=True)
class Cue:
    """An action to perform. With `mirrored` None, either side will do."""

    action: Action
    mirrored: bool | None = None
    tempo: float = 1.0

    @property
    def layer(self) -> str:
        layer = self.action.layer or "upper"
        return swap_sides(layer) if self.mirrored else layer

    def on_one_side(self, rng: np.random.Generator) -> "Cue":
        return replace(self, mirrored=rng.random() < 0.5) if self.mirrored is None else self


@dataclass(frozen=True)
class Example:
    rows: Tensor
    """(frames, features), a whole number of slots."""
    usual_frames: int = 0
    """How long it takes when nothing sets its length; 0 if this example does not say."""
    told: tuple[int, int] | None = None
    """The frames that the text is about, where the rest is only their setting."""
    legs_known: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", self.rows[: min(len(self.rows) // 4 * 4, MAX_FRAMES)])


def _join(first: Tensor, second: Tensor, slack: tuple[int, int] = (6, 6)) -> Tensor:
    """Cut where the two are most alike within `slack` frames, and fade the jump out both ways."""
    tail = first[-min(slack[0], max(len(first) // 2, 1)) :]
    head = second[: min(slack[1], max(len(second) // 2, 1))]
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


def _hold(count: int, before: int, after: int, rng: np.random.Generator) -> Array:
    """Frame positions that wait, ease through `count` frames, and wait again."""
    frames = np.arange(-before, count + after)
    # Drifting back and forth over the last frames looks like waiting, not like a freeze.
    sway = 0.5 * (np.cos((frames - count).clip(min=0) * rng.uniform(0.08, 0.16)) - 1)
    return gaussian(frames.clip(0, count - 1) + sway, 2.0)


def _lay(layer: Tensor, part: str, body: Tensor, start: int | None = None) -> Tensor:
    """`body` with a part of `layer` on its chest: throughout, or eased in from frame `start`."""
    shares = np.ones(len(layer))
    if start is not None:
        frames = np.arange(len(layer))
        shares = smoothstep(np.minimum(frames, frames[::-1]) / _EASE)
    rows, columns = to_chest_frame(body), _LAYERS[part]
    own = rows[start:][: len(layer)]
    laid = to_chest_frame(layer)[: len(own), columns]
    own[:, columns] = own[:, columns].lerp(laid, torch.from_numpy(shares[: len(own), None]).float())
    return from_chest_frame(rows)


def _draw_length(rng: np.random.Generator) -> int:
    if rng.random() < 0.05:
        return int(rng.integers(140, MAX_FRAMES + 1))
    return int(np.clip(rng.lognormal(np.log(62), 0.42), 24, MAX_FRAMES))


def _pace(rows: Tensor) -> float:
    """Metres a second over the ground."""
    return float(rows[:, features.STEP].mean(dim=0).norm()) * FPS


def _on_feet(row: Tensor) -> bool:
    return bool(0.68 < row[features.HEIGHT] < 1.15)


def _slack(cue: Cue) -> int:
    return 3 if cue.action.kind == "once" else 16


def _activity(rows: Tensor) -> float:
    return float((rows.diff(dim=0) * _VISIBILITY).norm(dim=1).mean())


class Augmenter:
    def __init__(self, frames: Frames, actions: Sequence[Action]) -> None:
        self.frames, names = frames, (STAND, WALK, RUN, SIT)
        self._everyday = {action.name: Cue(action) for action in actions if action.name in names}
        self._cycles: dict[Span, tuple[int, int, Tensor]] = {}
        self._odds: dict[Action, Array] = {}
        self._ends: dict[Action, Tensor] = {}

    def alone(self, cue: Cue, rng: np.random.Generator) -> Example:
        span, wanted = self._span(cue.action, rng), _draw_length(rng)
        usual = min(span.end - span.start, MAX_FRAMES)
        if span.once:
            usual += 16
            wanted = wanted if rng.random() < 0.55 else 0
        elif cue.action.kind != "caption" or span.end - span.start > _WHOLE_UP_TO:
            usual = _USUAL_FRAMES
        return Example(self._rows(cue, wanted, rng, span), round(usual / cue.tempo))

    def in_turn(self, first: Cue, second: Cue, rng: np.random.Generator) -> Example:
        wanted = int(rng.integers(70, 150))
        rows = self._rows(first, int(wanted * rng.uniform(0.4, 0.6)) + 8, rng)[:120]
        options = [self._rows(second, max(wanted - len(rows), 30) + 16, rng) for _ in range(2)]
        after = min(options, key=lambda r: float(((r[0] - rows[-1]) * _VISIBILITY).norm()))
        return Example(_join(rows, after, (_slack(first), _slack(second))), 120)

    def at_once(self, cue: Cue, body: Cue, rng: np.random.Generator) -> Example:
        return Example(self._laid(cue, body, _draw_length(rng), rng), _USUAL_FRAMES)

    def edited(self, cue: Cue, rng: np.random.Generator) -> Example:
        """The action as an edit has it: between known frames, or over known legs."""
        action, settings = cue.action, [self._everyday.get(name) for name in (STAND, WALK, SIT)]
        setting = settings[rng.choice(3, p=(0.25, 0.55, 0.2) if action.layer else (0.4, 0.6, 0))]
        if setting is None:
            return self.alone(cue, rng)
        cue = cue.on_one_side(rng)
        rows, shape = self._rows(cue, int(rng.integers(30, 80)), rng)[:130], rng.random()
        if action.kind == "once" and rng.random() < 0.35:  # a gap is often too short for it all
            rows = self._rows(replace(cue, tempo=1.15 * cue.tempo), 0, rng)[:130]
            rows = rows[int(0.22 * len(rows)) : max(int(0.72 * len(rows)), 16)]
        standing = rows[:, features.HEIGHT].min() > _UPRIGHT and _pace(rows) < 0.5
        lead, tail = (int(frames) for frames in rng.integers(12, 36, size=2))
        if (action.layer and shape < 0.8) or (standing and shape < 0.3):
            legs_known = not action.layer or shape < 0.4
            if legs_known and rng.random() < 0.5:
                return Example(self._laid(cue, setting, len(rows), rng), legs_known=True)
            body = self._rows(setting, lead + len(rows) + tail, rng)
            laid = _lay(rows, cue.layer, body, lead)
            return Example(laid, 0, (lead, lead + len(rows)), legs_known)

        # Some of the setting lies in the gap too: an action between two walks has ground to cover.
        own, spare = (
            len(rows),
            rng.integers(0, 24, size=2) * (setting is settings[1] and len(rows) > 28),
        )
        before = self._setting(rows[:1], setting, lead + spare[0] + 12, rng)
        rows = _join(before, rows, (14, _slack(cue)))
        start = max(len(rows) - own - 4 - spare[0], 4)
        if rng.random() < 0.35 or len(rows) > MAX_FRAMES - 40:
            return Example(rows, 0, (start, len(rows)))
        after = self._setting(rows[-1:], setting, tail + spare[1] + 12, rng)
        return Example(_join(rows, after, (_slack(cue), 14)), 0, (start, len(rows) + 4 + spare[1]))

    def carried_on(self, cue: Cue, rng: np.random.Generator) -> Example:
        """The end of the action and what follows it, when nothing new is asked."""
        span, wanted = self._span(cue.action, rng), _draw_length(rng)
        done = max(span.after - span.before - int(rng.integers(30)), 0) * span.once
        rows = self._rows(cue, done + 32 + wanted, rng, span)[-32 - wanted :]
        return Example(rows, 0, (min(32, len(rows) // 2), len(rows)))

    def can_follow(self, first: Action, second: Action) -> bool:
        """Whether the second starts at the height and the tilt at which the first ends."""
        for action in {first, second} - {*self._ends}:
            rows = [
                self._at(s, np.array([s.start, s.end - 1.0]), np.ones(2)) for s in action.spans[:9]
            ]
            # The pelvis's height, and how upright it is.
            self._ends[action] = torch.stack(rows)[..., [3, 8]].median(dim=0).values
        height, tilt = (self._ends[first][1] - self._ends[second][0]).abs()
        return bool(height < 0.2 and tilt < 0.4)

    def _laid(self, cue: Cue, body: Cue, wanted: int, rng: np.random.Generator) -> Tensor:
        cue = cue.on_one_side(rng)
        layer = self._rows(cue, wanted, rng)
        return _lay(layer, cue.layer, self._rows(body, len(layer), rng)[: len(layer)])

    def _setting(self, edge: Tensor, usual: Cue, frames: int, rng: np.random.Generator) -> Tensor:
        """What goes on beside a frame: the usual setting, or the same pose if low or aloft."""
        if _on_feet(edge[0]):
            return self._rows(usual, frames, rng)
        held = edge.repeat(frames, 1)
        held[:, : features.HEIGHT] = 0
        return held

    def _span(self, action: Action, rng: np.random.Generator) -> Span:
        if action not in self._odds:
            lasting = action.kind != "once"
            sizes = [
                self.frames.weights[span.clip] * min(span.end - span.start, 200) ** (0.5 * lasting)
                for span in action.spans
            ]
            self._odds[action] = np.cumsum(sizes) / sum(sizes)
        return action.spans[self._odds[action].searchsorted(rng.random() * 0.999999)]

    def _rows(
        self, cue: Cue, wanted: int, rng: np.random.Generator, span: Span | None = None
    ) -> Tensor:
        """About `wanted` frames of the action: exactly that for a lasting one."""
        action, wanted = cue.action, max(wanted, 20)
        span = span or self._span(action, rng)
        if cue.on_one_side(rng).mirrored:
            span = replace(span, mirrored=not span.mirrored)
        speed, available = rng.uniform(*action.speed) * cue.tempo, span.end - span.start
        if span.once:
            return self._once(span, wanted, max(speed, available / (MAX_FRAMES - 8)), rng)
        if action.kind != "caption":
            rows = self._lasting(span, wanted, speed, rng)
            if not action.curved:
                rows[:, features.TURN] -= rows[:, features.TURN].mean()
            return rows
        if available <= _WHOLE_UP_TO and len(action.spans) == 1:
            speed = max(speed, 0.9 * available / MAX_FRAMES)
            count = min(int(available * rng.uniform(0.88, 1) / speed), MAX_FRAMES)
        else:
            count = min(max(wanted, 60), int(available / speed))
        starts = span.start + max(available - count * speed, 0) * rng.random(2)
        # Long takes start and end idle, so the livelier of two cuts is the likelier to show it.
        return max((self._cut(span, start, count, speed) for start in starts), key=_activity)

    def _cut(self, span: Span, start: float, count: int, speed: float) -> Tensor:
        return self._at(span, start + speed * np.arange(count), np.array(speed))

    def _at(self, span: Span, positions: Array, speeds: Array) -> Tensor:
        return self.frames.cut(np.array(span.clip), positions, speeds, np.array(span.mirrored))

    def _lasting(self, span: Span, count: int, speed: float, rng: np.random.Generator) -> Tensor:
        spare = span.end - span.start - count * speed
        if spare >= 0 and span.before < span.start and rng.random() < 0.4:
            return self._cut(span, span.before, count, speed)  # with its way in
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

    def _once(self, span: Span, wanted: int, speed: float, rng: np.random.Generator) -> Tensor:
        """The whole action, starting promptly, and then the stillness or the gait it ends in."""
        start = max(span.start - rng.uniform(2, 14), span.before)
        end = min(max(start + wanted * speed, span.end + 6), span.after)
        rows = self._cut(span, start, max(int((end - start) / speed), 8), speed)
        missing = wanted - len(rows)
        if missing < 4:
            return rows
        gait = self._everyday.get(WALK if _pace(rows[-6:]) < 2 else RUN)
        going = rows[-6:, features.STEP][:, 1].mean() * FPS > 0.6
        if going and not (gait and _on_feet(rows[0]) and _on_feet(rows[-1])):
            return rows
        if going and gait:
            lead = min(missing // 2, 30) * (_pace(rows[:6]) > 0.6)
            if lead > 8:
                rows = _join(self._rows(gait, lead + 14, rng), rows, (22, 3))
            return _join(rows, self._rows(gait, missing - lead + 16, rng), (3, 22))
        lead = min(int(missing * rng.uniform(0, 0.4)), 10) * (_pace(rows[:4]) < 0.4)
        positions = _hold(len(rows), lead, missing - lead, rng) * speed
        return self._at(span, start + positions, np.gradient(positions))
