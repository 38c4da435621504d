"""What is to be taught: read from a folder, checked, and sorted into kinds of move."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import BadMotionError
from ..formats.finger_files import read_fingers
from ..formats.motion_files import check_suffix
from ..formats.tables import Row, read_table
from ..formats.taught_file import Lesson, read_lessons
from ..material.dataset import load_dataset
from ..material.preparation import with_travel
from ..material.sides import has_side, plain, swap_sides
from ..motion import features
from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import FEET
from ..motion.smoothing import gaussian
from ..paths import TAUGHT_SUFFIX, taught_files

SHORTEST_SECONDS, LONGEST_SECONDS, MOST_MOVES, MOST_CLIPS = 0.4, 60, 100, 500
GAIT_SPEED = 0.25  # metres a second
_LONGEST_ONCE = 9.0  # seconds; the model sees no more at a time
_STILL = 0.15  # metres that a joint may stray
_REST = 14  # frames
_WORD = re.compile(r"[^\W\d_]+(?:'s)?")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
# What programs call a clip when nobody has named it.
_UNNAMED = re.compile(r"armature|action|take|anim(ation)?|clip|layer|mixamo|com|fbx|bvh|[b-z]")


def words_of_name(name: str) -> str:
    """ "Armature|SwordSlash_02" says "sword slash"."""
    words = _WORD.findall(_CAPITAL.sub(" ", name).lower())
    return " ".join(word for word in words if not _UNNAMED.fullmatch(word))


def lesson_of(name: str, words: str, clip: Motion, repeats: bool | None = None) -> Lesson:
    """One clip, checked. `words` may hold several wordings, with semicolons between."""
    wordings = [" ".join(own.split()) for own in words.split(";") if _WORD.search(own)]
    if not wordings:
        raise BadMotionError(
            f"{name} has no words. Say what it shows, in its name or its caption: "
            '"sword slash", or "walks like Grunk".'
        )
    check_seconds(name, clip.seconds)
    return Lesson(tuple(wordings), (clip.resampled(FPS).on_standard_skeleton(),), repeats)


def check_seconds(name: str, seconds: float) -> None:
    if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        raise BadMotionError(
            f"{name} is too {'short' if seconds < SHORTEST_SECONDS else 'long'}: it lasts "
            f"{seconds:.2f} s. Give from {SHORTEST_SECONDS} to {LONGEST_SECONDS} s of the move."
        )


def read_data(place: Path) -> list[Lesson]:
    """A motion file, a folder of them with or without a captions.csv, or what was taught before."""
    if not place.exists():
        raise BadMotionError(f"There is nothing at {place}. Name a folder of motion files.")
    if (place / "captions.csv").is_file():
        return _read_captioned(place)
    files = [place] if place.is_file() else [*filter(_is_motion, sorted(place.rglob("*")))]
    if place.suffix == TAUGHT_SUFFIX or (not files and taught_files(place)):
        return [lesson for file in taught_files(place) for lesson in read_lessons(file)]
    if not files:
        raise BadMotionError(
            f"{place} holds no .bvh, .npz or .npy file. Import other formats into Blender, and "
            "teach their actions there."
        )
    _check_count(len(files), MOST_CLIPS, "clips")
    return [
        lesson_of(file.name, words_of_name(file.stem), read_fingers(Motion.load(file), place, file))
        for file in files
    ]


def _is_motion(file: Path) -> bool:
    try:
        check_suffix(file)
    except BadMotionError:
        return False
    return file.is_file() and file.name[0] != "." and file.parent.name != "fingers"


def _read_captioned(folder: Path) -> list[Lesson]:
    """One file may hold moves of several kinds, so `loop` and `in_place` go by the row."""
    lessons, rows = [], dict[Path, list[Row]]()
    for row in read_table(folder / "captions.csv", ["file", "caption"], ["loop", "in_place"]):
        if not row["caption"] and (row["start"] or row["end"]):
            raise row.error("it has a start or an end, but no caption. Say what that part shows.")
        rows.setdefault((folder / row["file"].replace("\\", "/")).resolve(), []).append(row)
    _check_count(len(rows), MOST_CLIPS, "clips")
    for clip in load_dataset(folder):
        own, spans = rows[(folder / clip.name).resolve()], dict[tuple[int, int], list[Row]]()
        for caption, row in zip(clip.captions, filter(lambda r: r["caption"], own), strict=False):
            spans.setdefault((caption.start, caption.end), []).append(row)
        for (start, end), said in (spans or {(0, len(clip.motion)): own}).items():
            words = ";".join(row["caption"] for row in said if row["caption"])
            words = words or words_of_name(Path(clip.name).stem)
            motion = clip.motion[start:end]
            repeats = next((row.flag("loop") for row in said if row["loop"]), None)
            motion = with_travel(motion) if any(row.flag("in_place") for row in said) else motion
            lessons.append(lesson_of(clip.name, words, motion, repeats))
    return lessons


def gather(lessons: Iterable[Lesson]) -> list[Lesson]:
    """One lesson a move. Clips that share a wording show the same move."""
    moves: list[Lesson] = []
    for lesson in lessons:
        same = [move for move in moves if _spellings(move) & _spellings(lesson)]
        moves = [move for move in moves if not any(move is other for other in same)]
        same.append(lesson)
        wordings = {plain(text): text for one in same for text in one.wordings}
        clips = tuple(clip for one in same for clip in one.clips)
        repeats = next((one.repeats for one in same if one.repeats is not None), None)
        moves.append(Lesson(tuple(wordings.values()), clips, repeats))
    if not moves:
        raise BadMotionError("There are no clips to teach. Give at least one.")
    _check_count(len(moves), MOST_MOVES, "moves")
    _check_count(sum(len(move.clips) for move in moves), MOST_CLIPS, "clips")
    return moves


def with_other_sides(lessons: Sequence[Lesson]) -> list[Lesson]:
    """A move that is named for one side is learnt for the other too, unless that was given."""
    given = {text for lesson in lessons for text in _spellings(lesson)}
    others = [
        Lesson(wordings, tuple(clip.mirrored() for clip in lesson.clips), lesson.repeats)
        for lesson in lessons
        if (wordings := tuple(swap_sides(text) for text in lesson.wordings if has_side(text)))
        and given.isdisjoint(wordings)
    ]
    return [*lessons, *others]


def _spellings(lesson: Lesson) -> set[str]:
    return set(map(plain, lesson.wordings))


def _check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise BadMotionError(f"That is {count} {things}. Teach up to {most} at a time.")


def prepare(lesson: Lesson) -> Lesson:
    """With `repeats` settled, and the travel of gaits that were made on the spot."""
    repeats = lesson.repeats
    if repeats is None:
        repeats = 2 * sum(map(_goes_on, lesson.clips)) >= len(lesson.clips)
    clips = tuple(map(_travelling, lesson.clips)) if repeats else lesson.clips
    return replace(lesson, clips=clips, repeats=repeats)


def velocity_of(clip: Motion) -> Array:
    """Its mean (x, z) in metres a second, as the body faces."""
    return np.asarray(features.to_features(clip)[:, features.STEP].mean(axis=0) * FPS)


def _travelling(clip: Motion) -> Motion:
    if rot.length(velocity_of(clip)) > GAIT_SPEED:
        # A captured walk starts and stops, which is no part of its cycle.
        speeds = _ground_speeds(clip)
        first, last = np.flatnonzero(speeds > 0.6 * np.median(speeds))[[0, -1]]
        return clip[first : last + 1] if last - first > 1.5 * FPS else clip
    moved = with_travel(clip) if _takes_steps(clip) else clip
    return moved if rot.length(velocity_of(moved)) > GAIT_SPEED else clip


def _takes_steps(clip: Motion) -> bool:
    """Both feet swing, one against the other. Feet that only slide are no sign of travel."""
    swings = (clip.joints[:, FEET[::2]] - clip.root[:, None])[..., ::2]
    left, right = (swings - swings.mean(axis=0)).swapaxes(0, 1)
    sizes = np.linalg.norm(left), np.linalg.norm(right)
    is_wide = rot.length(np.ptp(swings, axis=0)).min() > _STILL
    return bool(is_wide and (left * right).sum() < -0.5 * max(sizes) ** 2)


def with_rests(clip: Motion) -> Motion:
    """A one-off that waits at both ends, so that a join to the next action takes none of it."""
    far = rot.length(clip.joints - clip.joints[[0, -1], None]).max(axis=2) > _STILL
    waits = far[0].argmax(), far[1, ::-1].argmax()
    # One that arrives or leaves on the move goes straight on.
    pace = _ground_speeds(clip)[[0, -1]] * (rot.length(clip.root[-1] - clip.root[0]) > 1)
    before, after = (max(_REST - own, 0) * (v < 0.8) for own, v in zip(waits, pace, strict=True))
    frames = np.arange(-before, len(clip) + after).clip(0, len(clip) - 1)
    return clip.sampled(gaussian(frames.astype(float), 1), FPS)


def _ground_speeds(clip: Motion) -> Array:
    return gaussian(rot.length(np.gradient(clip.root[:, ::2], axis=0)), 3) * FPS


def _goes_on(clip: Motion) -> bool:
    """A one-off starts or ends at rest, or has one burst. A cycle or a lasting action has not."""
    is_steady = (_ground_speeds(clip) > GAIT_SPEED).mean() > 0.7 and np.ptp(clip.root[:, 1]) < 0.3
    is_walk = is_steady and clip.seconds > 1.5 and rot.length(velocity_of(clip)) > GAIT_SPEED
    ground = clip.root[:, None] * (1, 0, 1)
    poses = rot.rotate(rot.yaw(-features.feature_heading(clip))[:, None], clip.joints - ground)
    is_idle = rot.length(np.ptp(poses, axis=0)).max() < _STILL
    if is_walk or is_idle or clip.seconds > _LONGEST_ONCE:
        return True
    speeds = rot.length(np.diff(poses, axis=0)).mean(axis=1)
    ends = min(speeds[:3].mean(), speeds[-3:].mean()) / speeds.mean()
    apart, away = rot.length(poses[:, None] - poses).mean(axis=2), max(len(clip) // 3, 4)
    # Either end comes up again, well away from itself.
    returns = max(apart[0, away:].min(), apart[-1, :-away].min()) < 0.6 * apart.mean()
    if returns and ends > 0.45 and _takes_steps(clip):
        return True
    return bool(returns and ends > 0.45 and np.percentile(speeds, 95) < 2.2 * speeds.mean())
