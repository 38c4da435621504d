"""The stages of generating, and the features of the Python interface."""

import math
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..constraints import KeyPose, Seat, Waypoint
from ..generator import Generator
from ..model.hints import FRAMES_PER_TOKEN
from ..model.motion_model import MotionModel, Window
from ..motion.cleanup import clean
from ..motion.clip import FPS, Motion
from ..terrain.mesh import Ground
from ..worker.messages import Decoder, Kind, encode
from .timing import Bench, Measurement, Work, new_prompt

_WALK = "a person walks forward"
_TOKENS_A_SECOND = FPS // FRAMES_PER_TOKEN


def results(bench: Bench) -> Iterator[Measurement]:
    generator = Generator.load(bench.model, bench.device)
    with generator.model.threads():
        yield from _stages(bench, generator.model)
    yield from _features(bench, generator)


def _stages(bench: Bench, model: MotionModel) -> Iterator[Measurement]:
    def text(words: int) -> Work:
        return lambda: model.text.encode([new_prompt("walk " * (words - 2))]).sentence.cpu()

    def requests(seconds: int) -> list[Window]:
        windows = math.ceil(seconds / 10)
        length = min(seconds * _TOKENS_A_SECOND // windows, model.max_tokens)
        return [Window(_WALK, length, seed) for seed in range(windows)]

    @cache
    def latents(seconds: int) -> torch.Tensor:
        return torch.cat(model.sample(requests(seconds)))

    def transfer(seconds: int) -> Work:
        motion = model.decode(latents(seconds))
        return lambda: next(Decoder().feed(b"".join(encode(Kind.RESULT, 1, motion)))).value()

    yield from bench.measure("Text encoding", text, (3, 7, 70), "words")
    yield from bench.measure("Sampling", lambda size: partial(model.sample, requests(size)))
    yield from bench.measure("Decoding", lambda size: partial(model.decode, latents(size)))
    yield from bench.measure("Clean-up", lambda size: partial(clean, model.decode(latents(size))))
    yield from bench.measure("Transfer: packing and unpacking", transfer)


def _features(bench: Bench, generator: Generator) -> Iterator[Measurement]:
    @cache
    def walk(seconds: int) -> Motion:
        return generator.generate(_WALK, seconds)

    def generate(seconds: int, prompt: str = _WALK, **options: Any) -> Work:
        return lambda: generator.generate(new_prompt(prompt), seconds, **options)

    def constrained(seconds: int) -> Work:
        middle, last = seconds * FPS // 2, seconds * FPS - 1
        x, _, z = walk(seconds).root[last]
        marks = [KeyPose(middle, walk(seconds), middle), Waypoint(last, x + 0.3, z)]
        return generate(seconds, constraints=marks)

    def on_hills(seconds: int) -> Work:
        return generate(seconds, ground=_hills(3.0 * seconds))

    def seated(seconds: int) -> Work:
        seat = Seat(5 * FPS, seconds * FPS, (0.5, 0.45, 2.5))
        steps = ((_WALK, 5), ("a person talks", seconds - 5))
        return lambda: generator.sequence(
            [(new_prompt(prompt), length) for prompt, length in steps], constraints=[seat]
        )

    def inpaint(seconds: int) -> Work:
        source, middle = walk(seconds), seconds * FPS // 2
        return lambda: generator.inpaint(source, middle - FPS, middle + FPS, new_prompt("jump"))

    def sequence(steps: int) -> Work:
        return lambda: generator.sequence([(new_prompt(), 3) for _ in range(steps)])

    def variations(count: int) -> Work:
        return lambda: generator.generate_many([new_prompt()] * count, seconds=4)

    yield from bench.measure("Generate", generate)
    yield from bench.measure("Inpaint 2 s of a clip", inpaint, (4, 10, 100))
    yield from bench.measure("A key pose and a waypoint", constrained)
    yield from bench.measure("Loop", partial(generate, loop=True))
    yield from bench.measure("Walk over hills", on_hills)
    yield from bench.measure("Walk to a seat and sit", seated, (6, 10, 100))
    gait = partial(generate, loop=True, speed=1.0, direction=90)
    yield from bench.measure("Gait with a speed and a direction", gait, (1, 4, 40))
    one_off = partial(generate, prompt="slash with a sword", once=True)
    yield from bench.measure("One-off move", one_off, (1, 3, 30))
    yield from bench.measure("Sequence of 3-second steps", sequence, (2, 3, 30), "steps")
    yield from bench.measure("Variations of 4 s", variations, (2, 8, 80), "takes")
    with tempfile.TemporaryDirectory() as folder:

        def load(seconds: int) -> Work:
            walk(seconds).resampled(120).save(Path(folder, "walk.bvh"))
            return partial(Motion.load, Path(folder, "walk.bvh"))

        yield from bench.measure("Load a BVH file at 120 fps", load)


def _hills(reach: float) -> Ground:
    """A square of 100 by 100 faces that reaches this many metres each way from the origin."""
    x, z = np.meshgrid(*2 * [np.linspace(-reach, reach, 101)], indexing="ij")
    vertices = np.stack([x, 0.3 * np.sin(z / 2) * np.cos(x / 3), z], axis=-1).reshape(-1, 3)
    corners = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1, 1)
    halves = corners + np.array([[0, 1, 101], [1, 102, 101]])
    return Ground(vertices, halves.reshape(-1, 3))
