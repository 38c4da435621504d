"""The BVH format itself, for any skeleton, in the file's own units and axes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.rotations import Array
from . import limits

_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation")}
_MAX_HEADER_CHARACTERS = 4_000_000
_MOTION_HEADER = re.compile(
    r"\bMOTION\s+Frames\s*:\s*(\S+)\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE
)
_COMMON_RATES = (15.0, 24.0, 30.0, 60.0, 90.0, 120.0, 240.0)
_WRITTEN_ORDER = "ZXY"


@dataclass(frozen=True, eq=False)
class Bvh:
    names: tuple[str, ...]
    parents: tuple[int, ...]
    """-1 for a root. A parent always comes before its children."""
    offsets: Array
    """(joints, 3) rest offsets from the parents."""
    end_sites: dict[int, Array]
    """The offset of the End Site, for the joints that have one."""
    rotations: Array
    """(frames, joints, 3, 3) relative to the parents."""
    translations: Array
    """(frames, joints, 3) from the parents: the position channels, or else the offset."""
    fps: float


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    end_site: list[float] | None = None
    columns: dict[str, int] = field(default_factory=dict)


def read_bvh(path: str | os.PathLike[str]) -> Bvh:
    limits.check_file_size(Path(path), limits.MAX_TEXT_BYTES)
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadMotionError("It is not UTF-8 text. Save it as UTF-8.") from error
    return parse_bvh(text)


def parse_bvh(text: str) -> Bvh:
    header = _MOTION_HEADER.search(text, 0, _MAX_HEADER_CHARACTERS)
    if header is None:
        raise _damaged("it has no MOTION section with Frames and Frame Time (or is not UTF-8 text)")
    joints = _parse_hierarchy(text[: header.start()])
    declared, fps = int(_number(header[1])), _frame_rate(header[2])
    limits.check_length(declared, fps)

    body = text[header.end() :]
    if body.count("\n") > 3 * limits.MAX_FRAMES:
        limits.check_length(body.count("\n"), fps)
    rows = [row for row in body.split("\n") if row and not row.isspace()]
    if len(rows) < declared:
        raise _damaged(f"it is cut short, with {len(rows)} of its {declared} frames")
    limits.check_length(len(rows), fps)
    if len(rows) * len(joints) > limits.MAX_JOINT_FRAMES:
        raise BadMotionError(
            f"It has {len(rows)} frames of {len(joints)} joints and the limit for their product "
            f"is {limits.MAX_JOINT_FRAMES}. Split the clip."
        )
    values = _parse_frames(rows, sum(len(joint.columns) for joint in joints))

    offsets = np.array([joint.offset for joint in joints])
    return Bvh(
        names=tuple(joint.name for joint in joints),
        parents=tuple(joint.parent for joint in joints),
        offsets=offsets,
        end_sites={i: np.array(j.end_site) for i, j in enumerate(joints) if j.end_site},
        rotations=_rotations(joints, values),
        translations=_translations(joints, values, offsets),
        fps=fps,
    )


def _damaged(cause: str) -> BadMotionError:
    return BadMotionError(f"It is not a usable BVH file: {cause}. Export it again.")


def _number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = np.nan
    if not abs(value) < limits.MAX_VALUE:
        raise _damaged(f"{word[:30]!r} stands where a number should")
    return value


def _frame_rate(frame_time: str) -> float:
    """Files round the frame time, so prefer a standard rate that rounds to the same digits."""
    seconds = _number(frame_time)
    if seconds < 1e-9:
        raise _damaged(f"its Frame Time is {frame_time[:30]}")
    rate = 1 / seconds
    for standard in (float(round(rate)), round(rate * 1.001) / 1.001):
        if standard and abs(1 / standard - seconds) < 1e-6:
            return standard
    coarse = len(frame_time.strip("0.")) < 4
    common = (standard for standard in _COMMON_RATES if coarse and abs(rate / standard - 1) < 0.025)
    return next(common, rate)


def _parse_hierarchy(text: str) -> list[_Joint]:
    words = iter(text.replace("{", " { ").replace("}", " } ").split())
    if not any(word.upper() == "HIERARCHY" for word in words):
        raise _damaged("it has no HIERARCHY section")
    joints: list[_Joint] = []
    open_joints: list[int] = []
    column = 0
    for word in words:
        keyword = word.upper()
        if keyword in ("ROOT", "JOINT"):
            if len(joints) == limits.MAX_JOINTS:
                raise BadMotionError(
                    f"It has over {limits.MAX_JOINTS} joints. Export only the body's bones."
                )
            joints.append(_Joint(_name(words), open_joints[-1] if open_joints else -1))
            open_joints.append(len(joints) - 1)
        elif not open_joints:
            raise _damaged(f"{word[:30]!r} stands outside any joint")
        elif keyword == "}":
            open_joints.pop()
        elif keyword == "OFFSET":
            joints[open_joints[-1]].offset = _vector(words)
        elif keyword == "END":
            joints[open_joints[-1]].end_site = _end_site(words)
        elif keyword == "CHANNELS":
            column = _add_channels(joints[open_joints[-1]], words, column)
        else:
            raise _damaged(f"{word[:30]!r} is not a word of the format")
    if open_joints:
        raise _damaged(f"the joint {joints[open_joints[-1]].name[:30]!r} is never closed")
    if column == 0:
        raise _damaged("it has no animated joints")
    return joints


def _name(words: Iterator[str]) -> str:
    """Everything up to the brace, since names may hold spaces."""
    return " ".join(iter(lambda: next(words, "{"), "{"))


def _vector(words: Iterator[str]) -> list[float]:
    return [_number(next(words, "")) for _ in range(3)]


def _end_site(words: Iterator[str]) -> list[float]:
    _name(words)
    keyword, offset, brace = next(words, ""), _vector(words), next(words, "")
    if keyword.upper() != "OFFSET" or brace != "}":
        raise _damaged("an End Site holds something other than one OFFSET")
    return offset


def _add_channels(joint: _Joint, words: Iterator[str], column: int) -> int:
    for _ in range(int(_number(next(words, "")))):
        channel = next(words, "").lower()
        if channel not in _CHANNELS | {"xscale", "yscale", "zscale"} or channel in joint.columns:
            raise _damaged(f"{joint.name[:30]!r} has an unknown or repeated channel")
        joint.columns[channel] = column
        column += 1
    return column


def _parse_frames(rows: list[str], width: int) -> Array:
    try:
        values = np.loadtxt(rows, ndmin=2, comments=None)
        if values.shape[1] == width and (np.abs(values) < limits.MAX_VALUE).all():
            return values
    except ValueError:
        pass
    # Only a bad file pays for finding out which frame is at fault.
    for frame, row in enumerate(rows, start=1):
        words = row.split(maxsplit=width)
        if len(words) != width:
            raise _damaged(f"frame {frame} does not have the {width} values of its channels")
        try:
            for word in words:
                _number(word)
        except BadMotionError:
            raise _damaged(f"frame {frame} has {word[:30]!r} where a number should be") from None
    raise _damaged("its frames are not plain numbers")


def _rotations(joints: list[_Joint], values: Array) -> Array:
    by_order: dict[str, dict[int, list[int]]] = defaultdict(dict)
    for index, joint in enumerate(joints):
        turns = {name[0]: at for name, at in joint.columns.items() if name.endswith("rotation")}
        if turns:
            by_order["".join(turns).upper()][index] = list(turns.values())
    rotations = np.tile(np.eye(3), (len(values), len(joints), 1, 1))
    for order, columns in by_order.items():
        angles = np.radians(values[:, list(columns.values())])
        rotations[:, list(columns)] = rot.from_euler(angles, order)
    return rotations


def _translations(joints: list[_Joint], values: Array, offsets: Array) -> Array:
    translations = np.tile(offsets, (len(values), 1, 1))
    for index, joint in enumerate(joints):
        for name, column in joint.columns.items():
            if name.endswith("position"):
                translations[:, index, "xyz".index(name[0])] = values[:, column]
    return translations


def write_bvh(bvh: Bvh, path: Path) -> None:
    """Roots get position channels, and so does any joint that leaves its offset."""
    roots = np.array(bvh.parents) < 0
    moves = roots | (np.abs(bvh.translations - bvh.offsets).max(axis=(0, 2)) > 1e-4)
    order: list[int] = []
    lines = ["HIERARCHY"]
    for root in np.flatnonzero(roots):
        lines += _joint_lines(bvh, int(root), moves, order)
    lines += ["MOTION", f"Frames: {len(bvh.rotations)}", f"Frame Time: {1 / bvh.fps:.12g}"]
    channels = np.concatenate(
        [bvh.translations, np.degrees(rot.continuous_euler(_WRITTEN_ORDER, bvh.rotations))], axis=-1
    )
    written = moves[order, None] | (np.arange(6) >= 3)
    values = channels[:, order][:, written]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        # Adding zero turns the -0.0 that rounding leaves into 0.0.
        np.savetxt(file, values.round(5) + 0.0, "%.10g", header="\n".join(lines), comments="")


def _joint_lines(bvh: Bvh, joint: int, moves: Array, order: list[int]) -> list[str]:
    order.append(joint)
    is_root = bvh.parents[joint] < 0
    channels = [f"{axis}position" for axis in "XYZ" if moves[joint]]
    channels += [f"{axis}rotation" for axis in _WRITTEN_ORDER]
    inner = [_offset_line(bvh.offsets[joint]), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    for child, parent in enumerate(bvh.parents):
        if parent == joint:
            inner += _joint_lines(bvh, child, moves, order)
    if joint in bvh.end_sites:
        inner += ["End Site", "{", "\t" + _offset_line(bvh.end_sites[joint]), "}"]
    title = f"{'ROOT' if is_root else 'JOINT'} {bvh.names[joint]}"
    return [title, "{", *("\t" + line for line in inner), "}"]


def _offset_line(offset: Array) -> str:
    return "OFFSET " + " ".join(f"{value:.10g}" for value in offset.round(6) + 0.0)
