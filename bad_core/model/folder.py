"""Our model folders: config.json for the sizes and settings, model.safetensors for the weights."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..paths import MODEL_CONFIG, MODEL_WEIGHTS
from .config import Sampling, TransformerConfig
from .layouts import RotationLayout
from .parts import Parts
from .tokenizer import Tokenizer, TokenizerConfig
from .transformer import Transformer

FORMAT = 1
_MAX_CONFIG_BYTES = 2**16
_MAX_LAYERS = 256


def length_estimator(config: TransformerConfig) -> nn.Linear:
    return nn.Linear(config.text_dim, config.slots)


def save_folder(
    folder: Path,
    tokenizer: Tokenizer,
    transformer: Transformer,
    length: nn.Module,
    sampling: Sampling,
) -> None:
    networks = {"tokenizer": tokenizer, "transformer": transformer, "length": length}
    # Half precision halves the file; the few vectors, such as the statistics, keep every bit.
    weights = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in nn.ModuleDict(networks).state_dict().items()
    }
    config = {
        "format": FORMAT,
        "tokenizer": asdict(tokenizer.config),
        "transformer": asdict(transformer.config),
        "sampling": asdict(sampling),
    }
    with (
        atomic_path(folder / MODEL_CONFIG) as config_file,
        atomic_path(folder / MODEL_WEIGHTS) as weights_file,
    ):
        config_file.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
        weights_file.write_bytes(save(weights))


def load_folder(folder: Path) -> Parts:
    tokenizer_config, transformer_config, sampling = _read_config(folder / MODEL_CONFIG)
    weights = _read_weights(folder / MODEL_WEIGHTS)

    def own(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

    try:
        with torch.device("meta"):
            tokenizer, length = Tokenizer(tokenizer_config), length_estimator(transformer_config)
        for network, prefix in ((tokenizer, "tokenizer."), (length, "length.")):
            network.load_state_dict(own(prefix), assign=True)
            network.eval().requires_grad_(False)
        transformer = Transformer.from_weights(transformer_config, own("transformer."))
    except (RuntimeError, TypeError, ValueError) as error:
        raise BadMotionError(
            f"{MODEL_CONFIG} and {MODEL_WEIGHTS} in {folder} do not belong together: "
            "their sizes differ. Copy both from the same model folder."
        ) from error
    name = folder.resolve().name
    return Parts(name, tokenizer, transformer, RotationLayout(), sampling, length)


def _read_config(file: Path) -> tuple[TokenizerConfig, TransformerConfig, Sampling]:
    try:
        with file.open("rb") as stream:
            config: dict[str, Any] = json.loads(stream.read(_MAX_CONFIG_BYTES))
        if config["format"] > FORMAT:
            raise BadMotionError("it was written by a newer BAD Motion, so update this one")
        tokenizer = TokenizerConfig(**config["tokenizer"])
        transformer = TransformerConfig(**config["transformer"])
        depths = tokenizer.encoder_units, tokenizer.decoder_units, tokenizer.downsamplings
        if max(*depths, transformer.blocks, transformer.slots) > _MAX_LAYERS:
            raise BadMotionError(f"it asks for more than {_MAX_LAYERS} layers or slots")
        return tokenizer, transformer, Sampling(**config["sampling"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadMotionError(
            f"Could not use {file}: {error}. Name a folder written by `bad-motion train`."
        ) from error


def _read_weights(file: Path) -> dict[str, Tensor]:
    try:
        weights = {name: tensor.float() for name, tensor in load_file(file).items()}
    except (OSError, SafetensorError) as error:
        raise BadMotionError(
            f"{file} is missing, cut short or damaged ({error}). Copy the model folder again."
        ) from error
    if not all(tensor.sum().isfinite() for tensor in weights.values()):
        raise BadMotionError(f"{file} holds NaN or infinite weights. Train or copy it again.")
    return weights
