"""Requests whose body has a state to carry on: solved a stretch at a time, each from the last.

While the body rests, on a seat or on the floor, its pelvis and legs are held and only the rest is
generated. Every stretch is a plain request.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..constraints import Constraint, KeyPose, Path, Pin, Seat, Waypoint
from ..model.config import CARRY_ON
from ..model.motion_model import MotionModel
from ..motion import skeleton
from ..motion.blending import blend_into_poses, concatenate, overwrite
from ..motion.clip import Motion
from ..motion.rotations import Array
from ..motion.sitting import is_seated
from ..motion.travel import remove_travel
from ..request import Block, Progress, Request
from . import seats
from .feasibility import check_possible, drop_met, no_time_to_step
from .postures import Sketch, find_sequel, is_alike, is_at_rest, sketch
from .sitting_down import approach_blocks, get_up, sit_down
from .solve import solve
from .stretches import blocks_within, constraints_within, held_until, joined
from .timeline import floor_height
from .windows import portion

# In seconds and, for our own figure, metres.
_GETTING_UP = 2.5
_SETTING_OFF = 3.0  # left free before a mark
_BLEND = 1.0
_STAYING = 0.25
_RISING_SHARE = 0.7  # the most that getting up may take of its block


@dataclass(eq=False)
class Performance:
    """One request, and its frames so far."""

    model: MotionModel
    request: Request
    progress: Progress
    done: Motion | None = None

    @property
    def at(self) -> int:
        return len(self.done or ())

    @property
    def offsets(self) -> Array:
        return self.request.offsets(self.model.offsets)

    @property
    def size(self) -> float:
        return skeleton.leg_scale(self.offsets)

    def whole(self) -> Motion:
        request, source = self.request, self.request.source
        self.done = source[: request.start] if source is not None and request.start else None
        for seat in seats.seats_of(request):
            self._take(seat)
        after = source[request.end :] if source and request.end < len(source) else None
        self._play(blocks_within(request.blocks, self.at, request.end), after)
        assert self.done is not None
        motion = concatenate([self.done, after]) if after else self.done
        motion = motion.mirrored() if request.mirror else motion
        return remove_travel(motion, loop=False) if request.in_place else motion

    def _take(self, seat: Seat) -> None:
        """Play up to the seat's first frame, and end on it."""
        request = self.request
        turn, sit = seats.approach_of(request, seat, self.size)
        if turn == seat.start > 0:
            return self._play(blocks_within(request.blocks, self.at, seat.start), None, seat)
        floor = floor_height(self.done[-round(request.fps) :]) if self.done else 0.0
        seats.check_height(seat, floor, self.size)
        down = sit_down(self.model, request, seat, sit, floor)
        if seat.start:
            blocks = approach_blocks(self.model, request, self.at, turn, sit, self.done, down)
            self._play(blocks, down)
        self.done = concatenate([self.done, down]) if self.done else down

    def _play(self, blocks: Sequence[Block], after: Motion | None, on: Seat | None = None) -> None:
        """Generate the blocks, to arrive at `after`. `on` is a seat that must not be left."""
        while blocks := blocks_within(blocks, self.at, self.request.end):
            resting = blocks[-1].end if on else self._end_of_rest(blocks, after)
            if resting > self.at:
                end = resting
                self._rest(blocks_within(blocks, 0, end), after if end == blocks[-1].end else None)
            else:
                blocks = (self._get_up(blocks, after), *blocks[1:])
                if left := blocks_within(blocks, self.at, self.request.end):
                    self._move(left, after)

    def _sketch(self, block: Block) -> Sketch:
        return sketch(self.model, block.prompt or CARRY_ON)

    def _end_of_rest(self, blocks: Sequence[Block], after: Motion | None) -> int:
        """The frame up to which the body stays as it rests now."""
        seated = [s.end for s in seats.seats_of(self.request) if s.start <= self.at < s.end]
        if self.done is None or not (seated or is_at_rest(self.done)):
            return self.at
        pose, least = self.done[-1:], min(max(seated, default=self.at), blocks[-1].end)
        end = least
        for block in blocks_within(blocks, least, blocks[-1].end):
            is_told = (
                block.prompt and not self._is_spent(block) and self._sketch(block).leaves(pose)
            )
            if is_told or any(self._moves_off(pose, c, block) for c in self._within(block)):
                return end
            end = block.end
        if after is not None and not self._stays(pose, after[:1]):
            if not blocks[-1].prompt:
                return max(blocks[-1].start, least)
            return max(end - round(_GETTING_UP * pose.fps), least)
        return end

    def _is_spent(self, rest: Block) -> bool:
        """Whether this is what is left of a block that led to a seat, and asks for no more."""
        (whole,) = (block for block in self.request.blocks if block.start <= rest.start < block.end)
        if not any(whole.start < seat.end <= rest.start for seat in seats.seats_of(self.request)):
            return False
        drawn = self._sketch(whole)
        is_brief = whole.end - rest.start < _GETTING_UP * self.request.fps and not drawn.starts_low
        return is_brief or bool(is_seated(drawn.motion[-1:])[0])

    def _within(self, block: Block) -> list[Constraint]:
        return [*constraints_within(self.request, block.start, block.end)]

    def _stays(self, pose: Motion, other: Motion) -> bool:
        away = np.linalg.norm(pose.root - other.root)
        return bool(is_alike(pose, other) and away < _STAYING * self.size)

    def _moves_off(self, pose: Motion, constraint: Constraint, block: Block) -> bool:
        """A place to be gets up only a body that no prompt keeps busy."""
        if isinstance(constraint, KeyPose):
            return not self._stays(pose, constraint.pose)
        if isinstance(constraint, Pin):
            return not constraint.joint.endswith("wrist")
        if isinstance(constraint, Waypoint):
            away = np.linalg.norm(pose.root[0, ::2] - (constraint.x, constraint.z))
            return bool(not block.prompt and away > _STAYING * self.size)
        return not block.prompt

    def _rest(self, blocks: Sequence[Block], after: Motion | None) -> None:
        """Generate the upper body, over the pelvis and legs as they are."""
        assert self.done is not None
        start, end, pose = self.at, blocks[-1].end, self.done[-1:]
        given = [*constraints_within(self.request, start, end, self._travelling())]
        source = _settled(self.done, end)
        posed, poses = np.arange(end + bool(after)) < start, source
        if after:
            source, poses = held_until(source, end + 1), concatenate([source, after[:1]])
            posed[end] = True
        for key in (c for c in given if isinstance(c, KeyPose)):
            posed[key.frame], poses = True, overwrite(poses, key.frame, key.pose)
        if posed[start:].any():
            near = slice(start - 1, None)
            eased = blend_into_poses(source[near], poses[near], posed[near], _BLEND)
            source = overwrite(source, start, eased[1:])[:end]
        source = concatenate([source, after]) if after else source

        # The model would sit a lying trunk up.
        is_upright = pose.world_rotations[0, 0, 1, 1] > 0.5
        part = ("upper_body",) if is_upright else ("head_and_neck", "left_arm", "right_arm")
        blocks = [replace(b, part=part, prompt=self._prompt_at_rest(b)) for b in blocks]
        edit = drop_met(self._stretch(blocks, source, given))
        for place in (c for c in edit.constraints if isinstance(c, Waypoint | Path)):
            raise no_time_to_step(self.request, place, edit.frames_of(place).start)
        self.done = self._solve(edit)[:end]

    def _prompt_at_rest(self, block: Block) -> str:
        """An upper body that sat down or walked by itself would only mime it."""
        if sequel := find_sequel(self.model, block.prompt, lambda first: first.ends_at_rest):
            block = replace(block, prompt=sequel)
        drawn = self._sketch(block)
        changes = drawn.starts_low != drawn.ends_at_rest or (drawn.starts_low and drawn.once)
        is_mimed = drawn.travels or (changes and not drawn.is_level)
        return CARRY_ON if is_mimed or not block.prompt else block.prompt

    def _travelling(self) -> Array:
        """(frames,) true in the blocks whose prompts travel."""
        travelling = np.zeros(self.request.end, dtype=bool)
        for block in self.request.blocks if self.request.constraints_of(Path) else ():
            travelling[block.start : block.end] = self._sketch(block).travels
        return travelling

    def _get_up(self, blocks: Sequence[Block], after: Motion | None) -> Block:
        """Stand up if the first block needs it, and return what it has left to do.

        Left to join a rest to a walk by itself, the model springs up in a few frames. Asked to
        carry on from a body that has only just risen, it may sit down again.
        """
        block, end = blocks[0], blocks[-1].end
        if not (self.done and block.prompt and is_at_rest(self.done)):
            return block
        drawn = self._sketch(block)
        sequel = find_sequel(self.model, block.prompt, lambda first: first.rises)
        if drawn.starts_low and not (drawn.rises or sequel):
            return block
        room = int(_RISING_SHARE * (block.end - self.at))
        for constraint in self._within(block):
            room = min(room, self.request.frames_of(constraint).start - self.at - 1)
        only_rises = drawn.rises and not (sequel or drawn.travels or self._within(block))
        coming = constraints_within(self.request, self.at, end)
        marks = [*(self.request.frames_of(c).start for c in coming), *[end] * bool(after)]
        free = min([block.end, *(mark - round(_SETTING_OFF * self.request.fps) for mark in marks)])
        stay = (free - self.at) * only_rises
        if not (rising := get_up(self.model, self.request, self.done, block, room, stay)):
            return block
        self.done = concatenate([self.done, rising])
        return replace(block, prompt=CARRY_ON if only_rises else sequel or block.prompt)

    def _move(self, blocks: Sequence[Block], after: Motion | None) -> None:
        """Generate the whole body, up to where it next comes to rest."""
        rests = (n for n, b in enumerate(blocks) if b.prompt and self._sketch(b).ends_at_rest)
        count = next(rests, len(blocks)) + 1
        blocks, later = blocks[:count], blocks[count:]
        start, end = self.at, blocks[-1].end
        given = [*constraints_within(self.request, start, end, self._travelling())]
        if later:
            given += self._place_to_rest(blocks, later, after, given)
        placed = (c for c in given if not isinstance(c, Pin))
        if not start and not any(self.request.frames_of(c).start == 0 for c in placed):
            first = self.request.source
            if first is None or len(first) == self.request.end or self.request.constraints_of(Seat):
                x, _, z = (0, 0, 0) if first is None else first.root[0]
                heading = 0 if first is None else float(first[:1].heading[0])
                given += [Waypoint(0, x, z, heading, "the start")] * bool(after and not later)

        source = self.done
        if after and not later:
            source = joined(source, end, after)
        elif not start and (self.request.source or self.request.constraints_of(KeyPose)):
            rest = np.broadcast_to(np.eye(3), (1, skeleton.JOINT_COUNT, 3, 3))
            origin = Motion(np.zeros((1, 3)), rest, self.request.fps, self.offsets)
            source = held_until(self.request.source or origin, end)
        self.done = self._solve(self._stretch(blocks, source, given))[:end]

    def _place_to_rest(
        self,
        blocks: Sequence[Block],
        later: Sequence[Block],
        after: Motion | None,
        given: Sequence[Constraint],
    ) -> list[Waypoint]:
        """The next place to be, if these blocks are the last that can walk there."""
        end, name = blocks[-1].end, "the kept motion after the gap"
        places = [] if after is None else [KeyPose(later[-1].end, after, name=name)]
        coming = constraints_within(self.request, end, later[-1].end)
        marks = [*places, *(c for c in coming if isinstance(c, Waypoint | KeyPose))]
        walks = [block for block in blocks if self._sketch(block).travels]
        is_placed = any(
            not isinstance(c, Pin) and self.request.frames_of(c).stop > blocks[-1].start
            for c in given
        )
        if not marks or is_placed or not (walks or len(blocks) > 1 or places):
            return []
        mark = min(marks, key=lambda mark: mark.frame)
        if any(self._sketch(block).travels for block in blocks_within(later, end, mark.frame + 1)):
            return []
        if isinstance(mark, KeyPose):
            x, _, z = mark.pose.root[0]
            mark = Waypoint(mark.frame, x, z, float(mark.pose.heading[0]), str(mark))
        return [replace(mark, frame=end - 1, name=str(mark))]

    def _stretch(
        self, blocks: Sequence[Block], source: Motion | None, given: Sequence[Constraint]
    ) -> Request:
        if source is None:
            blocks = [replace(block, prompt=block.prompt or CARRY_ON) for block in blocks]
        clean, sampling = self.request.clean, self.request.sampling
        return Request(
            tuple(blocks), self.request.fps, source, tuple(given), clean=clean, sampling=sampling
        )

    def _solve(self, stretch: Request) -> Motion:
        check_possible(stretch, self.model.offsets)
        first, frames = self.request.start, self.request.end - self.request.start
        progress = portion(self.progress, stretch.start - first, stretch.end - first, frames)
        return solve(self.model, [stretch], progress)[0]


def _settled(motion: Motion, end: int) -> Motion:
    """The clip held up to frame `end`, after what speed it has left has died away."""
    held, start = held_until(motion, end), len(motion)
    if start < 2:
        return held
    near = slice(start - 2, min(start + round(_BLEND * motion.fps), end))
    still = held[np.full(near.stop - near.start, start - 1)]
    return overwrite(
        held, start, blend_into_poses(still, held[near], np.arange(len(still)) < 2, _BLEND)[2:]
    )
