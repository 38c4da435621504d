"""The baseline that a generator must beat: play back the training clip with the nearest caption."""

from collections.abc import Sequence

from torch.nn import functional as F

from ..errors import BadMotionError
from ..motion.clip import Motion
from ..training.dataset import Clip
from .samples import samples_of, within_window
from .text_features import SENTENCE, readable, text_features


class Lookup:
    def __init__(self, training: list[Clip]) -> None:
        self._samples = readable(samples_of(training))
        if not self._samples:
            raise BadMotionError(
                "The train split has no captions to look up. Leave the baseline out of --parts."
            )
        self._keys = F.normalize(text_features([s.text for s in self._samples])[:, SENTENCE])

    def motions(self, prompts: Sequence[str]) -> list[Motion]:
        """Nearest by the cosine of CLIP's sentence features."""
        nearest = (text_features(prompts)[:, SENTENCE] @ self._keys.T).argmax(dim=1)
        return [within_window(self._samples[index]).motion for index in nearest.tolist()]
