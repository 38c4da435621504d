"""The stages of generating, and the features of the Python interface."""

import math
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import torch

from ..constraints import Constraint, KeyPose, Waypoint
from ..generator import Generator
from ..model.hints import FRAMES_PER_TOKEN
from ..model.motion_model import MotionModel, Window
from ..motion.cleanup import clean
from ..motion.clip import FPS, Motion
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

    def generate(seconds: int, *constraints: Constraint, loop: bool = False) -> Work:
        return lambda: generator.generate(new_prompt(), seconds, constraints=constraints, loop=loop)

    def constrained(seconds: int) -> Work:
        middle, last = seconds * FPS // 2, seconds * FPS - 1
        x, _, z = walk(seconds).root[last]
        return generate(seconds, KeyPose(middle, walk(seconds), middle), Waypoint(last, x + 0.3, z))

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
    yield from bench.measure("Sequence of 3-second steps", sequence, (2, 3, 30), "steps")
    yield from bench.measure("Variations of 4 s", variations, (2, 8, 80), "takes")
    with tempfile.TemporaryDirectory() as folder:

        def load(seconds: int) -> Work:
            walk(seconds).resampled(120).save(Path(folder, "walk.bvh"))
            return partial(Motion.load, Path(folder, "walk.bvh"))

        yield from bench.measure("Load a BVH file at 120 fps", load)
