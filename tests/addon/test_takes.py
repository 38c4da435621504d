"""What the user does while takes are undecided, and takes as version 1 stored them."""

import json

import bpy
import numpy as np
import pytest
from addon_scenes import all_keys, contents, fcurves, poses, push_down

ops = bpy.ops.bad_motion
JUMP = {"prompt": "a person jumps", "frame_start": 30, "frame_end": 70, "take_count": 2}
FRAMES = range(1, 97, 3)
HEAD = ('pose.bones["head"].rotation_quaternion', 1)


def same(expected):
    return pytest.approx(expected, abs=1e-5)


def key_head(obj, frame):
    head = obj.pose.bones["head"]
    head.rotation_quaternion = (0.75, 0.5, 0, 0)
    head.keyframe_insert("rotation_quaternion", frame=frame)


def decide(how):
    if how == "keep":
        ops.show_take(number=2)
        ops.keep_take()
    else:
        ops.discard_takes()


@pytest.mark.parametrize("how", ["keep", "discard"])
def test_keys_set_on_any_take_stay_in_the_users_own_action(walker, how):
    action = walker.animation_data.action
    action.asset_mark()
    old = all_keys(walker)
    ops.variations(**JUMP)
    for number, frames in ((1, (50, 200)), (0, (10, 55)), (2, (71,))):
        ops.show_take(number=number)
        for frame in frames:
            key_head(walker, frame)
    decide(how)

    keys = all_keys(walker)
    assert [frame for frame, value in keys[HEAD] if value == same(0.5)] == [10, 50, 55, 71, 200]
    assert list(bpy.data.actions) == [walker.animation_data.action] == [action]
    assert action.asset_data
    body = [name for name in old if "head" not in name[0]]
    assert all(keys[name] == old[name] for name in body) == (how == "discard")


@pytest.mark.parametrize("how", ["keep", "discard"])
@pytest.mark.parametrize("where", ["NEW", "STRIP", "an action of the user's"])
def test_keys_set_elsewhere_survive_saving(walker, tmp_path, where, how):
    ops.variations(**JUMP, destination=where if where.isupper() else "CURRENT")
    if not where.isupper():
        walker.animation_data.action = None
    key_head(walker, 200)
    decide(how)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    actions = contents(bpy.context.object)[0]
    assert any(key[0] == (200, 0.5) for keys in actions.values() for key in keys)
    assert "MannequinAction" in bpy.data.actions


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("destination", ["CURRENT", "NEW", "STRIP"])
def test_a_duplicate_decides_for_itself(walker, destination, linked):
    before = poses(walker, FRAMES)
    ops.variations(**JUMP, destination=destination)
    first = poses(walker, FRAMES)
    ops.show_take(number=2)
    second = poses(walker, FRAMES)
    walker.select_set(True)
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    ops.show_take(number=1)
    assert poses(walker, FRAMES) == same(second)
    ops.keep_take()
    bpy.context.view_layer.objects.active = walker
    ops.discard_takes()
    assert poses(walker, FRAMES) == same(before)
    assert poses(twin, FRAMES) == same(first)


@pytest.mark.parametrize("destination", ["CURRENT", "NEW", "STRIP"])
def test_bones_may_be_renamed_meanwhile(walker, destination):
    before = poses(walker, FRAMES)
    ops.variations(**JUMP, destination=destination)
    first = poses(walker, FRAMES)
    for number, name in ((0, "left_hip"), (2, "left_knee"), (1, "left_hip 0")):
        walker.data.bones[name].name = f"{name} {number}"
        ops.show_take(number=number)
    assert poses(walker, FRAMES) == same(first)
    walker.data.bones["pelvis"].name = 'the "hips"'
    ops.discard_takes()
    assert poses(walker, FRAMES) == same(before)


