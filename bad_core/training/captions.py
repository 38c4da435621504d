"""Labels from a data set's own captions: checked against the motion, reworded and balanced."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from ..material.actions import Action, Span
from ..material.augment import Cue
from ..material.dataset import Caption, Clip
from ..material.sides import plain, swap_sides
from .labels import Label
from .measures import Measures
from .wording import reworded

_SHORTEST = 12  # frames
_TURN = re.compile(r"\b(?:turn|veer|curv|spin|pivot)\w* (?:\w+ ){0,3}?(left|right)\b")
_CIRCLE = re.compile(r"\b(counterclockwise|clockwise)\b")
_BACKWARD = re.compile(r"\b(walk|step|run|jog|mov)\w* backwards?\b")


def check_caption(caption: Caption, measures: Measures) -> str | None:
    """The text, with sides swapped if the clip clearly turns the other way; None if it is wrong."""
    text, frames = plain(caption.text), slice(caption.start, caption.end)
    if _BACKWARD.search(text) and measures.forward[frames].min() > -0.1:
        return None
    sides = {*_TURN.findall(text), *_CIRCLE.findall(text) * ("walk" in text or "run" in text)}
    signs = {1 if side in ("left", "counterclockwise") else -1 for side in sides}
    if len(signs) != 1:
        return text
    heading = measures.heading[frames] * signs.pop()
    as_written = (heading - np.minimum.accumulate(heading)).max()
    other_way = (np.maximum.accumulate(heading) - heading).max()
    return swap_sides(text) if other_way > 0.6 and other_way > 2.5 * as_written else text


def caption_labels(clips: Sequence[Clip], checked: bool) -> list[Label]:
    """A label for each caption and its mirror image. If `checked`, half of them are reworded."""
    found = []
    for index, clip in enumerate(clips):
        measures = Measures.of(clip.motion) if checked and clip.captions else None
        for caption in clip.captions:
            text = check_caption(caption, measures) if measures else plain(caption.text)
            if text and caption.end - caption.start >= _SHORTEST:
                found.append(
                    (
                        text,
                        Span(index, False, caption.start, caption.end, caption.start, caption.end),
                    )
                )
    uses = Counter(text for text, _ in found)
    stems = [{word[:4] for word in re.findall(r"\w+", text)} for text, _ in found]
    stem_uses = Counter(stem for own in stems for stem in own)
    labels = []
    for (text, span), own in zip(found, stems, strict=True):
        rng = Random(text)
        # A caption made of common words only, such as most about walking, is drawn less often.
        rarest = min((stem_uses[stem] for stem in own), default=1) / len(found)
        weight = uses[text] ** -0.5 * min(1.0, (0.02 / rarest) ** 0.25)
        cue = Cue(Action("caption", (span,)), mirrored=False)
        words = reworded(text, rng) if checked and rng.random() < 0.5 else text
        label = Label(words, weight * clips[span.clip].weight, cue)
        labels += [label, label.mirror_image()]
    return labels
