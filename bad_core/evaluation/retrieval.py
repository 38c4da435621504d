"""Generating a split's captions, and comparing the clips with the real ones."""

from typing import Any

import numpy as np

from ..errors import BadMotionError
from ..generator import Generator
from ..material.dataset import Clip
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array, length
from .baseline import Lookup, TrainingPoses
from .captions import Sample, readable, related_pairs, samples_of, within_window
from .evaluator import Evaluator
from .measures import physical_figures
from .posture import take_distance
from .statistics import POOL, estimates, frechet_distance, mean_distance, r_precision
from .takes import generate_takes

_NOVELTY_CLIPS = 100


def chosen_samples(clips: list[Clip], limit: int) -> list[Sample]:
    samples = readable(samples_of(clips))
    if len(samples) > limit:
        samples = [samples[i] for i in np.linspace(0, len(samples) - 1, limit).astype(int)]
    if len(samples) < POOL:
        raise BadMotionError(
            f"Retrieval needs at least {POOL} captions of a second or more, not {len(samples)}. "
            "Add captions to the split, raise --limit, or choose other --parts."
        )
    return [within_window(sample) for sample in samples]


def run_retrieval(
    generator: Generator,
    samples: list[Sample],
    evaluator: Evaluator,
    seeds: int,
    lookup: Lookup | None,
    training: TrainingPoses | None,
) -> dict[str, Any]:
    """Figures for the model, real motion and perhaps the look-up, each with its interval."""
    prompts = [sample.text for sample in samples]
    seconds = [(sample.end - sample.start) / FPS for sample in samples]
    texts, related = evaluator.embed_texts(prompts), related_pairs(samples)
    some = slice(None, None, max(1, len(samples) // _NOVELTY_CLIPS))
    real_motions = [sample.motion for sample in samples]
    real = evaluator.embed_motions(real_motions)

    def score(motions: list[Motion], embeddings: Array) -> dict[str, float]:
        figures = {
            "top_1": 100 * r_precision(embeddings, texts, related, 1),
            "top_3": 100 * r_precision(embeddings, texts, related, 3),
            "fid": frechet_distance(embeddings, real),
            "diversity": mean_distance(embeddings),
            **physical_figures(motions),
        }
        if training:
            distances = [training.distance(motion) for motion in motions[some]]
            figures |= {
                "nearest_median": float(np.median(distances)),
                "nearest_least": min(distances),
            }
        return figures

    columns = {"real": [score(real_motions, real)]}
    if lookup:
        found = lookup.motions(prompts)
        columns["lookup"] = [score(found, evaluator.embed_motions(found))]

    runs: list[dict[str, float]] = []
    earlier = None
    for run in range(seeds):
        motions = generate_takes(generator, prompts, seconds, run)
        embeddings = evaluator.embed_motions(motions)
        runs.append(score(motions, embeddings))
        if earlier:
            gaps = [take_distance(*pair) for pair in zip(motions, earlier[1], strict=True)]
            runs[-1]["multimodality"] = float(length(embeddings - earlier[0]).mean())
            runs[-1]["take_distance"] = float(np.median(gaps))
        earlier = embeddings, motions
    summary = {who: estimates(scores) for who, scores in ({"model": runs} | columns).items()}
    return {"captions": len(samples), "summary": summary}
