"""A session for test_window.py: docs/teaching.md, from an unfamiliar prompt to a removed file."""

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
from window_steps import character, finished, hand, open_the_sidebar, settings  # noqa: E402

from blender_addon import runtime  # noqa: E402
from blender_addon.jobs.runner import TaskRunner  # noqa: E402
from blender_addon.runtime import teacher  # noqa: E402
from blender_addon.ui.sections.teaching import BAD_MOTION_PT_teaching as Section  # noqa: E402

WORDS = "zorblax greeting"


def key_a_move():
    """A deep bow to one side, which is the user's own clip."""
    obj = character()
    obj.animation_data_create().action = bpy.data.actions.new("ZorblaxGreeting")
    spine = next(bone for bone in obj.pose.bones if "spine" in bone.name.lower())
    spine.rotation_mode = "QUATERNION"
    for frame, lean in ((1, 0), (6, 0), (26, 0.45), (32, 0.45), (52, 0), (57, 0)):
        spine.rotation_quaternion = 1, 0, 0, lean
        spine.keyframe_insert("rotation_quaternion", frame=frame)


def lean():
    """How far the head gets to one side of the hips."""
    scene, bones, found = bpy.context.scene, character().pose.bones, []
    head = next(bone for bone in bones if "head" in bone.name.lower())
    hips = next(bone for bone in bones if bone.name.lower() in ("hips", "pelvis"))
    for frame in range(1, settings().frame_end, 3):
        scene.frame_set(frame)
        found.append((abs((head.head - hips.head).x), frame))
    scene.frame_set(max(found)[1])
    return max(found)[0]


def generate():
    yield from hand.click("bad_motion.generate(")
    yield from finished()


def confirm(name):
    yield 0.5
    yield from screenshot(name)
    yield from hand.press("RET")


def session():
    bpy.utils.unregister_class(Section)
    Section.bl_options, Section.bl_order = set(), -1
    bpy.utils.register_class(Section)
    yield from open_the_sidebar(PYTHON)
    yield from hand.click("add_mannequin")
    settings().prompt = WORDS
    yield from generate()
    untaught = lean()
    yield from hand.click(f'words="{WORDS}"')
    yield 0.5
    yield from screenshot("teach-offered")
    yield from hand.press("ESC")

    key_a_move()
    shown = lean()
    for cancel in (True, False):
        yield from hand.click("bad_motion.teach()")
        yield from confirm("teach-dialog")
        start = time.monotonic()
        if cancel:
            yield from hand.click("cancel_teaching", across=0.8)
            assert not teacher.state.job and not runtime.list_taught()
    yield from until(lambda: teacher.state.job.progress > 0.3, 200)
    yield from screenshot("teach-running")
    yield from until(lambda: not teacher.state.job, 200)
    result = {"teaching_seconds": time.monotonic() - start}
    assert [entry.names for entry in runtime.list_taught()] == [(WORDS,)]

    character().animation_data.action = None
    settings().prompt = "she gives the Zorblax greeting"
    yield from generate()
    assert not any(TaskRunner.warnings.values())
    result["leans"] = untaught, shown, lean()
    assert abs(lean() - shown) < 0.5 * (shown - untaught)
    yield from screenshot("teach-used")

    yield from hand.click("remove_taught", across=0.79)
    yield from confirm("teach-remove")
    yield from until(lambda: not runtime.list_taught(), 5)
    yield from until(lambda: runtime.client().pid, 10)
    result.update(finished=True, last_worker=runtime.client().pid)
    Path(REPORT).write_text(json.dumps(result))


play(session())
