"""Left and right in a caption."""

import re

_OPPOSITES = {
    "left": "right",
    "leftward": "rightward",
    "leftwards": "rightwards",
    "counterclockwise": "clockwise",
}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_ANTICLOCKWISE = re.compile(r"\b(counter|anti)[- ]?clock[- ]?wise")
_SIDE = re.compile(
    r"\bright (?=angle|away|after|before|back\b)|\b(" + "|".join(_OPPOSITES) + r")\b"
)


def plain(text: str) -> str:
    """Lower case, as the encoders read it, with one spelling of counterclockwise."""
    return _ANTICLOCKWISE.sub("counterclockwise", text.lower()).replace("clock wise", "clockwise")


def swap_sides(text: str) -> str:
    """The caption of the mirror image."""
    return _SIDE.sub(lambda found: _OPPOSITES.get(found[1], found[0]), plain(text))


def has_side(text: str) -> bool:
    return swap_sides(text) != plain(text)
