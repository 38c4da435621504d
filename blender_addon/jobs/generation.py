"""From prompts to keys: read the scene, send the worker a `Request`, retarget, and write once.

A `Block` is on scene frames here until `_build_requests` moves it to those of the source motion.
"""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import bpy
from bpy.types import Object

from bad_core import Motion
from bad_core.constraints import Constraint, KeyPose, Pin
from bad_core.errors import BadMotionError
from bad_core.motion.facts import ClipFacts, describe_clip
from bad_core.request import Block, Request
from bad_core.retarget import transforms
from bad_core.worker import Job

from .. import rig, runtime
from ..keys.clip_marks import mark_clip
from ..keys.coverage import find_animated_span, find_body_curves
from ..keys.destinations import ActionEdit
from ..keys.key_poses import find_key_poses
from ..properties.cast import order_cast
from ..properties.character import check_version, record_block
from ..properties.entries import list_constraints
from ..properties.settings import Options
from .constraints import SceneConstraints
from .context_frames import (
    ContextFrames,
    check_editable,
    check_range,
    find_context_frames,
    read_context,
)
from .ground import read_ground
from .output import Segment, choose_root_motion, name_action, offer_takes, writing
from .runner import Outcome, Steps
from .sequences import find_sequences


@dataclass(frozen=True)
class _Result:
    blocks: Sequence[Block]
    takes: list[Segment]
    builds_on_old: bool
    ends_in_cut: bool
    constraints: SceneConstraints
    facts: list[ClipFacts]
    """For each take of a clip that starts an action."""


def generate_range(
    obj: Object, prompt: str, start: int, end: int | None, seed: int, options: Options
) -> Steps[Outcome]:
    """With no `end`, the length suits the prompt and is put in the panel."""
    check_version(obj)
    yield from rig.learn_controls(obj)
    rig.check(obj)
    # Exporters put frame 0 at time 0, and a clip that starts later hitches each time it is played.
    is_clip = (options.loop or options.once) and options.destination == "NEW"
    shift = start if is_clip and not any(list_constraints(obj)) else 0
    start, last, made = start - shift, None if end is None else end - shift, None
    block = Block(prompt, start, start + 1, seed, options.part, options.hands)
    if last is None:
        frames, made = yield from _find_length(obj, block, options)
        last = start + frames - 1
    check_range(start, last)
    result = yield from _compute(obj, [replace(block, end=last + 1)], options, made=made)
    if options.takes > 1:
        written = offer_takes(obj, result.takes, options, result.blocks[0], result.builds_on_old)
        obj.bad_motion.takes.model = _name_model()
    else:
        with _write(obj, [result], options) as written:
            pass
    warnings = _record(obj, [result], options, *written)
    if end is None:
        bpy.context.scene.bad_motion.frame_end = last + shift
    return Outcome(_summarise([result], written[0].destination), tuple(dict.fromkeys(warnings)))


def generate_blocks(cast: list[Object], options: Options) -> Steps[Outcome]:
    """Body parts and characters are written in turn, as each reads the last: all, or none."""
    for obj in cast:
        check_version(obj)
        yield from rig.learn_controls(obj)
        rig.check(obj)
    plans = {obj: plan for obj in cast if (plan := find_sequences(obj, options.part))}
    if not plans:
        raise BadMotionError("Every block is locked. Unlock one, or add another.")
    order = order_cast(list(plans))
    done: list[tuple[Object, list[_Result], ActionEdit, list[str]]] = []
    with ExitStack() as undo:
        for turn, obj in enumerate(order):
            waiting = set(order[turn:]) - set(order[: turn + 1])
            for runs in plans[obj]:
                # Only a character's first keys start an action or a strip.
                again = any(obj == other for other, *_ in done) and options.destination == "NEW"
                own = replace(options, destination="CURRENT") if again else options
                results = yield from _compute_runs(obj, runs, own, waiting)
                done.append((obj, results, *undo.enter_context(_write(obj, results, own))))
    warnings = []
    for obj, results, edit, noted in done:
        found = _record(obj, results, options, edit, noted)
        warnings += [f"{obj.name}: {warning}" for warning in found] if len(plans) > 1 else found
    if len(plans) > 1:
        message = f"Animated {', '.join(obj.name for obj in dict.fromkeys(order))}"
    else:
        message = _summarise(done[0][1], done[0][2].destination)
    return Outcome(message, tuple(dict.fromkeys(warnings)))


def _find_length(
    obj: Object, block: Block, options: Options
) -> Steps[tuple[int, "Job[list[Motion]] | None"]]:
    """The frames that suit the prompt. A loop or a one-off move must be made to find that out."""
    fps = rig.scene_fps(bpy.context.scene)
    job = runtime.client().usual_seconds(block.prompt)
    yield job
    frames = round(job.result() * fps)
    if options.part or not (block.prompt and (options.loop or options.once)):
        return frames, None
    end, placement = block.start + frames - 1, rig.find_placement(obj, [block.start])
    window = find_context_frames(block.start, end, options, None, fps)
    request = _build_requests([block], window, None, [], options, placement)[0]
    clip = runtime.client().run([replace(request, natural_length=True)])
    yield clip
    return len(clip.result()[0]), clip


