"""How much a motion file may hold. Readers check these before they allocate."""

from pathlib import Path

from ..errors import BadMotionError

MAX_BYTES = 256 * 2**20
MAX_FRAMES = 250_000
MAX_SECONDS = 3600
MAX_JOINTS = 1000
MAX_JOINT_FRAMES = 10_000_000
MIN_FPS, MAX_FPS = 1, 1000
MAX_VALUE = 1e9


def check_file_size(path: Path) -> None:
    if not path.is_file():
        raise BadMotionError("There is no such file. Check the path.")
    size = path.stat().st_size
    if size == 0:
        raise BadMotionError("The file is empty. Export it again.")
    check_bytes(size)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise BadMotionError(
            f"It holds {size >> 20} MB and the limit is {MAX_BYTES >> 20} MB. Split the clip."
        )


def check_length(frames: int, fps: float) -> None:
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
