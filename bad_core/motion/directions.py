"""Directions of travel as people write them."""

import math
import re

from ..errors import BadMotionError

_AHEAD = {"forward": 1, "forwards": 1, "back": -1, "backward": -1, "backwards": -1}
_LEFT = {"left": 1, "right": -1}
_DEGREES = re.compile(r"([-+]?\d{1,3}(?:[.,]\d+)?) ?(?:\u00b0|deg|degrees)?")


def parse_direction(text: str) -> float:
    """Degrees from straight ahead toward the left, from a number or words such as "back-left"."""
    plain = text.strip().casefold().replace("\u2212", "-")
    match = _DEGREES.fullmatch(plain)
    if match and abs(angle := float(match[1].replace(",", "."))) <= 360:
        return angle
    words = re.split(r"[-_ ]+", plain)
    ahead, left = ([way[word] for word in words if word in way] for way in (_AHEAD, _LEFT))
    if len(ahead) > 1 or len(left) > 1 or len(ahead + left) < len(words):
        raise BadMotionError(
            f"The direction is {text[:40]!r}. Write forward, back, left, right, a pair such as "
            "forward-left, or degrees to the left from -360 to 360."
        )
    return math.degrees(math.atan2(sum(left), sum(ahead)))
