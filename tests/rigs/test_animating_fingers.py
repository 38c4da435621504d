"""Finger keys on armatures, judged by where Blender puts the joints."""

import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
from armatures import add_armature, curves, keyed_bones, matrices
from built_clips import walk
from built_rigs import Recipe, describe_hand
from finger_angles import assert_fist, assert_flat
from rig_keys import animate, read
from smpl_files import body_arrays
from test_real_rigs import imported

from bad_core.formats import finger_bones
from bad_core.motion import rotations as rot
from bad_core.motion.hands import SHAPES
from bad_core.motion.skeleton import JOINT_NAMES
from blender_addon.rig.mannequin import add_mannequin
from blender_addon.smpl_body import add_smpl_body

pytestmark = pytest.mark.usefixtures("scene")

FIST, FLAT = 3, 14
CURLS = np.repeat([[SHAPES["fist"]] * 2, [SHAPES["open"]] * 2], 8, axis=0)
MOTION = replace(walk(len(CURLS)), hands=CURLS)
_MIXAMO = ("{Side}Hand$", "{Side}Hand{}[1-4]$", "Thumb Index Middle Ring Pinky")
_UNREAL = ("^hand[._]{s}$", r"^{}_0\d(_leaf)?[._]{s}$", "thumb index middle ring pinky")
# Patterns for the wrist and for a finger's bones, and the fingers from the thumb on.
NAMES = {
    "mixamo_soldier": _MIXAMO,
    "mixamo_cm": _MIXAMO,
    "readyplayerme": _MIXAMO,
    "vroid_boy": ("_{S}_Hand_", "_{S}_{}[1-3]_", "Thumb Index Middle Ring Little"),
    "godot_mannequiny": _UNREAL,
    "character_creator": ("_{S}_Hand$", "_{S}_{}[1-3]$", "Thumb Index Mid Ring Pinky"),
    "daz_names": ("^{s}Hand$", "^{s}{}[12]$", "Thumb Index Mid Ring Pinky"),
    "unreal_names": _UNREAL,
    "biped_rocketbox": ("{S} Hand$", "{S} Finger{}", "0 1 2 3 4"),
    "handmade_ik": _UNREAL,
    "cloudrig": (r"^Hand\.{S}$", r"^Finger_{}[1-4]\.{S}$", "Thumb Index Middle Ring Pinky"),
    "rigify": (r"^DEF-hand\.{S}$", r"^DEF-(f_)?{}\.0\d\.{S}$", "thumb index middle ring pinky"),
    "mannequin": ("{side}_wrist", "{side}_{}[1-3]", "thumb index middle ring pinky"),
}
CONTROL_RIGS = {"handmade_ik": "Armature", "cloudrig": "RIG-Sintel"}


def name_hand(obj, rig, side):
    """The wrist and each finger's bones, by the rig's own names."""
    wrist, finger, words = NAMES[rig]
    marks = {"side": side, "Side": side.title(), "s": side[0], "S": side[0].upper()}

    def matching(pattern):
        return [bone for bone in obj.pose.bones if re.search(pattern, bone.name)]

    fingers = [matching(finger.format(word, **marks)) for word in words.split()]
    return matching(wrist.format(**marks))[0], [bones for bones in fingers if bones]


def assert_closes_and_opens(obj, hands):
    """The palm is the plane through the wrist and the outer knuckles."""
    for frame, check in ((FIST, assert_fist), (FLAT, assert_flat)):
        bpy.context.scene.frame_set(frame)
        for sign, (wrist, fingers) in zip((1, -1), hands, strict=True):
            points = [np.array([bone.head for bone in bones]) for bones in fingers]
            knuckles = np.array([each[0] for each in points[1:]]) - wrist.head
            along = rot.unit(knuckles.mean(axis=0))
            palm = rot.unit(np.cross(along, knuckles[0] - knuckles[-1])) * sign
            check(points, np.column_stack([along, np.cross(palm, along) * sign, palm]))


def rename(obj):
    for number, bone in enumerate(obj.data.bones):
        bone.name = f"b{number * 7919 % 10007}"


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("rigify", "mannequin")])
def test_real_hands_close_and_open_under_any_names(shared, name):
    if name in CONTROL_RIGS:
        path = shared / "rigs" / "control" / f"{name}.blend"
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
        obj, bpy.context.scene.render.fps = bpy.data.objects[CONTROL_RIGS[name]], 20
    else:
        obj = imported(shared, name)[0]
    if obj.animation_data:
        obj.animation_data.action, obj.animation_data.use_nla = None, False
    for bone in obj.pose.bones:
        bone.matrix_basis = np.eye(4)
    hands = [name_hand(obj, name, side) for side in ("left", "right")]
    for _ in range(2):
        animate(obj, MOTION, 1)
        assert_closes_and_opens(obj, hands)
        obj.animation_data.action = None
        for bone in obj.pose.bones:
            bone.matrix_basis = np.eye(4)
        rename(obj)


