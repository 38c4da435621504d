"""Installs a build of torch into a folder of its own, whole or not at all."""

import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from ..atomic import replace
from ..errors import BadMotionError
from ..worker.child import Child
from . import unpack
from .builds import COMPANIONS, CUDA, DEFAULT_CUDA, Build, source_options
from .machine import Card, choose_cuda, why_not_loading, why_unsupported

_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 3600
_REPORT = re.compile(rb"\s*(?:Progress (\d+) of|Downloading )")


class Installer:
    """Starts at once; call `poll` until it is done. `target` appears only after torch has run.

    `pip` is pip's wheel, for a Python that has none. With a `card`, torch must work on that.
    """

    def __init__(
        self, build: Build, target: Path, source: str, pip: Path | None, card: Card | None = None
    ) -> None:
        if reason := why_unsupported():
            raise BadMotionError(reason)
        self._card, self._cuda = card, choose_cuda(card) if card else DEFAULT_CUDA
        self.build = build
        self.error = ""
        self.log = ""
        self._target = target
        self._downloads = [0]
        self._unread = b""
        options, environment = source_options(source)
        self._scratch = _make_scratch(target.parent, build)
        wheels, staged = str(self._scratch / "wheels"), str(self._scratch / "site")
        python = [sys.executable, "-I", "-X", "utf8"]
        download = [
            *python,
            *([str(pip / "pip")] if pip else ["-m", "pip"]),
            *("download", "--only-binary=:all:", "--no-cache-dir", "--no-input", "--retries=2"),
            *("--disable-pip-version-check", f"--dest={wheels}", *options),
            *(["--progress-bar=raw"] if pip else []),
            build.requirement(sys.platform, self._cuda),
            *COMPANIONS,
        ]
        device = "cuda" if card else "cpu"
        self._unpack: list[str] | None = [*python, unpack.__file__, wheels, staged, device]
        environment |= {"TMPDIR": str(self._scratch), "PIP_REQUIRE_VIRTUALENV": "0"}
        self._child: Child | None = Child(download, environment)

    @property
    def stage(self) -> str:
        if self._unpack is None:
            return "Unpacking and testing"
        return f"Downloading: {sum(self._downloads) / 1e6:.0f} MB"

    @property
    def progress(self) -> float:
        """From 0 to 1, by the build's usual size."""
        share = sum(self._downloads) / self.build.download_bytes if self._unpack else 1
        return 0.9 * min(1, share)

    def poll(self, wait: float = 0) -> bool:
        """Whether it has ended. If badly, `error` says why."""
        if (child := self._child) is None:
            return True
        child.wait(wait)
        status = child.process.poll()
        while output := child.exchange():
            self._read(output)
        if status is None:
            return False
        child.close()
        self.log += child.log
        if status:
            self.error = self._explain(child.log)
        elif self._unpack:
            self._child, self._unpack = Child(self._unpack, {}), None
            return False
        else:
            try:
                replace(self._scratch / "site", self._target)
            except OSError as error:
                self.error = f"Could not make {self._target}: {error.strerror}. Try again."
        self.cancel()
        return True

    def cancel(self) -> None:
        if self._child:
            self._child.close()
            self._child = None
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _read(self, output: bytes) -> None:
        *lines, self._unread = (self._unread + output).split(b"\n")
        for report in filter(None, map(_REPORT.match, lines)):
            if report[1]:
                self._downloads[-1] = int(report[1])
            else:
                self._downloads.append(0)

    def _explain(self, log: str) -> str:
        if re.search("(No matching distribution found for|Cannot install) torch", log):
            return self._explain_not_found(log)
        if reason := why_not_loading(log):
            return reason
        lines = log.strip().splitlines() or ["it ended without a reason"]
        cause = next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])
        return f"Could not install torch: {cause.rstrip('.')}. Nothing was changed."

    def _explain_not_found(self, log: str) -> str:
        if re.search("Retrying|Could not fetch URL", log):
            return "Could not reach the package index. Check the connection and Package Source."
        kind = f"CUDA {self._cuda.name}" if self.build is CUDA else self.build.name
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        advice = (
            f"Found no {kind} build of torch for Python {python} on this system, so nothing was "
            f"downloaded. Set Package Source to PyTorch's {kind} index (PyTorch's install page "
            "has its address) or to a folder of wheels."
        )
        if not self._card or self._cuda is DEFAULT_CUDA:
            return advice
        if (self._card.capability or 0) < DEFAULT_CUDA.oldest_card:
            return f"The {self._card.name} is too old for CUDA {DEFAULT_CUDA.name}. {advice}"
        return (
            f"CUDA {DEFAULT_CUDA.name} needs driver {DEFAULT_CUDA.oldest_driver}, and this one is "
            f"{self._card.driver}. Update it, or use an older CUDA. {advice}"
        )


def uninstall(target: Path) -> None:
    """Remove an installed build. It is moved first, so that half of one is never in use."""
    try:
        scratch = tempfile.mkdtemp(prefix=_PARTIAL, dir=target.parent)
        try:
            replace(target, Path(scratch, "site"))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise BadMotionError(
            f"Could not remove {target}: {error.strerror}. Close any other Blender and try again."
        ) from error


def _make_scratch(folder: Path, build: Build) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob(_PARTIAL + "*"):
            if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        needed = build.download_bytes + build.disk_bytes
        if shutil.disk_usage(folder).free < needed:
            raise BadMotionError(f"Installing needs {needed / 1e9:g} GB in {folder}. Free some.")
        return Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=folder))
    except OSError as error:
        raise BadMotionError(f"Could not write in {folder}: {error.strerror}.") from error
