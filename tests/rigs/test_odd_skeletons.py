"""Skeletons with parts missing, doubled, loose or misnamed, alone and combined.

BAD_MOTION_SKELETONS sets how many random ones are animated.
"""

import os
from dataclasses import replace

import armatures
import bpy
import numpy as np
import pytest
from armatures import ENDS, direction_errors, joints, matrices, planted_speed
from built_clips import flailing, walk
from built_rigs import Recipe, build
from mutated_rigs import MUTATIONS, loose_limbs, mutate, palms_for_hands, split_segments
from rig_keys import animate, read

from bad_core.motion import rotations as rot
from bad_core.motion.hands import hold_shape
from bad_core.motion.skeleton import JOINT, PARENTS
from bad_core.retarget.hierarchy import rearrange
from bad_core.retarget.mapping import find_bones
from bad_core.retarget.skin import find_body
from blender_addon.rig.mannequin import add_mannequin
from blender_addon.rig.stored_map import store_map

FRAMES = range(1, 22)
WALK, FLAILING = walk(len(FRAMES)), flailing(0)[: len(FRAMES)]
ALONE = [pytest.param(seed, [each], id=each.__name__) for seed, each in enumerate(MUTATIONS)]
MIXED = [(seed, None) for seed in range(100, 100 + int(os.getenv("BAD_MOTION_SKELETONS", "14")))]


@pytest.fixture
def add(scene, monkeypatch):
    def add_skeleton(skeleton):
        monkeypatch.setattr(armatures, "build", lambda _: (skeleton.rig(), skeleton.truth))
        return armatures.add_armature(skeleton.recipe)[0]

    return add_skeleton


def evaluate(obj, skeleton):
    """The joints as Blender shows them. A limb with no hand or foot ends at a tail."""
    points = joints(obj, skeleton.truth, FRAMES)
    for slot, name in skeleton.ends.items():
        tails = matrices(obj, [name], FRAMES)[:, 0] @ (0, obj.data.bones[name].length, 0, 1)
        points[:, JOINT[slot]] = tails[:, [0, 2, 1]] * (1, 1, -1)
    return points


def measure_middle_misses(points, motion):
    """How far elbows and knees are, in metres, from where the source's directions put them."""
    middles = [end for end in ENDS if end in [PARENTS[other] for other in ENDS]]
    tops = [PARENTS[middle] for middle in middles]
    ours, theirs = (each[:, middles] - each[:, tops] for each in (motion.joints, points))
    turn = np.einsum("fei,fej->ij", theirs, ours)
    ours = ours @ rot.yaw(np.arctan2(turn[0, 2] - turn[2, 0], turn[0, 0] + turn[2, 2])).T
    return rot.length(rot.unit(ours) * rot.length(theirs)[..., None] - theirs)


@pytest.mark.parametrize(("seed", "mutations"), ALONE + MIXED)
def test_an_odd_skeleton_follows_the_motion(add, seed, mutations):
    skeleton = mutate(seed, mutations)
    obj, truth = add(skeleton), skeleton.truth
    animate(obj, FLAILING, 1, plant_feet=False)
    points = evaluate(obj, skeleton)
    degrees = direction_errors(points, FLAILING).max()
    miss = measure_middle_misses(points, FLAILING).max()
    assert degrees < 3
    assert miss < 0.02
    # Loose bones stay with the body: limbs at their sockets, and the rest near them.
    pairs = [(truth["left_hip"], truth["pelvis"]), (truth["left_hip"], truth["right_hip"])]
    pairs += [(truth[f"{side}_shoulder"], name) for side, name in skeleton.strays.items()]
    for pair, slack in zip(pairs, (1e-3, 1e-3, 0.25, 0.25), strict=False):
        heads = matrices(obj, pair, FRAMES)[..., :3, 3]
        assert np.ptp(rot.length(heads[:, 0] - heads[:, 1])) < slack
    assert direction_errors(read(obj, FRAMES)[0].joints, FLAILING).max() < 3

    obj.animation_data_clear()
    for bone in obj.pose.bones:
        bone.matrix_basis.identity()
    animate(obj, WALK, 1)
    points = evaluate(obj, skeleton)
    speed = planted_speed(points, WALK)
    assert speed < 0.01
    assert points[-1, 0, 2] - points[0, 0, 2] > 0.3, "It walks the way that it faces."
    assert -0.01 < np.nanmin(points[..., 1]) < 0.12


def test_fingers_curl_with_no_hand_bone(add):
    skeleton = next(
        each
        for each in (mutate(seed, [palms_for_hands]) for seed in range(20))
        if each.children(each.children(each.ends["left_wrist"])[0])
    )
    obj = add(skeleton)
    palm = skeleton.children(skeleton.ends["left_wrist"])[0]
    first = skeleton.children(palm)[0]
    animate(obj, replace(WALK, hands=hold_shape("fist", len(WALK))), 1)
    aims = matrices(obj, [palm, first], [10])[0, :, :3, 1]
    assert np.degrees(rot.angle(*rot.unit(aims))) > 50


def test_a_stored_map_may_leave_out_hands_and_feet(scene):
    obj, truth = armatures.add_armature(Recipe())
    kept = {s: n for s, n in truth.items() if not s.endswith(("wrist", "ankle", "foot"))}
    store_map(obj, kept)
    animate(obj, FLAILING, 1, plant_feet=False)
    assert direction_errors(joints(obj, truth, FRAMES), FLAILING).max() < 0.5


@pytest.mark.parametrize("seed", range(6))
def test_the_body_is_found_among_helpers_with_no_parents_of_its_own(seed):
    skeleton = mutate(seed, [split_segments, loose_limbs][: 1 + seed % 2])
    skin, rng = list(skeleton.bones), skeleton.rng
    spares = {
        name: skeleton.add(None, skeleton.bones[name].head, skeleton.bones[name].tail)
        for name in skin
    }
    for name, spare in spares.items():
        skeleton.bones[spare].parent = spares.get(skeleton.bones[name].parent)
        skeleton.bones[name].parent = skeleton.add(None, *rng.uniform(-1, 2, (2, 3)))
    skin = [name for name in skin if name != skeleton.truth.get("root")]
    rig = skeleton.rig()
    bones = [rig.index[name] for name in skin]
    body = find_body(replace(rig, driven=frozenset(bones)), bones)
    truth = {slot: name for slot, name in skeleton.truth.items() if slot != "root"}
    assert find_bones(body).items() >= truth.items()
    assert set(body.names) - {find_bones(body).get("root")} == set(skin)
    assert body.under[[body.index[name] for name in skin], body.index[truth["pelvis"]]].all()


def test_a_skeleton_with_no_parents_at_all_is_mapped():
    rig, truth = build(Recipe(None, fingers=4, arm_drop=45))
    flat = rearrange(rig, dict.fromkeys(range(len(rig)), -1))
    assert find_bones(flat).items() >= truth.items()


@pytest.mark.parametrize(("system", "unit", "metres"), [("METRIC", 0.01, 0.01), ("NONE", 0.01, 1)])
def test_the_mannequin_is_life_size_in_the_scene_s_units(scene, system, unit, metres):
    scene.unit_settings.system, scene.unit_settings.scale_length = system, unit
    obj = add_mannequin(scene)
    bpy.context.view_layer.update()
    assert obj.children[0].dimensions.z * metres == pytest.approx(1.72, abs=0.03)
    assert obj.data.bones["head"].head_local.z * metres == pytest.approx(1.52, abs=0.03)
    assert tuple(obj.scale) == (1, 1, 1)
