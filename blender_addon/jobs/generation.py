"""From prompts to keys: read the scene, send the worker a `Request`, retarget, and write once.

A `Block` is on scene frames here until `_build_requests` moves it to those of the source motion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import bpy
from bpy.types import Object

from bad_core import Motion
from bad_core.constraints import Constraint, KeyPose, Pin
from bad_core.errors import BadMotionError
from bad_core.motion.hands import AUTO
from bad_core.request import Block, Request

from .. import rig, runtime
from ..keys.coverage import find_animated_span, find_body_curves, has_keys
from ..keys.key_poses import find_key_poses
from ..properties.character import check_version, record_block
from ..properties.settings import Options
from .constraints import SceneConstraints
from .context_frames import (
    ContextFrames,
    check_editable,
    check_range,
    find_context_frames,
    read_context,
)
from .output import Segment, name_action, offer_takes, write_segments
from .runner import Outcome, Steps


@dataclass(frozen=True)
class _Result:
    blocks: Sequence[Block]
    takes: list[Segment]
    builds_on_old: bool
    ends_in_cut: bool
    constraints: SceneConstraints


def generate_range(
    obj: Object, prompt: str, start: int, end: int | None, seed: int, options: Options
) -> Steps[Outcome]:
    """With no `end`, the length suits the prompt and is put in the panel."""
    check_version(obj)
    rig.check(obj)
    scene, last = bpy.context.scene, end
    if last is None:
        job = runtime.client().usual_seconds(prompt.strip())
        yield job
        last = start + round(job.result() * rig.scene_fps(scene)) - 1
    check_range(start, last)
    block = Block(prompt, start, last + 1, seed, options.part, options.hands)
    result = yield from _compute(obj, [block], options)
    outcome = _write(obj, [result], options)
    if end is None:
        scene.bad_motion.frame_end = last
    return outcome


def generate_blocks(obj: Object, options: Options) -> Steps[Outcome]:
    check_version(obj)
    rig.check(obj)
    results, last = [], max(block.frame_end for block in obj.bad_motion.blocks)
    for blocks in _find_sequences(obj, options.part):
        check_range(blocks[0].start, end := blocks[-1].end - 1)
        # The last block ends wherever it leads; the others arrive where the next one starts.
        results.append((yield from _compute(obj, blocks, replace(options, edit=end < last))))
    return _write(obj, results, options)


def _find_sequences(obj: Object, part: tuple[str, ...] | None) -> list[list[Block]]:
    """Each unbroken run of the character's unlocked blocks.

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
    body = find_body_curves(obj, rig.find_keyed_bones(obj))
    runs: list[list[Block]] = []
    for previous, own in pairwise([None, *blocks]):
        if own is None or own.locked:
            continue
        block = Block(own.prompt, own.frame_start, own.frame_end + 1, own.seed, part, own.hands)
        if previous is None or previous.locked:
            runs.append([block])
        elif block.start - (gap := previous.frame_end + 1) < 2:
            runs[-1].append(replace(block, start=gap))
        elif has_keys(obj, body, gap, block.start - 1):
            runs.append([block])
        else:
            # A transition keeps a shape that both its neighbours hold.
            pairs = zip(previous.hands, own.hands, strict=True)
            left, right = (before if before == after else AUTO for before, after in pairs)
            runs[-1] += [Block("", gap, block.start, block.seed, part, (left, right)), block]
    if not runs:
        raise BadMotionError("Every block is locked. Unlock one, or add another.")
    return runs


