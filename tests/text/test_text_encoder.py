import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from bad_core import BadMotionError
from bad_core.model.text import TextEncoder, files
from bad_core.model.text.clip import ClipTower

PROMPTS = [
    "A person walks forward, then   sits down.",
    "",
    "he doesn\u2019t jump 360\u00b0; she's 2\u00bd metres off &amp; waves_twice!!",
    "ein M\u00e4dchen ta\u0301nzt \u8df3\u821e \u4e09\u56de \U0001f483\tsooooo",
    "''slowly'' (cartwheeling)",
]


@pytest.fixture(scope="module")
def encoder():
    return TextEncoder.load()


def test_it_reproduces_the_reference_vectors(encoder, shared):
    vectors = np.load(shared / "method/vectors/clip.npz")
    text = str(vectors["text"][0])
    ids = encoder.tokenize(text)
    assert ids + [0] * (77 - len(ids)) == vectors["ids"][0].tolist()
    features = encoder.encode([text], padded=True)
    np.testing.assert_allclose(features.words[0], vectors["words"][0], atol=1e-3, rtol=1e-3)
    np.testing.assert_allclose(features.sentence[0], vectors["sentence"][0], atol=1e-3)


def test_it_agrees_with_open_clip(encoder, tmp_path):
    script = Path(__file__).with_name("open_clip_features.py")
    subprocess.run([sys.executable, script, tmp_path / "theirs.npz", *PROMPTS], check=True)
    theirs = np.load(tmp_path / "theirs.npz")
    ours = encoder.encode(PROMPTS, padded=True)
    for prompt, count, ids in zip(PROMPTS, ours.counts, theirs["ids"], strict=True):
        assert encoder.tokenize(prompt) == ids[:count].tolist()
    np.testing.assert_allclose(ours.sentence, theirs["sentence"], atol=1e-3)
    np.testing.assert_allclose(ours.words, theirs["words"], atol=1e-3, rtol=1e-3)


def test_a_prompts_features_do_not_depend_on_the_batch(encoder):
    batch = TextEncoder(encoder._tower).encode(PROMPTS)
    for row, prompt in enumerate(PROMPTS):
        with torch.autocast("cpu"):
            alone = encoder.encode([prompt])
        count = int(alone.counts)
        assert torch.equal(batch.words[row, :count], alone.words[0])
        assert torch.equal(batch.sentence[row], alone.sentence[0])
        assert not batch.words[row, count:].any()


def test_changing_a_result_leaves_the_cache_alone(encoder):
    first = encoder.encode(["jump"])
    first.words.zero_()
    first.sentence.zero_()
    again = encoder.encode(["jump"])
    assert again.words.any() and again.sentence.any()


def test_bulk_features_are_close_and_in_order(encoder):
    reports = []
    bulk = encoder.encode_bulk(PROMPTS, reports.append).select([3, 0, 1])
    exact = encoder.encode([PROMPTS[i] for i in (3, 0, 1)])
    assert torch.equal(bulk.counts, exact.counts) and reports[-1] == 1
    for got, wanted in zip(bulk[:2], exact[:2], strict=True):
        assert (got - wanted).norm() < 0.03 * wanted.norm()


def test_the_length_limit_is_exact_and_nothing_is_cut(encoder):
    assert len(encoder.tokenize("walk " * 75)) == 77
    for prompt in ("walk " * 76, "x" * 10**6):
        with pytest.raises(BadMotionError, match="too long"):
            encoder.encode([prompt])


def test_a_damaged_or_newer_export_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "text.safetensors"
    monkeypatch.setenv("BAD_MOTION_TEXT_ENCODER", str(path))
    save_file({"x": torch.zeros(9)}, path, {"format": "2"})
    with pytest.raises(BadMotionError, match="newer"):
        TextEncoder.load()
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(BadMotionError, match="damaged"):
        TextEncoder.load()


def test_a_failed_download_says_what_to_do(tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("No route.")

    monkeypatch.setenv("BAD_MOTION_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(BadMotionError, match=r"No route\. Go online"):
        files.encoder_file("minilm")
    assert not list(tmp_path.iterdir())


def test_minilm_gives_the_similarities_that_its_makers_publish():
    """The example of sentence-transformers' quickstart."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    sentences = TextEncoder.load(name="minilm").encode(texts).sentence
    similar = torch.cosine_similarity(sentences[[0, 0, 1]], sentences[[1, 2, 2]])
    assert similar.tolist() == pytest.approx([0.6660, 0.1046, 0.1411], abs=0.003)


def test_minilm_reads_a_clip_name_as_words():
    encoder = TextEncoder.load(name="minilm")
    spellings = ["sword attack 01", "Sword_Attack_01", "SwordAttack01", "sw\u00f6rd  attack 01"]
    assert len({tuple(encoder.tokenize(text)) for text in spellings}) == 1


def test_the_zips_compact_clip_reads_prompts_as_the_whole_one_does(encoder, tmp_path):
    (tmp_path / "clip").write_bytes(files.compact_clip())
    compact = TextEncoder(ClipTower(tmp_path / "clip", torch.device("cpu")))
    prompts = ["a person jumps over a log", "someone kneels, then crawls slowly to the left"]
    for got, wanted in zip(compact.encode(prompts)[:2], encoder.encode(prompts)[:2], strict=True):
        assert 0 < (got - wanted).norm() < 0.03 * wanted.norm()
