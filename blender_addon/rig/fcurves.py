"""The curves that an armature has, and new ones that continue them."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from bpy.types import FCurve, Object, PoseBone

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.motion.spans import fill_gaps, smoothstep
from bad_core.retarget import transforms
from bad_core.retarget.channels import rotation_values

from ..keys import Curve
from ..keys.strips import list_playing_curves
from .evaluated_pose import Snapshot
from .timing import Timing

_OBJECT_GROUP = "Root Motion"
_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def rotation_property(owner: Object | PoseBone) -> str:
    return _ROTATIONS.get(owner.rotation_mode, "rotation_euler")


def pick_transform_curves(
    existing: dict[str, list[FCurve]], owner: Object | PoseBone
) -> list[FCurve]:
    paths = (owner.path_from_id(name) for name in ("location", rotation_property(owner)))
    return [curve for path in paths for curve in existing.get(path, ())]


@dataclass
class CurveSet:
    """Collects curves that continue the present ones."""

    obj: Object
    timing: Timing
    shots: dict[int, Snapshot]
    existing: dict[str, list[FCurve]]
    seams: list[int]
    """The frames on which every channel keeps its value."""
    least_move: float
    """Locations below this, in the armature's units, are rounding."""
    curves: list[Curve] = field(default_factory=list)
    added: dict[int, tuple[Array, Array]] = field(default_factory=dict)
    """By a bone's place, its location and rotation as they were joined to the seams."""

    def __post_init__(self) -> None:
        self._drivers = find_driven_paths(self.obj)
        self._locked: set[str] = set()
        self._driven: set[str] = set()

    def add(
        self,
        owner: Object | PoseBone,
        location: Array | None,
        rotation: Array | None,
        travels: bool = False,
    ) -> None:
        """Key the rotation, and the location if it `travels` or is not simply at rest.

        With None, a channel stays at rest, and gets keys only if it is not there now.
        """
        timing, name = self.timing, rotation_property(owner)
        is_object = owner == self.obj
        place = -1 if is_object else self.obj.pose.bones.find(owner.name)
        count, turns = len(timing.frames), rotation is not None
        location, rotation = self._join(
            place,
            np.zeros((count, 3)) if location is None else location,
            np.tile(np.eye(3), (count, 1, 1)) if rotation is None else rotation,
        )
        self.added[place] = location, rotation
        frame = self.seams[0] if self.seams else timing.start
        present = self.shots[frame].channels
        at = frame - int(timing.frames[0])

        moved = max(np.abs(location).max(), np.abs(present["location"][place]).max())
        needed = (
            travels or moved > self.least_move or owner.path_from_id("location") in self.existing
        )
        if needed and (is_object or not owner.bone.use_connect):
            self._add_channels(owner, "location", location, present["location"][place])
        values = rotation_values(rotation, owner.rotation_mode, present[name][place], at)
        if (
            turns
            or owner.path_from_id(name) in self.existing
            or not np.allclose(values, present[name][place])
        ):
            self._add_channels(owner, name, values, present[name][place])

    def remove(self, bone: PoseBone) -> None:
        """Take back what `add` keyed."""
        paths = [bone.path_from_id(name) for name in ("location", rotation_property(bone))]
        self.curves = [curve for curve in self.curves if curve.data_path not in paths]

    def fade_into_seams(self, bone: PoseBone, rotation: Array) -> Array:
        """Rotations that never overshoot the present ones, as those that `add` eases may."""
        if not self.seams:
            return rotation
        frames, place = self.timing.frames, self.obj.pose.bones.find(bone.name)
        bases = np.array([self.shots[frame].bases[place] for frame in self.seams])
        vectors = rot.to_rotation_vector(transforms.rotation_of(bases))
        present = np.column_stack([np.interp(frames, self.seams, axis) for axis in vectors.T])
        apart = np.abs(frames[:, None] - self.seams).min(axis=1) / self.timing.fade
        return rot.slerp(rot.from_rotation_vector(present), rotation, smoothstep(apart.clip(0, 1)))

    def join_along(self, bone: PoseBone, location: Array, axes: Array) -> Array:
        """Locations that meet the seams by an offset that turns with (frames, 3, 3) `axes`."""
        if not self.seams:
            return location
        marked, place = np.isin(self.timing.frames, self.seams), self.obj.pose.bones.find(bone.name)
        present = np.array([self.shots[frame].bases[place, :3, 3] for frame in self.seams])
        misses = np.zeros_like(location)
        misses[marked] = rot.rotate(rot.inverse(axes[marked]), present - location[marked])
        return np.asarray(location + rot.rotate(axes, fill_gaps(misses, marked, self.timing.fade)))

    def add_still(self, bone: PoseBone, basis: Array, travels: bool = False) -> None:
        bases = np.broadcast_to(basis, (len(self.timing.frames), 4, 4))
        self.add(bone, bases[:, :3, 3], transforms.rotation_of(bases), travels)

    def add_unstretched(self, bone: PoseBone, bears_weight: bool) -> None:
        """Squash and stretch go with the old animation. A steady size is the user's, and stays.

        An unlinked action leaves its stretch behind, which in a leg would make the foot slide.
        """
        curves = self.existing.get(bone.path_from_id("scale"), [])
        stretch = max(measure_spread(curves), np.ptp(self._scale(bone, self.timing.start)))
        if (curves or bears_weight) and stretch > 1e-3:
            self.add_scale(bone, np.ones(len(self.timing.frames)))

    def add_scale(self, bone: PoseBone, sizes: Array) -> None:
        timing, misses = self.timing, np.zeros((len(sizes), 3))
        for frame in timing.keep:
            at = frame - timing.frames[0]
            misses[at] = self._scale(bone, frame) - sizes[at]
        scales = sizes[:, None] + fill_gaps(misses, timing.kept, timing.fade)
        self._add_channels(bone, "scale", scales, self._scale(bone, timing.start))

    def _scale(self, bone: PoseBone, frame: int) -> Array:
        return np.asarray(self.shots[frame].channels["scale"][self.obj.pose.bones.find(bone.name)])

    def add_object(self, bases: Array) -> None:
        self.add(self.obj, *self._parts(-1, bases), travels=True)

    def warnings(self, locks_matter: bool) -> list[str]:
        notes = {
            "Drivers were left in charge of channels on": self._driven,
            "The motion needs locked channels, which were keyed, on": self._locked
            if locks_matter
            else set(),
        }
        return [f"{note} {', '.join(sorted(names))}." for note, names in notes.items() if names]

    def _parts(self, place: int, bases: Array) -> tuple[Array, Array]:
        """The location and rotation channels, which for an object lack its scale and deltas."""
        if place >= 0:
            return bases[:, :3, 3], transforms.rotation_of(bases)
        obj = self.obj
        is_quaternion = obj.rotation_mode == "QUATERNION"
        delta = obj.delta_rotation_quaternion if is_quaternion else obj.delta_rotation_euler
        unscaled = bases[:, :3, :3] * np.sign(obj.scale)
        rotations = np.array(delta.to_matrix()).T @ transforms.rotation_of(unscaled)
        return bases[:, :3, 3] - obj.delta_location[:], rotations

    def _join(self, place: int, location: Array, rotation: Array) -> tuple[Array, Array]:
        """Ease into the present channels at the seams: several controls can give the same pose."""
        timing = self.timing
        if not self.seams:
            return location, rotation
        marked = np.isin(timing.frames, self.seams)
        bases = np.array([self.shots[frame].bases[place] for frame in self.seams])
        misses = np.zeros((len(marked), 6))
        locations, rotations = self._parts(place, bases)
        misses[marked, :3] = locations - location[marked]
        misses[marked, 3:] = rot.to_rotation_vector(rot.inverse(rotation[marked]) @ rotations)
        misses = fill_gaps(misses, timing.kept, timing.fade)
        return location + misses[:, :3], rotation @ rot.from_rotation_vector(misses[:, 3:])

    def _add_channels(
        self, owner: Object | PoseBone, name: str, values: Array, present: Array
    ) -> None:
        path, group = owner.path_from_id(name), _OBJECT_GROUP if owner == self.obj else owner.name
        locks = getattr(owner, f"lock_{name.partition('_')[0]}")[:]
        values = values[self.timing.written]
        for index, column in enumerate(values.T):
            changes = np.abs(column - present[index]).max() > 1e-3
            if (path, index) in self._drivers:
                self._driven |= {owner.name} if changes else set()
                continue
            if len(present) == 3 and locks[index] and not changes and path not in self.existing:
                continue
            if changes and (locks[index] if len(present) == 3 else all(locks)):
                self._locked.add(owner.name)
            self.curves.append(Curve(path, index, group, column))


def group_curves(obj: Object) -> dict[str, list[FCurve]]:
    """The curves of the action and of the NLA strips that play."""
    curves = defaultdict(list)
    for curve in list_playing_curves(obj):
        curves[curve.data_path].append(curve)
    return dict(curves)


def measure_spread(curves: list[FCurve]) -> float:
    """The most that any of the curves' keys differ from one another."""
    spreads = [0.0]
    for curve in curves:
        keys = curve.keyframe_points or curve.sampled_points
        points = np.empty(2 * len(keys), dtype=np.float32)
        keys.foreach_get("co", points)
        spreads += [float(np.ptp(points[1::2]))] if len(points) else []
    return max(spreads)


def find_driven_paths(obj: Object) -> set[tuple[str, int]]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return {(driver.data_path, driver.array_index) for driver in drivers if not driver.mute}
