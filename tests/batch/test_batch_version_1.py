"""A shot list, and the manifest, ledger and file that version 0.1.0 made of it."""

import json
import shutil
from pathlib import Path

import pytest

from bad_core.batch import cache_keys, manifest
from bad_core.batch.ledger import Ledger
from bad_core.batch.options import BatchOptions, RenderSettings
from bad_core.batch.shots import ShotList, read_shots

STORED = Path(__file__).with_name("version_1")
MANIFEST = json.loads((STORED / "made/manifest.json").read_text())


@pytest.fixture
def reopened(tmp_path, monkeypatch):
    """The stored folder, as a run with the same version and weights sees it."""
    monkeypatch.setattr(cache_keys, "__version__", "0.1.0")
    output = shutil.copytree(STORED / "made", tmp_path / "out")
    sampling = dict.fromkeys(("sampler", "guidance", "temperature", "passes"))
    options = BatchOptions(output, ("npz",), render=RenderSettings(fps=8), sampling=sampling)
    keys = cache_keys.CacheKeys(options, ledger := Ledger(output))
    keys.model = MANIFEST["shots"][0]["model"]
    return options, ledger, keys


def test_the_shot_list_opens_whole():
    listing = read_shots(STORED / "shots.json")
    (written,) = json.loads((STORED / "shots.json").read_text())["shots"]
    assert not listing.problems and written.items() <= listing.shots[0].columns.items()


def test_the_ledger_still_owns_its_file_and_knows_it_is_finished(reopened):
    _, ledger, keys = reopened
    ledger.check_free("walk", "npz")
    shots = read_shots(STORED / "shots.json").shots
    assert not ledger.unfinished("walk", keys.keys(shots, ["npz"]))


def test_the_manifest_is_ours_and_loses_nothing(reopened):
    options, ledger, keys = reopened
    manifest.check_free(options.output)
    manifest.write(read_shots(STORED / "shots.json"), options, ledger, keys, [])
    assert json.loads((options.output / "manifest.json").read_text()) == MANIFEST
    manifest.write(ShotList(), options, ledger, keys, [])
    (earlier,) = json.loads((options.output / "manifest.json").read_text())["earlier_shots"]
    assert earlier | {"status": "done", "error": None} == MANIFEST["shots"][0]
