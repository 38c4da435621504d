import json
import re

import numpy as np
import pytest
import torch
from released_files import (
    FULL,
    SMALL,
    checkpoint_shapes,
    layer,
    random_weights,
    write_released,
    write_statistics,
)

from bad_core.errors import BadMotionError
from bad_core.model.config import PAPER
from bad_core.model.released import load_released
from bad_core.model.transformer import Transformer


@pytest.fixture
def checkpoint(tmp_path):
    return write_released(tmp_path)


def test_the_helper_writes_the_released_layout(shared):
    layout = json.loads((shared / "method" / "checkpoint-layout.json").read_text())
    pending = [*layout["transformer"].items()]
    pending += [(f"trans_base.vqvae.{name}", shape) for name, shape in layout["tokenizer"].items()]
    shapes = {}
    for name, shape in pending:
        if span := re.search(r"\{(\d+)\.\.(\d+)\}", name):
            indices = range(int(span[1]), int(span[2]) + 1)
            pending += [(name.replace(span[0], str(index), 1), shape) for index in indices]
        else:
            shapes[name] = tuple(shape)
    assert checkpoint_shapes(**FULL) == shapes


def test_the_paper_preset_has_the_released_size():
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in Transformer(PAPER).parameters())
    position_tables = 2 * 52 * 1024  # the authors count the fixed one and an unused one
    assert count + position_tables == 238_944_896


def test_sizes_come_from_the_file(checkpoint):
    parts = load_released(checkpoint)
    assert (parts.transformer.config.width, parts.transformer.config.blocks) == (SMALL["width"], 2)
    assert parts.tokenizer.config.codes == SMALL["codes"]
    assert parts.length_estimator is None


@pytest.mark.parametrize(
    ("folder", "names"),
    [
        ("exit", ("t2m-mean.npy", "t2m-std.npy")),
        ("output/t2m", ("t2m_mean.npy", "t2m_std.npy")),
        ("output/t2m", ("Mean.npy", "Std.npy")),
    ],
)
def test_statistics_are_found_where_users_keep_them(tmp_path, folder, names):
    checkpoint = tmp_path / "output" / "t2m" / "renamed.pth"
    checkpoint.parent.mkdir(parents=True)
    torch.save({"trans": random_weights(SMALL)}, checkpoint, _use_new_zipfile_serialization=False)
    with pytest.raises(BadMotionError, match=r"needs t2m-mean\.npy and t2m-std\.npy"):
        load_released(checkpoint)
    write_statistics(tmp_path / folder, *names)
    assert load_released(checkpoint).tokenizer.std[10] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("std", "cause"),
    [
        (np.r_[0.0128, 0.0169, 0.0169, 0.1536, np.ones(259)], "25 times too far"),
        (np.ones(251), "263 finite numbers"),
        (np.full(263, np.nan), "263 finite numbers"),
        (np.zeros(263), "0 or less"),
    ],
)
def test_wrong_statistics_are_refused(checkpoint, std, cause):
    np.save(checkpoint.with_name("t2m-std.npy"), std)
    with pytest.raises(BadMotionError, match=cause):
        load_released(checkpoint)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file_is_refused(checkpoint, share):
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(BadMotionError, match="cut short"):
        load_released(checkpoint)


def changed(name, value):
    weights = random_weights(SMALL) | {name: value}
    return {"trans": {name: value for name, value in weights.items() if value is not None}}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"net": {"vqvae.quantizer.codebook": torch.ones(2, 2)}}, "only a tokenizer"),
        ({"state_dict": {"weight": torch.ones(2)}}, "some other model"),
        (torch.ones(3), "some other model"),
        (changed("trans_head.ln_f.bias", None), r"no tensor 'trans_head\.ln_f\.bias'"),
        (changed("trans_head.ln_f.bias", torch.ones(5)), "sizes differ"),
        (changed("trans_head.ln_f.bias", torch.full((32,), torch.nan)), "not numbers"),
    ],
)
def test_a_foreign_file_is_refused(checkpoint, saved, cause):
    torch.save(saved, checkpoint)
    with pytest.raises(BadMotionError, match=cause):
        load_released(checkpoint)


def test_no_code_in_a_file_is_run(checkpoint):
    marker = checkpoint.with_name("ran")

    class MakesAFile:
        def __reduce__(self):
            return marker.touch, ()

    torch.save({"trans": random_weights(SMALL), "iter": MakesAFile()}, checkpoint)
    with pytest.raises(BadMotionError, match="holds code"):
        load_released(checkpoint)
    assert not marker.exists()


def test_the_length_estimator_is_used_if_present(checkpoint):
    shapes = layer("output.0", 8, 512) | layer("output.1", 8) | layer("output.11", 50, 8)
    weights = {name: torch.ones(shape) for name, shape in shapes.items()}
    torch.save({"estimator": weights, "epoch": 3}, checkpoint.with_name("finest.tar"))
    assert load_released(checkpoint).length_estimator(torch.ones(2, 512)).shape == (2, 50)

    checkpoint.with_name("finest.tar").write_text("<html>Sign in</html>")
    with pytest.raises(BadMotionError, match="it is optional"):
        load_released(checkpoint)
