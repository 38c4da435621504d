"""File names from users' text, safe on every system and distinct where the texts are."""

import hashlib
import re
import unicodedata

MAX_BYTES = 40
"""Leaves room for a mark and a seed within Blender's 63 bytes for a name."""
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)


def file_stem(text: str) -> str:
    """The text itself if it is safe; otherwise its safe part and a mark that stands for the whole.

    It has no dots, so nothing with a suffix added can be another shot's file.
    """
    text = unicodedata.normalize("NFC", text)
    kept = "".join(c if c in " -_()" or unicodedata.category(c)[0] in "LMN" else "_" for c in text)
    stem = kept.lstrip(" -_").encode()[:MAX_BYTES].decode(errors="ignore").rstrip()
    if stem == text and stem and not _DEVICE.fullmatch(stem):
        return stem
    mark = hashlib.sha256(text.encode()).hexdigest()[:6]
    return f"{stem.rstrip('-_') or 'shot'}-{mark}"


def prompt_stem(prompt: str) -> str:
    return file_stem("-".join(prompt.lower().replace(",", " ").rstrip(".!").split()))


def same_file_key(stem: str) -> str:
    """Equal for stems that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFKC", stem.upper().casefold())
