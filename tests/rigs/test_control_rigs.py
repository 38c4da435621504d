import bpy
import numpy as np
import pytest
from armatures import (
    ARMS,
    add_armature,
    direction_errors,
    joints,
    keyed_bones,
    matrices,
    planted_speed,
)
from built_clips import posed, walk
from built_rigs import Recipe
from mathutils import Vector
from rig_keys import animate, read

from bad_core import BadMotionError
from blender_addon import rig

pytestmark = pytest.mark.usefixtures("scene")

FRAMES = range(1, 22)
MOTION = posed(
    walk(len(FRAMES)),
    left_elbow=(0, -1.2, 0),
    right_elbow=(0, 0.6, 0),
    spine1=(0.2, 0, 0),
    spine3=(0, 0.2, 0.1),
    head=(0, 0.5, 0),
).moved(0.5)
RIGIFY = {"pelvis": "ORG-spine", "head": "ORG-spine.006"} | {
    f"{side}_{joint}": f"ORG-{bone}.{side[0].upper()}"
    for side in ("left", "right")
    for joint, bone in zip(
        ["shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot"],
        ["upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe"],
        strict=True,
    )
}


@pytest.fixture(scope="module")
def rigify_file(tmp_path_factory):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    bpy.context.scene.render.fps = 20
    path = str(tmp_path_factory.mktemp("rigify") / "human.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.preferences.addon_disable(module="rigify")
    return path


@pytest.fixture
def human(rigify_file, scene):
    bpy.ops.wm.open_mainfile(filepath=rigify_file)
    return bpy.data.objects["rig"]


def switch(obj, name, value):
    for bone in obj.pose.bones:
        if name in bone:
            bone[name] = value
    obj.update_tag()


@pytest.mark.parametrize(
    "settings", [{}, {"FK_limb_follow": 1.0, "neck_follow": 0.0, "IK_parent": 2}]
)
def test_rigify_shows_the_pose_whichever_way_its_switches_stand(human, settings):
    for name, value in settings.items():
        switch(human, name, value)
    assert not animate(human, MOTION, 1, plant_feet=False).warnings
    shown = []
    for name, value in (("IK_FK", 1.0), ("IK_FK", 0.0), ("pole_vector", True)):
        switch(human, name, value)
        shown.append(joints(human, RIGIFY, FRAMES))
        assert direction_errors(shown[-1], MOTION).max() < 0.5
        assert np.nanmax(np.abs(shown[-1] - shown[0])) < 0.005
    assert not any(name.startswith(("DEF", "ORG", "MCH")) for name in keyed_bones(human))


def test_rigify_plants_reads_back_and_clears(human):
    deforming = [bone.name for bone in human.data.bones if bone.use_deform]
    rest = matrices(human, deforming, [1])
    animate(human, MOTION, 1)
    points = joints(human, RIGIFY, FRAMES)
    assert planted_speed(points, MOTION) < 0.01
    again, place = read(human, FRAMES)
    animate(human, again, 1, placement=place, plant_feet=False)
    assert np.nanmax(np.abs(joints(human, RIGIFY, FRAMES) - points)) < 0.005
    assert rig.find_moved_joints(human, ["hand_ik.L"]) == [
        "left_shoulder",
        "left_elbow",
        "left_wrist",
    ]

    human.animation_data.action = None
    bpy.context.view_layer.objects.active = human
    bpy.ops.object.mode_set(mode="POSE")
    for collection in human.data.collections_all:
        collection.is_visible = True
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.transforms_clear()
    assert np.abs(matrices(human, deforming, [1]) - rest).max() < 1e-4


def test_an_edit_joins_hand_keyed_rigify_controls(human):
    for frame, amount in ((1, 0.0), (21, 1.0)):
        for name, path, index, value in (
            ("torso", "location", 2, -0.2),
            ("chest", "rotation_quaternion", 1, 0.2),
            ("hips", "rotation_quaternion", 3, 0.1),
            ("hand_ik.L", "location", 0, -0.3),
        ):
            getattr(human.pose.bones[name], path)[index] = value * amount
            human.pose.bones[name].keyframe_insert(path, frame=frame)
    before = joints(human, RIGIFY, FRAMES)
    again, place = read(human, FRAMES)
    options = {"placement": place, "motion_start": 1, "keep": [4, 18]}
    animate(human, again, 5, 17, **options)
    moved = np.nanmax(np.abs(joints(human, RIGIFY, FRAMES) - before), axis=(1, 2))
    assert moved[:4].max() < 1e-4 and moved[17:].max() < 1e-4
    # The old knees were on legs that the solver had shortened by 2%.
    assert moved.max() < 0.025


def test_a_linked_rig_needs_an_override_which_keeps_keys_and_map(rigify_file, scene, tmp_path):
    with bpy.data.libraries.load(rigify_file, link=True) as (_, linked):
        linked.objects = ["rig"]
    scene.collection.objects.link(linked.objects[0])
    scene.render.fps = 20
    with pytest.raises(BadMotionError, match="Library Override"):
        rig.check(linked.objects[0])
    obj = linked.objects[0].override_hierarchy_create(
        scene, bpy.context.view_layer, do_fully_editable=True
    )
    bpy.context.view_layer.objects.active = obj
    bpy.ops.bad_motion.edit_bone_map()
    animate(obj, MOTION, 1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    obj = bpy.data.objects["rig", None]
    assert obj.bad_motion_bones.left_knee == "DEF-shin.L"
    assert direction_errors(joints(obj, RIGIFY, FRAMES), MOTION)[ARMS].max() < 0.5


def test_a_hand_made_ik_rig_is_driven_through_its_targets():
    obj, truth = add_armature(Recipe(root=True, knee_bend=10))
    bpy.ops.object.mode_set(mode="EDIT")
    bones = obj.data.edit_bones
    for side in ("left", "right"):
        foot, shin = bones[truth[f"{side}_ankle"]], bones[truth[f"{side}_knee"]]
        bones[truth[f"{side}_hip"]].align_roll(Vector((0, 1, 0)))
        for name, head in (
            (f"goal {side}", foot.head),
            (f"pole {side}", shin.head - Vector((0, 0.5, 0))),
        ):
            bone = bones.new(name)
            bone.head, bone.tail = head, head + foot.vector
            bone.roll, bone.parent = foot.roll, bones[truth["root"]]
    bpy.ops.object.mode_set(mode="OBJECT")
    for side in ("left", "right"):
        ik = obj.pose.bones[truth[f"{side}_knee"]].constraints.new("IK")
        ik.target, ik.subtarget, ik.chain_count = obj, f"goal {side}", 2
        ik.pole_target, ik.pole_subtarget, ik.pole_angle = obj, f"pole {side}", -np.pi / 2
        copy = obj.pose.bones[truth[f"{side}_ankle"]].constraints.new("COPY_ROTATION")
        copy.target, copy.subtarget = obj, f"goal {side}"
    assert not animate(obj, MOTION, 1, plant_feet=False).warnings
    assert direction_errors(joints(obj, truth, FRAMES), MOTION).max() < 0.5


def test_constraints_that_swallow_keys_are_named():
    obj, truth = add_armature(Recipe())
    prop = bpy.data.objects.new("Prop", None)
    obj.pose.bones[truth["head"]].constraints.new("DAMPED_TRACK").target = prop
    assert "head" in rig.compute_keys(obj, MOTION, 1).warnings[0]
    obj.pose.bones[truth["left_knee"]].constraints.new("IK").target = prop
    with pytest.raises(BadMotionError, match=r"left shin .* constraint 'IK'"):
        animate(obj, MOTION, 1)
    assert obj.animation_data is None


def test_a_constraint_on_a_rigify_control_is_noticed(human):
    prop = bpy.data.objects.new("Prop", None)
    prop.location = (3, 0, 3)
    bpy.context.scene.collection.objects.link(prop)
    human.pose.bones["hand_ik.L"].constraints.new("COPY_LOCATION").target = prop
    rest = matrices(human, RIGIFY.values(), [1])
    assert "left upper arm" in rig.compute_keys(human, MOTION, 1).warnings[0]
    assert np.abs(matrices(human, RIGIFY.values(), [1]) - rest).max() < 1e-5


def test_a_corrected_map_is_used_saved_and_forgotten(tmp_path):
    obj, truth = add_armature(Recipe(necks=2))
    preset = str(tmp_path / "preset.json")
    bpy.ops.bad_motion.edit_bone_map()
    obj.bad_motion_bones.head = ""
    bpy.ops.bad_motion.save_bone_map(filepath=preset)
    bpy.ops.bad_motion.find_bones()
    assert truth["head"] in rig.find_keyed_bones(obj)

    bpy.ops.bad_motion.load_bone_map(filepath=preset)
    animate(obj, MOTION, 1)
    assert truth["head"] not in keyed_bones(obj)
    obj.bad_motion_bones.version = 2
    with pytest.raises(BadMotionError, match="newer"):
        rig.check(obj)

    add_armature(Recipe("unreal"))
    with pytest.raises(RuntimeError, match="no such bone"):
        bpy.ops.bad_motion.load_bone_map(filepath=preset)
