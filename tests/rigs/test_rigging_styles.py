"""Control rigs of many styles follow the motion, and a rig that can't is refused."""

import bpy
import numpy as np
import pytest
import styled_rigs
from armatures import curves, direction_errors, joints, planted_speed
from built_clips import posed, walk
from rig_keys import animate, read
from styled_rigs import STYLES, Rigger, add_styled_rig

pytestmark = pytest.mark.usefixtures("scene")

FRAMES = range(1, 22)
MOTION = posed(
    walk(len(FRAMES)), left_elbow=(0, -1.2, 0), spine1=(0.2, 0, 0.1), head=(0, 0.5, 0)
).moved(0.5)


@pytest.mark.parametrize("style", STYLES)
def test_the_skin_follows(style):
    obj, truth = add_styled_rig(style)
    assert not animate(obj, MOTION, 1).warnings
    points = joints(obj, truth, FRAMES)
    assert direction_errors(points, MOTION).max() < 3
    assert planted_speed(points, MOTION) < 0.01 * obj.scale.x


def test_a_slider_is_read_on_the_first_frame_and_gets_no_keys():
    obj, truth = add_styled_rig(styled_rigs.slider_switch)
    (slider,) = [bone for bone in obj.pose.bones if bone.location.x]
    for frame, slider.location.x in ((30, 0.1), (40, 0)):
        slider.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(40)
    keys = animate(obj, MOTION, 1)
    assert not keys.warnings and slider.name not in {curve.group for curve in keys.curves}
    assert direction_errors(joints(obj, truth, FRAMES), MOTION).max() < 3


@pytest.mark.parametrize("interpolation", ["CONSTANT", "LINEAR"])
def test_controls_keep_their_paths_when_a_space_switch_is_keyed(interpolation):
    rigger = Rigger()
    rigger.obj["space"] = 0.0

    def drive(constraint):
        driver = constraint.driver_add("influence").driver
        driver.type, target = "SUM", driver.variables.new().targets[0]
        target.id, target.data_path = rigger.obj, '["space"]'

    for limb in rigger.limbs:
        goal, pole = rigger.add_ik(limb, None)
        rigger.bones[pole].parent = rigger.bones[goal]
        rigger.bones[goal].parent = rigger.bones[space := rigger.add(rigger.spine[0], rigger.root)]
        rigger.hide(space)
        rigger.constrain(space, "COPY_TRANSFORMS", rigger.spine[0], drive)
    obj, truth = rigger.finish()
    for frame, obj["space"] in ((5, 0.0), (12, 1.0)):
        obj.keyframe_insert('["space"]', frame=frame)
    curves(obj)[0].keyframe_points[0].interpolation = interpolation
    bpy.context.scene.frame_set(20)

    assert not animate(obj, MOTION, 1).warnings
    before = joints(obj, truth, FRAMES)
    assert direction_errors(before, MOTION).max() < 3
    assert planted_speed(before, MOTION) < 0.02
    again, place = read(obj, FRAMES)
    animate(obj, again, 4, 15, placement=place, motion_start=1, keep=[3, 16], plant_feet=False)
    assert np.nanmax(np.abs(joints(obj, truth, FRAMES) - before)) < 0.005


def test_legs_that_reach_for_other_objects_are_refused(tmp_path):
    rigger = Rigger()
    for leg in rigger.limbs[:2]:
        empty = bpy.data.objects.new("Foot", None)
        empty.location = rigger.bones[leg[2]].head
        bpy.context.scene.collection.objects.link(empty)
        rigger.constrain(
            leg[1], "IK", then=lambda c, e=empty: setattr(c, "target", e), chain_count=2
        )
    for arm in rigger.limbs[2:]:
        rigger.add_ik(arm, rigger.root)
    obj, _ = rigger.finish()
    MOTION.save(path := tmp_path / "walk.npz")
    with pytest.raises(RuntimeError, match="overridden by the constraint 'IK'"):
        bpy.ops.bad_motion.apply_motion(filepath=str(path))
    assert not (obj.animation_data and obj.animation_data.action)
