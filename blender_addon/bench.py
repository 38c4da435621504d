"""The benchmark's suite for Blender: retargeting, keying, and the operators from prompt to keys."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Object

from bad_core.bench.timing import Bench, Measurement, Work, new_prompt
from bad_core.motion.clip import FPS, Motion
from bad_core.request import Block, Request

from . import keys, register, rig
from .jobs.bending import Bend, key_bends, list_bends
from .jobs.runner import TaskRunner
from .keys.trail import compute_trail
from .properties.settings import Options
from .rig.mannequin import add_mannequin
from .runtime import session
from .ui.ghost_shapes import shape_bent_take

_FPS = 24


def results(bench: Bench) -> Iterator[Measurement]:
    register()
    session.client()
    session.state.worker = worker = session.new_client(bench.model, bench.device)
    operators, nudges = bpy.ops.bad_motion, cycle((0.3, -0.3))

    @cache
    def walk(seconds: int) -> Motion:
        block = Block("a person walks forward", 0, seconds * FPS)
        return worker.run([Request((block,))]).result()[0]

    def retarget(seconds: int) -> Work:
        return partial(rig.compute_keys, _new_character(), walk(seconds), 1, seconds * _FPS)

    def write(seconds: int, motion: Motion | None = None) -> Work:
        character = _new_character()
        computed = rig.compute_keys(character, motion or walk(seconds), 1, seconds * _FPS)
        return partial(keys.write_curves, character, computed.frames, computed.curves)

    def generate(seconds: int, rigify: str = "", thin: bool = False) -> Work:
        _new_character(rigify)
        options = {"frame_start": 1, "frame_end": seconds * _FPS, "thin": thin}
        return lambda: operators.generate(prompt=new_prompt(), **options)

    def constrained(seconds: int) -> Work:
        work, scene, last = generate(seconds), bpy.context.scene, seconds * _FPS
        work()
        ((x, y, _),) = compute_trail(bpy.context.object, ["pelvis"], [last])
        scene.frame_set(last // 2)
        operators.mark_key_pose()
        operators.add_waypoint(frame=last, location=(x + 0.3, y, 0))
        return work

    def retime(seconds: int) -> Work:
        """The first second is stretched, and all that follows it ripples."""
        write(seconds, _there_and_back(walk(10), seconds))()
        operators.add_block(prompt="walk", frame_start=1, frame_end=_FPS)
        ends = cycle((_FPS + 6, _FPS))
        return lambda: operators.retime_block(frame_end=next(ends))

    def tweak(seconds: int, rigify: str = "") -> Work:
        character = _new_character(rigify)
        computed = rig.compute_keys(character, _there_and_back(walk(10), seconds), 1)
        keys.write_curves(character, computed.frames, computed.curves)
        bpy.context.scene.frame_set(2 * _FPS)
        hips = character.pose.bones["torso" if rigify else "pelvis"]

        def work() -> None:
            hips.location.x += next(nudges) / 10
            operators.tweak()

        return work

    def inpaint(seconds: int) -> Work:
        write(seconds, _there_and_back(walk(10), seconds))()
        start = min(seconds, 10) * _FPS // 2 - _FPS
        frames = {"frame_start": start, "frame_end": start + 2 * _FPS - 1}
        return lambda: operators.inpaint(prompt=new_prompt("jump"), **frames)

    def variations(count: int) -> Work:
        _new_character()
        frames = {"frame_start": 1, "frame_end": 4 * _FPS}
        return lambda: operators.variations(prompt=new_prompt(), take_count=count, **frames)

    def mark(seconds: int) -> Object:
        """A walk, and a waypoint on the middle of it."""
        generate(seconds)()
        character, frame = bpy.context.object, seconds * _FPS // 2
        ((x, y, _),) = compute_trail(character, ["pelvis"], [frame])
        operators.add_waypoint(frame=frame, location=(x, y, 0))
        return character.bad_motion.waypoints[0].target

    def nudge(waypoint: Object) -> None:
        waypoint.location.x += next(nudges)
        bpy.context.view_layer.update()

    def drag(seconds: int, then: Callable[[Bend], object]) -> Work:
        waypoint = mark(seconds)
        (bend,) = list_bends([waypoint])
        list(bend.read())

        def work() -> None:
            nudge(waypoint)
            then(bend)

        return work

    def show_ghosts(bend: Bend) -> object:
        return shape_bent_take(bend, bend.preview())

    def release(bend: Bend) -> object:
        return TaskRunner(
            [bend.obj], key_bends([bend], Options("CURRENT", "AUTO", True, 0))
        ).finish()

    with worker, TemporaryDirectory() as folder:
        yield from bench.measure("Retargeting to the mannequin", retarget)
        yield from bench.measure("Writing keys", write)
        yield from bench.measure("Operator: generate", generate)
        yield from bench.measure("Operator: inpaint 2 s of an action", inpaint, (4, 10, 600))
        yield from bench.measure("Operator: a key pose and a waypoint", constrained)
        yield from bench.measure("Operator: editable curves", partial(generate, thin=True))
        yield from bench.measure("Operator: retime a block", retime, (4, 10, 100))
        yield from bench.measure("Operator: tweak", tweak, (4, 10, 100))
        for name, work in (("a ghost update", show_ghosts), ("release to keys", release)):
            yield from bench.measure(f"Live drag: {name}", partial(drag, then=work), (4, 10, 40))
        yield from bench.measure(
            "Operator: variations of 4 s",
            variations,
            (2, 8, 16),
            "takes",
            tidy=operators.discard_takes,
        )
        _save_rigify(rigify := f"{folder}/rigify.blend")
        yield from bench.measure("Rigify: generate", partial(generate, rigify=rigify))
        editable = partial(generate, rigify=rigify, thin=True)
        yield from bench.measure("Rigify: editable curves", editable, (2, 4, 40))
        yield from bench.measure("Rigify: tweak", partial(tweak, rigify=rigify), (4, 10, 100))


def _new_character(file: str = "") -> Object:
    """The mannequin, or the active object of a file."""
    if file:
        bpy.ops.wm.open_mainfile(filepath=file)
        return bpy.context.object
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = _FPS
    return add_mannequin(bpy.context.scene)


def _save_rigify(path: str) -> None:
    """Rigify's whole human, face and all, which takes seconds to build."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = _FPS
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    for _ in rig.learn_controls(bpy.context.object):
        pass
    bpy.ops.wm.save_as_mainfile(filepath=path)


def _there_and_back(motion: Motion, seconds: int) -> Motion:
    """The clip played forwards and backwards in turn: a long action at no cost."""
    frames = np.pad(np.arange(len(motion)), (0, round(seconds * motion.fps)), mode="reflect")
    return motion[frames[: round(seconds * motion.fps)]]
