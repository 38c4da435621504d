"""Keeping the generator and every studio busy until a set of tasks is done."""

import shutil
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import BadMotionError
from ..worker import Client
from .feed import Feed
from .progress import Progress
from .settings import RENDERED, Settings
from .shots import Shot
from .studio import Crashed, Studio

_PAUSE = 0.02


@dataclass(frozen=True)
class Task:
    """The files of one stem: a single shot, or several combined."""

    stem: str
    place: str
    shots: tuple[Shot, ...]
    keys: dict[str, str]
    """The recipe of each format that is to be made."""


@dataclass(frozen=True)
class Footage:
    """What a studio made. The folder lasts until the next result is asked for."""

    folder: Path
    frames: int
    fps: float
    inputs: list[str]
    """Other files that it was made from, such as textures and linked libraries."""
    warnings: list[str]


class Crew:
    def __init__(
        self, settings: Settings, client: Client, command: Sequence[str], progress: Progress
    ) -> None:
        self._settings, self._client, self._progress = settings, client, progress
        self._look = settings.look
        self._studios = [Studio(command) for _ in range(settings.jobs)]
        self._scratch = tempfile.TemporaryDirectory(prefix="bad-motion-")
        self._feed: Feed | None = None

    def close(self) -> None:
        self._client.close()
        for studio in self._studios:
            studio.close()
        self._scratch.cleanup()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def prepare(self) -> Feed:
        """Start the generator and open the scene, unless that is done."""
        if self._feed is None:
            self._client.start()
            fps = self._studios[0].ask(self._request("frame_rate"))["fps"]
            self._feed = Feed(self._client, self.new_folder(), fps, self._settings.sampling)
        return self._feed

    def check_character(self, character: str) -> None:
        formats = [*self._settings.formats, *self._settings.combine]
        self._studios[0].ask(self._request("check", character=character, formats=formats))

    def perform(
        self, tasks: Sequence[Task], *, keep_motion: bool
    ) -> Iterator[tuple[Task, Footage | BadMotionError]]:
        """Each task's result as it comes. `keep_motion` saves generating it again later."""
        feed = self.prepare()
        feed.order(shot for task in tasks for shot in task.shots)
        waiting = deque(tasks)
        busy: dict[Studio, tuple[Task, Path, str]] = {}
        while waiting or busy:
            idle = [studio for studio in self._studios if studio not in busy]
            feed.advance(hungry=bool(idle) or keep_motion)
            if idle and waiting and all(shot in feed.made for shot in reversed(waiting[0].shots)):
                task = waiting.popleft()
                errors = [e for shot in task.shots if isinstance(e := feed.made[shot], Exception)]
                if errors:
                    yield task, errors[0]
                else:
                    busy[idle[0]] = task, self._start(idle[0], task, feed), self._look.engine
                continue
            if not busy:
                self._client.poll(wait=_PAUSE)
            for studio, (task, folder, engine) in list(busy.items()):
                result = self._result(studio, folder, _PAUSE / len(busy))
                if result is None:
                    continue
                del busy[studio]
                if isinstance(result, Crashed) and self._falls_back(studio, task, engine):
                    waiting.appendleft(task)
                else:
                    yield task, result
                    for shot in () if keep_motion else task.shots:
                        feed.release(shot)
                shutil.rmtree(folder)

    def _request(self, task: str, **arguments: Any) -> dict[str, Any]:
        look, scratch = asdict(self._look), self._scratch.name
        return {"task": task, "look": look, "scratch": scratch, "arguments": arguments}

    def _start(self, studio: Studio, task: Task, feed: Feed) -> Path:
        folder = self.new_folder()
        clips = [
            {"name": s.stem, "file": str(feed.made[s]), "loop": s.loop, "in_place": s.in_place}
            for s in task.shots
        ]
        character, base = task.shots[0].character, str(folder / task.stem)
        studio.send(
            self._request(
                "shoot", character=character, clips=clips, base=base, formats=[*task.keys]
            )
        )
        return folder

    def _result(self, studio: Studio, folder: Path, wait: float) -> Footage | BadMotionError | None:
        try:
            answer = studio.poll(wait)
        except BadMotionError as error:
            return error
        return Footage(folder, **answer) if answer else None

    def _falls_back(self, studio: Studio, task: Task, engine: str) -> bool:
        """Without OpenGL, Blender dies in its first render. Cycles needs none."""
        if engine != "auto" or not task.keys.keys() & RENDERED:
            return False
        if self._look.engine == "auto":
            try:
                studio.ask(self._request("try_opengl"))
            except Crashed:
                self._look = replace(self._look, engine="cycles")
                self._progress.say("There is no OpenGL here, so Cycles renders on the CPU.")
        return self._look.engine != "auto"
