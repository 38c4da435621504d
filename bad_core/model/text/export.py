"""The text tower's file: made once from the 605 MB that open_clip publishes, a fifth the size."""

import os
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save

from ...atomic import atomic_path
from ...errors import BadMotionError
from ...paths import TEXT_ENCODER_FILE, cache_dir

# What open_clip loads for `ViT-B-32-quickgelu` with `pretrained="openai"`.
REPOSITORY = "timm/vit_base_patch32_clip_224.openai"
WEIGHTS = "open_clip_model.safetensors"
FORMAT = "1"


def exported_tower() -> Path:
    """The export's path. Unless one is named or cached, this downloads CLIP and makes it."""
    if named := os.environ.get("BAD_MOTION_TEXT_ENCODER"):
        return Path(named)
    path = cache_dir() / TEXT_ENCODER_FILE
    if not path.is_file():
        export(_download(WEIGHTS), _download("merges.txt"), path)
    return path


def export(weights: Path, merges: Path, target: Path) -> None:
    tensors = {}
    with safe_open(weights, "pt") as source:
        for name in source.offset_keys():
            if name.startswith(("transformer.", "ln_final.", "positional_", "text_projection")):
                tensor = source.get_tensor(name)
                # The matrices were trained in half precision, so most of the file halves exactly.
                tensors[name] = tensor.half() if tensor.half().float().equal(tensor) else tensor
        embedding = source.get_tensor("token_embedding.weight")
    # The embedding was not. Scaled 16-bit integers are ten times closer to it than halves.
    scale = embedding.abs().amax(dim=1, keepdim=True) / 32767
    tensors["token_embedding"] = (embedding / scale).round().to(torch.int16)
    tensors["token_scale"] = scale
    pairs = merges.read_text(encoding="utf-8").strip().partition("\n")[2]
    with atomic_path(target) as scratch:
        scratch.write_bytes(save(tensors, {"format": FORMAT, "merges": pairs}))


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, name))
    except Exception as error:  # Each of the hub's HTTP libraries has its own family of errors.
        raise BadMotionError(
            f"Could not download CLIP ({REPOSITORY}, 605 MB), which is needed once: {error} "
            f"Go online, or copy {TEXT_ENCODER_FILE} from another machine into {cache_dir()}."
        ) from error
