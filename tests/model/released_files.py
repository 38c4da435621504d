"""Writes a checkpoint of random weights in the layout of the authors' released files."""

import math

import numpy as np
import torch

FULL = {
    "codes": 8192,
    "code_dim": 32,
    "channels": 512,
    "width": 1024,
    "base_blocks": 7,
    "head_blocks": 9,
}
SMALL = {"codes": 32, "code_dim": 8, "channels": 8, "width": 32, "base_blocks": 1, "head_blocks": 1}
TEXT, FEATURES, ROWS, WORDS = 512, 263, 52, 77


def layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def block_shapes(name, width, cross):
    shapes = layer(f"{name}.mlp.0", 4 * width, width) | layer(f"{name}.mlp.2", width, 4 * width)
    for norm in ("ln1", "ln2", "ln3")[: 2 + cross]:
        shapes |= layer(f"{name}.{norm}", width)
    for part in ("key", "query", "value", "proj"):
        shapes |= layer(f"{name}.attn.{part}", width, width)
    return shapes | ({f"{name}.attn.mask": (1, 1, ROWS, WORDS)} if cross else {})


def tokenizer_shapes(codes, code_dim, channels):
    shapes = {"quantizer.codebook": (codes, code_dim)}
    shapes |= layer("encoder.model.0", channels, FEATURES, 3)
    shapes |= layer("encoder.model.4", code_dim, channels, 3)
    shapes |= layer("decoder.model.0", channels, code_dim, 3)
    shapes |= layer("decoder.model.4", channels, channels, 3)
    shapes |= layer("decoder.model.6", FEATURES, channels, 3)
    for stage in (2, 3):
        shapes |= layer(f"encoder.model.{stage}.0", channels, channels, 4)
        shapes |= layer(f"decoder.model.{stage}.2", channels, channels, 3)
        for stack in (f"encoder.model.{stage}.1", f"decoder.model.{stage}.0"):
            for unit in range(3):
                shapes |= layer(f"{stack}.model.{unit}.conv1", channels, channels, 3)
                shapes |= layer(f"{stack}.model.{unit}.conv2", channels, channels, 1)
    return {f"trans_base.vqvae.vqvae.{name}": shape for name, shape in shapes.items()}


def checkpoint_shapes(codes, code_dim, channels, width, base_blocks, head_blocks):
    shapes = tokenizer_shapes(codes, code_dim, channels) | {
        "trans_base.learn_tok_emb.weight": (ROWS, code_dim),
        "trans_base.pos_embedding.weight": (ROWS, width),
        "trans_base.pos_embed.embed": (ROWS, 1, width),
        "trans_head.head.weight": (codes, width),
    }
    inputs = {"to_emb": code_dim, "cond_emb": TEXT, "word_emb": TEXT}
    for embedder in ("t_embedder", "l_embedder"):
        inputs |= {f"{embedder}.mlp.0": 256, f"{embedder}.mlp.2": width}
    for name, count in inputs.items():
        shapes |= layer(f"trans_base.{name}", width, count)
    groups = {"base.cross_att": 2, "base.blocks": base_blocks, "head.blocks": head_blocks}
    for group, count in groups.items():
        for index in range(count):
            shapes |= block_shapes(f"trans_{group}.{index}", width, "cross" in group)
    return shapes | layer("trans_head.ln_f", width)


def random_weights(sizes):
    generator = torch.Generator().manual_seed(0)
    weights = {}
    for name, shape in checkpoint_shapes(**sizes).items():
        if len(shape) == 1:
            weights[name] = torch.full(shape, float(name.endswith("weight")))
        else:
            bound = 1 if name.endswith("codebook") else math.prod(shape[1:]) ** -0.5
            weights[name] = torch.empty(shape).uniform_(-bound, bound, generator=generator)
    return weights


def write_statistics(folder, mean_name="t2m-mean.npy", std_name="t2m-std.npy"):
    """Statistics around a standing pose, so that random codes decode to something like a body."""
    from bad_core.motion.skeleton import ANCESTRY, OFFSETS

    joints = ANCESTRY[:, 1:] @ OFFSETS[1:]
    joints[:, 1] -= joints[:, 1].min()
    mean, std = np.zeros(FEATURES), np.full(FEATURES, 0.3)
    mean[3], mean[4:67], std[:4] = joints[0, 1], joints[1:].ravel(), 0.001
    folder.mkdir(exist_ok=True)
    np.save(folder / mean_name, mean)
    np.save(folder / std_name, std)


def write_released(folder, sizes=SMALL):
    """The checkpoint's path. Its two companion files lie beside it."""
    write_statistics(folder)
    torch.save({"trans": random_weights(sizes), "iter": 1}, folder / "trans_best_fid.pth")
    return folder / "trans_best_fid.pth"
