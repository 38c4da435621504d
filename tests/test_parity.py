"""Our code against the reference's outputs, in float32 with no approximate shortcut.

Every size comes from the vector files, so that any set of the same form can be run.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from paper_training import hide_share, paper_loss

from bad_core.model.choosing import Chance
from bad_core.model.config import Sampling, TransformerConfig
from bad_core.model.masks import attention_mask, input_ids
from bad_core.model.released import load_released
from bad_core.model.released_names import length_estimator_from, tokenizer_from, transformer_from
from bad_core.model.sampling import ClipInput, Prompt, sample_batch
from bad_core.model.schedule import hidden_counts
from bad_core.model.tokenizer import Tokenizer, TokenizerConfig

SHARED = Path(os.environ.get("BAD_SHARED", Path(__file__).parents[2] / "shared"))
VECTORS = SHARED / "method" / "vectors"
MODELS = sorted(path.parent.name for path in VECTORS.glob("*/config.json"))

pytestmark = pytest.mark.skipif(not MODELS, reason=f"no test vectors in {VECTORS}; set BAD_SHARED")


def case_names(file):
    if not (VECTORS / file).exists():
        return []
    with np.load(VECTORS / file) as arrays:
        return sorted({key.split("/")[0] for key in arrays if "/" in key})


def model_cases(file):
    cases = [(model, name) for model in MODELS for name in case_names(f"{model}/{file}")]
    return pytest.mark.parametrize(("model", "name"), cases)


def load(file, case=None):
    """One case's fields, or the file's own: tensors, and JSON for text."""
    prefix = f"{case}/" if case else ""
    with np.load(VECTORS / file) as arrays:
        fields = {k.removeprefix(prefix): arrays[k] for k in arrays if k.startswith(prefix)}
    return {
        key: json.loads(str(value))
        if value.dtype.kind == "U"
        else torch.from_numpy(value.astype(np.int64) if value.dtype.kind in "iu" else value)
        for key, value in fields.items()
    }


@cache
def networks(model):
    config = json.loads((VECTORS / model / "config.json").read_text())
    weights = load(f"{model}/weights.npz")
    return tokenizer_from(weights), transformer_from(weights, config["heads"])


def context_for(model, clips):
    text = load(f"{model}/text.npz")
    return networks(model)[1].read(text["sentence"][:clips], text["words"][:clips])


def assert_close(ours, theirs, tolerance=1e-4):
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0, check_dtype=False)


def assert_equal(ours, theirs):
    assert ours.tolist() == theirs.tolist()


def encode(tokenizer, rows):
    return tokenizer.quantise(tokenizer.encode(rows[None]))[0, :, 0]


def decode(tokenizer, tokens):
    return tokenizer.decode(tokenizer.codebook[tokens][None])[0]


class Replay(Chance):
    """The reference's own ranks and draws."""

    def __init__(self, ranks, noise):
        self.given_ranks, self.draws = ranks, noise

    def ranks(self, among):
        assert_equal(among, self.given_ranks >= 0)
        return self.given_ranks.clamp(min=0)

    def offsets(self, steps, slots):
        starts = torch.arange(0, self.draws.numel(), self.draws.shape[2]).view(self.draws.shape[:2])
        return starts[[step % len(starts) for step in steps], :slots]  # greedy runs are longer

    def noise(self, columns, device):
        uniform = (self.draws.flatten() + 0.5) / 4096
        return torch.cat([-(-uniform.log()).log(), torch.zeros(1)])


def sampling_of(trace):
    settings = trace["settings"]
    return Sampling(
        sampler=settings["sampler"],
        temperature=settings["temperature"] if settings["random"] else 0,
        passes=settings["budget"],
        top_p=settings["top_p"] or 1,
        top_k=settings["top_k"],
        schedule=settings["schedule"],
        rules="reference" if len(trace["lengths"]) > 1 else "reference-alone",
    )


