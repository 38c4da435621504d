import math
from dataclasses import replace
from itertools import chain

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from small_transformer import CONFIG, prompt_of, request_of, small_transformer

from bad_core.errors import BadMotionError
from bad_core.model.choosing import Chance, draw_codes, without_repeats
from bad_core.model.config import RULES, SAMPLERS, SCHEDULES, Sampling
from bad_core.model.masks import attention_mask
from bad_core.model.sampling import sample
from bad_core.model.schedule import hidden_counts

TRANSFORMER = small_transformer()
GUIDED = Sampling(guidance=3, top_p=0.9, confidence_noise=2)


def tokens_of(request, sampling=GUIDED):
    return sample(TRANSFORMER, [request], sampling)[0].tolist()


@given(
    st.lists(st.tuples(*[st.integers(-1, 2)] * CONFIG.parts), min_size=1, max_size=49),
    st.sampled_from(SAMPLERS),
    st.sampled_from(RULES),
    st.integers(),
)
def test_every_unknown_slot_is_filled_and_no_known_one_changes(known, sampler, rules, seed):
    sampling = replace(GUIDED, sampler=sampler, rules=rules, passes=4)
    tokens = tokens_of(request_of(len(known), seed, known=torch.tensor(known)), sampling)
    for token, given_token in zip(chain(*tokens), chain(*known), strict=True):
        assert token == given_token if given_token >= 0 else 0 <= token < CONFIG.codes


@given(st.integers(1, 49), st.integers(1, 60), st.sampled_from(SCHEDULES))
def test_a_short_clip_gets_all_its_passes_and_each_settles_something(unknown, passes, schedule):
    counts = hidden_counts(Sampling(passes=passes, schedule=schedule), 49, unknown)
    assert len(counts) == min(passes, unknown)
    assert counts == sorted(set(counts), reverse=True)
    assert counts[0] == unknown and counts[-1] >= 1


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_each_pass_has_the_mask_of_training(sampler):
    passes = []
    with TRANSFORMER.register_forward_pre_hook(lambda _, inputs: passes.append(inputs)):
        tokens_of(request_of(), replace(GUIDED, sampler=sampler))
    assert len(passes) == GUIDED.passes
    for ids, allowed, *_ in passes:
        assert torch.equal(allowed, attention_mask(CONFIG, ids))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_seed_prompt_hints_and_guidance_each_matter(sampler):
    sampling = replace(GUIDED, sampler=sampler)
    changes = [{}, {"seed": 1}, {"words": 7}, {"hints": torch.ones(20, 3)}, {"unprompted": None}]
    takes = {str(tokens_of(request_of(**change), sampling)) for change in changes}
    assert len(takes) == len(changes)


def test_the_empty_prompt_is_run_only_in_the_guided_passes():
    sizes = []
    with TRANSFORMER.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0]))):
        tokens_of(request_of(), replace(GUIDED, passes=5, guided_share=0.4))
    assert sizes == [2, 2, 1, 1, 1]


def test_guidance_of_zero_is_the_empty_prompt_with_the_same_hints():
    hints = torch.ones(20, 3)
    empty = replace(request_of(hints=hints, unprompted=None), prompt=prompt_of(2))
    assert tokens_of(request_of(hints=hints), replace(GUIDED, guidance=0)) == tokens_of(empty)


def test_confidence_noise_changes_which_slots_settle_first():
    greedy = Sampling(temperature=0)
    noisy = replace(greedy, confidence_noise=4)
    assert tokens_of(request_of(), greedy) != tokens_of(request_of(), noisy)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.5, 0.3, 0.15, 0.05]),
        ({"top_p": 0.6}, [0.625, 0.375, 0, 0]),
        ({"top_k": 3}, [0.526, 0.316, 0.158, 0]),
        ({"temperature": 0.5}, [0.685, 0.247, 0.062, 0.007]),
    ],
)
def test_codes_are_drawn_as_often_as_they_should_be(settings, expected):
    logits = torch.tensor([0.5, 0.3, 0.15, 0.05]).log().expand(20_000, -1)
    noise = Chance.noise(4, logits.device).unfold(0, 4, 1)[Chance(0).offsets([0], len(logits))[0]]
    codes = draw_codes(logits, Sampling(**settings), noise)
    assert (codes.bincount(minlength=4) / len(codes)).tolist() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_rises_to_one_and_can_cancel(workers):
    done = []
    sample(TRANSFORMER, [request_of(), request_of(3)], GUIDED, done.append, workers)
    assert done == sorted(set(done)) and done[-1] == 1

    def cancel(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        sample(TRANSFORMER, [request_of()] * 3, GUIDED, cancel, workers)


@pytest.mark.parametrize(
    "fields",
    [{"length": 0}, {"length": 50}],
)
def test_impossible_requests_are_refused(fields):
    with pytest.raises(BadMotionError):
        tokens_of(request_of(**fields))


@pytest.mark.parametrize(
    "settings",
    [
        {"sampler": "beam"},
        {"guidance": math.nan},
        {"temperature": -1},
        {"passes": 0},
        {"passes": 10**9},
        {"top_p": 0},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(BadMotionError, match=next(iter(settings))):
        Sampling(**settings)


def test_only_codes_that_stand_near_a_slot_are_held_back():
    hidden = 99
    ids = torch.tensor([1, 1, hidden, 2, hidden, hidden, hidden, hidden, 3])
    logits = without_repeats(torch.zeros(2, 4), ids, torch.tensor([2, 6]), 1.5)
    assert logits.tolist() == [[0, -3, -1.5, 0], [0, 0, 0, -1.5]]


def test_a_known_part_steers_the_other_parts_of_its_slot():
    known = torch.tensor([[0, -1]] * 20)
    first, second = (tokens_of(request_of(known=known + torch.tensor([n, 0]))) for n in (0, 7))
    assert [slot[1] for slot in first] != [slot[1] for slot in second]
