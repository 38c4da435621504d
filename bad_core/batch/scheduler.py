"""Keeping the generator and every Blender busy until a set of tasks is done."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from ..request import Request
from ..worker import Client, Job
from ..worker.messages import T
from ..worker.process import Crashed, Process
from .blender_calls import SERVE, CheckCharacter, Footage, FrameRate, NamedMotion, Shoot, TryOpenGL
from .options import LIBRARIES, RENDERED, BatchOptions
from .shots import Shot

_PAUSE = 0.02
_AHEAD = 4

Waits: TypeAlias = Generator[Process | None, None, T]
"""Work that yields whenever it must wait: for that process, or for a Blender to be free."""


@dataclass(frozen=True)
class Task:
    """The files of one stem: a single shot, or several combined."""

    stem: str
    place: str
    shots: tuple[Shot, ...]
    keys: dict[str, str]
    """The cache key of each format that is to be made."""


class Scheduler:
    def __init__(
        self, options: BatchOptions, client: Client, command: list[str], say: Callable[[str], None]
    ) -> None:
        self._options, self._client, self._say = options, client, say
        self._settings = options.render
        self.scratch = tempfile.TemporaryDirectory(prefix="bad-motion-")
        # The FBX exporter numbers its records with Python's hash().
        start = [*command, SERVE, self.scratch.name], {"PYTHONHASHSEED": "0"}
        self._blenders = [Process("Blender", *start) for _ in range(options.jobs)]
        self._idle = list(self._blenders)
        self._fps = 0.0
        self._sizes: dict[str, float] = {}
        self._kept: dict[str, NamedMotion] = {}
        self._usual_seconds = cache(lambda prompt: client.usual_seconds(prompt).result())

    def close(self) -> None:
        for process in (self._client, *self._blenders):
            process.close()
        self.scratch.cleanup()

    def prepare(self) -> None:
        """Start the generator and open the scene, unless that is done."""
        self._client.start()
        self._fps = self._fps or self._blenders[0].submit(FrameRate(self._settings)).result()

    def check_character(self, character: str) -> None:
        call = CheckCharacter(self._settings, character, self._options.formats)
        self._sizes[character] = self._blenders[0].submit(call).result() or 1.0

    def request_of(self, shot: Shot) -> Request:
        self.prepare()
        if shot.speed and shot.character not in self._sizes:
            self.check_character(shot.character)
        size = self._sizes.get(shot.character, 1.0)
        return shot.request(self._fps, self._options.sampling, self._usual_seconds, size)

    def check(self, requests: Sequence[Request]) -> None:
        """Whether a pin is in reach shows only in the result, so constraints are solved."""
        solved = any(request.constraints for request in requests)
        (self._client.run if solved else self._client.check)(requests).result()

    def run(self, work: Iterable[Waits[None]]) -> None:
        """More are under way than there are Blenders, so that the next motions are ready."""
        waiting, active = iter(work), list[Waits[None]]()
        while active := [*active, *islice(waiting, len(self._blenders) + _AHEAD - len(active))]:
            awaited = {each: next(each, False) for each in active}
            active = [each for each in active if awaited[each] is not False]
            busy = {process for process in awaited.values() if isinstance(process, Process)}
            for process in busy if len(active) == len(awaited) else ():
                process.poll(wait=_PAUSE / len(busy) * process.pending)

    def shoot(self, task: Task, requests: Sequence[Request], folder: Path) -> Waits[Footage]:
        """Generate a task's motion, and have a Blender write its files in `folder`."""
        clips = []
        for shot, request in zip(task.shots, requests, strict=True):
            if task.stem != shot.stem and shot.stem in self._kept:
                clips.append(self._kept.pop(shot.stem))
                continue
            while self._client.pending:  # so that a crash fails no other shot
                yield self._client
            job = self._client.run([request])
            (motion,) = yield from _wait(job)
            for warning in job.warnings if task.stem == shot.stem else ():  # not again to combine
                self._say(f"{shot.place}: warning: {warning}")
            clips.append(
                NamedMotion(shot.stem, motion, shot.loop, shot.in_place, request.constraints)
            )
            if task.stem == shot.stem and set(self._options.combine) & set(LIBRARIES):
                self._kept[shot.stem] = clips[-1]
        while not self._idle:
            yield None
        blender, character = self._idle.pop(0), task.shots[0].character
        call = Shoot(self._settings, character, tuple(task.keys), clips, str(folder / task.stem))
        try:
            return (yield from _wait(blender.submit(call)))
        except Crashed:
            renders = call.settings.engine == "auto" and task.keys.keys() & RENDERED
            if not (renders and self._lacks_opengl(blender)):
                raise
            return (yield from _wait(blender.submit(replace(call, settings=self._settings))))
        finally:
            self._idle.append(blender)

    def _lacks_opengl(self, blender: Process) -> bool:
        if self._settings.engine == "auto":
            try:
                blender.submit(TryOpenGL()).result()
            except Crashed:
                self._settings = replace(self._settings, engine="cycles")
                self._say("There is no OpenGL here, so Cycles renders on the CPU.")
        return self._settings.engine != "auto"


def _wait(job: Job[T]) -> Waits[T]:
    while not job.poll():
        yield job.process
    return job.result()
