"""Checking the checks: each must pass real clips captioned with its meaning, and fail others."""

import re

import numpy as np

from ..material.dataset import Clip
from ..material.sides import swap_sides
from ..motion.blending import concatenate
from ..motion.clip import Motion
from ..training.wording import normalised
from .captions import Sample, samples_of
from .checks import CHECKS, SEQUENCES
from .signals import Signals
from .wordings import read_asset

_MOST_EXAMPLES = 30
_SPLICES = 12
_ANY_CLIPS = 100


def confirm_checks(clips: list[Clip]) -> dict[str, dict[str, tuple[int, int]]]:
    """How many real clips each check passed, and of how many.

    `right` clips are captioned with its meaning, or are the other side's in a mirror; `rivals` with
    its opposite or a lookalike; `any_clip` is drawn at random, and shows its passes by chance.
    """
    recipes = read_asset("examples")
    samples = samples_of(clips)
    captions = [normalised(sample.text) for sample in samples]
    random = np.random.default_rng(0)
    order = random.permutation(len(samples))

    examples: dict[str, list[Sample]] = {}
    clips_showing: dict[str, set[str]] = {}
    for name, recipe in recipes.items():
        shows, unless = re.compile(recipe["shows"]), re.compile(recipe.get("unless", "$^"))
        found = [i for i in order if shows.search(captions[i]) and not unless.search(captions[i])]
        one_a_clip = {samples[i].source: samples[i] for i in found}
        clips_showing[name] = set(one_a_clip)
        examples[name] = list(one_a_clip.values())[:_MOST_EXAMPLES]

    read = {name: [Signals(e.motion) for e in found] for name, found in examples.items()}
    right = dict(read)
    for name in recipes:
        twin = swap_sides(name.replace("_", " ")).replace(" ", "_")
        if twin != name:
            right[name] = read[name] + [Signals(e.motion.mirrored()) for e in examples[twin]]
    wrong = {
        name: [
            signals
            for rival in recipe["rivals"]
            for example, signals in zip(examples[rival], read[rival], strict=True)
            if example.source not in clips_showing[name]
        ]
        for name, recipe in recipes.items()
    }
    for first, second in SEQUENCES:
        # Only clips that pass alone are joined, so that this confirms the reading of the order.
        befores, afters = (
            [e.motion for e, s in zip(examples[n], read[n], strict=True) if CHECKS[n].test(s)]
            for n in (first, second)
        )
        pairs = list(zip(befores[:_SPLICES], afters, strict=False))
        name = f"{first}_then_{second}"
        right[name] = [Signals(end_to_end(a, b)) for a, b in pairs]
        wrong[name] = [Signals(m) for a, b in pairs for m in (end_to_end(b, a), a, b)]

    any_clip = [Signals(samples[i].motion) for i in order[:_ANY_CLIPS]]

    def tally(name: str) -> dict[str, tuple[int, int]]:
        groups = {"right": right[name], "rivals": wrong[name], "any_clip": any_clip}
        return {k: (sum(bool(CHECKS[name].test(s)) for s in g), len(g)) for k, g in groups.items()}

    return {name: tally(name) for name in CHECKS}


def end_to_end(first: Motion, second: Motion) -> Motion:
    x, _, z = first.root[-1]
    return concatenate([first, second.placed(x, z, float(first.heading[-1]))])
