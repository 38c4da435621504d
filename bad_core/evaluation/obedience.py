"""Whether a generator does what prompts ask, and says when it does not know them."""

from typing import Any

import numpy as np

from ..generator import Generator
from ..motion.clip import Motion
from .baseline import Lookup
from .checks import CHECKS
from .measures import physical_figures
from .statistics import estimates, share_of
from .takes import generate_takes
from .wordings import FORMS, asked_prompts, unknown_prompts, wordings


def run_checks(
    generator: Generator, split: str, seeds: int, lookup: Lookup | None
) -> dict[str, Any]:
    """Percentages passed: a `summary` and `each` check, for the model and perhaps the look-up."""
    cases = [
        (name, form, text)
        for name in CHECKS
        for form in FORMS
        for text in wordings(name, split, [form])
    ]
    names, forms, prompts = map(np.array, zip(*cases, strict=True))
    seconds = [CHECKS[name].seconds for name in names]

    def score(motions: list[Motion]) -> tuple[dict[str, float], dict[str, float]]:
        passed = 100.0 * np.array(
            [CHECKS[n].passes(m) for n, m in zip(names, motions, strict=True)]
        )
        summary = {
            "passed": passed.mean(),
            **{form: passed[forms == form].mean() for form in FORMS},
            "sequences": passed[np.char.find(names, "_then_") >= 0].mean(),
            **physical_figures(motions),
        }
        return summary, {name: passed[names == name].mean() for name in CHECKS}

    texts = prompts.tolist()
    runs = {
        "model": [score(generate_takes(generator, texts, seconds, run)) for run in range(seeds)]
    }
    if lookup:
        runs["lookup"] = [score(lookup.motions(texts))]
    return {
        "prompts": len(cases),
        "summary": {who: estimates([s for s, _ in scores]) for who, scores in runs.items()},
        "each": {who: estimates([e for _, e in scores]) for who, scores in runs.items()},
    }


def measure_familiarity(generator: Generator, split: str) -> dict[str, Any]:
    """The shares flagged as not known, of the prompts that should be and of those users ask."""
    groups = {"unknown": unknown_prompts(split), "asked": [p.text for p in asked_prompts(split)]}
    return {
        group: {"flagged": share_of([not generator.familiarity(text).known for text in texts])}
        for group, texts in groups.items()
    }
