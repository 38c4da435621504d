"""From a request to keys: read the scene, ask the worker, retarget, and write once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import bpy
from bpy.types import Object

from bad_core import Motion
from bad_core import request as core
from bad_core.constraints import Constraint, KeyPose, Pin
from bad_core.errors import BadMotionError
from bad_core.request import GROUPS

from .. import rig, runtime
from ..keys.coverage import animated_span, body_curves, has_keys
from ..keys.key_poses import find_key_poses
from ..properties.character import check_unlocked, check_version, record_block
from .constraints import SceneConstraints
from .context_frames import ContextFrames, check_time, find_context_frames, read_context
from .options import Request, Step, check_range
from .output import Segment, offer_takes, write_segments
from .runner import Outcome, Steps

if TYPE_CHECKING:
    from bad_core.worker import Job


@dataclass(frozen=True)
class _Result:
    request: Request
    """As it was carried out: with its length settled."""
    takes: list[Segment]
    builds_on_old: bool
    ends_in_cut: bool
    targets: SceneConstraints


def animate(obj: Object, requests: Sequence[Request]) -> Steps[Outcome]:
    """Carry out requests for separate ranges, which share their keying options."""
    check_version(obj)
    rig.check(obj)
    results = []
    for request in requests:
        results.append((yield from _compute(obj, request)))

    request = results[0].request
    edit = len(results) > 1 or results[0].builds_on_old
    info = runtime.client().info
    model = f"{info['model']} ({info['fingerprint']})" if info else ""
    if request.takes > 1:
        written = offer_takes(obj, results[0].takes, request, edit, model)
    else:
        segments = [result.takes[0] for result in results]
        written = write_segments(obj, segments, request.keying, request.title, edit)
    warnings = written.warnings
    for result in results:
        result.targets.give_to(written.action)
        warnings += result.targets.warnings
        # A block's prompt stands for the whole body.
        for step in result.request.steps if request.takes == 1 and not request.joints else ():
            posed = bool(result.takes[0].key_poses)
            record_block(obj, step.start, step.end, step.prompt, step.seed, model, posed)
    if request.fit_length:
        bpy.context.scene.bad_motion.frame_end = request.end
    return Outcome(_summarise(results, written.destination), tuple(dict.fromkeys(warnings)))


def _compute(obj: Object, request: Request) -> Steps[_Result]:
    fps = rig.scene_fps(bpy.context.scene)
    if request.fit_length:
        request = yield from _fit_length(request, fps)
    check_range(request.start, request.end, fps)
    joints = request.joints and [j for part in request.joints for j in GROUPS.get(part, (part,))]
    body = body_curves(obj, rig.find_keyed_bones(obj))

    # A new clip owes nothing to the action that happens to be assigned.
    clean_slate = request.keying.destination == "NEW" and not request.edit and not joints
    span = None if clean_slate else animated_span(obj, body)
    window = find_context_frames(request, span, fps)
    poses = []
    if request.keep_key_poses and not clean_slate:
        poses = find_key_poses(
            obj, rig.find_keyed_bones(obj, joints), window.first, window.last, fps
        )
    if not clean_slate:
        check_time(obj, request.start, request.end)
        check_unlocked(obj, request.start, request.end)

    placement = rig.find_placement(obj, [window.first - window.joins[0]])
    targets = SceneConstraints(obj, request, window, placement, clean_slate)
    constraints = targets.constraints()
    if not any(step.prompt for step in request.steps) and not (
        constraints or poses or (request.edit and span)
    ):
        raise BadMotionError("Type a prompt that says what the character does.")
    for frame in poses:
        pose = rig.read_motion(obj, [frame], placement)
        name = f"the key pose at frame {frame}"
        constraints.append(KeyPose(frame - window.opening, pose, name=name))
    source = None
    # Motion with no prompt is an in-between, which starts from the character as it is.
    unprompted = not all(step.prompt for step in request.steps) and not request.loop
    if joints or unprompted or any(window.joins):
        source = yield from read_context(obj, window, placement, fps, inside=bool(joints))

    job = _submit(request, window, source, constraints, fps)
    yield job
    takes = []
    for motion in job.result():
        keys = rig.compute_keys(
            obj,
            motion,
            window.first,
            window.last,
            root_motion=request.keying.root_motion,
            plant_feet=request.keying.plant_feet,
            placement=placement,
            bones=joints,
            motion_start=window.opening,
            keep=sorted(window.seams + poses),
            pins=[pin for pin in constraints if isinstance(pin, Pin)],
            loop=request.loop,
            new_action=clean_slate,
        )
        keys.warnings.extend(job.warnings)
        takes.append(Segment(keys, window.joins, poses, request.loop))
        yield None
    cut = span is not None and span[1] > request.end and not window.joins[1]
    return _Result(request, takes, not clean_slate, cut, targets)


def _fit_length(request: Request, fps: float) -> Steps[Request]:
    (step,) = request.steps
    job = runtime.client().usual_seconds(step.prompt)
    yield job
    return replace(request, steps=(step._replace(end=step.start + round(job.result() * fps) - 1),))


def _submit(
    request: Request,
    window: ContextFrames,
    source: Motion | None,
    constraints: list[Constraint],
    fps: float,
) -> "Job[list[Motion]]":
    # The window's seams may take a frame from either end of the steps.
    edges = [window.first, *(step.start for step in request.steps[1:]), window.last + 1]
    spans = list(pairwise(edge - window.opening for edge in edges))
    requests = []
    for take in range(request.takes):
        blocks = tuple(
            core.Block(step.prompt, start, end, step.seed + take, request.joints)
            for step, (start, end) in zip(request.steps, spans, strict=True)
        )
        loop = request.loop and source is None
        requests.append(
            core.Request(blocks, fps, source, (*constraints,), loop, sampling=request.sampling)
        )
    return runtime.client().run(requests)


def _summarise(results: list[_Result], destination: str) -> str:
    request = results[0].request
    ranges = ", ".join(f"{result.request.start} to {result.request.end}" for result in results)
    message = f"Made {request.takes} takes of" if request.takes > 1 else "Animated"
    message += f" frames {ranges}"
    if poses := sum(len(result.takes[0].key_poses) for result in results):
        message += f" through {poses} key pose{'s' * (poses > 1)}"
    if destination == "STRIP":
        message += " in an NLA strip"
    if results[-1].ends_in_cut:
        message += ". It cuts to the animation that follows; Inpaint would join it"
    return message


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
    body = body_curves(obj, rig.find_keyed_bones(obj))
    runs: list[list[Step]] = []
    for previous, block in pairwise([None, *blocks]):
        if block is None or block.locked:
            continue
        step = Step(block.prompt.strip(), block.frame_start, block.frame_end, block.seed)
        if previous is None or previous.locked:
            runs.append([step])
        elif (gap := Step("", previous.frame_end + 1, step.start - 1, step.seed)).end <= gap.start:
            runs[-1].append(step._replace(start=gap.start))
        elif has_keys(obj, body, gap.start, gap.end):
            runs.append([step])
        else:
            runs[-1] += [gap, step]
    if not runs:
        raise BadMotionError("Every block is locked. Unlock one, or add another.")
    # The last block ends wherever it leads; the others arrive where the next one starts.
    return [
        replace(template, steps=tuple(run), edit=run[-1].end < blocks[-1].frame_end) for run in runs
    ]
