"""The animation around a range, read back as the motion that the model continues."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from math import ceil, floor

import bpy
import numpy as np
from bpy.types import Object

from bad_core import Motion
from bad_core.errors import BadMotionError
from bad_core.motion.blending import concatenate
from bad_core.motion.clip import FPS
from bad_core.request import MAX_SECONDS

from .. import rig
from ..keys.coverage import find_animated_span, find_body_curves
from ..properties.character import find_blocks
from ..properties.settings import Options
from ..rig.evaluated_pose import save_pose
from .runner import Steps

_CONTEXT_SECONDS = 1.6  # all that the solver reads
_FRAMES_A_STEP = 34
_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


@dataclass(frozen=True)
class ContextFrames:
    """Scene frames, with both ends included.

    Of the range `start` to `end`, `first` to `last` are new. The model sees `opening` to `closing`.
    """

    start: int
    end: int
    opening: int
    first: int
    last: int
    closing: int

    @property
    def joins(self) -> tuple[bool, bool]:
        return self.opening < self.first, self.closing > self.last

    @property
    def seams(self) -> list[int]:
        """The kept frames next to the new ones."""
        neighbours = (self.first - 1, self.last + 1)
        return [frame for frame, joins in zip(neighbours, self.joins, strict=True) if joins]


def check_range(start: int, end: int) -> None:
    if end <= start:
        raise BadMotionError(f"The end frame ({end}) must come after the start frame ({start}).")
    if end - start > MAX_SECONDS * rig.scene_fps(bpy.context.scene):
        raise BadMotionError(
            f"Frames {start} to {end} last over {MAX_SECONDS / 60:g} minutes. "
            "Choose a shorter range."
        )


def check_editable(obj: Object, start: int, end: int) -> None:
    for block in find_blocks(obj, start, end):
        if block.locked:
            raise BadMotionError(
                f"The block '{block.prompt}' on frames {block.frame_start} to {block.frame_end} "
                "is locked. Unlock it, or choose other frames."
            )
    # Time Stretching gives a range two meanings, and each changes frames outside the other.
    render = bpy.context.scene.render
    if render.frame_map_old == render.frame_map_new:
        return
    span = find_animated_span(obj, find_body_curves(obj, rig.find_keyed_bones(obj)))
    if span and (span[0] < start or span[1] > end):
        raise BadMotionError(
            f"With Time Stretching, the keys on frames {start} to {end} play on other frames. "
            "Set Output > Time Stretching to 100 and 100 while you edit."
        )


def find_context_frames(
    start: int, end: int, options: Options, span: tuple[float, float] | None, fps: float
) -> ContextFrames:
    """Where the range meets the animation that covers `span`.

    Inside that animation the range's own end frames are the seams and stay as they are, so that
    not even a half frame outside it changes.
    """
    opening, first, last, closing = start, start, end, end
    reach = round(_CONTEXT_SECONDS * fps)
    # Imported clips start on frame 0, and that one frame is nothing for a new motion to continue.
    least_past = 0.01 if options.edit else 1.01
    if span and span[0] < first - least_past and not options.stands_alone:
        seam = first if span[1] > first - 0.99 else first - 1
        opening, first = max(seam - reach, floor(span[0])), seam + 1
    if span and span[1] > last + 0.01 and options.edit:
        seam = last if span[0] < last + 0.99 else last + 1
        closing, last = min(seam + reach, ceil(span[1])), seam - 1
    if last < first:
        raise BadMotionError(
            f"Frames {start} and {end} join the animation around them, and there "
            "is no frame between. Choose a longer range."
        )
    return ContextFrames(start, end, opening, first, last, closing)


@contextmanager
def keeping_poses() -> Iterator[None]:
    """Changing the frame loses whatever was posed and not keyed, on any object. This keeps it."""
    with ExitStack() as undo:
        for obj in (obj for obj in bpy.context.scene.objects if obj.animation_data):
            if obj.pose:
                undo.callback(save_pose(obj))
            for name in () if obj.pose else _CHANNELS:
                undo.callback(_put_back, obj, name, getattr(obj, name)[:])
        yield


def _put_back(obj: Object, name: str, values: tuple[float, ...]) -> None:
    if getattr(obj, name)[:] != values:
        setattr(obj, name, values)


def read_context(
    obj: Object, window: ContextFrames, placement: rig.Placement, fps: float, inside: bool
) -> Steps[Motion]:
    """The frames at the scene's rate. Unless `inside`, a held pose stands for the new ones."""
    if inside:
        return (yield from _read(obj, window.opening, window.closing, placement, fps))
    past = yield from _read(
        obj, window.opening, max(window.first - 1, window.opening), placement, fps
    )
    frames = window.last - window.opening + 1
    parts = [past[np.minimum(np.arange(frames), len(past) - 1)]]
    if window.joins[1]:
        parts.append((yield from _read(obj, window.last + 1, window.closing, placement, fps)))
    return replace(concatenate(parts), fps=fps)


def _read(obj: Object, start: int, end: int, placement: rig.Placement, fps: float) -> Steps[Motion]:
    """Each frame read evaluates the whole scene, so it is read no finer than the model sees."""
    frames = np.linspace(start, end, ceil((end - start) * min(FPS / fps, 1)) + 1)
    parts = []
    for chunk in np.array_split(frames, ceil(len(frames) / _FRAMES_A_STEP)):
        parts.append(rig.read_motion(obj, chunk, placement))
        yield None
    motion = concatenate(parts)
    return motion.sampled(np.linspace(0, len(frames) - 1, end - start + 1), fps)
