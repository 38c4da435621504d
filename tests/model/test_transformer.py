from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from paper_training import hide_share, paper_loss
from small_transformer import CONFIG, small_transformer

from bad_core.errors import BadMotionError
from bad_core.model.config import TransformerConfig
from bad_core.model.masks import PREFIX_ROWS, attention_mask, corrupt, motion_slots

LENGTHS = torch.tensor([9, 30])


def batch(config=CONFIG, lengths=LENGTHS, seed=0, hidden=None, max_replaced=0.4):
    torch.manual_seed(seed)
    motion = motion_slots(lengths, max(lengths) + 1)
    target = torch.randint(config.codes, (*motion.shape, config.parts))
    ranks = torch.rand(motion.shape).masked_fill(~motion, 2).argsort(1).argsort(1)
    if hidden is None:
        hidden = hide_share(lengths, torch.rand(len(lengths)) / 2 + 0.5, ranks)
    ids = corrupt(config, target, lengths, hidden[..., None], ranks, max_replaced)
    return target, SimpleNamespace(
        ids=ids, allowed=attention_mask(config, ids), hidden=hidden & motion
    )


def text():
    features = torch.randn(2, 8, CONFIG.text_dim, generator=torch.Generator().manual_seed(0))
    return features[:, 0], features[:, 1:], torch.tensor([3, 7])


def test_padding_of_slots_and_words_changes_nothing():
    transformer, (_, seen), (sentence, words, counts) = small_transformer(), batch(), text()
    together = transformer(seen.ids, seen.allowed, transformer.read(sentence, words, counts))
    context = transformer.read(sentence[:1], words[:1, :3])
    alone = transformer(seen.ids[:1, :10], seen.allowed[:1, :12, :12], context)
    torch.testing.assert_close(together[:1, :10], alone, atol=1e-4, rtol=0)


def test_zero_hints_are_no_hints():
    transformer, (_, seen) = small_transformer(), batch()
    inputs = seen.ids, seen.allowed, transformer.read(*text())
    hints = torch.zeros(*seen.hidden.shape, CONFIG.hint_dim)
    assert torch.equal(transformer(*inputs, hints), transformer(*inputs))
    assert not torch.allclose(transformer(*inputs, hints + 1), transformer(*inputs), atol=0.01)


def test_training_computes_what_sampling_does_and_reaches_every_weight():
    transformer, (target, seen) = small_transformer(dropout=0), batch()

    def rows():
        hints = torch.ones(*seen.hidden.shape, CONFIG.hint_dim)
        return transformer(seen.ids, seen.allowed, transformer.read(*text()), hints)

    sampled = rows()
    transformer.train().requires_grad_()
    torch.testing.assert_close(rows(), sampled, atol=1e-4, rtol=0)
    for part in range(CONFIG.parts):
        logits = transformer.logits(rows()[None], part, torch.ones(2, 31, 4 * part))
        paper_loss(logits, target[..., part], LENGTHS).backward()
    assert [name for name, weight in transformer.named_parameters() if not weight.grad.any()] == []


def test_dropout_acts_only_in_training():
    transformer, (_, seen) = small_transformer(), batch()
    inputs = seen.ids, seen.allowed, transformer.read(*text())
    assert torch.equal(transformer(*inputs), transformer(*inputs))
    transformer.train()
    assert not torch.equal(transformer(*inputs), transformer(*inputs))


@given(st.lists(st.integers(1, 49), min_size=1, max_size=4), st.integers(0, 2**32))
def test_corruption_hides_motion_only_and_never_repeats_a_rank(lengths, seed):
    _, seen = batch(lengths=torch.tensor(lengths), seed=seed)
    for ids, hidden, length in zip(seen.ids[..., 0], seen.hidden, lengths, strict=True):
        ranks = (ids[hidden] - CONFIG.mask_id).tolist()
        assert ranks and len(set(ranks)) == len(ranks) and set(ranks) <= set(range(length))
        assert ids[length] == CONFIG.end_id and (ids[length + 1 :] == CONFIG.pad_id).all()


def test_the_caller_may_choose_what_is_hidden_and_replaced():
    chosen = (torch.arange(31) % 3 == 0).expand(2, -1)
    target, seen = batch(hidden=chosen, max_replaced=0)
    motion = motion_slots(LENGTHS, 31)
    assert torch.equal(seen.ids[..., 1] >= CONFIG.mask_id, chosen & motion)
    assert torch.equal(seen.ids[motion & ~chosen], target[motion & ~chosen])


def test_plain_masking_has_one_mask_id_and_full_attention():
    config = TransformerConfig(hybrid=False)
    _, seen = batch(config)
    assert (seen.ids[seen.hidden] == config.mask_id).all()
    present = motion_slots(LENGTHS + PREFIX_ROWS + 1, 33)
    assert torch.equal(seen.allowed, present[:, None].expand(-1, 33, -1))


@pytest.mark.parametrize("sizes", [{"heads": 7}, {"heads": 0}, {"cross_at": (16,)}])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(BadMotionError):
        TransformerConfig(**sizes)
