"""A mouse and keyboard for Blender's window. Each action is a generator that yields to redraw."""

import faulthandler
import os
import subprocess
import time
import traceback
from pathlib import Path

import bpy

_ROW = 17


def window():
    return bpy.context.window_manager.windows[0]


def area(kind):
    return next(found for found in window().screen.areas if found.type == kind)


def region(area_kind, kind="WINDOW"):
    return next(found for found in area(area_kind).regions if found.type == kind)


def inside(area_kind, kind="WINDOW"):
    place = {"area": area(area_kind), "region": region(area_kind, kind)}
    return bpy.context.temp_override(window=window(), **place)


class Hand:
    def __init__(self):
        self.x = self.y = 0
        self.seen = {}

    def send(self, kind, value, **more):
        window().event_simulate(kind, value, x=self.x, y=self.y, **more)

    def move(self, x, y):
        self.x, self.y = round(x), round(y)
        self.send("MOUSEMOVE", "NOTHING")
        yield

    def press(self, key, **modifiers):
        self.send(key, "PRESS", **modifiers)
        self.send(key, "RELEASE", **modifiers)
        yield
        yield

    def type(self, text):
        for letter in text:
            key = "SPACE" if letter == " " else letter.upper()
            self.send(key, "PRESS", unicode=letter)
            self.send(key, "RELEASE")
        yield from self.press("RET")

    def drag(self, start, end):
        yield from self.move(*start)
        self.send("LEFTMOUSE", "PRESS")
        yield
        yield from self.move(*end)
        self.send("LEFTMOUSE", "RELEASE")
        yield
        yield

    def click(self, wanted, across=0.4):
        """Click the sidebar's button whose Python command or data path contains `wanted`."""
        side = region("VIEW_3D", "UI")
        x = side.x + side.width * across
        rows = range(side.y + side.height - 40, side.y, -_ROW)
        yield
        for y in [*(y for y in rows if wanted in self.seen.get((x, y), "")), *rows]:
            yield from self.move(x + 1, y)
            yield from self.move(x, y)
            self.seen[x, y] = _under_mouse("VIEW_3D", "UI")
            if wanted in self.seen[x, y]:
                yield from self.press("LEFTMOUSE")
                return
        raise AssertionError(f"No button for {wanted} among {set(self.seen.values())}")

    def click_in_header(self, area_kind, wanted):
        header = region(area_kind, "HEADER")
        for x in range(header.x + header.width - 10, header.x, -20):
            yield from self.move(x, header.y + header.height / 2)
            if wanted in _under_mouse(area_kind, "HEADER"):
                yield from self.press("LEFTMOUSE")
                return
        raise AssertionError(f"No button for {wanted} in the header")


def _under_mouse(area_kind, kind):
    with inside(area_kind, kind):
        for copy in (bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button):
            if copy.poll():
                copy()
                return bpy.context.window_manager.clipboard
    return ""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Waited too long"
        yield 0.1
    yield


def screenshot(name):
    if folder := os.environ.get("BAD_SCREENSHOTS"):
        yield 0.3
        yield 0.3
        subprocess.run(["import", "-window", "root", Path(folder) / f"{name}.png"], check=True)


def play(steps):
    """Take one step for each turn of Blender's event loop, then quit."""

    def step():
        try:
            return next(steps) or 0.02
        except StopIteration:
            pass
        except Exception:
            traceback.print_exc()
            list(screenshot("failure"))
        with bpy.context.temp_override(window=window()):
            bpy.ops.wm.quit_blender()
        return None

    faulthandler.enable()  # A crash of Blender itself would say nothing of where it was.
    bpy.context.preferences.view.show_splash = False
    bpy.context.preferences.view.use_save_prompt = False
    bpy.context.preferences.view.show_tooltips = False
    bpy.app.timers.register(step, first_interval=1, persistent=True)
