import tomllib

import pytest
from toy_wheels import wheel

from bad_core import BadMotionError, __version__
from bad_core.libraries.builds import TORCH_VERSION
from building import contents, environment
from building.targets import PLATFORMS, Target
from building.wheels import Fetcher

WINDOWS = Target(PLATFORMS["windows-x64"], "3.13")
LINUX = Target(PLATFORMS["linux-x64"], "3.11")


def test_dependencies_follow_the_target_and_not_this_machine(tmp_path):
    source = tmp_path / "source"
    files = dict.fromkeys(
        ["torch/lib/torch_cpu.dll", "torch/lib/dnnl.lib", "torch/include/a.h", "torch/nn.py"], ""
    )
    files[f"torch-{TORCH_VERSION}.dist-info/licenses/third_party/{'deep/' * 30}LICENSE"] = "Terms"
    needs = ["sympy>=1", "numpy", 'cuda; platform_system == "Linux"', 'yaml; extra == "yaml"']
    wheel(source, "torch", TORCH_VERSION, files, needs, "cp313-cp313-win_amd64")
    wheel(source, "sympy", requires=["mpmath<2"])
    wheel(source, "safetensors", requires=['colorama; sys_platform == "win32"'])
    wheel(source, "mpmath", "2.0")
    for name in ("mpmath", "colorama", "cuda", "numpy"):
        wheel(source, name)
    wheels = Fetcher(tmp_path, str(source)).runtime(WINDOWS)
    assert {path.name.split("-py3")[0] for path in wheels[1:]} == {
        f"{name}-1.0" for name in ("sympy", "mpmath", "colorama", "safetensors")
    }
    packed = dict(contents.libraries(wheels, WINDOWS))
    kept = [name.partition("cpython-313/torch/")[2] for name in packed if "/torch/" in name]
    assert kept == ["lib/torch_cpu.dll", "nn.py"]
    assert any(b"Terms" in data for data in packed.values())
    assert max(map(len, packed)) < 130  # Windows allows 260, and Blender's folder takes half.


def test_cuda_is_never_packed(tmp_path):
    cuda = wheel(tmp_path / "source", "torch", TORCH_VERSION, {"torch/lib/libtorch_cuda.so": ""})
    fetcher = Fetcher(tmp_path, str(cuda.parent))
    with pytest.raises(BadMotionError, match=r"Found no .* --torch"):
        fetcher.runtime(LINUX)
    with pytest.raises(BadMotionError, match="not a CPU build"):
        fetcher.runtime(LINUX, cuda)


def test_each_zip_names_the_blenders_that_it_suits():
    source = tomllib.loads((contents.ADDON / contents.MANIFEST).read_text())
    old, new, slim = (
        tomllib.loads(contents.manifest(target, []).decode()) for target in (LINUX, WINDOWS, None)
    )
    assert source["version"] == __version__
    assert old["blender_version_max"] == new["blender_version_min"] == "5.1.0"
    assert new["platforms"] == ["windows-x64"]
    assert slim == source | {"wheels": []}


def test_a_python_without_bpy_is_told_so():
    with pytest.raises(SystemExit, match=r"does not exist for Python 3\.12"):
        environment.bpy_requirement((3, 12))
