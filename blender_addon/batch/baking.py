"""Playing an action on a character, and noting where the bones of its game skeleton go."""

from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Object

from bad_core.formats.baked_clips import BakedClip
from bad_core.motion import rotations as rot
from bad_core.motion.clip import heading_of
from bad_core.motion.facts import ClipFacts
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT_COUNT
from bad_core.motion.travel import find_root_motion
from bad_core.retarget import transforms

from .. import rig
from ..rig.binding import bind
from ..rig.evaluated_pose import read_vectors, read_world_poses, visit
from .characters import Character, has_driven_shapes
from .game_skeleton import GameSkeleton


def bake_clip(
    character: Character,
    skeleton: GameSkeleton,
    name: str,
    frames: range,
    facts: ClipFacts,
    in_place: bool,
) -> BakedClip:
    """The action that the armature plays now. It starts from where the skeleton stands."""
    armature, fps = character.armature, rig.scene_fps(bpy.context.scene)
    driven = [mesh for mesh in character.meshes if has_driven_shapes(mesh)]
    poses, values, start = [], [], None
    for _ in visit(armature, frames):
        start = start or armature.matrix_world.inverted_safe()
        poses.append(read_world_poses(armature))
        values.append([read_vectors(m.data.shape_keys.key_blocks, "value", 1) for m in driven])
    shapes = {
        mesh.name: np.array([frame[place][1:, 0] for frame in values])
        for place, mesh in enumerate(driven)
    }
    played = skeleton.from_armature @ np.array(start) @ np.array(poses)
    sources = [source or skeleton.sources[1] for source in skeleton.sources]
    rest = skeleton.from_armature @ [armature.data.bones[each].matrix_local for each in sources]
    moves = played[:, [armature.pose.bones.find(each) for each in sources]] @ np.linalg.inv(rest)
    if not skeleton.sources[0]:
        moves[:, 0] = np.eye(4)
        if not in_place:
            moves[:, 0] = _follow_hips(armature, skeleton, played, fps, facts.loop)
    if skeleton.centred:
        # Engines play only the changes in root motion, so a turned start would skew every step.
        moves[:, 0, :3, :3] = moves[:, 0, :3, :3] @ transforms.rotation_of(moves[0, 0]).T
        moves[:, 0, :3, 3] -= moves[0, 0, :3, 3].copy()
    return BakedClip(name, fps, moves, facts, shapes)


def measure_travel(clip: BakedClip, skeleton: GameSkeleton) -> ClipFacts:
    """The facts of a clip that its user may have edited, with its speed as it is now."""
    start, end = transforms.apply(clip.moves[[0, -1], 0], skeleton.rest[0, :3, 3])
    across, _, ahead = end - start
    speed = round(float(np.hypot(across, ahead)) / (clip.facts.duration or 1), 4)
    direction = round(float(np.degrees(np.arctan2(across, ahead))), 1) if speed > 0.02 else None
    return replace(clip.facts, speed=speed, direction=direction)


def _follow_hips(
    armature: Object, skeleton: GameSkeleton, played: Array, fps: float, loop: bool
) -> Array:
    """The (frames, 4, 4) moves of a root that stays on the floor under the body."""
    figure, root = bind(armature).figure, skeleton.rest[0]
    bones = [armature.pose.bones.find(figure.rig.names[bone]) for bone in figure.bones.values()]
    joints = np.zeros((len(played), JOINT_COUNT, 3))
    joints[:, list(figure.bones)] = (np.linalg.inv(root) @ played[:, bones])[..., :3, 3]
    heading = heading_of(joints)
    path, heading = find_root_motion(joints[:, 0], heading - heading[0], fps, loop)
    return np.asarray(root @ transforms.compose(rot.yaw(heading), path) @ np.linalg.inv(root))
