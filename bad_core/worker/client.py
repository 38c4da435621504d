"""A `Generator` in a child process: the calls that it answers, and both ends of them."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadMotionError
from ..fingerprints import fingerprint_model
from ..formats.taught_file import Lesson
from ..libraries.machine import why_not_loading
from ..motion.clip import Motion
from ..paths import base_place, model_place
from ..request import Progress, Request
from .messages import Call
from .process import Job, Process
from .server import Service

LAUNCHER = Path(__file__).with_name("launch.py")

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class RunRequests(Call[list[Motion]]):
    requests: list[Request]


@dataclass(frozen=True)
class CheckRequests(Call[None]):
    requests: list[Request]


@dataclass(frozen=True)
class UsualSeconds(Call[float]):
    prompt: str


@dataclass(frozen=True)
class Teach(Call[None]):
    lessons: list[Lesson]
    file: str


@dataclass(frozen=True)
class TeachFiles(Call[None]):
    data: str
    file: str


class Client(Process):
    """Once it is ready, `info` holds the loaded `model`, its `fingerprint` and its `device`.

    `python` is an interpreter or environment that has torch; by default BAD_MOTION_PYTHON, or else
    this one. `libraries` is a folder to take torch from, whatever else is installed. `taught` are
    files of moves to add to the model.
    """

    def __init__(
        self,
        model: StrPath | None = None,
        device: str = "auto",
        python: StrPath | None = None,
        libraries: StrPath | None = None,
        environment: Mapping[str, str] | None = None,
        taught: Sequence[StrPath] = (),
    ) -> None:
        python = python or os.environ.get("BAD_MOTION_PYTHON")
        program = Path(python).expanduser() if python else Path(sys.executable)
        if program.is_dir():
            layouts = [program / n for n in ("Scripts/python.exe", "python.exe", "bin/python")]
            program = next(filter(Path.exists, layouts), layouts[-1])
        # This process's PYTHONPATH and PYTHONHOME are not meant for another Python.
        flags = ["-E"] if python else ["-I"] if libraries else []
        words = [program, *flags, "-X", "utf8", LAUNCHER, model or "", device]
        words += [json.dumps([*map(str, taught)])]
        words += [libraries] if libraries and not python else []
        super().__init__("The generator", [str(word) for word in words], environment or {})

    def run(self, requests: Sequence[Request]) -> Job[list[Motion]]:
        return self.submit(RunRequests(list(requests)))

    def check(self, requests: Sequence[Request]) -> Job[None]:
        return self.submit(CheckRequests(list(requests)))

    def usual_seconds(self, prompt: str) -> Job[float]:
        return self.submit(UsualSeconds(prompt))

    def teach(self, clips: Sequence[Lesson] | Path, file: Path) -> Job[None]:
        """Write a file of moves for this model, which a later client can take as `taught`."""
        if isinstance(clips, Path):
            return self.submit(TeachFiles(str(clips), str(file)))
        return self.submit(Teach(list(clips), str(file)))


def load_generator(model: str, device: str, taught: str = "[]") -> Service:
    """The child's end."""
    # By default torch's threads spin while they wait, which is many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        from ..generator import Generator
        from ..model.motion_model import MotionModel
    except (ImportError, OSError) as error:
        advice = why_not_loading(str(error)) or (
            "It needs torch, safetensors and NumPy. Install them there, or choose another Python."
        )
        raise BadMotionError(
            f"The generator's libraries don't load in {sys.executable} ({error}). {advice}"
        ) from error
    generator = Generator(MotionModel.load(model or None, device, [*map(Path, json.loads(taught))]))

    def answer(
        call: RunRequests | CheckRequests | UsualSeconds | Teach | TeachFiles, progress: Progress
    ) -> object:
        if isinstance(call, Teach | TeachFiles):
            from ..teaching.lessons import read_data
            from ..teaching.teacher import teach_lessons

            lessons = call.lessons if isinstance(call, Teach) else read_data(Path(call.data))
            teach_lessons(lessons, Path(call.file), base_place(model_place(model)), progress)
            return None
        if isinstance(call, RunRequests):
            return generator.stream(call.requests, progress)
        if isinstance(call, UsualSeconds):
            return generator.usual_seconds(call.prompt)
        generator.check(call.requests)
        return None

    info = {"model": generator.model.name, "device": str(generator.model.device)}
    return Service(answer, info | {"fingerprint": fingerprint_model(model)})
