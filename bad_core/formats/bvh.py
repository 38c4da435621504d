"""The BVH format itself, for any skeleton, in the file's own units and axes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..motion import rotations as rot
from ..motion.rotations import Array
from ..retarget import transforms
from ..retarget.channels import rotation_values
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

    def channels(self, kind: str) -> dict[str, int]:
        """Axis -> column, in the file's order, for "position" or "rotation"."""
        return {name[0].upper(): at for name, at in self.columns.items() if name[1:] == kind}


@dataclass(frozen=True, eq=False)
class BvhFile:
    """A file as it is written. Frames stay text until they are asked for."""

    header: str
    joints: list[_Joint]
    rows: list[str]
    fps: float
    newline: str

    @classmethod
    def read(cls, path: Path) -> "BvhFile":
        limits.check_file_size(path, limits.MAX_BVH_BYTES)
        with path.open(encoding="utf-8-sig") as file:
            text, newline = file.read(), "\r\n" if file.newlines == "\r\n" else "\n"
        found = _MOTION_HEADER.search(text, 0, _MAX_HEADER_CHARACTERS)
        if found is None:
            raise _damaged("it has no MOTION section with Frames and Frame Time")
        header, joints = text[: found.end()], _parse_hierarchy(text[: found.start()])
        declared, fps = int(_number(found[1])), _frame_rate(found[2])
        limits.check_length(declared, fps)
        if len(text) > limits.MAX_FRAMES and text.count("\n") > 4 * limits.MAX_FRAMES:
            limits.check_length(text.count("\n"), fps)

        lines, first = text.split("\n"), header.count("\n")
        lines[first] = lines[first][len(header.rpartition("\n")[2]) :]
        rows = [row for row in lines[first:] if row and not row.isspace()]
        if len(rows) < declared:
            raise _damaged(f"it is cut short, with {len(rows)} of its {declared} frames")
        limits.check_length(len(rows), fps, len(joints))
        return cls(header, joints, rows, fps, newline)

    def write(self, path: Path) -> None:
        limits.check_length(len(self), self.fps, len(self.joints))
        header = re.sub(r"(?i)\S+(?=\s+Frame\s*Time\s*:\s*\S+$)", str(len(self)), self.header)
        with path.open("w", encoding="utf-8", newline=self.newline) as file:
            file.writelines(line + "\n" for line in (header, *self.rows))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def parents(self) -> tuple[int, ...]:
        return tuple(joint.parent for joint in self.joints)

    @cached_property
    def offsets(self) -> Array:
        return np.array([joint.offset for joint in self.joints])

    def parse(self, frames: Array) -> Array:
        """(frames, channels) values."""
        width = sum(len(joint.columns) for joint in self.joints)
        with suppress(ValueError):
            values = np.loadtxt([self.rows[i] for i in frames.tolist()], ndmin=2, comments=None)
            if values.shape[1] == width and (np.abs(values) < limits.MAX_VALUE).all():
                return values
        # Only a bad file pays for finding out which frame is at fault.
        for frame in frames:
            words = self.rows[frame].split(maxsplit=width)
            if len(words) != width:
                raise _damaged(f"frame {frame + 1} does not have the {width} values it should")
            for word in words:
                _number(word, f"frame {frame + 1}")
        raise _damaged("its frames are not plain numbers")

    def decode(self, frames: Array) -> Bvh:
        ends = {i: np.array(j.end_site) for i, j in enumerate(self.joints) if j.end_site}
        rotations, translations = _decode(self.joints, self.parse(frames))
        return Bvh(self.names, self.parents, self.offsets, ends, rotations, translations, self.fps)

    def has_position(self, joint: int) -> bool:
        return bool(self.joints[joint].channels("position"))

    def get_joint(self, values: Array, joint: int) -> Array:
        """(frames, 4, 4) a joint's transforms from its parent."""
        return transforms.compose(*_decode([self.joints[joint]], values))[:, 0]

    def set_joint(self, values: Array, joint: int, local: Array, near: Array) -> None:
        """Put transforms into the channels that a joint has, with angles that follow row `near`."""
        turns = self.joints[joint].channels("rotation")
        order = "".join(dict.fromkeys([*turns, *"XYZ"]))
        start = np.radians([near[turns[axis]] if axis in turns else 0 for axis in "XYZ"])
        angles = np.degrees(rotation_values(local[:, :3, :3], order[::-1], start))
        for kind, given in (("rotation", angles), ("position", local[:, :3, 3])):
            for axis, column in self.joints[joint].channels(kind).items():
                values[:, column] = given[:, "XYZ".index(axis)]

    def set_rows(self, frames: Array, values: Array) -> None:
        """Numbers that stay the same keep their spelling."""
        for frame, new, old in zip(frames, values.round(6) + 0.0, self.parse(frames), strict=True):
            words = self.rows[frame].split()
            for column in np.flatnonzero(np.abs(new - old) > 1e-6):
                words[column] = f"{new[column]:.6f}"
            self.rows[frame] = " ".join(words)


def read_bvh(path: str | os.PathLike[str]) -> Bvh:
    file = BvhFile.read(Path(path))
    return file.decode(np.arange(len(file)))


def _damaged(cause: str) -> BadMotionError:
    return BadMotionError(f"It is not a usable BVH file: {cause}. Export it again.")


def _number(word: str, place: str = "its header") -> float:
    try:
        value = float(word)
    except ValueError:
        value = np.nan
    if not abs(value) < limits.MAX_VALUE:
        raise _damaged(f"{place} has {word[:30]!r} where a number should be")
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


def _decode(joints: list[_Joint], values: Array) -> tuple[Array, Array]:
    """The joints' rotations and translations, from (frames, channels) values."""
    rotations = np.empty((len(values), len(joints), 3, 3))
    translations = np.tile([joint.offset for joint in joints], (len(values), 1, 1))
    by_order: dict[str, dict[int, list[int]]] = defaultdict(dict)
    for index, joint in enumerate(joints):
        if turns := joint.channels("rotation"):
            by_order["".join(turns)][index] = list(turns.values())
        else:
            rotations[:, index] = np.eye(3)
        for axis, column in joint.channels("position").items():
            translations[:, index, "XYZ".index(axis)] = values[:, column]
    for order, columns in by_order.items():
        angles = np.radians(values[:, list(columns.values())])
        rotations[:, list(columns)] = rot.from_euler(angles, order)
    return rotations, translations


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
