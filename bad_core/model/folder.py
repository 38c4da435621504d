"""Our model folders: config.json for the sizes and settings, model.safetensors for the weights."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..paths import MODEL_CONFIG, MODEL_GAPS, MODEL_HANDS, MODEL_WEIGHTS, TEXT_ENCODER_FILES
from .actions import ActionClassifier
from .config import Sampling, TransformerConfig
from .gaps import GapNetwork
from .hands import HandNetwork
from .layouts import Layout, RotationLayout
from .tokenizer import Tokenizer, TokenizerConfig
from .transformer import Transformer

FORMAT = 2
_MAX_CONFIG_BYTES = 2**20
_MAX_LAYERS = 256


@dataclass(frozen=True)
class Networks:
    """What a model consists of, whichever kind of file it came from."""

    name: str
    tokenizer: Tokenizer
    transformer: Transformer
    layout: Layout
    sampling: Sampling
    """The settings that suit these weights."""
    length_estimator: Callable[[Tensor], Tensor] | None = None
    """Sentence features -> logits; class c is a clip of c slots."""
    classifier: ActionClassifier | None = None
    actions: Mapping[str, str] = field(default_factory=dict)
    """The name and the kind of each of the classifier's actions, in its order."""
    hands: HandNetwork | None = None
    gaps: GapNetwork | None = None


def length_estimator(config: TransformerConfig) -> nn.Linear:
    return nn.Linear(config.text_dim, config.slots)


def save_folder(folder: Path, model: Networks) -> None:
    networks: dict[str, nn.Module] = {
        "tokenizer": model.tokenizer,
        "transformer": model.transformer,
        "length": cast(nn.Module, model.length_estimator),
    }
    if model.classifier is not None:
        networks["classifier"] = model.classifier
    # Half precision halves the file; the few vectors, such as the statistics, keep every bit.
    weights = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in nn.ModuleDict(networks).state_dict().items()
    }
    config = {
        "format": FORMAT,
        "tokenizer": asdict(model.tokenizer.config),
        "transformer": asdict(model.transformer.config),
        "sampling": asdict(model.sampling),
        "actions": model.actions,
    }
    with (
        atomic_path(folder / MODEL_CONFIG) as config_file,
        atomic_path(folder / MODEL_WEIGHTS) as weights_file,
    ):
        config_file.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
        weights_file.write_bytes(save(weights))


def load_folder(folder: Path) -> Networks:
    tokenizer_config, config, sampling, actions = _read_config(folder / MODEL_CONFIG)
    weights = upgrade_weights(_read_weights(folder / MODEL_WEIGHTS))

    def own(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

    try:
        with torch.device("meta"):
            tokenizer, length = Tokenizer(tokenizer_config), length_estimator(config)
            classifier = ActionClassifier(config.text_dim, len(actions)) if actions else None
        small = {"tokenizer.": tokenizer, "length.": length, "classifier.": classifier}
        for prefix, network in small.items():
            if network is not None:
                network.load_state_dict(own(prefix), assign=True)
                network.eval().requires_grad_(False)
        transformer = Transformer.from_weights(config, own("transformer."))
    except (RuntimeError, TypeError, ValueError) as error:
        raise BadMotionError(
            f"{MODEL_CONFIG} and {MODEL_WEIGHTS} in {folder} do not belong together: "
            "their sizes differ. Copy both from the same model folder."
        ) from error
    name = folder.resolve().name
    hands, gaps = None, load_gaps(folder) if (folder / MODEL_GAPS).exists() else None
    if (file := folder / MODEL_HANDS).exists():
        hands = HandNetwork.from_weights(_read_weights(file), file, config.text_dim)
    body = tokenizer, transformer, RotationLayout(), sampling, length, classifier, actions
    return Networks(name, *body, hands, gaps)


def load_gaps(folder: Path) -> GapNetwork:
    return GapNetwork.from_weights(_read_weights(folder / MODEL_GAPS), folder / MODEL_GAPS)


def upgrade_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Format 1 stacked codebooks for kept frames behind the tokens' own. Latents now do that."""
    return dict(
        (name.removesuffix("s"), tensor[0]) if name.endswith(".codebooks") else (name, tensor)
        for name, tensor in weights.items()
    )


def _read_config(file: Path) -> tuple[TokenizerConfig, TransformerConfig, Sampling, dict[str, str]]:
    try:
        with file.open("rb") as stream:
            config: dict[str, Any] = json.loads(stream.read(_MAX_CONFIG_BYTES))
        if config["format"] > FORMAT:
            raise BadMotionError("it was written by a newer BAD Motion, so update this one")
        if config["format"] == 1:
            config["tokenizer"]["unquantised"] = config["tokenizer"].pop("levels") > 1
            config["actions"] = {}
        tokenizer = TokenizerConfig(**config["tokenizer"])
        transformer = TransformerConfig(**config["transformer"])
        depths = tokenizer.encoder_units, tokenizer.decoder_units, tokenizer.downsamplings
        if max(*depths, transformer.blocks, transformer.slots, transformer.parts) > _MAX_LAYERS:
            raise BadMotionError(f"it asks for more than {_MAX_LAYERS} layers or slots")
        if transformer.text_encoder not in TEXT_ENCODER_FILES:
            raise BadMotionError(f"there is no text encoder {transformer.text_encoder!r}")
        return tokenizer, transformer, Sampling(**config["sampling"]), dict(config["actions"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadMotionError(
            f"Could not use {file}: {error}. Name a folder written by `bad-motion train`."
        ) from error


def _read_weights(file: Path) -> dict[str, Tensor]:
    try:
        # Read, not mapped: Windows can't replace a mapped file, and training replaces this one.
        weights = {name: tensor.float() for name, tensor in load(file.read_bytes()).items()}
    except (OSError, SafetensorError) as error:
        raise BadMotionError(
            f"{file} is missing, cut short or damaged ({error}). Copy the model folder again."
        ) from error
    if not all(tensor.sum().isfinite() for tensor in weights.values()):
        raise BadMotionError(f"{file} holds NaN or infinite weights. Train or copy it again.")
    return weights
