"""Loads the authors' released files as they are downloaded, running no code from them."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import BadMotionError
from ..formats.arrays import read_npy
from ..formats.limits import reading
from ..motion.humanml import FEATURE_COUNT
from .config import Sampling
from .folder import Networks
from .layouts import HumanMLLayout
from .released_names import Weights, length_estimator_from, tokenizer_from, transformer_from

CHECKPOINT = "trans_best_fid.pth"
LENGTH_ESTIMATOR = "finest.tar"
# The authors' repository, motion-diffusion-model, and the evaluator they both took them from.
_STATISTICS = ("t2m-{}.npy", "t2m_{}.npy", "{}.npy")
_FOLDERS_UP = 4
# The std of the turn and of the root's height in HumanML3D's own Std.npy.
_HUMANML_STD = torch.tensor([0.01282, 0.1536])
_WHERE = "See docs/checkpoints.md for where to get it."


def load_released(path: str | Path) -> Networks:
    """`path` is the transformer checkpoint, or a folder that holds it under its released name."""
    path = Path(path)
    if path.is_dir():
        path /= CHECKPOINT
    weights = _read(path, "trans", CHECKPOINT)
    try:
        tokenizer, transformer = tokenizer_from(weights), transformer_from(weights)
    except (KeyError, ValueError, RuntimeError) as error:
        cause = f"it has no tensor {error}" if isinstance(error, KeyError) else "its sizes differ"
        raise BadMotionError(
            f"{path} is not laid out like BAD's {CHECKPOINT}: {cause}. {_WHERE}"
        ) from error
    if tokenizer.config.features != FEATURE_COUNT:
        raise BadMotionError(
            f"{path} was trained on {tokenizer.config.features} features a frame. "
            f"Use a HumanML3D model, which has {FEATURE_COUNT}."
        )
    tokenizer.mean, tokenizer.std = _statistics(path)
    return Networks(
        name=f"BAD ({path.name})",
        tokenizer=tokenizer,
        transformer=transformer,
        layout=HumanMLLayout(),
        sampling=Sampling(rules="reference"),
        length_estimator=_length_estimator(path.with_name(LENGTH_ESTIMATOR)),
    )


def _read(path: Path, key: str, wanted: str) -> Weights:
    """The tensors that a torch file keeps under `key`."""
    if not path.is_file():
        raise BadMotionError(f"There is no file {path}. {_WHERE}")
    try:
        saved: Any = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # a damaged file raises errors of almost any type in torch
        raise BadMotionError(
            f"{path} can't be read: it is cut short, is not a torch checkpoint, or holds code as "
            f"well as weights. Download {wanted} again."
        ) from error
    weights = saved.get(key) if isinstance(saved, dict) else None
    if not (
        isinstance(weights, dict)
        and weights
        and all(isinstance(k, str) and isinstance(v, Tensor) for k, v in weights.items())
    ):
        is_tokenizer = isinstance(saved, dict) and "net" in saved
        what = "holds only a tokenizer" if is_tokenizer else "is some other model"
        raise BadMotionError(f"{path} {what}. BAD's {wanted} is needed. {_WHERE}")
    if not all(tensor.sum().isfinite() for tensor in weights.values()):
        raise BadMotionError(f"{path} has weights that are not numbers. Download {wanted} again.")
    return weights


def _statistics(checkpoint: Path) -> tuple[Tensor, Tensor]:
    """The feature mean and std: beside the checkpoint, or in `exit/` of the authors' checkout."""
    parents = list(checkpoint.absolute().parents)[:_FOLDERS_UP]
    for folder in filter(Path.is_dir, [parents[0], *(parent / "exit" for parent in parents)]):
        files = {file.name.lower(): file for file in folder.glob("*.npy")}
        for pattern in _STATISTICS:
            mean, std = (files.get(pattern.format(kind)) for kind in ("mean", "std"))
            if mean and std:
                return _vector(mean), _checked_std(std)
    raise BadMotionError(
        f"{checkpoint.name} needs t2m-mean.npy and t2m-std.npy, from the exit folder of the "
        f"authors' repository. Put both in {parents[0]}."
    )


def _vector(path: Path) -> Tensor:
    with reading(path):
        values = read_npy(path)
    if (
        values.shape != (FEATURE_COUNT,)
        or values.dtype.kind != "f"
        or not np.isfinite(values).all()
    ):
        raise BadMotionError(f"{path} must hold {FEATURE_COUNT} finite numbers. {_WHERE}")
    return torch.tensor(values, dtype=torch.float32)


def _checked_std(path: Path) -> Tensor:
    std = _vector(path)
    if (std <= 0).any():
        raise BadMotionError(f"{path} is not a std: it has values of 0 or less. {_WHERE}")
    if torch.allclose(std[[0, 3]], _HUMANML_STD, rtol=0.05):
        raise BadMotionError(
            f"{path} is HumanML3D's own std, with which characters would travel 25 times too far. "
            "Use t2m-mean.npy and t2m-std.npy, from the exit folder of the authors' repository."
        )
    return std


def _length_estimator(path: Path) -> nn.Module | None:
    if not path.exists():
        return None
    try:
        return length_estimator_from(_read(path, "estimator", LENGTH_ESTIMATOR))
    except (KeyError, RuntimeError, BadMotionError) as error:
        raise BadMotionError(
            f"{path} is damaged or is not the length estimator. "
            "Download it again, or remove it: it is optional."
        ) from error
