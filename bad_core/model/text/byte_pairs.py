"""CLIP's byte-pair tokenizer."""

import html
import re
import unicodedata
from itertools import pairwise

START, END = 49406, 49407

_WORD = re.compile(r"'(?:s|t|re|ve|m|ll|d)|[^\W_]+|(?:[^\s\w]|_)+")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")

# The merge list spells each byte as a visible character. Visible bytes take the first ids.
_VISIBLE = [byte for byte in range(33, 256) if chr(byte).isprintable()]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
_BYTES = {byte: (chr(byte), index) for index, byte in enumerate(_VISIBLE)} | {
    byte: (chr(256 + index), len(_VISIBLE) + index) for index, byte in enumerate(_HIDDEN)
}


class Vocabulary:
    def __init__(self, merges: str) -> None:
        """`merges` has one pair a line, in order of priority."""
        # Ids 0-255 are the bytes, and 256-511 the same bytes at the end of a word.
        self._merged_ids = {pair: 512 + rank for rank, pair in enumerate(merges.split("\n"))}

    def tokenize(self, prompt: str) -> list[int]:
        text = unicodedata.normalize("NFC", html.unescape(prompt))
        return [START, *(i for word in _words(text) for i in self._word_ids(word)), END]

    def _word_ids(self, word: str) -> list[int]:
        pieces = [_BYTES[byte] for byte in word.encode(errors="replace")]
        last, last_id = pieces[-1]
        pieces[-1] = (last + "</w>", last_id + 256)
        while len(pieces) > 1:
            merged_id, at = min(
                (self._merged_ids.get(f"{left[0]} {right[0]}", END), at)
                for at, (left, right) in enumerate(pairwise(pieces))
            )
            if merged_id == END:
                break
            pieces[at : at + 2] = [(pieces[at][0] + pieces[at + 1][0], merged_id)]
        return [piece_id for _, piece_id in pieces]


def _words(text: str) -> list[str]:
    """Runs of letters, single numerals, runs of punctuation and English contractions."""
    lower = text.translate(_STRAIGHT_QUOTES).lower()
    spaced = (f" {c} " if unicodedata.category(c).startswith("N") else c for c in lower)
    return _WORD.findall("".join(spaced))
