"""The parts of the zip, each as (name, bytes) pairs."""

import base64
import hashlib
import importlib.util
import io
import json
import marshal
import sys
import tomllib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from bad_core import __version__
from bad_core.libraries.unpack import joined_licences, needed_names
from bad_core.paths import PACKAGE, bundled_model

from .environment import ROOT
from .targets import BLENDERS, Target
from .wheels import metadata

Files = Iterator[tuple[str, bytes]]

ADDON = ROOT / "blender_addon"
MANIFEST = "blender_manifest.toml"
NOT_IN_BLENDER = ("bad_core/training/", "bad_core/evaluation/")
_UNCHECKED_HASH = (1).to_bytes(4, "little")


def write_zip(file: Path | BinaryIO, files: Iterable[tuple[str, bytes]], level: int) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files:
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            dense = name.endswith(".whl")
            archive.writestr(
                info, data, zipfile.ZIP_STORED if dense else zipfile.ZIP_DEFLATED, level
            )


def sources(folder: Path, prefix: str = "", pattern: str = "*.py") -> Files:
    for path in sorted(folder.rglob(pattern)):
        if path.is_file() and not path.name.startswith("."):
            yield prefix + path.relative_to(folder).as_posix(), path.read_bytes()


def manifest(target: Target | None, wheel_names: Iterable[str]) -> bytes:
    values = tomllib.loads((ADDON / MANIFEST).read_text(encoding="utf-8"))
    permissions = values.pop("permissions")
    values |= {"version": __version__, "wheels": [f"./{name}" for name in wheel_names]}
    if target:
        values |= {"platforms": [target.platform.name], **BLENDERS[target.python]}
    keys, reasons = (
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for table in (values, permissions)
    )
    return f"{keys}\n[permissions]\n{reasons}".encode()


def core_wheel() -> tuple[str, bytes]:
    """`bad_core` and its weights. A wheel is how an extension may add a top-level package."""
    code = [
        file for file in sources(PACKAGE, "bad_core/") if not file[0].startswith(NOT_IN_BLENDER)
    ]
    code += sources(PACKAGE / "batch", "bad_core/batch/", "*.csv")
    files = dict([*code, *sources(bundled_model(), "bad_core/weights/", "*")])
    # Blender keeps an unpacked wheel until its version changes, so the version follows the content.
    version = f"{__version__}+{hashlib.sha256(b''.join(files.values())).hexdigest()[:8]}"
    info = f"bad_motion-{version}.dist-info/"
    files[info + "METADATA"] = (
        f"Metadata-Version: 2.1\nName: bad-motion\nVersion: {version}\n".encode()
    )
    files[info + "WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    files[info + "RECORD"] = f"{record}{info}RECORD,,\n".encode()
    wheel = io.BytesIO()
    write_zip(wheel, files.items(), 6)
    return f"wheels/bad_motion-{version}-py3-none-any.whl", wheel.getvalue()


def libraries(wheels: Sequence[Path], target: Target) -> Files:
    """The wheels unpacked into a private folder.

    Listed in the manifest, they would land in the folder that all extensions share, where Blender
    keeps one torch for all. Modules that this process has imported get their bytecode too, which
    saves seconds at the first start, and at every start from a read-only folder.
    """
    prefix = f"bundle/{target.cache_tag}/"
    compiles = target.cache_tag == sys.implementation.cache_tag
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            yield from ((prefix + name, text) for name, text in joined_licences(archive).items())
            for name in needed_names(archive):
                data = archive.read(name)
                yield prefix + name, data
                module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                if compiles and name.endswith(".py") and module in sys.modules:
                    yield _bytecode(Path(prefix + name), data, target)


def notices(wheels: Sequence[Path]) -> bytes:
    lines = []
    for about in map(metadata, wheels):
        stated = about.get_all("License-Expression") or [
            classifier.rpartition(" :: ")[2]
            for classifier in about.get_all("Classifier") or []
            if classifier.startswith("License")
        ]
        licence = ", ".join(stated or about.get_all("License") or []).partition("\n")[0]
        lines.append(f"- {about['Name']} {about['Version']}: {licence}\n")
    return Path(__file__).with_name("third-party.md").read_bytes() + "".join(lines).encode()


def _bytecode(path: Path, source: bytes, target: Target) -> tuple[str, bytes]:
    code = compile(source, path.name, "exec", dont_inherit=True)
    header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(source)
    name = path.parent / "__pycache__" / f"{path.stem}.{target.cache_tag}.pyc"
    return name.as_posix(), header + marshal.dumps(code)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
