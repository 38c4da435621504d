"""Tiny wheels that stand for torch and its dependencies."""

import zipfile

from bad_core.libraries.builds import COMPANIONS, TORCH_VERSION

TOY_TORCH = """
class version:
    cuda = {cuda!r}
class ones:
    def __init__(self, *shape, device):
        pass
    def __matmul__(self, other):
        return self
    def cpu(self):
        pass
"""


def wheel(folder, name, version="1.0", files=None, requires=(), tag="py3-none-any"):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-{tag}.whl"
    info = f"{name}-{version}.dist-info/"
    needs = "".join(f"Requires-Dist: {need}\n" for need in requires)
    contents = {
        **(files or {f"{name}/__init__.py": ""}),
        info + "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        info + "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        info + "RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in contents.items():
            archive.writestr(member, text)
    return path


def toy_source(folder, cuda=True):
    """A folder with a CPU torch, a plain-numbered torch that may have CUDA, and the companions."""
    for name in COMPANIONS:
        wheel(folder, name)
    for local, version in (("+cpu", None), ("", "13.0" if cuda else None)):
        code = TOY_TORCH.format(cuda=version)
        wheel(folder, "torch", TORCH_VERSION + local, {"torch/__init__.py": code})
    return folder
