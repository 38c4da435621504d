"""Motion capture on any humanoid skeleton: reading it as a `Motion`, and posing it by one."""

from dataclasses import dataclass, replace

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.contacts import foot_contacts
from ..motion.planting import plant_feet
from ..motion.rotations import Array
from ..motion.skeleton import FEET, FOOT_HEIGHTS
from ..motion.up_axis import AXES, find_up
from . import transforms
from .figure import LEGS, Figure
from .fitting import fit_to_figure
from .neutral_pose import find_figure, rests_in_motion, stand_up, stands_straight, turn_bone
from .posing import Poses, blend_into_kept, joints_of, motion_of, pose
from .rig import Rig
from .slots import BoneMap

_LEAST_TILT, _MOST_TILT = np.radians(4), np.radians(30)
_STANCE_SECONDS = 0.2
_SEAM_SECONDS = 0.3
_LEAST_CURL = np.radians(3)


@dataclass(frozen=True, eq=False)
class Capture:
    """How a file's skeleton and space match ours. `world` is always (frames, bones, 4, 4)."""

    figure: Figure
    to_motion: Array
    """(4, 4) from the file's space to ours."""
    has_hands: bool = False
    """Whether the fingers were animated. Many files only carry them along in their rest pose."""

    @classmethod
    def of(cls, rig: Rig, world: Array, seconds: float, up: str | None = None) -> "Capture":
        """From poses spread evenly over a clip of that length, in any units, axes and rest pose."""
        odds = dict.fromkeys(AXES, -3.0) | {"Y": 0.0, "Z": 0.0}
        found = find_figure(rig)
        authored = found and (stands_straight(found[0]) or not rests_in_motion(found[0], world))
        figure, bones = found if found and authored else stand_up(rig, world, seconds)
        rest_up = max(AXES, key=lambda name: AXES[name] @ figure.to_rig[:3, 1])
        odds[rest_up] += 4 if authored else 2

        scale = np.eye(3) / transforms.scale_of(figure.to_rig)
        joints = joints_of(figure, cls(figure, transforms.compose(scale)).poses(world))
        file_up = find_up(joints, odds, up)[1]
        # A figure that was built facing another way than ours also walks that way.
        linear = np.linalg.inv(figure.to_rig)[:3, :3] if authored else scale
        to_motion = transforms.compose(rot.between(linear @ file_up, AXES["Y"]) @ linear)

        poses = cls(figure, to_motion).poses(world)
        stands, steps = (_find_stances(figure, poses, time).any() for time in (seconds, 1e9))
        figure = Figure.of(_level_feet(figure, poses, seconds, trusted=bool(authored)), bones)
        joints = cls(figure, to_motion).motion(world, 1).joints
        lowest = (joints[:, FEET, 1] - FOOT_HEIGHTS).min(axis=1), joints[..., 1].min(axis=1)
        floor = np.percentile(lowest, 20, axis=1).min()
        # Only standing shows a floor above the file's own: a body may jump, swim or lie on a bed.
        to_motion[1, 3] = -floor if stands or floor < 0.06 * steps else 0
        curls = figure.read_hands(world) - figure.read_hands(rig.rest[None])
        return cls(figure, to_motion, bool(np.abs(curls).max() > _LEAST_CURL))

    def poses(self, world: Array) -> Poses:
        return Poses.of_matrices(self.figure, self.to_motion @ world[:, self.figure.linked])

    def motion(self, world: Array, fps: float) -> Motion:
        motion = motion_of(self.figure, self.poses(world), fps)
        return replace(motion, hands=self.figure.read_hands(world)) if self.has_hands else motion

    def pose_bones(self, motion: Motion, kept: Array, world: Array, plant: bool) -> Array:
        """(frames, links, 4, 4) bones that play the motion, and meet `world` on the kept frames."""
        figure = self.figure
        own = fit_to_figure(figure, motion, keep_path=True)
        if plant:
            contacts = foot_contacts(motion)
            own = plant_feet(own, contacts, heights=figure.foot_heights, weight=1.0 - kept)
        poses = pose(figure, own)
        if kept.any():
            poses = blend_into_kept(
                figure, poses, self.poses(world[kept]), kept, _SEAM_SECONDS * motion.fps
            )
        rest = np.linalg.inv(figure.to_rig) @ figure.rig.rest[figure.linked]
        return np.asarray(np.linalg.inv(self.to_motion) @ poses.moves(figure) @ rest)


def stand_in_scene(rig: Rig, world: Array, seconds: float) -> tuple[Rig, BoneMap]:
    """A rig in a neutral pose and its map, where `rig.up` is known to be up in the clip too."""
    figure, bones = stand_up(rig, world, seconds)
    poses = Capture(figure, np.linalg.inv(figure.to_rig)).poses(world)
    return _level_feet(figure, poses, seconds, trusted=False), bones


def _level_feet(figure: Figure, poses: Poses, seconds: float, *, trusted: bool) -> Rig:
    """Captured feet are often tilted throughout. Take as flat how they stand, if they ever do.

    A `trusted` rest pose is left alone where its feet meet the floor as they are, as on tiptoe.
    """
    rig, to_rig = figure.rig, transforms.rotation_of(figure.to_rig)
    heights = joints_of(figure, poses)[:, FEET, 1] - figure.foot_heights
    stances, ups = _find_stances(figure, poses, seconds), _ups_of_feet(figure, poses)
    for side, stance in enumerate(stances.T):
        if not stance.any() or LEGS[side, 2] not in figure.bones:
            continue
        up = rot.unit(ups[stance, side].mean(axis=0))
        on_floor = abs(heights[stance, 2 * side : 2 * side + 2].mean(axis=0).min()) < 0.02
        if _LEAST_TILT < rot.angle(up, AXES["Y"]) < _MOST_TILT and not (trusted and on_floor):
            turn = rot.between(to_rig @ up, to_rig[:, 1])
            rig = turn_bone(rig, figure.bones[LEGS[side, 2]], turn)
    return rig


def _find_stances(figure: Figure, poses: Poses, seconds: float) -> Array:
    """(frames, 2) where each foot bears the body, as low as it gets, and at one steady tilt."""
    heights, ups = joints_of(figure, poses)[..., 1], _ups_of_feet(figure, poses)
    ankles = heights[:, LEGS[:, 2]]
    stances = (heights[:, LEGS[:, 0]] - ankles > 0.6) & (ups[..., 1] > 0.7)
    if not stances.any():
        return np.asarray(stances)
    stances &= ankles < np.percentile(ankles[stances], 10) + 0.025
    for side, low in enumerate(stances.T):
        if low.any():
            usual = rot.unit(np.median(ups[low, side], axis=0))
            stances[:, side] &= ups[:, side] @ usual > np.cos(_LEAST_TILT)
    return np.asarray(stances & (stances.mean(axis=0) * seconds >= _STANCE_SECONDS))


def _ups_of_feet(figure: Figure, poses: Poses) -> Array:
    """(frames, 2, 3) which way is up, as each foot sees it."""
    links = [figure.link_of[figure.bones.get(ankle, figure.bones[knee])] for _, knee, ankle in LEGS]
    return poses.turns[:, links][:, :, 1]
