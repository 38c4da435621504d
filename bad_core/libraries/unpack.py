"""Unpacking wheels, without what the worker never uses.

The installer runs this file on its own, as `python unpack.py WHEELS FOLDER DEVICE`.
"""

import re
import sys
from pathlib import Path
from zipfile import ZipFile

# Tests, headers and tools for compiling against torch: a quarter of its wheel.
_UNUSED = re.compile(
    r"torch/(test|include|share)/|torch/bin/(?!torch_shm_manager|.*\.dll$)|torch/lib/.*\.(a|lib)$"
    r"|[^/]+\.data/|.*/$"
)
_NESTED_LICENCE = re.compile(r"([^/]+\.dist-info/licenses/third_party)/.*[^/]$")


def needed_names(wheel: ZipFile) -> list[str]:
    return [n for n in wheel.namelist() if not (_UNUSED.match(n) or _NESTED_LICENCE.match(n))]


def joined_licences(wheel: ZipFile) -> dict[str, bytes]:
    """torch's nested licences as one file. Their own paths are too long for Windows."""
    joined: dict[str, bytes] = {}
    for match in filter(None, map(_NESTED_LICENCE.match, wheel.namelist())):
        name = match[1] + ".txt"
        joined[name] = joined.get(name, b"") + f"\n=== {match[0]}\n".encode() + wheel.read(match[0])
    return joined


def main(wheels: str, folder: str, device: str) -> None:
    for path in Path(wheels).glob("*.whl"):
        with ZipFile(path) as wheel:
            wheel.extractall(folder, needed_names(wheel))
            for name, text in joined_licences(wheel).items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(text)
        path.unlink()

    sys.path.insert(0, folder)
    import torch

    if device == "cuda" and not torch.version.cuda:
        sys.exit("the package source has only a CPU build. Set it to PyTorch's CUDA index")
    ones = torch.ones(2, 2, device=device)
    (ones @ ones).cpu()


if __name__ == "__main__":
    main(*sys.argv[1:])
