"""Root motion: where the object and the root bone are on each frame."""

from dataclasses import dataclass

import numpy as np
from bpy.types import FCurve, Object

from bad_core.motion.rotations import Array
from bad_core.motion.spans import smoothstep
from bad_core.retarget import transforms

from ..keys.key_poses import find_posed_frames, is_generated
from .binding import Binding
from .evaluated_pose import Snapshot, sample
from .fcurves import measure_spread, pick_transform_curves
from .timing import Timing


@dataclass(frozen=True, eq=False)
class RootMotion:
    """The armature's object and root bone as they are now, which the new frames start from."""

    obj: Object
    binding: Binding
    timing: Timing
    shots: dict[int, Snapshot]
    existing: dict[str, list[FCurve]]
    space: Array | None

    def mode(self, asked: str) -> str:
        """What carries the travel: ROOT, HIPS, OBJECT or IN_PLACE.

        PRESENT is whichever does now. FLAT_FEET is AUTO, but starts none on an IK rig's root.
        """
        if asked == "FLAT_FEET":
            has_ik = any(c.type == "IK" for bone in self.obj.pose.bones for c in bone.constraints)
            return "HIPS" if has_ik and not self.timing.keep else self.mode("AUTO")
        if asked == "PRESENT" or (asked == "AUTO" and self.timing.keep):
            if self._travels("ROOT"):
                return "ROOT"
            return "OBJECT" if self._travels("OBJECT") and not self._placed_by_hand() else "HIPS"
        if asked in ("AUTO", "ROOT"):
            return "ROOT" if self.binding.root else "HIPS"
        return asked

    def seams(self, mode: str) -> list[int]:
        """The frames on which every channel keeps its value.

        When travel moves to a new carrier, key poses keep their look but not their channels.
        """
        changes_hands = mode in ("ROOT", "OBJECT") and not self._travels(mode)
        return self.timing.edges if changes_hands else list(self.timing.keep)

    def rides(self, mode: str) -> bool:
        """Whether an edit in place leaves the travel to the object's present animation."""
        return mode == "IN_PLACE" and bool(self.timing.keep) and self._object_moves()

    def worlds(self, mode: str, track: Array, new_action: bool) -> tuple[Array, bool]:
        """The object's (frames, 4, 4) world matrices, and whether they need keys.

        `track` takes the rig at rest to the world on each frame.
        """
        timing, first = self.timing, self.shots[self.timing.start]
        if mode == "OBJECT" or self.rides(mode):
            present = {frame: self.shots[frame].world for frame in self.seams(mode)}
            path = track @ np.linalg.inv(self._root_move(first))
            return self._join(_match_size(path, first.world), present), mode == "OBJECT"
        still = np.broadcast_to(first.world, track.shape)
        curves = pick_transform_curves(self.existing, self.obj)
        moves = self._object_moves()
        ours = moves and is_generated(self.obj, curves, timing.start, timing.end)
        if moves and not timing.keep and (new_action or ours):
            # Travel that an earlier take left on the object must go with that take.
            return still, True
        # The user's own object animation stays. In place rides on it; a travelling body undoes it.
        if moves and mode != "IN_PLACE":
            return sample(self.obj, timing.frames, [], self.space)[0], False
        return still, False

    def root_poses(self, track: Array, worlds: Array) -> Array:
        """The root bone's poses when it carries the travel."""
        root = str(self.binding.root)
        place = self.obj.pose.bones.find(root)
        now = {frame: shot.world @ shot.poses[place] for frame, shot in self.shots.items()}
        path = _match_size(track @ self.binding.rest(self.obj, root), now[self.timing.start])
        poses = self._join(path, {frame: now[frame] for frame in self.seams("ROOT")})
        return np.asarray(np.linalg.inv(worlds) @ poses)

    def object_bases(self, worlds: Array) -> Array:
        first = self.shots[self.timing.start]
        return np.asarray(first.bases[-1] @ np.linalg.inv(first.world) @ worlds)

    def _join(self, path: Array, present: dict[int, Array]) -> Array:
        """Shift a carrier's new path so that it goes through these present places."""
        frames = self.timing.frames
        if not present:
            return path
        shifts = {int(frames[0]): np.eye(4)} | {
            frame: np.linalg.inv(path[frame - frames[0]]) @ at for frame, at in present.items()
        }
        knots, at_knots = list(shifts), np.array(list(shifts.values()))
        progress = np.interp(frames, knots, np.arange(len(knots)))
        before = progress.astype(int)
        after = np.minimum(before + 1, len(knots) - 1)
        shift = transforms.blend(at_knots[before], at_knots[after], smoothstep(progress - before))
        return np.asarray(path @ shift)

    def _root_move(self, shot: Snapshot) -> Array:
        root = self.binding.root
        if root is None:
            return np.eye(4)
        pose = shot.poses[self.obj.pose.bones.find(root)]
        return np.asarray(pose @ np.linalg.inv(self.binding.rest(self.obj, root)))

    def _travels(self, carrier: str) -> bool:
        owner = (
            self.obj if carrier == "OBJECT" else self.obj.pose.bones.get(self.binding.root or "")
        )
        return (
            bool(owner)
            and measure_spread(self.existing.get(owner.path_from_id("location"), [])) > 1e-4
        )

    def _object_moves(self) -> bool:
        first = self.shots[self.timing.start].world
        return measure_spread(pick_transform_curves(self.existing, self.obj)) > 1e-6 or any(
            not np.allclose(shot.world, first) for shot in self.shots.values()
        )

    def _placed_by_hand(self) -> bool:
        """Whether keying the object would replace keys that the user set on it."""
        curves, timing = pick_transform_curves(self.existing, self.obj), self.timing
        return bool(find_posed_frames(self.obj, curves, timing.start, timing.end, timing.fps))


def _match_size(path: Array, like: Array) -> Array:
    """A carrier keeps its own size, even where the body is scaled at the hips."""
    ratio = transforms.scale_of(like) / transforms.scale_of(path[0])
    return np.asarray(path @ np.diag([ratio, ratio, ratio, 1]))
