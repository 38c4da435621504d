"""From the checkout to a validated zip."""

import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path

from bad_core import BadMotionError, Generator, __version__
from bad_core.atomic import atomic_path
from bad_core.model.text.files import compact_clip, encoder_file
from bad_core.paths import TEXT_ENCODER_FILES

from . import contents
from .environment import ROOT
from .targets import Target
from .wheels import Fetcher


def build(
    target: Target | None, folder: Path, source: str = "", torch: Path | None = None, level: int = 6
) -> Path:
    """Build for a target, or with none the slim zip. `level` is the compression, from 1 to 9."""
    path = folder / f"bad_motion-{__version__}-{target or 'slim'}.zip"
    with tempfile.TemporaryDirectory() as scratch:
        fetcher = Fetcher(Path(scratch), source)
        runtime = fetcher.runtime(target, torch) if target else []
        # Batch renders make their GIFs and contact sheets inside Blender.
        public = fetcher.fetch(["pillow"], target) if target else []
        # Linux distributions' Blenders have no pip, and an old one reports no progress.
        [pip] = fetcher.fetch(["pip>=24.1"])
        # Proves that the weights load, and imports the modules that are worth compiling.
        Generator.load(device="cpu").generate("a person walks", seconds=2)
        wheels = dict(
            [contents.core_wheel(), *((f"wheels/{w.name}", w.read_bytes()) for w in public)]
        )
        files = {
            contents.MANIFEST: contents.manifest(target, wheels),
            "LICENSE": (ROOT / "LICENSE").read_bytes(),
            "THIRD-PARTY.md": contents.notices([*runtime, *public, pip]),
            f"bundle/{pip.name}": pip.read_bytes(),
            **{
                f"bundle/{file}": compact_clip() if n == "clip" else encoder_file(n).read_bytes()
                for n, file in TEXT_ENCODER_FILES.items()
            },
            **dict(contents.sources(contents.ADDON)),
            **wheels,
        }
        libraries = contents.libraries(runtime, target) if target else ()
        with atomic_path(path) as partial:
            contents.write_zip(partial, chain(files.items(), libraries), level)
            validate(partial)
    return path


def validate(path: Path) -> None:
    """Run Blender's `extension validate`, which the bpy module holds as a script."""
    home = Path(str(distribution("bpy").locate_file("bpy")))
    script = next(home.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    run = subprocess.run([sys.executable, script, "validate", path], capture_output=True, text=True)
    if run.returncode:
        raise BadMotionError(f"Blender finds the zip invalid: {run.stdout}{run.stderr}")
