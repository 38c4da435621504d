"""Asking Blender to draw its windows again."""

import bpy


def redraw(*kinds: str) -> None:
    """Every region, or only the regions and areas of these types."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if not kinds or region.type in kinds or area.type in kinds:
                    region.tag_redraw()