def replay(model, trace):
    """Samples each clip of a trace, and checks the tokens and every pass on the way."""
    transformer = networks(model)[1]
    text, noise = load(f"{model}/text.npz"), load(f"{model}/noise.npz")["n"]
    clips, passes = [], []
    for clip, length in enumerate(trace["lengths"].tolist()):
        prompt = Prompt(text["sentence"][clip], text["words"][clip])
        known = trace["given"][clip, :length, None] if "given" in trace else None
        chance = Replay(trace["ranks"][clip, :length], noise[:, clip])
        passes.clear()
        with transformer.register_forward_hook(lambda _, *seen: passes.append(seen)):
            request = ClipInput(prompt, length, seed=0, known=known)
            ids = sample_batch(transformer, [request], sampling_of(trace), [chance], lambda _: None)
        tokens = ids[0, :length, 0]
        assert_equal(tokens, trace["tokens"][clip, :length])

        # We leave out a pass if the next has the same input.
        their_ids = trace["pass_ids"][:, clip, : length + 1]
        last = len(their_ids) - 1
        needed = [s for s in range(last) if (their_ids[s] != their_ids[s + 1]).any()] + [last]
        for step, ((ids, allowed, *_), rows) in zip(needed, passes, strict=True):
            ids = ids[..., 0]
            assert_equal(ids[0], their_ids[step])
            assert_equal(allowed[0], trace["pass_mask"][step, clip, : length + 3, : length + 3])
            best = transformer.head(rows[0]).amax(1) * (ids[0] >= transformer.config.mask_id)
            assert_close(best, trace["pass_max_logit"][step, clip, : length + 1])
        clips.append(tokens)
    return clips


@pytest.mark.parametrize("name", case_names("masks.npz"))
def test_hybrid_mask(name):
    case = load("masks.npz", name)
    config = TransformerConfig(slots=len(case["ranks"]))
    ranks, hidden = case["ranks"][None], case["hidden"][None]
    ids = input_ids(config, 0 * ranks[..., None], case["length"][None], hidden[..., None], ranks)
    assert_equal(attention_mask(config, ids)[0], case["mask"])


def test_schedule():
    table = load("schedule.npz")
    for length, counts, alone in zip(
        *(table[key].tolist() for key in ("lengths", "hidden_count", "passes_alone")), strict=True
    ):
        for rules, expected in (("reference", counts), ("reference-alone", counts[:alone])):
            sampling = Sampling(passes=len(counts), rules=rules)
            assert hidden_counts(sampling, length, length) == expected


def test_length_estimator():
    case = load("length_estimator.npz")
    estimator = length_estimator_from(load("length_estimator.npz", "weights"))
    assert_close(estimator(case["sentence"]), case["logits"])


@pytest.mark.parametrize("name", case_names("codebook_training.npz"))
def test_codebook_search(name):
    """Only the search: our training resets unused codes in a way of its own."""
    case = load("codebook_training.npz", name)
    codebooks = [case["initial"], *case["codebook"][:-1]]
    for step, (latents, codebook) in enumerate(zip(case["latents"], codebooks, strict=True)):
        tokenizer = Tokenizer(TokenizerConfig(features=1, width=1))
        tokenizer.codebook = codebook
        tokens = tokenizer.quantise(latents)[:, 0]
        assert_equal(tokens, case["tokens"][step])
        assert_close((latents - codebook[tokens]).square().mean(), case["commit"][step])


@model_cases("tokenizer.npz")
def test_tokenizer(model, name):
    tokenizer, case = networks(model)[0], load(f"{model}/tokenizer.npz", name)
    assert_close(tokenizer.encode(case["input"][None])[0], case["latents"])
    assert_equal(encode(tokenizer, case["input"]), case["tokens"])
    assert_close(decode(tokenizer, case["tokens"]), case["decoded"])


@model_cases("transformer.npz")
def test_logits(model, name):
    transformer, case = networks(model)[1], load(f"{model}/transformer.npz", name)
    rows = transformer(case["ids"][..., None], case["mask"], context_for(model, len(case["ids"])))
    assert_close(transformer.head(rows), case["logits"])


