"""A shot for test_window.py: a chair, two characters, and notes on the timing."""

import json
import math
import sys
from pathlib import Path

import addon_utils
import bpy

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "addon"), str(HERE.parent.parent)]
REPORT, PYTHON = sys.argv[-2:]
addon_utils.enable("blender_addon", default_set=True)

import numpy as np  # noqa: E402
from addon_scenes import all_keys, places, poses  # noqa: E402
from furniture import build, chair  # noqa: E402
from window_driver import area, inside, play, region, screenshot  # noqa: E402
from window_steps import (  # noqa: E402
    character,
    finished,
    hand,
    on_lane,
    open_the_sidebar,
    raise_the_timeline,
    read_lane,
    select,
    spans,
    undo,
)

from blender_addon import runtime  # noqa: E402

ops = bpy.ops.bad_motion


def add_character(name, location, turn, *blocks):
    ops.add_mannequin()
    obj = bpy.context.view_layer.objects.active
    obj.name, obj.location, obj.rotation_euler.z = name, location, turn
    for prompt, start, end, *part in blocks:
        ops.add_block(prompt=prompt, frame_start=start, frame_end=end, part=[*part, "ALL"][0])


def stage_the_shot():
    yield from raise_the_timeline(150)
    build("Chair", chair(), (-1.8, 0.2, 0), turn=0.7)
    with inside("VIEW_3D"):
        add_character("Bo", (3.4, -1.5, 0), -math.pi / 2, ("a person walks", 1, 59))
        ops.add_block(prompt="a person stands", frame_start=101, frame_end=245)
        ops.add_look_at(target="Chair", frame_start=170, frame_end=245)
        add_character(
            "Ada",
            (-2.2, -1.5, 0),
            math.pi / 2,
            ("a person walks", 1, 59),
            ("a person walks and sits down", 101, 200),
            ("a person sits", 201, 245),
            ("a person drinks", 201, 245, "UPPER_BODY"),
        )
        select("Ada", "Chair")
        ops.add_seat(frame_start=195, frame_end=245)
        select("Ada", "Bo")
        ops.meet(frame_start=60, frame_end=100)
        bpy.ops.ed.undo_push(message="Stage the shot")
    view = area("VIEW_3D").spaces.active.region_3d
    view.view_location, view.view_distance = (0.8, -0.6, 0.7), 6
    view.view_rotation = (0.8, 0.58, 0.09, 0.125)
    bpy.context.window_manager.bad_motion_blocks = True
    yield 0.3
    assert {item.obj.name for item in read_lane().items} == {"Ada", "Bo"}


def generate_both_as_one_step():
    shakes = bpy.data.actions.keys()
    yield from hand.click("generate_blocks")
    yield from finished()
    yield from undo()
    assert bpy.data.actions.keys() == shakes
    yield from hand.press("Z", ctrl=True, shift=True)
    assert all_keys(character("Ada"))
    assert all_keys(character("Bo"))
    hips = places(character("Ada"), "pelvis", range(195, 246, 10))
    assert np.linalg.norm(hips - hips[0], axis=1).max() < 0.03
    assert np.linalg.norm(hips[0, :2] - (-1.8, 0.2)) < 0.15
    for name, frame in (("meet", 80), ("seat", 225)):
        bpy.context.scene.frame_set(frame)
        yield from screenshot(name)


def retime_by_dragging():
    keys, later = all_keys(character("Ada")), poses(character("Ada"), range(101, 246, 9))
    yield from hand.drag(on_lane(100, name="Ada"), on_lane(90, name="Ada"))
    assert sorted(spans("Ada"))[1:3] == [(60, 90), (91, 190)]
    assert character("Ada").bad_motion.seats[0].frame_start == 185
    assert np.abs(poses(character("Ada"), range(91, 236, 9)) - later).max() < 1e-3
    yield from screenshot("retimed")
    yield from undo()
    assert (all_keys(character("Ada")), sorted(spans("Ada"))[1]) == (keys, (60, 100))


def drag_marks():
    stored = character("Bo").bad_motion
    yield from hand.drag(on_lane(60, "waypoints", "Bo"), on_lane(55, "waypoints", "Bo"))
    yield from hand.drag(on_lane(80, "pins", "Bo"), on_lane(84, "pins", "Bo"))
    assert stored.waypoints[0].frame == 55
    assert (stored.pins[0].frame_start, stored.pins[0].frame_end) == (64, 104)

    bpy.context.scene.frame_set(20)
    with inside("VIEW_3D"):
        ops.mark_key_pose()
    pose = poses(character("Ada"), [20])
    yield 0.3
    yield from hand.drag(on_lane(20, "pose", "Ada"), on_lane(28, "pose", "Ada"))
    assert [item.start for item in read_lane().items if item.kind == "pose"] == [28]
    assert np.abs(poses(character("Ada"), [28]) - pose).max() < 1e-3


def keep_the_panel_with_a_target_selected():
    select("Ada Hand")
    bpy.context.window_manager.bad_motion_blocks = False
    yield from hand.click("new_seed", across=0.82)
    assert {item.obj.name for item in read_lane().items} == {"Ada"}
    yield from screenshot("target-selected")
    side = region("VIEW_3D", "UI")
    yield from hand.move(side.x + 80, hand.y - 113)
    yield from hand.press("LEFTMOUSE")
    yield from screenshot("constraints")


def session():
    yield from open_the_sidebar(PYTHON)
    for part in (
        stage_the_shot,
        generate_both_as_one_step,
        retime_by_dragging,
        drag_marks,
        keep_the_panel_with_a_target_selected,
    ):
        print(part.__name__, flush=True)
        yield from part()
    Path(REPORT).write_text(json.dumps({"finished": True, "last_worker": runtime.client().pid}))


play(session())
