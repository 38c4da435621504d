"""Constraints as they are typed on the command line and in a shot list, with times in seconds."""

from collections.abc import Sequence

from .constraints import Constraint, KeyPose, Path, Pin, Waypoint
from .errors import BadMotionError
from .motion.clip import Motion
from .request import frames_in

_LARGEST_NUMBER = 1e12


def parse_constraint(words: Sequence[str], fps: float, end: int) -> Constraint:
    """`words` start with its kind. The very end, frame `end`, counts as the last frame."""
    match words:
        case ["waypoint", time, x, z]:
            name = f"the waypoint at {time} s"
            return Waypoint(_moment(time, fps, end), number(x), number(z), name=name)
        case ["key-pose", time, file, file_time]:
            source = Motion.load(file)
            frame, name = _moment(file_time, source.fps, len(source)), f"the key pose at {time} s"
            return KeyPose(_moment(time, fps, end), source, frame, name)
        case ["pin", joint, start, stop, x, y, z]:
            name = f"the {joint} pin from {start} to {stop} s"
            span = frame_at(start, fps), frame_at(stop, fps)
            return Pin(joint, *span, (number(x), number(y), number(z)), name)
        case ["path", *values]:
            if len(values) % 2:
                raise BadMotionError("The path has an odd count of numbers. Give X and Z in pairs.")
            return Path(list(zip(map(number, values[::2]), map(number, values[1::2]), strict=True)))
    raise BadMotionError(
        f"{' '.join(words)[:60]!r} is not a constraint. Write waypoint TIME X Z, path X Z X Z ..., "
        "pin JOINT START END X Y Z, or key-pose TIME FILE FILE_TIME."
    )


def frame_at(seconds: str | float, fps: float) -> int:
    return frames_in(number(seconds), fps)


def number(text: str | float) -> float:
    try:
        if abs(float(text)) < _LARGEST_NUMBER:
            return float(text)
    except ValueError:
        pass
    raise BadMotionError(f"{text!r} is not a usable number. Write it like 1.5.")


def _moment(seconds: str, fps: float, frames: int) -> int:
    frame = frame_at(seconds, fps)
    return frame - (frame == frames)