def test_the_released_file_opens_whole(scene, shared):
    expected = np.load(shared / "released/scene-0.1-poses.npz")

    def ends(obj):
        found = []
        for frame in expected["frames"]:
            bpy.context.scene.frame_set(int(frame))
            bones = [obj.pose.bones[name] for name in expected["bones"]]
            found.append(
                [obj.matrix_world @ getattr(b, e) for e in ("head", "tail") for b in bones]
            )
        return np.array(found)

    for ending, result in ((ops.keep_take, "take"), (ops.discard_takes, "before")):
        bpy.ops.wm.open_mainfile(filepath=str(shared / "released/scene-0.1.blend"))
        obj = bpy.context.view_layer.objects.active = bpy.data.objects["Mannequin"]
        assert ends(obj) == same(expected["take"])
        ops.show_take(number=0)
        assert ends(obj) == same(expected["before"])
        ops.show_take(number=1)
        ending()
        assert ends(obj) == same(expected[result])
        assert bpy.data.actions.keys() == ["MannequinAction"]
    staging = obj.bad_motion
    assert [(block.seed, block.up_to_date) for block in staging.blocks] == [(0, True), (7, True)]
    staging.waypoints[0].target.location.x += 1
    assert [block.up_to_date for block in staging.blocks] == [False, True]


def store_as_version_1(obj, destination):
    """Two takes of frames 30 to 70, the second shown, each an action of its own."""
    data, takes = obj.animation_data, obj.bad_motion.takes
    original, slot = data.action, data.action_slot.identifier
    values = {c.data_path: list(obj.path_resolve(c.data_path)) for c in fcurves(obj)}
    stack = {"action_blend_type": "REPLACE", "action_extrapolation": "HOLD", "action_influence": 1}
    before = {"animated": True, "values": values, "stack": stack, "slot": slot}
    if destination == "STRIP":
        push_down(obj)
        before["track"], data.action_extrapolation = data.nla_tracks[0].name, "NOTHING"
    for seed in (3, 4):
        take = takes.actions.add()
        take.action, take.slot, take.seed = original.copy(), slot, seed
        data.action, data.action_slot = take.action, take.action.slots[slot]
        for fcurve in fcurves(obj):
            for key in reversed(fcurve.keyframe_points):
                if 30 <= key.co.x <= 70:
                    key.co.y = key.period = key.co.y + seed / 50
                elif destination == "STRIP":
                    fcurve.keyframe_points.remove(key)
    takes.original, takes.destination, takes.title, takes.shown = original, destination, "Hop", 2
    takes.before, takes.request, obj.bad_motion.version = json.dumps(before), "null", 1


@pytest.mark.parametrize("how", ["keep", "discard"])
@pytest.mark.parametrize("destination", ["CURRENT", "NEW", "STRIP"])
def test_takes_of_version_1_can_still_be_decided(walker, destination, how):
    before, stored = poses(walker, FRAMES), contents(walker)
    store_as_version_1(walker, destination)
    shown = poses(walker, FRAMES)
    ops.show_take(number=1)
    assert poses(walker, FRAMES) not in (same(shown), same(before))
    decide(how)
    assert poses(walker, FRAMES) == same(shown if how == "keep" else before)
    assert how == "keep" or contents(walker) == stored


@pytest.mark.parametrize("keyed_by_hand", [False, True])
@pytest.mark.parametrize("how", ["keep", "discard"])
def test_version_1_strip_takes_over_no_animation_hold_their_ends(walker, how, keyed_by_hand):
    store_as_version_1(walker, "STRIP")
    takes, tracks = walker.bad_motion.takes, walker.animation_data.nla_tracks
    tracks.remove(tracks[0])
    bpy.data.actions.remove(takes.original)
    stored = json.loads(takes.before) | {"animated": False, "slot": None, "track": None}
    takes.before = json.dumps(stored)
    if keyed_by_hand:
        key_head(walker, 85)
    shown = poses(walker, FRAMES)
    ops.show_take(number=2)
    assert poses(walker, FRAMES) == same(shown)
    decide(how)
    if how == "keep":
        assert poses(walker, FRAMES) == same(shown)
    else:
        assert walker.animation_data is None


@pytest.mark.parametrize("how", ["keep", "discard"])
def test_keys_set_by_hand_on_version_1_takes_stay(walker, how):
    original = walker.animation_data.action
    store_as_version_1(walker, "CURRENT")
    first, second = (take.action for take in walker.bad_motion.takes.actions)
    for action, frame in ((original, 72), (first, 200), (second, 5)):
        walker.animation_data.action = action
        key_head(walker, frame)
    decide(how)
    assert [frame for frame, value in all_keys(walker)[HEAD] if value == 0.5] == [5, 72, 200]