@model_cases("corruption.npz")
def test_corruption_loss_and_gradient(model, name):
    transformer, case = networks(model)[1], load(f"{model}/corruption.npz", name)
    lengths, target = case["lengths"], case["target"]
    hidden = hide_share(lengths, case["gamma"], case["hide_order"])
    noisy = torch.where(case["keep"], target, case["replacement"])[..., None]
    ids = input_ids(transformer.config, noisy, lengths, hidden[..., None], case["ranks"])
    allowed = attention_mask(transformer.config, ids)
    assert_equal(hidden, case["hidden"])
    assert_equal(ids[..., 0], case["ids"])
    assert_equal(allowed, case["mask"])

    special = transformer.special.clone().requires_grad_()
    inputs = (ids, allowed, context_for(model, len(lengths)))
    rows = torch.func.functional_call(transformer, {"special": special}, inputs)
    loss = paper_loss(transformer.head(rows), target, lengths)
    loss.backward()
    assert_close(loss, case["loss"])
    assert_close(special.grad, case["grad_learn_tok_emb"], 1e-5)


@model_cases("sampling.npz")
def test_sampling(model, name):
    replay(model, load(f"{model}/sampling.npz", name))


def kept_stretches(task, length):
    """(first frame, end frame, first slot) of what each of the paper's tasks keeps."""
    quarter, half = length // 4, length // 2
    return {
        "inpainting": [(0, length, 0), (3 * length, 4 * length, length - quarter)],
        "outpainting": [(length, 3 * length, quarter)],
        "prefix": [(0, 2 * length, 0)],
        "suffix": [(2 * length, 4 * length, length - half)],
    }[task]


@model_cases("editing.npz")
def test_editing(model, name):
    tokenizer, trace = networks(model)[0], load(f"{model}/editing.npz", name)
    clips = replay(model, trace)
    if "task" not in trace["settings"]:
        return
    with np.load(VECTORS / model / "editing.npz") as arrays:
        source = torch.from_numpy(arrays["source"])
    for clip, tokens in enumerate(clips):
        given = torch.full_like(tokens, -1)
        for start, end, slot in kept_stretches(trace["settings"]["task"], len(tokens)):
            kept = encode(tokenizer, source[clip, start:end])
            given[slot : slot + len(kept)] = kept
        assert_equal(given, trace["given"][clip, : len(tokens)])
        head = trace["decoded_head"][clip, : 4 * len(tokens)]
        assert_close(decode(tokenizer, tokens)[:, : head.shape[1]], head)


@pytest.mark.parametrize("model", MODELS)
def test_long_sequence(model):
    tokenizer, transformer = networks(model)
    config, whole = transformer.config, load(f"{model}/long.npz")
    segments = replay(model, load(f"{model}/long.npz", "segments"))

    ids, allowed = whole["transitions/pass_ids"][0], whole["transitions/pass_mask"][0]
    assert_equal(
        attention_mask(config, ids.masked_fill(ids >= config.mask_id, 0)[..., None]), allowed
    )
    codes = transformer.head(
        transformer(ids[..., None], allowed, context_for(model, len(ids)))
    ).argmax(2)
    joined = [segments[0]]
    for join, segment in enumerate(segments[1:]):
        joined += [codes[join][ids[join] >= config.mask_id], segment]
    assert_equal(torch.cat(joined), whole["tokens"])
    head = whole["decoded_head"]
    assert_close(decode(tokenizer, whole["tokens"])[:, : head.shape[1]], head)


@pytest.mark.parametrize(
    "checkpoint", sorted(VECTORS.glob("*/tiny_trans.pth")), ids=lambda p: p.parent.name
)
def test_a_checkpoint_file_needs_no_settings(checkpoint, tmp_path):
    model = checkpoint.parent.name
    features = networks(model)[0].config.features
    (tmp_path / "trans_best_fid.pth").write_bytes(checkpoint.read_bytes())
    np.save(tmp_path / "t2m-mean.npy", np.full(features, 3.0))
    np.save(tmp_path / "t2m-std.npy", np.full(features, 2.0))
    parts = load_released(tmp_path)

    case = load(f"{model}/transformer.npz", case_names(f"{model}/transformer.npz")[0])
    rows = parts.transformer(
        case["ids"][..., None], case["mask"], context_for(model, len(case["ids"]))
    )
    assert_close(parts.transformer.head(rows), case["logits"])
    case = load(f"{model}/tokenizer.npz", case_names(f"{model}/tokenizer.npz")[0])
    assert_close(decode(parts.tokenizer, case["tokens"]), 3 + 2 * case["decoded"])
