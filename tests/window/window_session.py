"""The session that test_window.py runs inside Blender."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import addon_utils
import bpy

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "addon"), str(HERE.parent.parent)]
REPORT, PYTHON = sys.argv[-2:]

started = time.perf_counter()
addon_utils.enable("blender_addon", default_set=True)
result = {"enabling_seconds": time.perf_counter() - started, "finished": False}
assert "numpy" not in sys.modules, "Enabling should leave NumPy for later"

from addon_scenes import all_keys, keys_outside  # noqa: E402
from window_driver import area, inside, play, region, screenshot, until, window  # noqa: E402
from window_steps import (  # noqa: E402
    character,
    finished,
    hand,
    on_lane,
    open_the_sidebar,
    raise_the_timeline,
    read_lane,
    settings,
    spans,
    undo,
)

from blender_addon import runtime  # noqa: E402
from blender_addon.jobs.runner import TaskRunner  # noqa: E402


def generate():
    yield from screenshot("no-armature")
    yield from hand.click("add_mannequin")
    yield from hand.click("bad_motion.prompt")
    yield from hand.type("a person walks forward")
    assert settings().prompt == "a person walks forward"
    yield from hand.click("bad_motion.generate(")
    yield from finished()
    assert character().animation_data.action.frame_range[:] == (1, 96)
    assert spans() == [(1, 96)]
    bpy.context.scene.frame_set(40)
    lane = read_lane()
    assert 0 < lane.items[0].top <= lane.region.height - 19, "The frame numbers are covered"
    yield from screenshot("low-timeline")
    yield from raise_the_timeline(70)
    yield from screenshot("generate")


def inpaint_the_preview_range_and_undo():
    scene, before = bpy.context.scene, all_keys(character())
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 30, 70
    settings().prompt = "a person jumps"
    yield from hand.click_in_header("DOPESHEET_EDITOR", "inpaint_selection")
    yield from screenshot("inpaint")
    yield from hand.press("RET")
    yield from finished()
    after = all_keys(character())
    assert after != before
    assert keys_outside(after, 30, 70) == keys_outside(before, 30, 70)
    yield from undo()
    assert all_keys(character()) == before
    bpy.context.scene.use_preview_range = False


def read_a_warning_and_search_the_actions():
    with inside("VIEW_3D"):
        bpy.ops.bad_motion.inpaint(
            "INVOKE_DEFAULT", True, prompt="a person sits down", frame_start=40, frame_end=50
        )
    yield from finished()
    assert any(TaskRunner.warnings.values())
    yield from screenshot("warning")
    yield from undo()
    assert not TaskRunner.warnings

    chosen, folder = runtime.preferred_model, Path(REPORT).parent
    (folder / "config.json").write_text('{"actions": {"bow": "once", "throw a jab": "once"}}')
    runtime.preferred_model, prompt = lambda: str(folder), settings().prompt
    region("VIEW_3D", "UI").tag_redraw()
    yield from hand.click("search_actions", across=0.75)
    yield from screenshot("search")
    yield from hand.type("jab")
    assert settings().prompt == "throw a jab"
    runtime.preferred_model, settings().prompt = chosen, prompt


def choose_among_variations():
    before, actions = all_keys(character()), len(bpy.data.actions)
    settings().frame_start, settings().frame_end = 1, 96
    for ending in ("discard_takes", "keep_take"):
        yield from hand.click("bad_motion.variations", across=0.7)
        yield from finished()
        first = all_keys(character())
        yield from hand.click("animation_play", across=0.09)
        yield from hand.click("number=2", across=0.37)
        assert window().screen.is_animation_playing
        yield from hand.click("animation_play", across=0.09)
        second = all_keys(character())
        assert before != first != second
        bpy.context.scene.frame_set(40)
        yield from screenshot("variations")
        yield from hand.click(ending, across=0.4 if ending == "keep_take" else 0.7)
        assert all_keys(character()) == (second if ending == "keep_take" else before)
        assert len(bpy.data.actions) == actions


def start_a_long_job():
    settings().frame_start, settings().frame_end = 1, 30_000
    yield from hand.click("bad_motion.generate(")
    yield from until(lambda: runtime.client().state == "busy")


def cancel():
    before = all_keys(character())
    yield from start_a_long_job()
    yield from screenshot("progress")
    yield from hand.press("ESC")
    assert TaskRunner.active is None
    assert all_keys(character()) == before
    settings().frame_end = 96


def lay_out_blocks():
    for prompt in ("a person waves", "a person sits down"):
        yield from hand.move(*on_lane(50))
        with inside("DOPESHEET_EDITOR"):
            bpy.ops.bad_motion.add_block("INVOKE_DEFAULT", True)
        yield 0.2
        yield from hand.type(prompt)
        yield from hand.press("RET")
    assert [block.prompt for block in character().bad_motion.blocks][2] == "a person sits down"
    assert spans() == [(1, 96), (97, 168), (169, 240)]
    yield from hand.drag(on_lane(168), on_lane(158))
    yield from hand.drag(on_lane(200), on_lane(190))
    assert spans() == [(1, 96), (97, 158), (159, 230)]

    character().bad_motion.blocks[0].locked = True
    before = all_keys(character())
    yield from hand.move(*on_lane(120))
    yield from hand.press("RIGHTMOUSE")
    assert character().bad_motion.active_block == 1
    yield from screenshot("block-menu")
    yield from hand.press("G")
    yield from finished()
    after = all_keys(character())
    assert character().animation_data.action.frame_range[:] == (1, 230)
    assert keys_outside(after, 97, 230) == before

    bpy.context.scene.frame_set(130)
    with inside("VIEW_3D"):
        bpy.ops.bad_motion.mark_key_pose()
        bpy.ops.bad_motion.add_pin(limb="left_ankle", frame_start=190, frame_end=220)
    bpy.context.scene.frame_set(115)
    view = area("VIEW_3D").spaces.active.region_3d
    view.view_location, view.view_distance = (0.4, -2.6, 0.7), 8
    bpy.context.window_manager.bad_motion_blocks = True
    yield from screenshot("blocks")
    bpy.context.window_manager.bad_motion_blocks = False
    bpy.context.scene.frame_set(130)
    with inside("VIEW_3D"):
        bpy.ops.bad_motion.remove_constraint(kind="pins")
        bpy.ops.bad_motion.mark_key_pose(release=True)
    character().bad_motion.blocks.clear()
    with inside("VIEW_3D"):
        bpy.ops.ed.undo_push(message="Clear the blocks")


def time_a_ten_second_generation():
    """The longest single step, for the record: a shared test machine can't promise a time."""
    steps, advance = [], TaskRunner.advance

    def timed(run):
        started = time.perf_counter()
        outcome = advance(run)
        steps.append(time.perf_counter() - started)
        return outcome

    TaskRunner.advance = timed
    settings().frame_start, settings().frame_end = 1, 240
    yield from hand.click("bad_motion.generate(")
    yield from finished()
    TaskRunner.advance = advance
    result["longest_step_seconds"] = max(steps)


