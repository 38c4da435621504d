"""The mix of lessons that the transformer sees."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from .captioned import captioned_lessons
from .dataset import Clip
from .frames import Frames
from .labelled import Labelled, labelled_lessons
from .lessons import Action, Lesson, Span, weighing
from .measures import Measures
from .scenes import Scene, Scenes
from .wording import normalised

_CAPTIONED_SHARE, _LABELLED_SHARE = 0.36, 0.58
_UNCAPTIONED_SHARE = 0.06  # any stretch of any clip, with no text
_TEXT_DROPOUT = 0.08


class Curriculum:
    def __init__(
        self, clips: Sequence[Clip], frames: Frames, labels: bool, held_out: Collection[str] = ()
    ) -> None:
        measures = [Measures.of(clip.motion) for clip in clips] if labels else None
        labelled = labelled_lessons(clips, measures) if measures else Labelled([], {})
        self.captioned = captioned_lessons(clips, measures)
        spans = [
            Span(clip, False, *[0, int(count)] * 2) for clip, count in enumerate(frames.lengths)
        ]
        anything = Lesson(("",), (Action("sampled", tuple(spans)),), _UNCAPTIONED_SHARE / 2)
        # A small data set shows few of the labelled actions, which must not swamp its captions.
        labelled_share = _LABELLED_SHARE * min(1.0, len(labelled.lessons) / 1000)
        lessons = [
            *weighing(self.captioned, _CAPTIONED_SHARE),
            *weighing(labelled.lessons, labelled_share),
            anything,
            anything.flipped(),
        ]
        self.lessons = _without_added(lessons, held_out, clips)
        self._odds = np.cumsum([lesson.weight for lesson in self.lessons])
        self.scenes = Scenes(frames, labelled.everyday)

    def texts(self) -> set[str]:
        return {text for lesson in self.lessons for text in lesson.texts}

    def draw(self, rng: np.random.Generator) -> tuple[str, Scene]:
        lesson = self.lessons[self._odds.searchsorted(rng.random() * self._odds[-1])]
        text = lesson.texts[rng.integers(len(lesson.texts))]
        return "" if rng.random() < _TEXT_DROPOUT else text, self.scenes.draw(lesson, rng)


def _without_added(
    lessons: list[Lesson], held_out: Collection[str], clips: Sequence[Clip]
) -> list[Lesson]:
    """Drop the wordings that we added and that are held out. The data's own captions all stay."""
    barred = {*held_out} - {normalised(c.text) for clip in clips for c in clip.captions}
    kept = [(one, tuple(t for t in one.texts if normalised(t) not in barred)) for one in lessons]
    return [replace(lesson, texts=texts) for lesson, texts in kept if texts]