def _compute(obj: Object, blocks: Sequence[Block], options: Options) -> Steps[_Result]:
    fps, part = rig.scene_fps(bpy.context.scene), options.part
    start, end = blocks[0].start, blocks[-1].end - 1
    # A new clip owes nothing to the action that happens to be assigned.
    afresh = options.destination == "NEW" and not options.edit and not part
    span = (
        None
        if afresh
        else find_animated_span(obj, find_body_curves(obj, rig.find_keyed_bones(obj)))
    )
    window = find_context_frames(start, end, options, span, fps)
    poses = []
    if not afresh:
        check_editable(obj, start, end)
        if options.keep_key_poses:
            bones = rig.find_keyed_bones(obj, part)
            poses = find_key_poses(obj, bones, window.first, window.last, fps)

    placement = rig.find_placement(obj, [window.first - window.joins[0]])
    in_place, new_action = (
        options.root_motion == "IN_PLACE",
        name_action(blocks) if afresh else None,
    )
    in_scene = SceneConstraints(obj, window, placement, in_place, new_action)
    constraints = in_scene.build()
    prompts = [block.prompt for block in blocks]
    if not (any(prompts) or constraints or poses or (options.edit and span)):
        raise BadMotionError("Type a prompt that says what the character does.")
    for frame in poses:
        # Fingers that the user posed are left alone, and the others are no part of the pose.
        pose = replace(rig.read_motion(obj, [frame], placement), hands=None)
        name = f"the key pose at frame {frame}"
        constraints.append(KeyPose(frame - window.opening, pose, name=name))
    source = None
    # Motion with no prompt is an in-between, which starts from the character as it is.
    if part or any(window.joins) or not (all(prompts) or options.loop):
        source = yield from read_context(obj, window, placement, fps, inside=bool(part))

    job = runtime.client().run(_build_requests(blocks, window, source, constraints, options))
    yield job
    takes = []
    for motion in job.result():
        keys = rig.compute_keys(
            obj,
            motion,
            window.first,
            window.last,
            root_motion=options.root_motion,
            plant_feet=options.plant_feet,
            placement=placement,
            part=part,
            motion_start=window.opening,
            keep=sorted(window.seams + poses),
            pins=[pin for pin in constraints if isinstance(pin, Pin)],
            loop=options.loop,
            new_action=afresh,
            blocks=blocks,
        )
        keys.warnings.extend(job.warnings)
        takes.append(Segment(keys, window.joins, poses, options.loop))
        yield None
    cut = span is not None and span[1] > end and not window.joins[1]
    return _Result(blocks, takes, not afresh, cut, in_scene)


def _build_requests(
    blocks: Sequence[Block],
    window: ContextFrames,
    source: Motion | None,
    constraints: list[Constraint],
    options: Options,
) -> list[Request]:
    """One for each take."""
    # The seams may take a frame from either end of the blocks.
    edges = [window.first, *(block.start for block in blocks[1:]), window.last + 1]
    spans = list(pairwise(edge - window.opening for edge in edges))
    fps, loop = rig.scene_fps(bpy.context.scene), options.loop and source is None
    requests = []
    for take in range(options.takes):
        moved = tuple(
            replace(block, start=start, end=end, seed=block.seed + take)
            for block, (start, end) in zip(blocks, spans, strict=True)
        )
        requests.append(
            Request(moved, fps, source, (*constraints,), loop, sampling=options.sampling)
        )
    return requests


def _write(obj: Object, results: list[_Result], options: Options) -> Outcome:
    first, info = results[0], runtime.client().info
    model = f"{info['model']} ({info['fingerprint']})" if info else ""
    on_old = len(results) > 1 or first.builds_on_old
    if options.takes > 1:
        edit, warnings = offer_takes(obj, first.takes, options, first.blocks[0], on_old)
        obj.bad_motion.takes.model = model
    else:
        segments = [result.takes[0] for result in results]
        edit, warnings = write_segments(obj, segments, options, name_action(first.blocks), on_old)
    for result in results:
        result.constraints.assign_to(edit.action)
        warnings += result.constraints.warnings
        # A block's prompt stands for the whole body.
        for block in result.blocks if options.takes == 1 and not options.part else ():
            posed = bool(result.takes[0].key_poses)
            last = block.end - 1
            record_block(
                obj, block.start, last, block.prompt, block.seed, model, block.hands, posed
            )
    return Outcome(_summarise(results, edit.destination), tuple(dict.fromkeys(warnings)))


def _summarise(results: list[_Result], destination: str) -> str:
    count = len(results[0].takes)
    ranges = ", ".join(f"{each.blocks[0].start} to {each.blocks[-1].end - 1}" for each in results)
    message = f"Made {count} takes of frames {ranges}" if count > 1 else f"Animated frames {ranges}"
    if poses := sum(len(result.takes[0].key_poses) for result in results):
        message += f" through {poses} key pose{'s' * (poses > 1)}"
    if destination == "STRIP":
        message += " in an NLA strip"
    if results[-1].ends_in_cut:
        message += ". It cuts to the animation that follows; Inpaint would join it"
    return message
