"""A session for test_window.py: a ready list is made and exported with the mouse alone."""

import json
import sys
import time
from pathlib import Path

import addon_utils
import bpy

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent.parent)]
REPORT, PYTHON = sys.argv[-2:]
addon_utils.enable("blender_addon", default_set=True)

from window_driver import play, screenshot, until  # noqa: E402
from window_steps import hand, open_the_sidebar, undo  # noqa: E402

from blender_addon import runtime  # noqa: E402
from blender_addon.jobs.runner import TaskRunner  # noqa: E402
from blender_addon.ui.sections.move_set import BAD_MOTION_PT_move_set as Section  # noqa: E402

result = {}


def wait(name):
    """Notes the longest that Blender's own thread was busy between two redraws."""
    yield from until(lambda: TaskRunner.active, 10)
    result[name] = 0
    while TaskRunner.active:
        before = time.thread_time()
        yield
        result[name] = max(result[name], time.thread_time() - before)


def session():
    bpy.utils.unregister_class(Section)
    Section.bl_options, Section.bl_order = set(), -1
    bpy.utils.register_class(Section)
    yield from open_the_sidebar(PYTHON)
    yield from hand.click("add_mannequin")
    yield from hand.click("bystander.csv")
    yield from wait("longest_pause_making")
    made = bpy.data.actions.keys()
    assert len(made) > 3
    yield from screenshot("move-set")

    yield from hand.click("export_move_set(engine='GODOT'", across=0.2)
    windows = bpy.context.window_manager.windows
    yield from until(lambda: len(windows) == 2, 10)
    yield 0.5
    (browser,) = windows[1].screen.areas
    chosen = browser.spaces.active.params
    assert chosen.filename == "character.glb"
    chosen.directory = bytes(Path(REPORT).parent)
    yield 0.5
    yield from screenshot("move-set-export")
    with bpy.context.temp_override(window=windows[1], area=browser):
        bpy.ops.file.execute()
    yield from wait("longest_pause_exporting")
    assert Path(REPORT).with_name("character.glb").stat().st_size > 100_000
    assert bpy.data.actions.keys() == made

    yield from undo()
    assert not bpy.data.actions and bpy.data.objects
    result.update(finished=True, last_worker=runtime.client().pid)
    Path(REPORT).write_text(json.dumps(result))


play(session())
