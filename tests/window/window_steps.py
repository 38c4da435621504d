"""What the sessions share. The add-on must be enabled before this is imported."""

import bpy
from window_driver import Hand, area, inside, region, until

from blender_addon.jobs.runner import TaskRunner
from blender_addon.ui.lane import find_lane

hand = Hand()


def character(name=None):
    armatures = (obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")
    return next(obj for obj in armatures if name in (None, obj.name))


def select(*names):
    for obj in bpy.context.scene.objects:
        obj.select_set(obj.name in names)
    bpy.context.view_layer.objects.active = bpy.data.objects[names[0]]


def settings():
    return bpy.context.scene.bad_motion


def finished():
    yield from until(lambda: TaskRunner.active is None, seconds=200)
    yield


def undo():
    view = region("VIEW_3D")
    yield from hand.move(view.x + 300, view.y + 100)
    yield from hand.press("Z", ctrl=True)


def read_lane():
    with inside("DOPESHEET_EDITOR"):
        return find_lane(bpy.context)


def on_lane(frame, kind="blocks", name=None):
    """The point over that frame in the first row of that kind."""
    lane = read_lane()
    item = next(item for item in lane.items if item.kind == kind and item.obj == character(name))
    return lane.region.x + lane.x_of(frame), lane.region.y + (item.bottom + item.top) / 2


def spans(name=None):
    return [(block.frame_start, block.frame_end) for block in character(name).bad_motion.blocks]


def raise_the_timeline(pixels):
    timeline = area("DOPESHEET_EDITOR")
    edge = (timeline.x + 400, timeline.y + timeline.height + 1)
    yield from hand.drag(edge, (edge[0], edge[1] + pixels))


def open_the_sidebar(python):
    bpy.context.preferences.addons["blender_addon"].preferences.python_path = python
    for obj in list(bpy.data.objects):
        bpy.data.objects.remove(obj)
    view = area("VIEW_3D").spaces.active
    view.show_region_ui, view.show_region_toolbar = True, False
    view.region_3d.view_location, view.region_3d.view_distance = (0.4, -1.2, 0.7), 6
    yield 0.3
    side = region("VIEW_3D", "UI")
    side.active_panel_category = "BAD Motion"
    side.tag_redraw()
    yield 0.3
