"""Notes for test_window.py: a take follows its marks while they are dragged."""

import json
import os
import subprocess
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
from addon_scenes import all_keys, contents, places, poses  # noqa: E402
from bpy_extras.view3d_utils import location_3d_to_region_2d  # noqa: E402
from furniture import build, chair  # noqa: E402
from window_driver import area, inside, play, region, screenshot, until  # noqa: E402
from window_steps import character, hand, open_the_sidebar, select, settings, undo  # noqa: E402

from blender_addon import runtime  # noqa: E402
from blender_addon.ui import ghosts  # noqa: E402
from blender_addon.ui.live import Drag  # noqa: E402
from blender_addon.ui.trail_handles import find_handles  # noqa: E402

ops, figures = bpy.ops.bad_motion, {}
FILM = os.environ.get("BAD_RECORD") and Path(os.environ["BAD_SCREENSHOTS"])


def on_screen(point):
    view = region("VIEW_3D")
    return np.add(location_3d_to_region_2d(view, view.data, point), (view.x, view.y))


def film():
    if FILM:
        yield
        name = FILM / f"film-{len([*FILM.glob('film-*')]):03}.bmp"
        subprocess.run(["import", "-window", "root", name], check=True)


def grab(name):
    """Blender's own Move, along the floor."""
    select(name)
    with inside("VIEW_3D"):
        bpy.ops.ed.undo_push(message="Select")
    yield from hand.move(*on_screen(bpy.data.objects[name].location))
    yield from hand.press("G")
    yield from hand.press("Z", shift=True)


def lead_to(place, steps=8):
    for point in np.linspace((hand.x, hand.y), place, steps + 1)[1:]:
        yield from hand.move(*point)
        yield from until(lambda: Drag.current and (Drag.current.ghosts or Drag.current.refusal))
        yield from film()


def settled():
    while Drag.current:
        yield 0.002


def from_pelvis():
    joints = poses(character(), range(1, 241, 4))[..., :3, 3]
    return joints - joints[:, [character().pose.bones.find("pelvis")]]


def make_a_take():
    build("Chair", chair(), (2.9, -0.2, 0), turn=-0.9)
    with inside("VIEW_3D"):
        ops.add_mannequin()
        character().location, character().rotation_euler.z = (-4.2, 0, 0), np.pi / 2
        ops.add_waypoint(frame=85, location=(-0.6, 0, 0))
        ops.generate(prompt="a person walks", frame_start=1, frame_end=240)
    view = area("VIEW_3D").spaces.active
    view.show_region_ui, view.overlay.show_text = False, False
    view.region_3d.view_location, view.region_3d.view_distance = (-0.5, 0, 0.6), 8
    view.region_3d.view_rotation = (0.866, 0.5, 0, 0)
    yield 0.3


def draw_plainly(plainly):
    """With no graphics card, smoothing and the grid take longer than all that is measured."""
    view = area("VIEW_3D").spaces.active
    bpy.context.preferences.system.viewport_aa = "OFF" if plainly else "FXAA"
    bpy.context.preferences.system.use_overlay_smooth_wire = not plainly
    view.overlay.show_floor = view.overlay.show_axis_x = view.overlay.show_axis_y = not plainly
    view.shading.show_object_outline = view.overlay.show_outline_selected = not plainly


def wave_the_mouse(steps=40):
    """Leaves the seconds that each step took, by the clock, on the main thread and on all."""
    (x, y), start = (
        (hand.x, hand.y),
        np.array([time.monotonic(), time.thread_time(), time.process_time()]),
    )
    for step in range(1, steps + 1):
        hand.x, hand.y = x, y - step % 20
        hand.send("MOUSEMOVE", "NOTHING")
        yield 0.001
    return (np.array([time.monotonic(), time.thread_time(), time.process_time()]) - start) / steps


def drag_a_waypoint():
    keys, before = all_keys(character()), from_pelvis()
    draw_plainly(True)
    settings().live = False
    yield from grab("Waypoint")
    seconds, _, whole = yield from wave_the_mouse(20)
    figures["not live: redraws a second, CPU ms each"] = 1 / seconds, 1e3 * whole
    yield from hand.press("ESC")
    settings().live = True
    yield from grab("Waypoint")
    yield from lead_to(on_screen((-0.6, -0.1, 0)), 2)
    updates = Drag.current.updates
    seconds, own, whole = 40 * (yield from wave_the_mouse(40))
    updates = Drag.current.updates - updates
    figures["ghost updates a second"] = updates / seconds
    figures["main thread ms an update"] = 1e3 * own / updates
    figures["CPU ms an update, with drawing"] = 1e3 * whole / updates
    assert updates > 15
    yield from lead_to(on_screen((-0.6, -0.3, 0)), 2)
    yield from screenshot("dragging")
    assert all_keys(character()) == keys
    start, own = time.monotonic(), time.thread_time()
    hand.send("LEFTMOUSE", "PRESS")
    hand.send("LEFTMOUSE", "RELEASE")
    yield from settled()
    figures["seconds from release to keys"] = time.monotonic() - start
    figures["of them on the main thread"] = time.thread_time() - own

    mark, bent = bpy.data.objects["Waypoint"].location.copy(), all_keys(character())
    figures["waypoint moved, m"] = abs(mark.y)
    figures["pose change, m"] = float(np.linalg.norm(from_pelvis() - before, axis=-1).mean())
    assert abs(mark.y + 0.3) < 0.05 and figures["pose change, m"] < 0.03
    assert np.linalg.norm(places(character(), "pelvis", [85])[0, :2] - mark[:2]) < 0.02
    yield from undo()
    assert all_keys(character()) == keys
    assert bpy.data.objects["Waypoint"].matrix_world.translation.y == 0
    yield from hand.press("Z", ctrl=True, shift=True)
    assert all_keys(character()) == bent
    assert bpy.data.objects["Waypoint"].matrix_world.translation == mark


