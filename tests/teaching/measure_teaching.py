"""Teaches held-out moves and measures the takes: `python measure_teaching.py PACKS OUTPUT [val]`.

Distances are between joints in the heading frame, so they owe nothing to the loss on tokens.
A file that is already in OUTPUT is measured as it is.
"""

import sys
import time
import tomllib
import warnings
from pathlib import Path

import numpy as np

from bad_core import Generator, Motion
from bad_core import Path as Route
from bad_core.evaluation.wordings import asked_prompts, read_asset, unknown_prompts, wordings
from bad_core.formats.taught_file import read_learnt
from bad_core.motion import rotations as rot
from bad_core.motion.features import feature_heading
from bad_core.motion.skeleton import JOINT
from bad_core.teaching.teacher import teach

ARMS = [JOINT[f"{side}_{name}"] for side in ("left", "right") for name in ("elbow", "wrist")]


def poses_of(clip, arms=False):
    clip = clip.resampled(20).on_standard_skeleton()
    if arms:
        chest = JOINT["spine3"]
        return (clip.joints[:, ARMS] - clip.joints[:, [chest]]) @ clip.world_rotations[:, chest]
    ground = clip.root[:, None] * (1, 0, 1)
    return rot.rotate(rot.yaw(-feature_heading(clip))[:, None], clip.joints - ground)


def aligned(take, clip, repeats, arms=False):
    """Mean centimetres after time warping, at half to twice the speed, so a freeze can't match.

    All of a one-off clip must be in the take. Each 1.5 s of a lasting take must be in the clip.
    """
    costs = 100 * rot.length(poses_of(take, arms)[:, None] - poses_of(clip, arms)).mean(axis=2)
    if not repeats:
        return warp(costs.T)
    return np.mean([warp(np.tile(part, 2)) for part in np.array_split(costs, len(costs) // 30)])


def warp(costs):
    """The cheapest path through every row, from any column to any other."""
    moved, stayed = costs[0], np.full(costs.shape[1], np.inf)
    for row in costs[1:]:
        best = np.pad(np.minimum(moved, stayed), (2, 0), constant_values=np.inf)
        moved, stayed = row + np.minimum(best[1:-1], best[:-2]), row + moved
    return np.minimum(moved, stayed).min() / len(costs)


def read_moves(packs, split):
    moves = tomllib.loads(Path(__file__).with_name("held_out_moves.toml").read_text())[split]
    for move in moves:
        move["clips"] = [
            Motion.load(packs / file).resampled(20)[round(20 * start) : round(20 * end)]
            for file, start, end in move["clips"]
        ]
    return moves


def measure(move, taught, plain):
    words, repeats = move["words"], not taught.model.happens_once(move["words"])

    def off(take, arms=False):
        return min(aligned(take, clip, repeats, arms) for clip in move["clips"])

    takes = taught.generate_many(move["asked"] * 2)
    distances = np.array([off(take) for take in takes])
    seeds = [poses_of(take) for take in taught.generate_many([words] * 3)]
    spread = np.mean([100 * rot.length(seeds[0] - other).mean() for other in seeds[1:]])
    seconds = taught.usual_seconds(words)
    between = taught.sequence([("walk forward", 3), (words, seconds + 0.5), ("walk forward", 3)])
    over = taught.generate(f"{words} while walking", seconds)
    loop = taught.generate(words, max(seconds, 4), loop=True)
    figures = {
        "untaught": np.median([off(take) for take in plain.generate_many([words] * 2, seconds)]),
        "takes": np.median(distances),
        "seeds apart": spread,
        "in sequence": off(between[60:-60]),
        "then": off(taught.generate(f"{words}, then sit down")[: round(20 * seconds)]),
        "arms over a walk": off(over, arms=True),
        "its m/s": rot.length(over.root[-1] - over.root[0]) / over.seconds,
        "loop": off(loop),
    }
    if repeats and ("walk" in words or "run" in words):
        turn = np.linspace(0, np.pi / 2, 12)
        radius = 3.2 * rot.length(np.diff(takes[0].root[:, ::2], axis=0)).mean() * 20
        points = radius * np.c_[1 - np.cos(turn), np.sin(turn)]
        steered = taught.generate(words, 5, constraints=[Route(points)])
        ground = steered.root[:, ::2] - (radius, 0)
        figures["on a path"] = off(steered)
        figures["off the path"] = 100 * np.abs(rot.length(ground) - radius).mean()
    print(f"{words} ({taught.model.kinds[words]}): {distances.round(1)}")
    print("   ", ", ".join(f"{name} {value:.1f}" for name, value in figures.items()), flush=True)
    return distances


def main(packs, output, split="test"):
    warnings.simplefilter("ignore")
    moves, file = read_moves(Path(packs), split), Path(output) / f"{split}.taught"
    if not file.exists():
        start = time.process_time()
        teach({move["words"]: move["clips"] for move in moves}, file)
        print(f"Teaching took {time.process_time() - start:.0f} s of CPU")
    learnt = sum(2 * own.size for move in read_learnt(file) for own in move.arrays.values())
    print(f"{file.stat().st_size / 1e6:.2f} MB, of which {learnt / 1e6:.2f} MB is not clips")
    taught, plain = Generator.load(file, "cpu"), Generator.load(device="cpu")
    distances = np.concatenate([measure(move, taught, plain) for move in moves])
    print(f"{(distances < 5).mean():.0%} of {len(distances)} takes are within 5 cm")

    checks = [text for name in read_asset(f"wordings-{split}") for text in wordings(name, split)]
    others = [prompt.text for prompt in asked_prompts(split)] + unknown_prompts(split)
    names = {move["words"] for move in moves}
    for label, texts in (("prompt checks", checks), ("other prompts", others)):
        taken = [text for text in texts if taught.model.asks_for_taught(text)]
        print(f"{len(taken)} of {len(texts)} {label} go to one of {len(names)} moves: {taken}")


if __name__ == "__main__":
    main(*sys.argv[1:])
