"""Tiny stand-ins for the wheels of torch and its dependencies, and for NVIDIA's driver."""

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
    toy_torch(folder, "+cpu", None)
    toy_torch(folder, "", "13.0" if cuda else None)
    return folder


def toy_torch(folder, local, cuda):
    wheel(
        folder, "torch", TORCH_VERSION + local, {"torch/__init__.py": TOY_TORCH.format(cuda=cuda)}
    )


def toy_driver(folder, name, version, capability):
    """A folder with an nvidia-smi. With no capability it is too old to know that field."""
    short = f"echo '{name}, {version}'" if name else "echo 'No devices were found'; exit 6"
    unknown = "echo 'Field compute_cap is not a valid field to query.'; exit 2"
    full = f"echo '{name}, {version}, {capability}'" if capability else unknown
    folder.mkdir(exist_ok=True)
    program = folder / "nvidia-smi"
    program.write_text(f'#!/bin/sh\ncase "$1" in *compute_cap*) {full};; *) {short};; esac\n')
    program.chmod(0o755)
    return folder
