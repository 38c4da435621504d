"""The measures on real captures, whose captions say what they should find."""

import tarfile

import numpy as np
import pytest

from bad_core.evaluation import measures
from bad_core.evaluation.captions import related_pairs
from bad_core.evaluation.checks import CHECKS
from bad_core.evaluation.confirmation import confirm_checks
from bad_core.evaluation.evaluator import Evaluator
from bad_core.evaluation.retrieval import chosen_samples
from bad_core.evaluation.statistics import r_precision
from bad_core.evaluation.wordings import SPLITS, wordings
from bad_core.material.dataset import load_dataset
from bad_core.training.wording import normalised


@pytest.fixture(scope="module")
def pack(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    with tarfile.open(shared / "data" / "cmu.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return load_dataset(folder / "cmu")


def test_skate_and_jerk_agree_with_the_figures_that_come_with_the_pack(pack):
    measured = [(measures.foot_skate(m), measures.jerk(m)) for m in (c.motion[:] for c in pack)]
    skate, jerk = np.percentile(measured, [50, 90], axis=0).T
    assert skate == pytest.approx([8.6, 34], rel=0.03)
    # The pack's median jerk was published before its knees were corrected, and no longer holds.
    assert jerk[1] == pytest.approx(180, rel=0.03)


def test_no_wording_is_a_caption(pack):
    texts = {normalised(t) for name in CHECKS for split in SPLITS for t in wordings(name, split)}
    assert not texts & {normalised(c.text) for clip in pack for c in clip.captions}


def test_each_check_passes_the_right_clips_and_fails_its_rivals(pack):
    found = confirm_checks([clip for clip in pack if clip.split == "train"])
    for name, tally in found.items():
        right, rivals, chance = (a / b for a, b in tally.values())
        assert rivals <= 0.15 and chance <= 0.25, name
        assert right >= 0.3 and right > 2.5 * max(rivals, chance), name


def test_the_bundled_evaluator_knows_captions_it_never_saw(pack):
    samples = chosen_samples([clip for clip in pack if clip.split == "val"], 99)
    evaluator = Evaluator.load()
    motions = evaluator.embed_motions([sample.motion for sample in samples])
    texts = evaluator.embed_texts([sample.text for sample in samples])
    assert r_precision(motions, texts, related_pairs(samples), 3) > 0.7  # chance is 0.09
