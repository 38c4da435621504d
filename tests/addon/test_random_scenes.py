"""The promise, on scenes put together at random: the range plays the motion and the rest stays."""

from contextlib import suppress

import bpy
import numpy as np
import pytest
from addon_scenes import add_empty, all_keys, contents, fcurves, places, poses, push_down
from mathutils import Euler

from bad_core import Motion

ops = bpy.ops.bad_motion


def cycles(obj, rng):
    mode = rng.choice(["REPEAT", "REPEAT_OFFSET", "MIRROR"])
    for fcurve in fcurves(obj):
        fcurve.modifiers.new("CYCLES").mode_after = mode


def noise(obj, rng):
    for fcurve in fcurves(obj)[int(rng.integers(7, 12)) :: 9]:
        modifier = fcurve.modifiers.new("NOISE")
        modifier.strength, modifier.scale = 0.4, 9


def samples(obj, rng):
    for fcurve in fcurves(obj)[:: int(rng.integers(1, 4))]:
        fcurve.convert_to_samples(1, 61)
    obj.animation_data.action.update_tag()


def muted(obj, rng):
    paths = sorted({fcurve.data_path for fcurve in fcurves(obj)})[:: int(rng.integers(1, 6))]
    for fcurve in fcurves(obj):
        fcurve.mute = fcurve.data_path in paths


def extrapolated(obj, _rng):
    for fcurve in fcurves(obj)[:3]:
        fcurve.extrapolation = "LINEAR"


def manual_range(obj, _rng):
    action = obj.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 5, 40


def object_travel(obj, rng):
    for frame in range(1, 62, rng.choice([1, 60])):
        obj.location.x = frame / 40
        obj.keyframe_insert("location", frame=frame)


def strip(obj, rng):
    made = push_down(obj)
    made.scale, made.repeat = rng.choice([1, 1, 1.5]), rng.choice([1, 1, 2])
    made.extrapolation = rng.choice(["HOLD", "HOLD_FORWARD", "NOTHING"])
    made.frame_start_ui += rng.choice([0, 0, 7])


def head_keys(obj, rng):
    head = obj.pose.bones["head"]
    for frame in (1, 90):
        head.rotation_quaternion = Euler(rng.normal(0, 0.2, 3)).to_quaternion()
        head.keyframe_insert("rotation_quaternion", frame=frame)


def blended(obj, rng):
    data = obj.animation_data
    data.action_blend_type = rng.choice(["REPLACE", "COMBINE"])
    data.action_extrapolation = rng.choice(["HOLD", "HOLD_FORWARD", "NOTHING"])
    data.action_influence = rng.choice([1, 0.5])


def nla_off(obj, _rng):
    # With nothing playing at all, the new end poses would rightly hold.
    obj.animation_data.use_nla = obj.animation_data.action is None


def moving_parent(obj, _rng):
    obj.parent = add_empty("Boat", {1: (0, 0, 0), 200: (15, 5, 0)})


def solo(obj, _rng):
    for track in obj.animation_data.nla_tracks[:1]:
        track.is_solo = True


def tweak(obj, _rng):
    data = obj.animation_data
    for track in data.nla_tracks[:1]:
        data.nla_tracks.active, track.select, track.strips[0].select = track, True, True
        data.use_tweak_mode = True


def held_root(obj, _rng):
    obj.pose.bones["root"].constraints.new("COPY_LOCATION").target = add_empty("Post")


def stretched(_obj, _rng):
    bpy.context.scene.render.frame_map_new = 150


WORKING = (
    *(cycles, noise, samples, muted, extrapolated, manual_range, object_travel),
    *(strip, head_keys, blended, nla_off, moving_parent),
)
REFUSABLE = (solo, tweak, held_root, stretched)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """A sway to build scenes on, and a glide of 1.5 m with the left arm up to key into them."""
    from bad_core.motion.rotations import from_rotation_vector

    folder, rng = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    swing = np.sin(np.linspace(0, 9, 61))[:, None, None] * rng.normal(0, 0.1, (22, 3))
    root = np.linspace((0, 0.95, 0), (0, 0.95, 1), 61)
    Motion(root, from_rotation_vector(swing)).save(folder / "sway.npz")
    turns = np.zeros((21, 22, 3))
    turns[:, 16, 2] = 1.3
    root = np.linspace((0, 0.95, 0), (0, 0.95, 1.5), 21)
    Motion(root, from_rotation_vector(turns)).save(folder / "glide.npz")
    return folder


def random_scene(obj, rng, clips):
    bpy.context.scene.render.fps = 20
    ops.apply_motion(filepath=str(clips / "sway.npz"), frame_start=1, plant_feet=False)
    chosen = [add for add in WORKING if rng.random() < (0.5 if add is strip else 0.22)]
    chosen += [add for add in REFUSABLE if rng.random() < 0.07]
    for add in chosen:
        add(obj, rng)
    return chosen


def watch(obj, start, end):
    """The seams, and frames from all over the animation and beyond it."""
    frames = [*np.arange(1, start, 2.5), start - 0.5, end + 0.5, *np.arange(end + 1, 130, 3.5)]
    return poses(obj, [float(frame) for frame in frames])


@pytest.mark.parametrize("seed", range(40))
def test_a_motion_plays_in_its_range_alone_or_nothing_changes(character, clips, seed):
    rng = np.random.default_rng(seed)
    chosen = random_scene(character, rng, clips)
    start = int(rng.integers(12, 36))
    end, options = start + 20, {"destination": rng.choice(["CURRENT", "CURRENT", "STRIP"])}
    options |= {"tolerance": 0.005} if rng.random() < 0.2 else {}
    before, stored = watch(character, start, end), contents(character)

    try:
        ops.apply_motion(
            filepath=str(clips / "glide.npz"), frame_start=start, plant_feet=False, **options
        )
    except RuntimeError as error:
        assert "Traceback" not in str(error)
        assert set(chosen) & set(REFUSABLE), (chosen, error)
        assert contents(character) == stored
    else:
        frames = range(start, end + 1)
        wrist, head, hips = (places(character, b, frames) for b in ("left_wrist", "head", "pelvis"))
        if character.parent:
            hips -= places(character, None, frames)
        assert (wrist - head)[:, 2].min() > 0.2, chosen
        speeds = np.linalg.norm(np.diff(hips, axis=0), axis=1)
        assert speeds == pytest.approx(1.5 / 20, abs=0.01), chosen
    assert np.abs(watch(character, start, end) - before).max() < 1e-3, chosen


@pytest.mark.parametrize("seed", range(100, 110))
def test_takes_leave_the_rest_alone_and_are_discarded_without_a_trace(character, clips, seed):
    rng = np.random.default_rng(seed)
    chosen = random_scene(character, rng, clips)
    before, stored, keys = watch(character, 20, 50), contents(character), all_keys(character)
    with suppress(RuntimeError if set(chosen) & set(REFUSABLE) else ()):
        ops.variations(prompt="a person waves", frame_start=20, frame_end=50, take_count=2)
        ops.show_take(number=2)
        assert np.abs(watch(character, 20, 50) - before).max() < 1e-3, chosen
        ops.discard_takes()
    assert (contents(character), all_keys(character)) == (stored, keys), chosen
