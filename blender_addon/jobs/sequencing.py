"""Turning a character's prompt blocks into requests."""

from dataclasses import replace
from itertools import pairwise

from bpy.types import Object

from bad_core.errors import BadMotionError

from .. import rig
from ..keys import survey
from .request import Request, Step


def requests_for_blocks(obj: Object, template: Request) -> list[Request]:
    """One request for each unbroken run of unlocked blocks.

    An empty gap between two of them becomes a transition. Locked blocks, and gaps that are
    animated already, stay and are joined.
    """
    blocks = sorted(obj.bad_motion.blocks, key=lambda block: block.frame_start)
    for block in blocks:
        if block.frame_end <= block.frame_start:
            raise BadMotionError(f"The block '{block.prompt}' must end after it starts.")
    for earlier, later in pairwise(blocks):
        if later.frame_start <= earlier.frame_end:
            raise BadMotionError(
                f"The blocks '{earlier.prompt}' and '{later.prompt}' overlap at frame "
                f"{later.frame_start}. Move one of them."
            )
    body = survey.body_curves(obj, rig.bones_of(obj))
    runs: list[list[Step]] = []
    for previous, block in pairwise([None, *blocks]):
        if block is None or block.locked:
            continue
        step = Step(block.prompt.strip(), block.frame_start, block.frame_end, block.seed)
        if previous is None or previous.locked:
            runs.append([step])
        elif (gap := Step("", previous.frame_end + 1, step.start - 1, step.seed)).end <= gap.start:
            runs[-1].append(step._replace(start=gap.start))
        elif survey.has_keys(obj, body, gap.start, gap.end):
            runs.append([step])
        else:
            runs[-1] += [gap, step]
    if not runs:
        raise BadMotionError("Every block is locked. Unlock one, or add another.")
    # The last block ends wherever it leads; the others arrive where the next one starts.
    return [
        replace(template, steps=tuple(run), edit=run[-1].end < blocks[-1].frame_end) for run in runs
    ]
