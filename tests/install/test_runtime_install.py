import os
import platform
import shutil
import sys
import sysconfig
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import bpy
import pytest
import torch
from toy_wheels import toy_driver, toy_source, toy_torch, wheel

from bad_core import BadMotionError
from bad_core.libraries import installer as installer_module
from bad_core.libraries import machine
from bad_core.libraries.builds import CPU, CUDA, CUDA_VERSIONS, TORCH_VERSION
from bad_core.libraries.installer import Installer
from bad_core.libraries.machine import Card
from blender_addon import runtime
from blender_addon.runtime import locations, session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's names for the builds")


@pytest.fixture(autouse=True)
def roomy_disk(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e12))


@pytest.fixture
def slim(addon, tmp_path, monkeypatch):
    """The add-on as the slim zip has it, with a folder of toy wheels as its package source."""
    (tmp_path / "bundle").mkdir()
    preferences = SimpleNamespace(package_source=str(toy_source(tmp_path / "my wheels é")))
    monkeypatch.setattr(locations, "BUNDLE", tmp_path / "bundle")
    monkeypatch.setenv("PATH", str(toy_driver(tmp_path / "driver", "RTX 4070", "580.95.05", "8.9")))
    monkeypatch.setattr(session, "preferences", lambda: preferences)
    monkeypatch.setattr(session.state, "worker", None)
    monkeypatch.setattr(session.state, "settings", None)
    monkeypatch.setenv("BAD_MOTION_CACHE", str(tmp_path / "user"))
    monkeypatch.delenv("BAD_MOTION_PYTHON", raising=False)
    return preferences


def finish(installer):
    while not installer.poll(wait=0.1):
        pass
    return installer


def test_the_cpu_and_gpu_runtimes_install_and_are_chosen(slim):
    with pytest.raises(BadMotionError, match="Press Install"):
        runtime.client()
    bpy.ops.bad_motion.install_runtime(build="CPU")
    first = runtime.client()
    assert runtime.client() is first
    bpy.ops.bad_motion.install_runtime(build="CUDA")
    assert runtime.client() is not first
    assert "'13.0'" in (locations.libraries("auto") / "torch/__init__.py").read_text()
    assert locations.libraries("cpu") == locations.install_folder(CPU)
    bpy.ops.bad_motion.remove_runtime(build="CUDA")
    assert list(locations.user_folder().iterdir()) == [locations.libraries("auto")]


def test_a_gpu_build_that_does_not_work_changes_nothing(slim, tmp_path):
    locations.install_folder(CPU).mkdir(parents=True)
    slim.package_source = str(toy_source(tmp_path / "no cuda", cuda=False))
    with pytest.raises(RuntimeError, match="only a CPU build"):
        bpy.ops.bad_motion.install_runtime(build="CUDA")
    assert list(locations.user_folder().iterdir()) == [locations.install_folder(CPU)]


@pytest.mark.parametrize(
    ("card", "reason"),
    [
        (("GTX 780", "470.256.02", "3.5"), "GTX 780 is too old for torch"),
        (("GTX 1060", "580.95.05", "6.1"), "too old for CUDA 13.0.* CUDA 12.6 index"),
        (("RTX 3060", "550.54", "8.6"), "needs driver 580, and this one is 550"),
        (("RTX 3060", "516.94", "8.6"), "driver 516.* Update it to 580"),
        (("RTX 5090", "572.16", "12.0"), "driver 572.* Update it to 580"),
        (("GTX 970", "456.71", None), "driver 456.* Update it"),
        ((None, None, None), "reports no card"),
    ],
)
def test_a_card_that_the_source_does_not_suit_is_told_why(slim, tmp_path, card, reason):
    toy_driver(tmp_path / "driver", *card)
    with pytest.raises(RuntimeError, match=reason) as refusal:
        bpy.ops.bad_motion.install_runtime(build="CUDA")
    assert "nothing was downloaded" in str(refusal.value).lower()
    assert not list(locations.user_folder().glob("*"))


def test_an_older_card_gets_the_older_cuda_or_the_full_build_for_its_cpu(slim, tmp_path):
    toy_driver(tmp_path / "driver", "GTX 1060", "580.95.05", "6.1")
    bpy.ops.bad_motion.install_runtime(build="CUDA", use_card=False)
    assert "'13.0'" in (locations.libraries("auto") / "torch/__init__.py").read_text()
    bpy.ops.bad_motion.remove_runtime(build="CUDA")
    toy_torch(tmp_path / "my wheels é", "+cu126", "12.6")
    bpy.ops.bad_motion.install_runtime(build="CUDA")
    assert "'12.6'" in (locations.libraries("auto") / "torch/__init__.py").read_text()


def test_the_cards_of_each_cuda_are_those_that_torch_lists():
    for cuda in CUDA_VERSIONS:
        listed = torch.cuda.PYTORCH_RELEASES_CODE_CC[cuda.name]["x86_64"]
        assert cuda.oldest_card == min(listed) / 10 and cuda.too_new_card > max(listed) / 10


def pretend_system(monkeypatch, name, processor="AMD64", macos=""):
    system = SimpleNamespace(**vars(sys) | {"platform": name})
    for module in (machine, installer_module):
        monkeypatch.setattr(module, "sys", system)
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(platform, "mac_ver", lambda: (macos, (), processor))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: f"win-{processor.lower()}")


def test_windows_never_fetches_the_cpu_build_for_a_card(tmp_path, monkeypatch):
    pretend_system(monkeypatch, "win32")
    source, card = toy_source(tmp_path / "wheels", cuda=False), Card("RTX 4070", 581, 8.9)
    refused = finish(Installer(CUDA, tmp_path / "cuda", str(source), None, card))
    assert "PyTorch's CUDA 13.0 index" in refused.error and "connection" not in refused.error
    toy_torch(source, "+cu130", "13.0")
    assert not finish(Installer(CUDA, tmp_path / "cuda", str(source), None, card)).error
    assert "'13.0'" in (tmp_path / "cuda/torch/__init__.py").read_text()


@pytest.mark.parametrize(
    ("system", "reason"),
    [
        (("darwin", "x86_64", "15.1"), "Intel Macs"),
        (("darwin", "arm64", "13.6.1"), "needs macOS 14 or later, and this is 13.6.1"),
        (("win32", "ARM64"), "Windows on ARM"),
    ],
)
def test_a_system_without_torch_is_told_the_reason(slim, monkeypatch, system, reason):
    pretend_system(monkeypatch, *system)
    with pytest.raises(RuntimeError, match=reason):
        bpy.ops.bad_motion.install_runtime(build="CPU")
    with pytest.raises(BadMotionError, match=reason):
        runtime.client()


@pytest.mark.parametrize("macos", ["14.0", "26.1"])
def test_a_mac_that_torch_supports_is_not_refused(monkeypatch, macos):
    pretend_system(monkeypatch, "darwin", "arm64", macos)
    assert not machine.why_unsupported()


@pytest.mark.parametrize("number", [126, 1114])
def test_a_missing_cpp_runtime_is_named(tmp_path, number):
    source = toy_source(tmp_path / "wheels")
    failure = f"raise OSError('[WinError {number}] Error loading c10.dll')"
    wheel(source, "torch", TORCH_VERSION + "+cpu", {"torch/__init__.py": failure})
    installer = finish(Installer(CPU, tmp_path / "cpu", str(source), None))
    assert "Visual C++ Redistributable" in installer.error


def test_only_a_folder_may_be_used_without_online_access(slim):
    assert not bpy.app.online_access and bpy.ops.bad_motion.install_runtime.poll()
    slim.package_source = ""
    assert not bpy.ops.bad_motion.install_runtime.poll()


def test_the_cpu_button_never_fetches_cuda(tmp_path):
    wheel(tmp_path / "wheels", "torch", TORCH_VERSION)
    installer = Installer(CPU, tmp_path / "user/cpu", str(tmp_path / "wheels"), None)
    assert "Found no CPU build" in finish(installer).error
    assert not list((tmp_path / "user").iterdir())


def test_a_full_disk_or_a_missing_folder_is_refused_at_once(tmp_path, monkeypatch):
    with pytest.raises(BadMotionError, match="nothing at"):
        Installer(CUDA, tmp_path / "cuda", str(tmp_path / "missing"), None)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e9))
    with pytest.raises(BadMotionError, match="needs 9 GB"):
        Installer(CUDA, tmp_path / "cuda", str(tmp_path), None)


def test_cancelling_a_stalled_download_leaves_nothing(tmp_path, monkeypatch):
    asked, released = threading.Event(), threading.Event()

    class Stalling(SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            if not self.path.endswith(".whl"):
                return super().copyfile(source, output)
            asked.set()
            released.wait()

    wheel(tmp_path / "index/torch", "torch", TORCH_VERSION)
    abandoned = tmp_path / "user/.partial-interrupted"
    abandoned.mkdir(parents=True)
    os.utime(abandoned, (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Stalling, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{address}/empty")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        installer = Installer(CUDA, tmp_path / "user/cuda", f"{address}/index", None)
        try:
            while not asked.is_set():
                assert not installer.poll(wait=0.1), installer.log
        finally:
            installer.cancel()
            released.set()
            server.shutdown()
    assert not list((tmp_path / "user").iterdir())
