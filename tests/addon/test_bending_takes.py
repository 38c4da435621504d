"""Bending the take that is playing to marks that have moved, and reading ghosts."""

import bpy
import numpy as np
import pytest
from addon_scenes import add_empty, all_keys, contents, fcurves, keys_outside, places, poses

from blender_addon.jobs.bending import list_bends
from blender_addon.jobs.ghost_poses import read_key_poses, read_takes
from blender_addon.ui.ghost_shapes import shape_bent_take

ops = bpy.ops.bad_motion
FRAMES = range(1, 97, 3)


def add_waypoint(obj, frame):
    ops.add_waypoint(frame=frame, location=places(obj, "pelvis", [frame])[0] * (1, 1, 0))
    entry = obj.bad_motion.waypoints[-1]
    entry.action = obj.animation_data.action
    return entry.target


def move(target, by):
    target.location = np.add(target.location, by)
    bpy.context.view_layer.update()


def from_pelvis(obj):
    joints = poses(obj, FRAMES)[..., :3, 3]
    return joints - joints[:, [obj.pose.bones.find("pelvis")]]


def test_the_ghosts_and_the_keys_are_the_same_take_over_the_moved_waypoint(walker):
    mark, _ = add_waypoint(walker, 45), add_waypoint(walker, 85)
    before, keys = from_pelvis(walker), all_keys(walker)
    camera = add_empty("Camera", {1: (0, 0, 0), 96: (5, 0, 0)})
    stored, camera.location.z = contents(walker), 2
    (bend,) = list_bends([mark])
    list(bend.read())
    bend.preview()
    move(mark, (0.3, 0, 0))
    ghosts = shape_bent_take(bend, bend.preview())
    assert (contents(walker), camera.location.z) == (stored, 2)

    ops.bend(target=mark.name)
    hips = places(walker, "pelvis", range(1, 97))
    assert np.linalg.norm(hips[44, :2] - mark.location[:2]) < 0.02
    assert np.abs(ghosts.trail - hips)[:, :2].max() < 0.05
    assert np.linalg.norm(ghosts.points[: ghosts.marked].mean(axis=0) - hips[44]) < 0.25
    assert np.linalg.norm(from_pelvis(walker) - before, axis=-1).mean() < 0.03
    assert keys_outside(all_keys(walker), 2, 84) == keys_outside(keys, 2, 84)
    assert walker.bad_motion.blocks[0].up_to_date


def test_a_bend_stops_at_the_users_keys_and_at_locked_blocks(walker):
    mark = add_waypoint(walker, 50)
    next(c for c in fcurves(walker) if '"head"' in c.data_path).keyframe_points[19].co.y += 0.02
    walker.bad_motion.blocks[0].frame_end = 79
    ops.add_block(prompt="walks", frame_start=80, frame_end=96)
    walker.bad_motion.blocks[1].locked = True
    keys = all_keys(walker)
    move(mark, (0.2, 0, 0))
    ops.bend()
    assert keys_outside(all_keys(walker), 21, 79) == keys_outside(keys, 21, 79)
    assert all_keys(walker) != keys
    stored = contents(walker)
    with pytest.raises(RuntimeError, match=r"Your own keys hold .* frame 20"):
        ops.bend(frame=20, offset=(0.1, 0, 0))
    with pytest.raises(RuntimeError, match="is locked"):
        ops.bend(frame=90, offset=(0.1, 0, 0))
    move(mark, (30, 0, 0))
    with pytest.raises(RuntimeError, match="too short to get there"):
        ops.bend()
    assert contents(walker) == stored


def test_the_hips_and_a_pin_go_where_they_are_dragged(walker):
    hips = places(walker, "pelvis", [30])[0]
    ops.bend(frame=30, offset=(0.1, 0, -0.15))
    assert places(walker, "pelvis", [30])[0] - hips == pytest.approx((0.1, 0, -0.15), abs=0.02)
    wrist = places(walker, "left_wrist", [70])[0] + (0, 0, 0.3)
    ops.add_pin(limb="left_wrist", frame_start=70, frame_end=71, location=wrist)
    bpy.context.scene.frame_set(60)
    ops.mark_key_pose()
    posed = poses(walker, [60])
    ops.bend()
    assert np.linalg.norm(places(walker, "left_wrist", [70])[0] - wrist) < 0.01
    assert poses(walker, [60]) == pytest.approx(posed, abs=1e-5)


def test_ghosts_of_takes_and_key_poses_are_where_those_play_and_change_nothing(walker):
    ops.variations(prompt="a person jumps", frame_start=30, frame_end=70, take_count=2)
    stored = contents(walker)
    motions, frames, placement = read_takes(walker)
    assert (contents(walker), walker.bad_motion.takes.shown) == (stored, 1)
    ops.show_take(number=2)
    hips = places(walker, "pelvis", frames)
    first, second = (np.abs(placement.to_world(m.root) - hips).max() for m in motions)
    assert second < 0.02 and second < first
    motion, placement = read_key_poses(walker, [30, 70])
    assert np.abs(placement.to_world(motion.root) - hips[[0, -1]]).max() < 0.02
