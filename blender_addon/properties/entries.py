"""Reading a character's stored constraints, whatever their kind."""

from collections.abc import Iterator

from bpy.types import Object, PropertyGroup

LIMBS = (
    ("left_wrist", "Left Hand", "Hold the left wrist"),
    ("right_wrist", "Right Hand", "Hold the right wrist"),
    ("left_ankle", "Left Foot", "Hold the left ankle"),
    ("right_ankle", "Right Foot", "Hold the right ankle"),
)

FRAME_FIELDS = {
    "waypoints": ("frame",),
    **dict.fromkeys(("pins", "seats", "looks"), ("frame_start", "frame_end")),
    "path": ("path_start", "path_end"),
}
"""For each kind of constraint, the properties that say when it holds."""


def list_constraints(obj: Object) -> Iterator[tuple[str, int, PropertyGroup]]:
    """The kind, index and entry of each constraint."""
    character = obj.bad_motion
    for kind in FRAME_FIELDS:
        entries = [character] * bool(character.path) if kind == "path" else getattr(character, kind)
        yield from ((kind, index, entry) for index, entry in enumerate(entries))


def find_constraints(obj: Object, start: int, end: int) -> Iterator[tuple[str, int, PropertyGroup]]:
    """Those that fall on these frames."""
    for kind, index, entry in list_constraints(obj):
        first, last = read_span(kind, entry)
        if first <= end and last >= start:
            yield kind, index, entry


def read_span(kind: str, entry: PropertyGroup) -> tuple[int, int]:
    return getattr(entry, FRAME_FIELDS[kind][0]), getattr(entry, FRAME_FIELDS[kind][-1])


def read_target(kind: str, entry: PropertyGroup) -> Object | None:
    return entry.path if kind == "path" else entry.target


def name_kind(kind: str, entry: PropertyGroup) -> str:
    if kind == "pins":
        return next(f"{label.lower()} pin" for joint, label, _ in LIMBS if joint == entry.limb)
    return kind.removesuffix("s")
