"""How much a file may hold, and how it is refused. Readers check before they allocate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import BadMotionError

MAX_BVH_BYTES = 256 * 2**20
MAX_TABLE_BYTES = 64 * 2**20
MAX_BONE_MAP_BYTES = 2**20
MAX_ARRAY_BYTES = 640 * 2**20
MAX_FRAMES = 150_000
MAX_SECONDS = 7200
MAX_JOINTS = 1000
MAX_JOINT_FRAMES = 10_000_000
MIN_FPS, MAX_FPS = 1, 1000
MAX_VALUE = 1e9


def check_file_size(path: Path, most: int, *, may_be_empty: bool = False) -> None:
    if not path.is_file():
        raise BadMotionError("There is no such file. Check the path.")
    if not (size := path.stat().st_size) and not may_be_empty:
        raise BadMotionError("The file is empty. Export it again.")
    check_bytes(size, most)


def check_bytes(size: int, most: int) -> None:
    if size > most:
        raise BadMotionError(
            f"It holds {size >> 20} MB and the limit is {most >> 20} MB. Use a smaller file."
        )


def check_length(frames: int, fps: float, joints: int = 1) -> None:
    if not MIN_FPS <= fps <= MAX_FPS:
        raise BadMotionError(
            f"Its frame rate is {fps:g}; it must be from {MIN_FPS} to {MAX_FPS}. Export it again."
        )
    if frames < 1:
        raise BadMotionError("It has no frames. Export it again with its animation.")
    if frames > MAX_FRAMES or frames / fps > MAX_SECONDS:
        raise BadMotionError(
            f"It has {frames} frames at {fps:g} fps and the limits are {MAX_FRAMES} frames and "
            f"{MAX_SECONDS // 60} minutes. Split the clip."
        )
    if frames * joints > MAX_JOINT_FRAMES:
        raise BadMotionError(
            f"It has {frames} frames of {joints} joints and the limit for their product is "
            f"{MAX_JOINT_FRAMES}. Split the clip."
        )


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    try:
        yield
    except BadMotionError as error:
        raise BadMotionError(f"Could not read {path}. {error}") from error
    except UnicodeDecodeError as error:
        raise BadMotionError(
            f'{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as "CSV UTF-8").'
        ) from error
    except OSError as error:
        raise BadMotionError(f"Could not read {path}: {error.strerror or error}.") from error
