"""The text encoders' files, each cut once from what its makers publish."""

import os
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from ...atomic import atomic_path
from ...errors import BadMotionError
from ...paths import TEXT_ENCODER_FILES, cache_dir
from .tower import CONTEXT, FORMAT, SCALES

# The first is what open_clip loads for `ViT-B-32-quickgelu` with `pretrained="openai"`.
SOURCES = {
    "clip": ("timm/vit_base_patch32_clip_224.openai", "open_clip_model.safetensors", "merges.txt"),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors", "vocab.txt"),
}
_BLOCK = 32  # weights that share a scale


def encoder_file(name: str) -> Path:
    """The file's path. Unless one is named or cached, this downloads the encoder and makes it."""
    file = TEXT_ENCODER_FILES[name]
    if named := os.environ.get("BAD_MOTION_TEXT_ENCODER"):
        if name == "clip":
            return Path(named)
        if (beside := Path(named).with_name(file)).is_file():
            return beside
    path = cache_dir() / file
    if not path.is_file():
        weights, vocabulary = (_download(name, part) for part in SOURCES[name][1:])
        cut = _cut_clip if name == "clip" else _cut_minilm
        tensors, metadata = cut(weights, vocabulary.read_text(encoding="utf-8").strip())
        with atomic_path(path) as scratch:
            scratch.write_bytes(save(tensors, {"format": FORMAT, **metadata}))
    return path


def compact_clip() -> bytes:
    """CLIP's file at half the size, for the add-on's zip: its matrices and words in eight bits."""
    with safe_open(encoder_file("clip"), "pt") as file:
        source, metadata = (
            {name: file.get_tensor(name) for name in file.offset_keys()},
            file.metadata(),
        )
    tensors = _scaled(source.pop("token_embedding") * source.pop("token_scale"), torch.int8)
    for name, tensor in source.items():
        if name.startswith("transformer.") and tensor.ndim == 2:
            blocks = _scaled(tensor.float().view(-1, _BLOCK), torch.int8)
            tensors[name] = blocks["token_embedding"].view(tensor.shape)
            tensors[name + SCALES] = blocks["token_scale"].half()
        else:
            tensors[name] = tensor
    return save(tensors, metadata)


def _cut_clip(weights: Path, merges: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    with safe_open(weights, "pt") as source:
        # The embedding was not trained in halves. Scaled 16-bit integers are ten times closer.
        tensors = _scaled(source.get_tensor("token_embedding.weight"), torch.int16)
        for name in source.offset_keys():
            if name.startswith(("transformer.", "ln_final.", "positional_", "text_projection")):
                tensor = source.get_tensor(name)
                # The matrices were, so most of the file halves exactly.
                tensors[name] = tensor.half() if tensor.half().float().equal(tensor) else tensor
    return tensors, {"merges": merges.partition("\n")[2]}


def _cut_minilm(weights: Path, pieces: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    source = load_file(weights)
    tensors = _scaled(source["embeddings.word_embeddings.weight"], torch.int8)
    tensors["positional_embedding"] = (
        source["embeddings.position_embeddings.weight"][:CONTEXT]
        + source["embeddings.token_type_embeddings.weight"][0]
    )
    for name, tensor in source.items():
        if ".self.query." in name:
            stacked = [source[name.replace("query", part)] for part in ("query", "key", "value")]
            tensors[name.replace("self.query", "qkv")] = torch.cat(stacked).half()
        elif name.startswith(("encoder.", "embeddings.LayerNorm.")) and ".self." not in name:
            tensors[name] = tensor.half()
    return tensors, {"pieces": pieces}


def _scaled(embedding: Tensor, dtype: torch.dtype) -> dict[str, Tensor]:
    scale = embedding.abs().amax(dim=1, keepdim=True) / torch.iinfo(dtype).max
    return {"token_embedding": (embedding / scale).round().to(dtype), "token_scale": scale}


def _download(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(SOURCES[name][0], file))
    except Exception as error:  # Each of the hub's HTTP libraries has its own family of errors.
        raise BadMotionError(
            f"Could not download the text encoder {SOURCES[name][0]}, which is needed once: "
            f"{error} Go online, or copy {TEXT_ENCODER_FILES[name]} from another machine into "
            f"{cache_dir()}."
        ) from error