def cancel_a_drag_that_went_too_far():
    draw_plainly(False)
    bpy.context.scene.frame_set(30)
    character().pose.bones["left_elbow"].rotation_quaternion = (0.5, 0.5, 0.5, 0.5)
    stored = contents(character())
    yield from grab("Waypoint")
    yield from lead_to(on_screen((0, 1, 0)), 2)
    for key, digit in (("SIX", "6"), ("ZERO", "0")):
        hand.send(key, "PRESS", unicode=digit)
    yield from until(lambda: Drag.current.refusal)
    yield from screenshot("refused")
    yield from hand.press("ESC")
    yield from settled()
    assert contents(character()) == stored and bpy.context.scene.frame_current == 30
    assert character().pose.bones["left_elbow"].rotation_quaternion[:] == (0.5,) * 4


def the_newest_drag_wins():
    yield from grab("Waypoint")
    yield from lead_to(on_screen((-0.6, 0.4, 0)), 2)
    for key in ("RET", "G", "X"):
        hand.send(key, "PRESS")
        hand.send(key, "RELEASE")
        yield 0.001
    yield from hand.move(hand.x + 25, hand.y)
    yield from hand.press("RET")
    yield from settled()
    mark = bpy.data.objects["Waypoint"].location
    assert mark.x > -0.5
    assert np.linalg.norm(places(character(), "pelvis", [85])[0, :2] - mark[:2]) < 0.02


def drag_with_the_move_tool():
    with inside("VIEW_3D"):
        bpy.ops.wm.tool_set_by_id(name="builtin.move")
    mark = bpy.data.objects["Waypoint"].location
    for beside in (2, 0):
        yield from hand.move(*(on_screen(mark) + beside))
    hand.send("LEFTMOUSE", "PRESS")
    for _ in range(2):
        yield from hand.move(hand.x - 12, hand.y)
    yield from lead_to((hand.x - 12, hand.y), 1)
    hand.send("LEFTMOUSE", "RELEASE")
    yield from settled()
    assert np.linalg.norm(places(character(), "pelvis", [85])[0, :2] - mark[:2]) < 0.02
    mark[:] = (-0.6, 0, 0)
    with inside("VIEW_3D"):
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")


def direct_the_shot():
    with inside("VIEW_3D"):
        select(character().name, "Chair")
        ops.add_seat(frame_start=230, frame_end=240)
        ops.generate(prompt="a person walks and sits down", frame_start=1, frame_end=240)
    for old in FILM.glob("film-*") if FILM else ():
        old.unlink()
    for name, frame, ways in (
        ("Waypoint", 85, [(-0.6, -1.2, 0), (-0.5, 0.9, 0)]),
        ("Chair", 235, [(2.5, -1.4, 0)]),
    ):
        bpy.context.scene.frame_set(1)
        yield from grab(name)
        for place in ways:
            yield from lead_to(on_screen(place))
        yield from hand.press("LEFTMOUSE")
        yield from settled()
        yield from film()
        hips = places(character(), "pelvis", [frame])[0]
        assert np.linalg.norm(hips[:2] - bpy.data.objects[name].location[:2]) < 0.1


def drag_the_trail():
    select(character().name)
    bpy.context.scene.frame_set(1)
    yield 0.2
    with inside("VIEW_3D"):
        bpy.ops.ed.undo_push(message="Select")
        frame, place = min(find_handles(bpy.context).items(), key=lambda h: abs(h[0] - 125))
    hips, keys, view = (
        places(character(), "pelvis", [frame]),
        all_keys(character()),
        region("VIEW_3D"),
    )
    bpy.context.scene.frame_set(1)
    for beside in (3, 0):
        yield from hand.move(view.x + place.x + beside, view.y + place.y)
    yield from screenshot("handles")
    hand.send("LEFTMOUSE", "PRESS")
    yield
    yield from hand.move(hand.x, hand.y - 6)
    yield from lead_to((hand.x, hand.y - 30))
    hand.send("LEFTMOUSE", "RELEASE")
    yield
    yield from settled()
    moved = (places(character(), "pelvis", [frame]) - hips)[0]
    assert moved[1] < -0.3 and abs(moved[2]) < 0.05
    for frame in range(1, 241, 8) if FILM else ():
        bpy.context.scene.frame_set(frame)
        yield from film()
    yield from undo()
    assert all_keys(character()) == keys


def show_ghosts():
    with inside("VIEW_3D"):
        for frame in (20, 230):
            bpy.context.scene.frame_set(frame)
            ops.mark_key_pose()
        ops.variations(prompt="a person dances", frame_start=100, frame_end=170, take_count=3)
    bpy.context.scene.frame_set(135)
    stored = contents(character())
    settings().ghost_key_poses = settings().ghost_takes = True
    yield from until(lambda: [each[2] for each in ghosts.list_ghosts(character())] == [0, 2, 3])
    yield from screenshot("ghosts")
    assert contents(character()) == stored


def session():
    yield from open_the_sidebar(PYTHON)
    for part in (
        make_a_take,
        drag_a_waypoint,
        cancel_a_drag_that_went_too_far,
        the_newest_drag_wins,
        drag_with_the_move_tool,
        direct_the_shot,
        drag_the_trail,
        show_ghosts,
    ):
        print(part.__name__, figures, flush=True)
        yield from part()
    result = {"finished": True, "last_worker": runtime.client().pid, **figures}
    Path(REPORT).write_text(json.dumps(result))


play(session())
