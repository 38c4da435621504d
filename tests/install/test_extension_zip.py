"""The real zip, in a Blender that has no torch, no cache and no network."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from toy_wheels import wheel

from building.extension import build
from building.targets import PLATFORMS, THIS_PYTHON, Target

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="installs the Linux zip")

SESSION = Path(__file__).with_name("installed_session.py")
# Python runs this line at start-up, in the worker too.
NO_NETWORK = (
    "import os, sys; sys.addaudithook(lambda event, _, leave=os._exit: "
    "event in ('socket.connect', 'socket.getaddrinfo') and leave(99))"
)


@pytest.fixture(scope="module")
def built_zip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    target = Target(PLATFORMS["linux-x64"], THIS_PYTHON)
    if not distribution("torch").version.endswith("+cpu"):
        pytest.skip("pip's index has no CPU build of torch: see docs/contributing.md.")
    return build(target, folder)


def bare_blender(folder):
    """A Python with bpy and NumPy alone, like the one in Blender."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for name in ("bpy", "numpy", "numpy.libs"):
        (site / name).symlink_to(distribution("bpy").locate_file(name))
    (site / "no_network.pth").write_text(NO_NETWORK)
    return folder / "bin/python"


def rival_addon(folder):
    """An extension whose wheel is a newer torch that doesn't work."""
    torch = wheel(folder, "torch", "99.0", {"torch/__init__.py": "raise OSError('rival torch')"})
    with zipfile.ZipFile(folder / "rival.zip", "w") as archive:
        archive.write(torch, torch.name)
        archive.writestr("__init__.py", "register = unregister = lambda: None")
        archive.writestr(
            "blender_manifest.toml",
            'schema_version = "1.0.0"\nid = "rival"\nversion = "1.0.0"\nname = "Rival"\n'
            'tagline = "Rival"\nmaintainer = "Test"\ntype = "add-on"\nlicense = ["SPDX:MIT"]\n'
            f'blender_version_min = "4.5.0"\nwheels = ["./{torch.name}"]\n',
        )
    return folder / "rival.zip"


def test_the_zip_is_small_and_holds_what_it_should(built_zip):
    assert built_zip.stat().st_size <= 300e6
    with zipfile.ZipFile(built_zip) as archive:
        names = archive.namelist()
        notices = archive.read("THIRD-PARTY.md").decode()
    assert not [name for name in names if {"numpy", "nvidia"} & set(name.split("/")[:3])]
    assert "LICENSE" in names and "- torch " in notices and "OpenAI" in notices
    assert any("/torch-" in name and "LICENSE" in name for name in names)


def test_the_zip_installs_and_animates_offline(built_zip, tmp_path):
    profile, home = tmp_path / "Мой профиль 動", tmp_path / "home"
    profile.mkdir()
    home.mkdir()
    shared = Path(os.environ.get("BAD_SHARED", SESSION.parents[3] / "shared")).resolve()
    characters = sorted(shared.glob("rigs/mixamo*.glb"))[:1]
    command = [bare_blender(tmp_path / "blender"), SESSION, rival_addon(tmp_path), built_zip]
    environment = {"HOME": home, "BLENDER_USER_RESOURCES": profile, "LANG": "C.UTF-8"}
    run = subprocess.run(
        [*command, *characters], cwd=home, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    report = json.loads((home / "report.json").read_text())
    assert report["moved"] > 0.01
    assert report["changed_inside"] > 0.01 and report["changed_outside"] < 1e-4
    assert not report["torch_in_blender"] and not report["warnings"]
    assert not list(home.rglob("*bad-motion*")) and not list(home.rglob("huggingface"))
