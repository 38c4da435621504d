"""Control rigs that no generator made: nameless controls around a built skeleton."""

import json
from itertools import pairwise

import bpy
import numpy as np
import pytest
from armatures import add_armature, direction_errors, joints, keyed_bones, planted_speed
from built_clips import posed, walk
from built_rigs import Recipe
from mathutils import Vector
from rig_keys import animate

from bad_core import BadMotionError
from blender_addon import rig
from blender_addon.rig import binding

pytestmark = pytest.mark.usefixtures("scene")

FRAMES = range(1, 22)
MOTION = posed(walk(len(FRAMES)), left_elbow=(0, -1.2, 0), spine1=(0.2, 0, 0))
LEG = ("hip", "knee", "ankle")


def add_control_rig(seed):
    """Legs with an FK/IK switch, any pole angle, and targets that a constraint parents."""
    random = np.random.default_rng(seed)
    obj, truth = add_armature(Recipe(root=True, knee_bend=10))
    bpy.ops.object.mode_set(mode="EDIT")
    bones = obj.data.edit_bones

    def add(name, like, parent, shift=(0, 0, 0)):
        bone = bones.new(name)
        bone.head, bone.tail = like.head + Vector(shift), like.tail + Vector(shift)
        bone.roll, bone.parent, bone.use_deform = like.roll, parent, False
        return bone

    for side in ("left", "right"):
        leg = [bones[truth[f"{side}_{joint}"]] for joint in LEG]
        for bone, end in pairwise(leg):
            bone.tail = end.head
        for chain in "ab":
            parent = leg[0].parent
            for place, bone in enumerate(leg):
                parent = add(f"{side} {chain}{place}", bone, parent)
        add(f"{side} c", leg[2], None)
        add(f"{side} d", leg[1], bones[truth["root"]], (0, -0.5, 0))
    bpy.ops.object.mode_set(mode="OBJECT")

    def constrain(name, kind, target):
        constraint = obj.pose.bones[name].constraints.new(kind)
        constraint.target, constraint.subtarget = obj, target
        return constraint

    for side in ("left", "right"):
        obj[side] = 1.0
        constrain(f"{side} c", "CHILD_OF", truth["root"])
        constrain(f"{side} b2", "COPY_ROTATION", f"{side} c")
        ik = constrain(f"{side} b1", "IK", f"{side} c")
        ik.chain_count, ik.pole_target, ik.pole_subtarget = 2, obj, f"{side} d"
        ik.pole_angle = random.uniform(-np.pi, np.pi)
        for place, joint in enumerate(LEG):
            constrain(truth[f"{side}_{joint}"], "COPY_TRANSFORMS", f"{side} a{place}")
            copy = constrain(truth[f"{side}_{joint}"], "COPY_TRANSFORMS", f"{side} b{place}")
            driver = copy.driver_add("influence").driver
            driver.type, target = "SUM", driver.variables.new().targets[0]
            target.id, target.data_path = obj, f'["{side}"]'
            obj.pose.bones[f"{side} b{place}"].lock_rotation = (True,) * 3
            obj.pose.bones[f"{side} b{place}"].lock_location = (True,) * 3
    bpy.context.view_layer.update()
    return obj, truth


def count_data():
    return [len(each) for each in (bpy.data.scenes, bpy.data.objects, bpy.data.armatures)]


@pytest.mark.parametrize("seed", range(3))
def test_legs_follow_in_ik_and_in_fk_at_any_pole_angle(seed):
    obj, truth = add_control_rig(seed)
    obj["left"] = float(seed % 2)
    assert not animate(obj, MOTION, 1).warnings
    assert keyed_bones(obj) >= {"left c", "left d", "right a1"}
    for value in (0.0, 1.0):
        obj["left"] = obj["right"] = value
        obj.update_tag()
        points = joints(obj, truth, FRAMES)
        assert direction_errors(points, MOTION).max() < 3
        assert planted_speed(points, MOTION) < 0.01


def test_trying_changes_nothing_and_is_remembered():
    obj, _ = add_control_rig(3)
    obj.pose.bones["left c"].location = (0, 0.1, 0)
    data, bases = count_data(), [bone.matrix_basis.copy() for bone in obj.pose.bones]
    steps = rig.learn_controls(obj)
    for _ in range(5):
        next(steps)
    steps.close()
    assert count_data() == data and not obj.bad_motion_bones.learned

    assert len(list(rig.learn_controls(obj))) > 20
    assert count_data() == data and obj["left"] == 1
    assert [bone.matrix_basis for bone in obj.pose.bones] == bases
    assert json.loads(obj.bad_motion_bones.learned)["version"] == 1
    binding._learned.clear()
    assert len(list(rig.learn_controls(obj))) == 1
    assert not animate(obj, MOTION, 1).warnings


def test_a_chosen_control_must_move_its_part():
    obj, _ = add_control_rig(0)
    obj.bad_motion_bones.left_ankle_control = "right c"
    with pytest.raises(BadMotionError, match="'right c' does not move the left foot"):
        rig.check(obj)
    obj.bad_motion_bones.left_ankle_control = "left c"
    rig.check(obj)


def test_a_leg_that_does_not_follow_gets_no_keys():
    obj, _ = add_control_rig(0)
    prop = bpy.data.objects.new("Prop", None)
    prop.location = (2, 0, 1)
    bpy.context.scene.collection.objects.link(prop)
    obj.pose.bones["left c"].constraints.new("COPY_LOCATION").target = prop
    with pytest.raises(BadMotionError, match=r"left thigh .* 'Copy Location' on 'left c'"):
        animate(obj, MOTION, 1)
    assert obj.animation_data.action is None
