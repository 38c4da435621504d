"""Captioned motion on disk: motion files with a captions.csv, or a folder in HumanML3D's layout."""

import os
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadMotionError
from ..formats.finger_files import read_fingers
from ..formats.tables import Row, read_table, read_text
from ..motion.clip import FPS, Motion

SPLITS = ("train", "val", "test")
_SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_VALIDATION_ONE_IN = 10


@dataclass(frozen=True)
class Caption:
    """Words for the half-open range of frames from `start` to `end`."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Clip:
    """A motion at 20 frames a second on the standard skeleton."""

    name: str
    split: str
    motion: Motion
    captions: tuple[Caption, ...]
    pack: str = ""  # the name of its folder
    weight: float = 1.0  # its pack's
    in_place: bool = False  # a gait without its travel

    @property
    def catalogue_name(self) -> str:
        return f"{self.pack}/{Path(self.name).stem}"


@dataclass(frozen=True)
class Pack:
    """A folder of clips, with how often they are drawn and whom to credit."""

    folder: Path
    weight: float = 1.0
    credit: str = ""


@dataclass(frozen=True)
class _Entry:
    """A caption as listed, in seconds, before its clip is read."""

    row: Row
    file: Path
    split: str
    start: float
    end: float | None


def read_packs(folders: Sequence[Path], table: Path | None) -> tuple[Pack, ...]:
    """The folders with their weights and credits, from a table that lists them by name."""
    names = [folder.resolve().name.casefold() for folder in folders]
    packs = [Pack(folder) for folder in folders]
    for row in read_table(table, ["folder"], ["weight", "credit"]) if table else ():
        weight = row.number("weight") if row["weight"] else 1.0
        if not weight > 0:
            raise row.error(f"weight is {row['weight']}. Give a number above 0.")
        if row["folder"].casefold() not in names:
            raise row.error(f"no data folder is named {row['folder']!r}. Add it, or drop the row.")
        index = names.index(row["folder"].casefold())
        packs[index] = Pack(folders[index], weight, row["credit"])
    return tuple(packs)


def load_dataset(
    folder: str | os.PathLike[str], splits: Collection[str] | None = None
) -> list[Clip]:
    """The clips of the chosen splits, in the order of their names."""
    folder = Path(folder)
    if (folder / "captions.csv").is_file():
        entries = _table_entries(folder)
    elif (folder / "texts").is_dir():
        entries = _humanml_entries(folder)
    else:
        raise BadMotionError(
            f"{folder} has no captions.csv. Add one with the columns file and caption, "
            "or name a folder in HumanML3D's layout."
        )
    by_file: dict[Path, list[_Entry]] = {}
    for entry in entries:
        by_file.setdefault(entry.file, []).append(entry)
    clips = []
    for file, own in sorted(by_file.items()):
        name = Path(os.path.relpath(file, folder)).as_posix()
        split = _split_of(name, own)
        if splits is None or split in splits:
            motion = (
                read_fingers(Motion.load(file), folder, file).resampled(FPS).on_standard_skeleton()
            )
            captions = [_caption(entry, len(motion)) for entry in own if entry.row["caption"]]
            marks = {entry.row.flag("in_place") for entry in own if entry.row["in_place"]}
            pack = folder.resolve().name
            clips.append(Clip(name, split, motion, tuple(captions), pack, in_place=marks == {True}))
    return clips


def _table_entries(folder: Path) -> list[_Entry]:
    entries = []
    columns = ["file", "caption"], ["start", "end", "split", "in_place"]
    for row in read_table(folder / "captions.csv", *columns):
        file = folder / row["file"].replace("\\", "/")
        if not file.is_file():
            raise row.error(f"there is no file {row['file']!r} in {folder}. Correct the name.")
        split = row["split"].casefold()
        split = _SPLIT_SPELLINGS.get(split, split)
        if split and split not in SPLITS:
            raise row.error(f"split is {row['split']!r}. Write train, val or test.")
        start = row.number("start") if row["start"] else 0.0
        entries.append(_Entry(row, file, split, start, row.number("end") if row["end"] else None))
    return entries


def _humanml_entries(folder: Path) -> list[_Entry]:
    arrays = folder / ("new_joints" if (folder / "new_joints").is_dir() else "new_joint_vecs")
    entries = []
    for split in SPLITS:
        listing = folder / f"{split}.txt"
        names = dict.fromkeys(read_text(listing).split() if listing.is_file() else [])
        for name in names:
            # Training mirrors every clip itself, so the stored mirror images would count twice.
            if name.startswith("M") and name[1:] in names:
                continue
            lines = read_text(folder / "texts" / f"{name}.txt").splitlines()
            for number, line in enumerate(lines, start=1):
                text, _, start, end = (line.strip().replace("#nan", "#0") + "###").split("#")[:4]
                cells = {"caption": text, "start": start or "0", "end": end or "0", "in_place": ""}
                row = Row(f"texts/{name}.txt, line {number}", number, cells)
                span = row.number("start"), row.number("end") or None
                entries.append(_Entry(row, arrays / f"{name}.npy", split, *span))
    if not entries:
        raise BadMotionError(f"{folder} lists no clips. Name them in train.txt, one a line.")
    return entries


def _split_of(name: str, entries: list[_Entry]) -> str:
    named = [entry for entry in entries if entry.split]
    for entry in named:
        if entry.split != named[0].split:
            raise entry.row.error(
                f"{name} is in {entry.split} here and in {named[0].split} on line "
                f"{named[0].row.line}. Keep a file in one split."
            )
    if named:
        return named[0].split
    # By name, so that adding clips moves no other clip across.
    return "train" if zlib.crc32(name.encode()) % _VALIDATION_ONE_IN else "val"


def _caption(entry: _Entry, frames: int) -> Caption:
    start = round(entry.start * FPS)
    end = frames if entry.end is None else min(round(entry.end * FPS), frames)
    if not 0 <= start < end:
        raise entry.row.error(
            f"start and end take in none of the clip, which lasts {frames / FPS:g} s. "
            "Give them in seconds, or leave both empty for the whole clip."
        )
    return Caption(" ".join(entry.row["caption"].split()), start, end)
