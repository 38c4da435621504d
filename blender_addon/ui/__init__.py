"""The sidebar, the timeline's lane of blocks, the viewport's overlay, and their menus."""

from . import dragging, insight, menus, panels, timeline, viewport

_PARTS = (insight, menus, panels, timeline, dragging, viewport)


def register() -> None:
    for part in _PARTS:
        part.register()


def unregister() -> None:
    for part in reversed(_PARTS):
        part.unregister()
