"""The benchmark's suite for Blender: retargeting, keying, and the operators from prompt to keys."""

from collections.abc import Iterator
from functools import cache, partial

import bpy
import numpy as np
from bpy.types import Object

from bad_core.bench.timing import Bench, Measurement, Work, new_prompt
from bad_core.motion.clip import FPS, Motion
from bad_core.request import Block, Request

from . import keys, register, rig
from .rig.mannequin import add_mannequin
from .runtime import session

_FPS = 24


def results(bench: Bench) -> Iterator[Measurement]:
    register()
    session.client()
    session.state.worker = worker = session.new_client(bench.model, bench.device)
    operators = bpy.ops.bad_motion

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

    def generate(seconds: int) -> Work:
        _new_character()
        frames = {"frame_start": 1, "frame_end": seconds * _FPS}
        return lambda: operators.generate(prompt=new_prompt(), **frames)

    def inpaint(seconds: int) -> Work:
        write(seconds, _there_and_back(walk(10), seconds))()
        start = min(seconds, 10) * _FPS // 2 - _FPS
        frames = {"frame_start": start, "frame_end": start + 2 * _FPS - 1}
        return lambda: operators.inpaint(prompt=new_prompt("jump"), **frames)

    def variations(count: int) -> Work:
        _new_character()
        frames = {"frame_start": 1, "frame_end": 4 * _FPS}
        return lambda: operators.variations(prompt=new_prompt(), take_count=count, **frames)

    with worker:
        yield from bench.measure("Retargeting to the mannequin", retarget)
        yield from bench.measure("Writing keys", write)
        yield from bench.measure("Operator: generate", generate)
        yield from bench.measure("Operator: inpaint 2 s of an action", inpaint, (4, 10, 600))
        yield from bench.measure(
            "Operator: variations of 4 s",
            variations,
            (2, 8, 16),
            "takes",
            tidy=operators.discard_takes,
        )


def _new_character() -> Object:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = _FPS
    return add_mannequin(bpy.context.scene)


def _there_and_back(motion: Motion, seconds: int) -> Motion:
    """The clip played forwards and backwards in turn: a long action at no cost."""
    frames = np.pad(np.arange(len(motion)), (0, round(seconds * motion.fps)), mode="reflect")
    return motion[frames[: round(seconds * motion.fps)]]