@pytest.mark.parametrize(
    ("name", "bones"),
    [
        ("kenney", ["LeftHand", "LeftHandIndex1", "LeftHandIndex2", "LeftHandIndex3"]),
        ("quaternius_knight", ["Palm.L", "MiddleHand.L", "Fingers.L"]),
    ],
)
def test_real_mittens_close_towards_the_floor_from_a_t_pose(shared, name, bones):
    obj = imported(shared, name)[0]
    obj.animation_data_clear()
    bones = [obj.pose.bones[name] for name in bones]
    rename(obj)
    animate(obj, replace(MOTION, rotations=np.broadcast_to(np.eye(3), MOTION.rotations.shape)), 1)
    heads = matrices(obj, [bone.name for bone in bones], [FIST, FLAT])[..., :3, 3]
    fist, flat = rot.unit(np.diff(heads, axis=1))
    assert fist[1, 2] < -0.9
    assert np.degrees(rot.angle(flat[1:], flat[:-1])).max() < 6


def test_a_thumb_that_hangs_from_the_forearm_curls(shared):
    obj = imported(shared, "quaternius_knight")[0]
    obj.animation_data_clear()
    animate(obj, MOTION, 1)
    palm, thumb = matrices(obj, ["LowerArm.L", "Thumb2.R"], [FIST, FLAT]).swapaxes(0, 1)
    fist, flat = rot.unit((np.linalg.inv(palm) @ thumb)[:, :3, 1])
    assert np.degrees(rot.angle(fist, flat)) > 20


def test_a_socket_for_props_is_no_finger(shared):
    obj = imported(shared, "kaykit_mage")[0]
    obj.animation_data_clear()
    animate(obj, MOTION, 1)
    assert not keyed_bones(obj) & {"hand.l", "handslot.l"}


def test_the_mannequin_has_fingers_that_take_few_keys(scene):
    obj = add_mannequin(bpy.context.scene)
    bpy.context.scene.render.fps = 20
    animate(obj, MOTION, 1)
    assert_closes_and_opens(obj, [name_hand(obj, "mannequin", s) for s in ("left", "right")])
    assert np.abs(read(obj, range(1, 17))[0].hands - CURLS).max() < 0.03
    assert len([curve for curve in curves(obj) if "left_index2" in curve.data_path]) == 1
    animate(obj, replace(walk(60), hands=np.tile(CURLS[0], (60, 1, 1, 1))), 1)
    assert {len(c.keyframe_points) for c in curves(obj) if "index" in c.data_path} == {2}


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_built_hands_close_in_every_rotation_mode(mode):
    recipe = Recipe(naming=None, fingers=3, metacarpals=True, finger_curl=25, end_bones=True)
    obj, truth = add_armature(recipe)
    for bone in obj.pose.bones:
        bone.rotation_mode = mode
    animate(obj, MOTION, 1)
    hands = [
        (
            obj.pose.bones[truth[f"{side}_wrist"]],
            [[obj.pose.bones[n] for n in names] for names, _ in describe_hand(recipe, side)[1]],
        )
        for side in ("left", "right")
    ]
    assert_closes_and_opens(obj, hands)


def test_a_motion_without_hands_keys_no_fingers(scene):
    obj = add_mannequin(bpy.context.scene)
    animate(obj, walk(8), 1)
    assert not [name for name in keyed_bones(obj) if "thumb" in name]


def test_rigify_fingers_are_keyed_on_their_controls():
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.object.mode_set(mode="EDIT")
    bones = bpy.context.object.data.edit_bones
    for bone in [*bones["face"].children_recursive, bones["face"]]:  # It takes long to generate.
        bones.remove(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose.rigify_generate()
    bpy.ops.preferences.addon_disable(module="rigify")
    obj, bpy.context.scene.render.fps = bpy.data.objects["rig"], 20
    master = obj.pose.bones["f_ring.01_master.R"]
    master.keyframe_insert("scale", frame=4)
    animate(obj, MOTION, 1)
    keyed = keyed_bones(obj)
    assert keyed >= {"f_index.01.L", "f_ring.03.L", "thumb.02.R"} and "f_ring.01.R" not in keyed
    assert not [name for name in keyed if name.startswith(("ORG", "DEF", "MCH"))]
    obj.animation_data.action = None
    animate(obj, MOTION, 1)
    assert_closes_and_opens(obj, [name_hand(obj, "rigify", s) for s in ("left", "right")])


def test_an_smpl_x_body_closes_its_hands(tmp_path):
    arrays = body_arrays("smplx")
    names = (*JOINT_NAMES, "jaw", "left_eye", "right_eye", *finger_bones.NAMES)
    corners = arrays["v_template"].reshape(len(names), 4, 3)
    for name, offset in zip(finger_bones.NAMES, finger_bones.OFFSETS, strict=True):
        joint = names.index(name)
        corners[joint] = corners[arrays["kintree_table"][0, joint]] + offset
    np.savez(tmp_path / "body.npz", **arrays)
    obj = add_smpl_body(bpy.context.scene, tmp_path / "body.npz")
    bpy.context.scene.render.fps = 20
    animate(obj, MOTION, 1)
    assert_closes_and_opens(obj, [name_hand(obj, "mannequin", s) for s in ("left", "right")])
