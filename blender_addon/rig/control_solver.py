"""From the body's moves to the channels of a rig's controls, for all frames and with no updates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from bpy.types import Bone, Object

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .controls import BEND_DEGREES, Carrier, Control, Controls, Role
from .limb_planes import Limb
from .soft_spine import bend_spine


class ControlSolver:
    def __init__(
        self,
        obj: Object,
        controls: Controls,
        limbs: list[Limb],
        moves: Array,
        unkeyed: dict[str, Array],
        calm: float = 0,
    ) -> None:
        """`moves` is (frames, links, 4, 4). `unkeyed` has the poses of bones that get no keys."""
        self._obj, self._controls, self._unkeyed = obj, controls, unkeyed
        self.moves = moves = moves.copy()
        self._limbs = list(limbs)
        self._spine = bend_spine(controls.spine, moves) if controls.spine else moves[:, 0]
        for place, hinge in enumerate(controls.hinges):
            if hinge:
                self._limbs[place] = replace(limbs[place], hinge=np.array(hinge))
                self._limbs[place].roll_into_plane(moves, calm=calm)
        self._following = {each.name: each for each in controls.keyed if each.role is Role.BONE}

    def solve(self, control: Control) -> tuple[Array, Array]:
        """Its (frames, 3) location and (frames, 3, 3) rotation."""
        bone = self._obj.pose.bones[control.name]
        offset = np.array(control.offset or bone.bone.matrix_local)
        if control.role is Role.BONE:
            return self.find_basis(control.name, self.moves[:, control.link] @ offset)
        if control.role is Role.JOINT:
            axes = [
                replace(control, by_bend=list(axis))
                for axis in zip(*control.locations, strict=True)
            ]
            return np.column_stack([self.look_up(axis) for axis in axes]), np.eye(3)
        if control.role is Role.SPINE:
            return self.find_basis(control.name, self._spine @ offset)
        limb = self._find_limb(control)
        plane = limb.move_plane(self.moves, self.look_up(control))
        location, rotation = self.find_basis(control.name, plane @ offset)
        if bone.lock_rotation[0] and bone.lock_rotation[2]:
            # The turn about Y alone that the solver makes the same roll of, as it aims the limb.
            axis, turn = limb.axis @ offset[:3, :3], rot.to_quaternion(rotation)
            rotation = rot.about_axis(1, 2 * np.arctan2(turn[:, 1:] @ axis / axis[1], turn[:, 0]))
        return location, rotation

    def look_up(self, control: Control) -> Array:
        """Its `by_bend` on each frame."""
        bends = np.degrees(self._find_limb(control).measure_bend(self.moves))
        return np.asarray(np.interp(bends, BEND_DEGREES, control.by_bend))

    def find_basis(self, name: str, poses: Array) -> tuple[Array, Array]:
        space = self._controls.spaces[name]
        frame, place = np.array(space.frame), self._find_move(space.place)
        turns = compute_turns(self._find_move, space.turn, space.other_turn, space.share)
        if space.aim is not None:
            turns = self._limbs[space.aim].aim(turns, self.moves)
        axes = turns @ frame[:3, :3] * transforms.scale_of(place)[:, None, None]
        origin = transforms.apply(place, frame[:3, 3]) + axes @ (space.arm or (0, 0, 0))
        return to_channels(self._obj.data.bones[name], transforms.compose(axes, origin), poses)

    def _find_move(self, carrier: Carrier) -> Array:
        if isinstance(carrier, int):
            return self.moves[:, carrier]
        shape = (len(self.moves), 4, 4)
        if not carrier:
            return np.broadcast_to(np.eye(4), shape)
        rest = np.array(self._obj.data.bones[carrier].matrix_local)
        if carrier in self._unkeyed:
            return np.broadcast_to(self._unkeyed[carrier] @ np.linalg.inv(rest), shape)
        control = self._following[carrier]
        moves = self.moves[:, control.link]
        return moves @ (np.array(control.offset) @ np.linalg.inv(rest)) if control.offset else moves

    def _find_limb(self, control: Control) -> Limb:
        return next(limb for limb in self._limbs if control.link == limb.links[0])


def compute_turns(
    find_move: Callable[[Carrier], Array], first: Carrier, second: Carrier, share: float
) -> Array:
    turns = transforms.rotation_of(find_move(first))
    return rot.slerp(turns, transforms.rotation_of(find_move(second)), share) if share else turns


def to_channels(bone: Bone, spaces: Array, poses: Array) -> tuple[Array, Array]:
    """The location and rotation that take a bone from these spaces to these poses."""
    bases = transforms.inverse(spaces) @ poses
    return bases[..., :3, 3] @ find_location_axes(bone), transforms.rotation_of(bases)


def to_offsets(bone: Bone, bases: Array) -> Array:
    """The transforms from its space to its pose that (..., 4, 4) channels make."""
    return transforms.compose(bases[..., :3, :3], bases[..., :3, 3] @ find_location_axes(bone).T)


def find_location_axes(bone: Bone) -> Array:
    """The axes along which a bone's location moves it, in its own frame."""
    if bone.use_local_location:
        return np.eye(3)
    parent = np.array(bone.parent.matrix_local)[:3, :3] if bone.parent else np.eye(3)
    return np.asarray(np.array(bone.matrix_local)[:3, :3].T @ parent)
