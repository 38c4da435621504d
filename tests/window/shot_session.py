"""A whole previs shot for test_window.py: stairs, a table, a chair, a handshake, and notes.

BAD_CAST names a .blend with armatures called Host and Guest, to play it in place of mannequins.
"""

import json
import os
import sys
import time
from pathlib import Path

import addon_utils
import bpy

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "addon"), str(HERE.parent.parent)]
REPORT, PYTHON = sys.argv[-2:]
addon_utils.enable("blender_addon", default_set=True)

import numpy as np  # noqa: E402
from addon_scenes import all_keys, places, poses  # noqa: E402
from blocked_shot import LANDING, MEETING, SEATED, build_set, stage  # noqa: E402
from window_driver import area, inside, play, screenshot, until  # noqa: E402
from window_steps import (  # noqa: E402
    character,
    finished,
    hand,
    on_lane,
    open_the_sidebar,
    raise_the_timeline,
    select,
    undo,
)

from blender_addon import rig, runtime  # noqa: E402
from blender_addon.jobs.runner import TaskRunner  # noqa: E402
from blender_addon.ui.live import Drag  # noqa: E402

figures = {}


def add_cast():
    if path := os.environ.get("BAD_CAST"):
        with bpy.data.libraries.load(path) as (stored, added):
            added.objects = stored.objects
        for obj in added.objects:
            if obj.type == "ARMATURE" or obj.find_armature():
                bpy.context.scene.collection.objects.link(obj)
            else:
                bpy.data.objects.remove(obj)
        return
    for name in ("Host", "Guest"):
        bpy.ops.bad_motion.add_mannequin()
        bpy.context.view_layer.objects.active.name = name


def joint(name, slot, frames):
    return places(character(name), rig.find_bone_map(character(name))[slot], frames)


def check_the_shot(late=0):
    seated = range(SEATED[0] + late, SEATED[1] + late, 10)
    hips = (joint("Host", "left_hip", seated) + joint("Host", "right_hip", seated)) / 2
    assert np.linalg.norm(hips - hips[0], axis=1).max() < 0.03
    assert np.linalg.norm(hips[0, :2] - bpy.data.objects["Chair"].location[:2]) < 0.1
    assert 0.03 < hips[0, 2] - LANDING - 0.45 < 0.16
    met = range(MEETING[0], MEETING[1], 3)
    host = joint("Host", "right_wrist", [frame + late for frame in met])
    assert np.linalg.norm(host - joint("Guest", "right_wrist", met), axis=1).max() < 0.22
    assert np.ptp(host[:, 2]) > 0.04


def block_the_shot():
    yield from raise_the_timeline(190)
    with inside("VIEW_3D"):
        add_cast()
        stage(character("Host"), character("Guest"), build_set())
        bpy.ops.ed.undo_push(message="Stage the shot")
    view = area("VIEW_3D").spaces.active
    view.region_3d.view_location, view.region_3d.view_distance = (2.4, 0, 1.3), 11
    view.region_3d.view_rotation = (0.8, 0.595, -0.045, -0.06)
    view.shading.color_type, view.overlay.show_bones = "OBJECT", False
    view.overlay.show_floor = view.overlay.show_relationship_lines = False
    colours = {"Guest": (0.3, 0.5, 1), "Host": (1, 0.5, 0.2), "Floor": (0.2,) * 3}
    colours["Landing"] = (0.35,) * 3
    for obj in bpy.context.scene.objects:
        obj.color = (*colours.get((obj.find_armature() or obj).name, (1, 1, 1)), 1)
    bpy.context.window_manager.bad_motion_blocks = True
    yield 0.3
    yield from hand.click("generate_blocks")
    start = time.process_time()
    yield from finished()
    figures["Blender's CPU seconds to generate"] = time.process_time() - start
    figures["warnings"] = [*TaskRunner.warnings.values()]
    check_the_shot()
    with inside("DOPESHEET_EDITOR"):
        bpy.ops.action.view_all()
    bpy.context.scene.frame_set(550)
    yield from screenshot("shot")


def nudge(name):
    """30 cm along X."""
    select(name)
    with inside("VIEW_3D"):
        bpy.ops.ed.undo_push(message="Select")
    yield from hand.move(300, 500)
    for key in ("G", "X"):
        yield from hand.press(key)
    for key, digit in (("ZERO", "0"), ("PERIOD", "."), ("THREE", "3")):
        hand.send(key, "PRESS", unicode=digit)
    yield from until(lambda: Drag.current and (Drag.current.updates or Drag.current.refusal), 200)
    assert not Drag.current.refusal, Drag.current.refusal
    yield from hand.press("RET")
    yield from until(lambda: Drag.current is None, 200)


def move_the_chair_and_the_meeting():
    yield from nudge("Chair")
    keys = [all_keys(character(name)) for name in ("Host", "Guest")]
    yield from nudge("Meeting")
    figures["warnings of the notes"] = [*TaskRunner.warnings.values()]
    check_the_shot()
    assert np.linalg.norm(joint("Host", "right_wrist", [550])[0, :2] - (3.6, -1.4)) < 0.12
    yield from undo()
    assert [all_keys(character(name)) for name in ("Host", "Guest")] == keys
    yield from hand.press("Z", ctrl=True, shift=True)


def hurry_the_drink():
    select("Host", "Guest")
    yield 0.3
    later = poses(character("Host"), range(411, 581, 13))
    yield from hand.drag(on_lane(345, name="Host"), on_lane(333, name="Host"))
    sooner = 345 - character("Host").bad_motion.blocks[2].frame_end
    assert sooner > 8
    assert (
        np.abs(poses(character("Host"), range(411 - sooner, 581 - sooner, 13)) - later).max() < 1e-3
    )
    yield from hand.drag(on_lane(450, name="Guest"), on_lane(438, name="Guest"))
    assert abs(450 - character("Guest").bad_motion.blocks[0].frame_end - sooner) < 2
    yield from screenshot("shot-retimed")
    if folder := os.environ.get("BAD_SCREENSHOTS"):
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/shot.blend", copy=True)


def session():
    yield from open_the_sidebar(PYTHON)
    for part in (block_the_shot, move_the_chair_and_the_meeting, hurry_the_drink):
        print(part.__name__, figures, flush=True)
        yield from part()
    result = {"finished": True, "last_worker": runtime.client().pid, **figures}
    Path(REPORT).write_text(json.dumps(result))


play(session())