def _compute_runs(
    obj: Object, runs: list[list[Block]], options: Options, waiting: Collection[Object]
) -> Steps[list[_Result]]:
    results, part = [], runs[0][0].part
    layered = part != options.part
    last = max(block.frame_end for block in obj.bad_motion.blocks if not block.joints or layered)
    for blocks in runs:
        check_range(blocks[0].start, end := blocks[-1].end - 1)
        # The last block ends wherever it leads; the others arrive where the next one starts.
        own = replace(options, part=part, edit=layered or end < last, layered=layered)
        results.append((yield from _compute(obj, blocks, own, waiting)))
    return results


def _compute(
    obj: Object,
    blocks: Sequence[Block],
    options: Options,
    waiting: Collection[Object] = (),
    made: "Job[list[Motion]] | None" = None,
) -> Steps[_Result]:
    """What was `made` for these blocks alone is used, unless the scene asks for more."""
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
    in_scene = SceneConstraints(
        obj, window, placement, in_place, new_action, part, options.layered, waiting
    )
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
        for prompt in filter(None, prompts):  # The worker reads these meanwhile, and keeps them.
            runtime.client().usual_seconds(prompt)
        source = yield from read_context(obj, window, placement, fps, inside=bool(part))

    requests = _build_requests(blocks, window, source, constraints, options, placement)
    # A clip for a game is on no set.
    if ground := None if in_place or options.loop or options.once else read_ground(obj, placement):
        requests = [replace(request, ground=ground) for request in requests]
    if made is None or source is not None or constraints or options.takes > 1:
        job = runtime.client().run(requests)
    else:
        job = made
    retarget = partial(
        rig.compute_keys,
        frame_start=window.first,
        frame_end=window.last,
        root_motion=choose_root_motion(options),
        plant_feet=options.plant_feet,
        placement=placement,
        part=part,
        motion_start=window.opening,
        keep=sorted(window.seams + poses),
        pins=[pin for pin in constraints if isinstance(pin, Pin)],
        loop=options.loop,
        new_action=afresh,
        blocks=blocks,
        ground=ground,
    )
    takes, facts, size = [], [], float(transforms.scale_of(placement.matrix))
    try:
        for number in range(options.takes):
            motion = yield from job.part(number)
            takes.append(Segment(retarget(obj, motion), window.joins, poses, options.loop))
            if afresh:
                facts.append(describe_clip(motion, loop=options.loop, size=size))
        job.wait()
    finally:
        job.cancel()
    takes[0].keys.warnings.extend(job.warnings)
    yield None
    cut = span is not None and span[1] > end and not window.joins[1]
    return _Result(blocks, takes, not afresh, cut, in_scene, facts)


def _build_requests(
    blocks: Sequence[Block],
    window: ContextFrames,
    source: Motion | None,
    constraints: list[Constraint],
    options: Options,
    placement: rig.Placement,
) -> list[Request]:
    """One for each take."""
    # The seams may take a frame from either end of the blocks.
    edges = [window.first, *(block.start for block in blocks[1:]), window.last + 1]
    spans = list(pairwise(edge - window.opening for edge in edges))
    fps, loop = rig.scene_fps(bpy.context.scene), options.loop and source is None
    speed = options.speed and options.speed / float(transforms.scale_of(placement.matrix))
    requests = []
    for take in range(options.takes):
        moved = tuple(
            replace(block, start=start, end=end, seed=block.seed + take)
            for block, (start, end) in zip(blocks, spans, strict=True)
        )
        requests.append(
            Request(
                moved,
                fps,
                source,
                (*constraints,),
                loop,
                sampling=options.sampling,
                speed=speed,
                direction=options.direction,
                once=options.once,
                mirror=options.mirror,
            )
        )
    return requests


def _write(
    obj: Object, results: list[_Result], options: Options
) -> AbstractContextManager[tuple[ActionEdit, list[str]]]:
    segments, first = [result.takes[0] for result in results], results[0]
    on_old = len(results) > 1 or first.builds_on_old
    return writing(obj, segments, options, name_action(first.blocks), on_old)


def _record(
    obj: Object, results: list[_Result], options: Options, edit: ActionEdit, warnings: list[str]
) -> list[str]:
    """Note what the keys were made from. Returns all the warnings."""
    if len(results) == 1:
        fps, in_place = rig.scene_fps(bpy.context.scene), options.root_motion == "IN_PLACE"
        actions = [take.action for take in obj.bad_motion.takes.actions] or [edit.action]
        for action, facts in zip(actions, results[0].facts, strict=False):
            mark_clip(action, facts, results[0].blocks[0].start, fps, in_place)
    for result in results:
        result.constraints.assign_to(edit.action)
        posed = bool(result.takes[0].key_poses or result.blocks[0].part)
        for block in result.blocks if options.takes == 1 else ():
            recipe = (block.prompt, block.seed, _name_model(), block.hands)
            record_block(obj, block.start, block.end - 1, *recipe, posed, block.part)
    return [*warnings, *(each for result in results for each in result.constraints.warnings)]


def _name_model() -> str:
    info = runtime.client().info
    return f"{info['model']} ({info['fingerprint']})" if info else ""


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