def survive_interruptions():
    yield from start_a_long_job()
    yield from undo()
    assert TaskRunner.active is None

    yield from start_a_long_job()
    before = all_keys(character())
    os.kill(runtime.client().pid, signal.SIGKILL)
    yield from finished()
    assert all_keys(character()) == before
    yield from screenshot("worker-died")
    yield from hand.press("ESC")  # The error's pop-up covers the button.

    settings().frame_end, settings().seed = 48, 77
    yield from hand.click("bad_motion.generate(")
    yield from finished()
    assert all_keys(character()) != before

    with inside("VIEW_3D"):
        bpy.ops.bad_motion.generate("INVOKE_DEFAULT")
    bpy.data.objects.remove(character())
    yield from finished()
    yield from hand.press("ESC")

    yield from hand.click("add_mannequin")
    yield from start_a_long_job()
    with inside("VIEW_3D"):
        bpy.ops.wm.read_homefile(use_empty=True)
    yield from finished()
    assert not bpy.data.actions


def disable_during_a_job():
    with inside("VIEW_3D"):
        bpy.ops.bad_motion.add_mannequin()
        bpy.ops.bad_motion.generate("INVOKE_DEFAULT", prompt="walk", frame_end=30_000)
    yield from until(lambda: runtime.client().state == "busy")
    worker = runtime.client().pid
    addon_utils.disable("blender_addon")
    yield 0.3
    # Blender lists the emptied handler of an unregistered operator as None.
    assert not any(window().modal_operators)
    assert not Path(f"/proc/{worker}").exists()
    addon_utils.enable("blender_addon")
    runtime.warm_up()
    result["last_worker"] = runtime.client().pid


def session():
    yield from open_the_sidebar(PYTHON)
    for part in (
        generate,
        inpaint_the_preview_range_and_undo,
        read_a_warning_and_search_the_actions,
        choose_among_variations,
        cancel,
        lay_out_blocks,
        time_a_ten_second_generation,
        survive_interruptions,
        disable_during_a_job,
    ):
        print(part.__name__, flush=True)
        yield from part()
    Path(REPORT).write_text(json.dumps({**result, "finished": True}))


play(session())
