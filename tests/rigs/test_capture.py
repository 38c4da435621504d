import numpy as np
import pytest
from armatures import direction_errors
from built_clips import posed, walk
from built_rigs import Recipe, build, turn_of

from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import FEET, FOOT_HEIGHTS, JOINT, JOINT_NAMES, OFFSETS, PARENTS
from bad_core.retarget import motion_from_skeleton

WALK = posed(walk(60), left_elbow=(0, -0.8, 0), right_elbow=(0, 0.8, 0))


def exported(axes, turn=(0, 0, 0), unit=1):
    """The walk as another program would store it, with each joint's frame turned by `axes`."""
    world = turn_of(turn) @ WALK.world_rotations @ axes
    local = world.copy()
    local[:, 1:] = rot.inverse(world[:, PARENTS[1:]]) @ world[:, 1:]
    offsets = rot.rotate(rot.inverse(axes[list(PARENTS)]), OFFSETS) * unit
    translations = np.tile(offsets, (len(WALK), 1, 1))
    translations[:, 0] = WALK.root @ turn_of(turn).T * unit
    return (
        [f"j{joint}" for joint in range(len(JOINT_NAMES))],
        PARENTS,
        offsets,
        local,
        translations,
        20,
    )


@pytest.mark.parametrize(
    ("axes", "turn", "unit"),
    [
        (np.tile(np.eye(3), (22, 1, 1)), (0, 0, 0), 100),
        (np.tile(turn_of((90, 0, 0)).T, (22, 1, 1)), (90, 0, 0), 10),
        (np.tile(np.eye(3), (22, 1, 1)), (90, 0, 0), 1),
        (rot.from_quaternion(np.random.default_rng(0).normal(size=(22, 4))), (0, 0, 0), 39.37),
    ],
    ids=["centimetres", "Z up", "Z up in motion only", "no pose at zero"],
)
def test_foreign_skeletons_give_the_same_walk(axes, turn, unit):
    motion = motion_from_skeleton(*exported(axes, turn, unit))
    assert direction_errors(motion.joints, WALK).max() < 0.1
    assert np.abs(motion.placed().joints - WALK.placed().joints).max() < 0.03
    assert (motion.joints[:, FEET, 1] - FOOT_HEIGHTS).min() == pytest.approx(0, abs=0.01)


def test_an_added_t_pose_is_replaced():
    names, parents, offsets, rotations, translations, fps = exported(np.tile(np.eye(3), (22, 1, 1)))
    rotations[:] = rotations[5]
    rotations[0] = np.eye(3)
    motion = motion_from_skeleton(names, parents, offsets, rotations, translations, fps)
    assert len(motion) == len(WALK)
    assert motion.joints[0, JOINT["left_wrist"], 1] < 1.2


def test_a_still_a_pose_stays_one():
    rig, _ = build(Recipe(arm_drop=45, twist="chain", fingers=True))
    offsets = rig.heads - rig.heads[list(rig.parents)] * (np.array(rig.parents) >= 0)[:, None]
    still = np.tile(np.eye(3), (1, len(rig), 1, 1))
    joints = motion_from_skeleton(rig.names, rig.parents, offsets, still, offsets[None], 30).joints[
        0
    ]
    arm = rot.unit(joints[JOINT["left_elbow"]] - joints[JOINT["left_shoulder"]])
    assert arm == pytest.approx([0.707, -0.707, 0], abs=0.01)
