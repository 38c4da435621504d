from dataclasses import replace

import numpy as np
import pytest
from built_rigs import NAMINGS, Recipe, build, recipes
from hypothesis import assume, given, settings

from bad_core import BadMotionError
from bad_core.formats.bone_map_file import load_map, save_map
from bad_core.retarget.bone_map import check_map
from bad_core.retarget.mapping import find_bones
from bad_core.retarget.names import hints
from bad_core.retarget.slots import REQUIRED


def without(rig, *names):
    kept = np.flatnonzero(~rig.under[:, [rig.index[name] for name in names]].any(1)).tolist()
    parents = tuple(kept.index(rig.parents[b]) if rig.parents[b] >= 0 else -1 for b in kept)
    names = tuple(rig.names[bone] for bone in kept)
    return replace(rig, names=names, parents=parents, rest=rig.rest[kept], tails=rig.tails[kept])


@settings(max_examples=150)
@given(recipes)
def test_any_convention_is_mapped(recipe):
    # With no toes, no tails and no names, nothing tells a loose foot from an unused IK target.
    assume(not (recipe.loose_feet and recipe.stray_axes and not recipe.toes))
    rig, truth = build(recipe)
    found = find_bones(rig)
    slots = [
        *REQUIRED,
        "head",
        *(slot for slot in ("root", "left_collar", "left_foot") if slot in truth),
    ]
    assert {slot: found.get(slot) for slot in slots} == {slot: truth[slot] for slot in slots}
    check_map(rig, found)


@pytest.mark.parametrize("naming", ["mixamo", "unreal", "smpl", "daz", "mmd"])
def test_names_tell_left_from_right_where_shape_cannot(naming):
    rig, truth = build(Recipe(naming, toes=False, stray_axes=True, turn=(0, 0, 180)))
    assert find_bones(rig)["left_wrist"] == truth["left_wrist"]


def test_hints_read_many_spellings():
    assert hints("mixamorig:LeftForeArm") == {"left", "forearm"}
    assert hints("DEF-upper_arm.R") == {"right", "upper_arm"}
    assert hints("左足首") == {"left", "foot"}
    assert hints("左足ＩＫ") == {"left", "thigh", "extra"}
    assert hints("Headband") == set()


@pytest.mark.parametrize("naming", [None, *list(NAMINGS)[:1]])
@pytest.mark.parametrize("extras", [{}, {"fingers": True, "end_bones": True}, {"arm_drop": 60}])
@pytest.mark.parametrize(("joint", "lack"), [("hip", "no legs"), ("collar", "no arms")])
def test_missing_limbs_are_named(naming, extras, joint, lack):
    rig, truth = build(Recipe(naming, **extras))
    with pytest.raises(BadMotionError, match=f"it has {lack}"):
        find_bones(without(rig, truth[f"left_{joint}"], truth[f"right_{joint}"]))


def test_a_quadruped_is_refused():
    rig, truth = build(Recipe(arm_drop=0))
    rest, hips = rig.rest.copy(), rig.heads[rig.index[truth["pelvis"]]]
    trunk = rig.under[:, rig.index["rig:Spine"]]
    x, y, z = (rig.heads[trunk] - hips).T
    side = np.clip(x, -0.18, 0.18)
    rest[trunk, :3, 3] = hips + np.stack([side, -z, y - 1.5 * np.abs(x - side)], axis=-1)
    with pytest.raises(BadMotionError, match="quadruped"):
        find_bones(replace(rig, rest=rest))


def test_a_single_bone_is_refused():
    rig, truth = build(Recipe())
    with pytest.raises(BadMotionError, match="no arms and no legs"):
        find_bones(without(rig, "rig:Spine", truth["left_hip"], truth["right_hip"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"left_knee": "nope"}, "no such bone"),
        ({"left_knee": "rig:RightLeg"}, "as both"),
        ({"left_knee": "rig:LeftUpLeg", "left_hip": "rig:LeftLeg"}, "hanging from"),
        ({"left_knee": ""}, "has no left shin"),
    ],
)
def test_a_wrong_map_is_explained(change, message):
    rig, _ = build(Recipe())
    bones = {slot: name for slot, name in (find_bones(rig) | change).items() if name}
    with pytest.raises(BadMotionError, match=message):
        check_map(rig, bones)


def test_presets_keep_any_names(tmp_path):
    bones = find_bones(build(Recipe("mmd"))[0])
    save_map(bones, tmp_path / "map.json")
    assert load_map(tmp_path / "map.json") == bones


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Could not read"),
        ('{"version": 1, "bones": {"pel', "Could not read"),
        ("[" * 60_000, "Could not read"),
        (" " * 2**21, "limit"),
        ("[]", "not a bone map"),
        ('{"version": 2, "bones": {}}', "newer"),
        ('{"version": 1, "bones": {"pelvis": NaN}}', "bad entry"),
        ('{"version": 1, "bones": {"tail": "a"}}', "bad entry"),
    ],
    ids=range(8),
)
def test_bad_presets_are_refused(tmp_path, text, message):
    (tmp_path / "map.json").write_text(text)
    with pytest.raises(BadMotionError, match=message):
        load_map(tmp_path / "map.json")
