"""A character's prompt blocks, checked and put in the order in which they are generated."""

from dataclasses import replace
from itertools import pairwise

from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion.hands import AUTO
from bad_core.request import Block

from .. import rig
from ..keys.coverage import find_body_curves, has_keys
from ..properties.character import PARTS, BlockProperties


def find_sequences(obj: Object, part: tuple[str, ...] | None) -> list[list[list[Block]]]:
    """For each body part that has unlocked blocks, the widest first, their unbroken runs.

    Blocks for the whole body are generated for `part`.
    """
    found = []
    for name, _, _ in PARTS:
        blocks = list_row(obj, name)
        if runs := _find_runs(obj, blocks, part) if name == "ALL" else _find_layer_runs(blocks):
            found.append(runs)
    return found


def list_row(obj: Object, part: str) -> list[BlockProperties]:
    """The blocks for one body part, in order. They must not overlap."""
    blocks = [block for block in obj.bad_motion.blocks if block.part == part]
    blocks.sort(key=lambda block: block.frame_start)
    for block in blocks:
        if block.frame_end <= block.frame_start:
            raise BadMotionError(f"The block '{block.prompt}' must end after it starts.")
    for earlier, later in pairwise(blocks):
        if later.frame_start <= earlier.frame_end:
            raise BadMotionError(
                f"The blocks '{earlier.prompt}' and '{later.prompt}' overlap at frame "
                f"{later.frame_start}. Move one of them, or give it another body part."
            )
    return blocks


def _read_block(own: BlockProperties, part: tuple[str, ...] | None) -> Block:
    return Block(own.prompt, own.frame_start, own.frame_end + 1, own.seed, part, own.hands)


def _find_runs(
    obj: Object, blocks: list[BlockProperties], part: tuple[str, ...] | None
) -> list[list[Block]]:
    """An empty gap becomes an in-between. Locked blocks and animated gaps stay, and are joined."""
    body = find_body_curves(obj, rig.find_keyed_bones(obj))
    runs: list[list[Block]] = []
    for previous, own in pairwise([None, *blocks]):
        if own is None or own.locked:
            continue
        block = _read_block(own, part)
        if previous is None or previous.locked:
            runs.append([block])
        elif block.start - (gap := previous.frame_end + 1) < 2:
            runs[-1].append(replace(block, start=gap))
        elif has_keys(obj, body, gap, block.start - 1):
            runs.append([block])
        else:
            # An in-between keeps a shape that both its neighbours hold.
            pairs = zip(previous.hands, own.hands, strict=True)
            left, right = (before if before == after else AUTO for before, after in pairs)
            runs[-1] += [Block("", gap, block.start, block.seed, part, (left, right)), block]
    return runs


def _find_layer_runs(blocks: list[BlockProperties]) -> list[list[Block]]:
    """Between the blocks for a part, it goes back to what lies beneath."""
    runs: list[list[Block]] = []
    for block in (_read_block(own, own.joints) for own in blocks if not own.locked):
        if runs and runs[-1][-1].end == block.start:
            runs[-1].append(block)
        else:
            runs.append([block])
    return runs
