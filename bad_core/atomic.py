"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import BadMotionError

_IN_USE = (5, 32, 33, 1224)
"""Windows's error numbers for a file that is open, locked or mapped."""
_WAITS = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0, 1.0, 2.0)
_REPLACED = ".replaced-"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path)
    scratch = target.parent / f".partial-{uuid.uuid4().hex[:12]}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        if target.is_dir():
            remedy = "Give a file's name, not a folder's"
        elif _is_in_use(error) and target.exists() and os.access(target, os.W_OK):
            remedy = "Close the program that has it open, or choose another name"
        elif isinstance(error, PermissionError):
            remedy = "Allow writing there, or choose another place"
        else:
            remedy = "Free some space or choose another place"
        raise BadMotionError(
            f"Could not write {target}: {error.strerror or error}. {remedy}."
        ) from error


def replace(source: Path, target: Path) -> None:
    """`os.replace`, for Windows too, where a reader or a virus scanner may hold either file."""
    for seconds in _WAITS:
        try:
            return _replace_once(source, target)
        except OSError as error:
            if not _is_in_use(error):
                raise
        time.sleep(seconds)
    _replace_once(source, target)


def _replace_once(source: Path, target: Path) -> None:
    try:
        os.replace(source, target)
    except OSError as error:
        if not (_is_in_use(error) and target.is_file() and os.access(target, os.W_OK)):
            raise
        _replace_mapped(source, target)


def _replace_mapped(source: Path, target: Path) -> None:
    """Windows lets a mapped file be renamed, but not deleted until its reader has done."""
    old = target.with_name(f"{_REPLACED}{uuid.uuid4().hex[:12]}")
    # Not yet under the name that gets deleted: it is the only copy until the new file is in place.
    aside = old.with_name(f".previous{old.name}")
    os.rename(target, aside)
    try:
        os.replace(source, target)
    except BaseException:
        os.rename(aside, target)
        raise
    with suppress(OSError):
        os.rename(aside, old)
    for leftover in target.parent.glob(_REPLACED + "*"):
        with suppress(OSError):
            leftover.unlink()


def _is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE
