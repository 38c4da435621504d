import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import bpy
import pytest
from toy_wheels import toy_source, wheel

from bad_core import BadMotionError
from bad_core.libraries.builds import CPU, CUDA, TORCH_VERSION
from bad_core.libraries.installer import Installer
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
    monkeypatch.setattr(locations, "has_nvidia_card", lambda: True)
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


def test_only_a_folder_may_be_used_without_online_access(slim):
    assert not bpy.app.online_access and bpy.ops.bad_motion.install_runtime.poll()
    slim.package_source = ""
    assert not bpy.ops.bad_motion.install_runtime.poll()


def test_the_cpu_button_never_fetches_cuda(tmp_path):
    wheel(tmp_path / "wheels", "torch", TORCH_VERSION)
    installer = Installer(CPU, tmp_path / "user/cpu", str(tmp_path / "wheels"), None, "cpu")
    assert "Found no CPU build" in finish(installer).error
    assert not list((tmp_path / "user").iterdir())


def test_a_full_disk_or_a_missing_folder_is_refused_at_once(tmp_path, monkeypatch):
    with pytest.raises(BadMotionError, match="nothing at"):
        Installer(CUDA, tmp_path / "cuda", str(tmp_path / "missing"), None, "cuda")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e9))
    with pytest.raises(BadMotionError, match="needs 9 GB"):
        Installer(CUDA, tmp_path / "cuda", str(tmp_path), None, "cuda")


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
        installer = Installer(CUDA, tmp_path / "user/cuda", f"{address}/index", None, "cuda")
        try:
            while not asked.is_set():
                assert not installer.poll(wait=0.1), installer.log
        finally:
            installer.cancel()
            released.set()
            server.shutdown()
    assert not list((tmp_path / "user").iterdir())
