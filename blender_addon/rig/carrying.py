"""Root motion: where the object and the root bone are on each frame."""

from dataclasses import dataclass

import numpy as np
from bpy.types import FCurve, Object

from bad_core.errors import BadMotionError
from bad_core.motion.rotations import Array
from bad_core.motion.spans import smoothstep
from bad_core.retarget import transforms

from .binding import Binding
from .curves import OBJECT_GROUP, transform_curves
from .existing import keyed_spread
from .root_modes import ROOT_MOTION_ITEMS
from .sampling import Snapshot, sample
from .timing import Timing


@dataclass(frozen=True, eq=False)
class Carriers:
    """The armature's object and root bone as they are now, which the new frames start from."""

    obj: Object
    binding: Binding
    timing: Timing
    shots: dict[int, Snapshot]
    existing: dict[str, list[FCurve]]

    def mode(self, asked: str) -> str:
        """What carries the travel: ROOT, HIPS, OBJECT or IN_PLACE."""
        if asked not in (item[0] for item in ROOT_MOTION_ITEMS):
            raise BadMotionError(f"{asked!r} is not a kind of root motion.")
        root = self.binding.root
        if asked == "AUTO" and self.timing.edges:
            if root and self._travels(self.obj.pose.bones[root].path_from_id("location")):
                return "ROOT"
            return "OBJECT" if self._travels("location") else "HIPS"
        if asked in ("AUTO", "ROOT"):
            return "ROOT" if root else "HIPS"
        return asked

    def worlds(self, mode: str, track: Array, new_action: bool) -> tuple[Array, bool]:
        """The object's (frames, 4, 4) world matrices, and whether they need keys.

        `track` takes the rig at rest to the world on each frame.
        """
        timing, first = self.timing, self.shots[self.timing.start]
        if mode == "OBJECT":
            present = {frame: shot.world for frame, shot in self.shots.items()}
            return self._joined(track @ np.linalg.inv(self._root_move(first)), present), True
        still = np.broadcast_to(first.world, track.shape)
        curves = transform_curves(self.existing, self.obj)
        moves = keyed_spread(curves) > 1e-6
        ours = all(curve.group and curve.group.name == OBJECT_GROUP for curve in curves)
        if timing.edges:
            moves |= any(not np.allclose(shot.world, first.world) for shot in self.shots.values())
        elif moves and (ours or new_action):
            # Travel that an earlier take left on the object must go with that take.
            return still, True
        # The user's own object animation stays. In place rides on it; a travelling body undoes it.
        if moves and (timing.edges or mode != "IN_PLACE"):
            return sample(self.obj, timing.frames, [])[0], False
        return still, False

    def root_poses(self, track: Array, worlds: Array) -> Array:
        """The root bone's poses when it carries the travel."""
        root = str(self.binding.root)
        place = self.obj.pose.bones.find(root)
        present = {frame: shot.world @ shot.poses[place] for frame, shot in self.shots.items()}
        poses = self._joined(track @ self.binding.rest(self.obj, root), present)
        return np.asarray(np.linalg.inv(worlds) @ poses)

    def object_bases(self, worlds: Array) -> Array:
        first = self.shots[self.timing.start]
        return np.asarray(first.bases[-1] @ np.linalg.inv(first.world) @ worlds)

    def _joined(self, path: Array, present: dict[int, Array]) -> Array:
        """Shift a carrier's new path so that it meets its present one at the edges."""
        edges, frames = self.timing.edges, self.timing.frames
        if not edges:
            return path
        ends = (edges[0], edges[-1])
        before, after = (np.linalg.inv(path[end - frames[0]]) @ present[end] for end in ends)
        share = smoothstep((frames - ends[0]) / max(ends[1] - ends[0], 1))
        return np.asarray(path @ transforms.blend(before[None], after[None], share))

    def _root_move(self, shot: Snapshot) -> Array:
        root = self.binding.root
        if root is None:
            return np.eye(4)
        pose = shot.poses[self.obj.pose.bones.find(root)]
        return np.asarray(pose @ np.linalg.inv(self.binding.rest(self.obj, root)))

    def _travels(self, path: str) -> bool:
        return keyed_spread(self.existing.get(path, [])) > 1e-4
