"""Sampling on every device and in every precision that this machine has."""

from contextlib import contextmanager

import pytest
import torch
from small_transformer import request_of, small_transformer
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bad_core.errors import BadMotionError
from bad_core.model import precision
from bad_core.model.choosing import Chance
from bad_core.model.config import SAMPLERS, Sampling
from bad_core.model.devices import CPU, has_onednn, one_thread
from bad_core.model.graphs import Graphs
from bad_core.model.sampling import sample, sample_batch


def needs(present, what):
    return pytest.mark.skipif(not present, reason=f"no {what} here")


CUDA = needs(torch.cuda.is_available(), "CUDA device")
engines = pytest.mark.parametrize(
    ("device", "name", "tolerance"),
    [
        ("cpu", "float32", 1e-5),
        ("cpu", "bfloat16", 0.03),
        pytest.param("cpu", "int8", 0.06, marks=needs(has_onednn(CPU), "x86 CPU with AVX2")),
        pytest.param("cuda", "float32", 1e-3, marks=CUDA),
        pytest.param("cuda", "bfloat16", 0.03, marks=CUDA),
        pytest.param("mps", "float32", 1e-3, marks=needs(torch.backends.mps.is_available(), "MPS")),
    ],
)


def first_logits(transformer):
    seen = []
    with transformer.part_heads[0].out.register_forward_hook(lambda *call: seen.append(call[2])):
        sample(transformer, [request_of(hints=torch.ones(20, 3))], Sampling(guidance=2, passes=1))
    return seen[0].cpu()


@engines
def test_logits_stay_close_to_plain_float32(device, name, tolerance):
    exact = first_logits(small_transformer())
    fast = first_logits(precision.speed_up(small_transformer().to(device), name))
    assert fast.dtype == torch.float32
    assert (fast - exact).norm() / exact.norm() < tolerance


def gap_of(slots):
    return torch.tensor([[5, 6]] + [[-1, -1]] * slots + [[7, 8]] * (19 - slots))


@pytest.mark.parametrize("name", ["float32", "bfloat16", *["int8"] * has_onednn(CPU)])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_clip_is_the_same_alone_and_in_any_batch(name, sampler):
    transformer = precision.speed_up(small_transformer(), name)
    sampling = Sampling(sampler, guidance=3, temperature=1, top_p=0.9, confidence_noise=2)
    requests = [
        request_of(49, seed=1, words=12),
        request_of(7, unprompted=None),
        request_of(20, known=torch.arange(40).view(20, 2) % 3 - 1, hints=torch.ones(20, 3)),
        request_of(49, seed=2, words=12),
        *(request_of(20, seed=n, words=3 + n, known=gap_of(n)) for n in range(1, 19, 2)),
    ]
    with one_thread():
        alone = [sample(transformer, [request], sampling)[0].tolist() for request in requests]
        for workers in (1, 2):
            together = sample(transformer, requests[::-1], sampling, workers=workers)[::-1]
            assert [tokens.tolist() for tokens in together] == alone


def test_the_bundled_model_gives_a_seed_the_same_clip_in_any_company(generator):
    prompts, seconds = ["jump", "a person walks in a circle, then sits down", "jump"], [2, 9, 2]
    together = generator.generate_many(prompts, seconds, seed=[5, 6, 7])
    for index, clip in enumerate(together):
        alone = generator.generate(prompts[index], seconds[index], seed=5 + index)
        assert (clip.joints == alone.joints).all()


def test_sampling_reads_nothing_back_from_the_device():
    """`meta` tensors have no values, so any step that would wait for a GPU fails on them."""
    transformer = precision.speed_up(small_transformer().to("meta"), "bfloat16")
    request = request_of(known=torch.arange(40).view(20, 2) % 3 - 1, hints=torch.ones(20, 3))
    sampling = Sampling(guidance=3, top_p=0.9, top_k=9, confidence_noise=2, passes=2)
    ids = sample_batch(transformer, [request], sampling, [Chance(0)], lambda _: None)
    assert ids.is_meta and ids.shape == (1, 21, 2)


class Recording(TorchDispatchMode):
    """A CUDA graph's stand-in: it replays the same operations on the very same tensors."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation != torch.ops.aten._local_scalar_dense.default, "a value was read back"
        result = operation(*args, **kwargs or {})
        self.calls.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        for operation, args, kwargs, result in self.calls:
            again = operation(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_few_graphs_serve_every_length_prompt_and_seed(monkeypatch, sampler):
    captured = []

    @contextmanager
    def capture(graph, **_):
        captured.append(graph)
        with graph:
            yield

    monkeypatch.setattr(torch.cuda, "CUDAGraph", Recording)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    plain, replayed = small_transformer(), small_transformer()
    replayed.graphs = Graphs()
    sampling = Sampling(sampler, guidance=3, temperature=1, confidence_noise=2, passes=3)
    for length in (2, 11, 24, 25, 40, 49):
        request = request_of(length, seed=length, words=3 + length % 9)
        [right], [found] = (sample(own, [request], sampling) for own in (plain, replayed))
        assert torch.equal(found, right)
    assert len(captured) == 2


@pytest.mark.parametrize(
    ("bf16", "onednn", "allow_int8", "expected"),
    [
        (True, True, True, "bfloat16"),
        (False, True, True, "int8"),
        (False, True, False, "float32"),
        (False, False, True, "float32"),
    ],
)
def test_the_precision_suits_the_processor(monkeypatch, bf16, onednn, allow_int8, expected):
    monkeypatch.delenv(precision.VARIABLE, raising=False)
    monkeypatch.setattr(precision, "has_fast_bf16", lambda _: bf16)
    monkeypatch.setattr(precision, "has_onednn", lambda _: onednn)
    assert precision.choose_precision(CPU, allow_int8=allow_int8) == expected


def test_the_user_may_name_the_precision(monkeypatch):
    monkeypatch.setenv(precision.VARIABLE, "Float32")
    assert precision.choose_precision(CPU, allow_int8=True) == "float32"
    monkeypatch.setenv(precision.VARIABLE, "int4")
    with pytest.raises(BadMotionError, match="Use one of"):
        precision.choose_precision(CPU, allow_int8=True)
