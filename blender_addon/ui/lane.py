"""The strip along the bottom of the timeline in which the blocks lie."""

from dataclasses import dataclass

from bpy.types import Context, Object, PropertyGroup, Region

from ..properties.staging import armature_of

# In pixels at an interface scale of 1.
_HEIGHT, _SCROLL_BAR, _MARKERS, _GRIP = 22, 15, 42, 6


@dataclass(frozen=True)
class Lane:
    obj: Object
    region: Region
    bottom: float
    top: float
    scale: float

    def x_of(self, frame: float) -> float:
        return float(self.region.view2d.view_to_region(frame, 0, clip=False)[0])

    def frame_at(self, x: float) -> float:
        return float(self.region.view2d.region_to_view(x, 0)[0])

    def edges(self, span: PropertyGroup) -> tuple[float, float]:
        return self.x_of(span.frame_start - 0.5), self.x_of(span.frame_end + 0.5)

    def hit(self, x: float, y: float) -> tuple[int, str] | None:
        """The index of the block at a point, and which part of it: "START", "END" or "BODY"."""
        for index, block in enumerate(self.obj.bad_motion.blocks):
            left, right = self.edges(block)
            if self.bottom <= y <= self.top and left <= x < right:
                grip = min(_GRIP * self.scale, (right - left) / 4)
                return index, "START" if x < left + grip else "END" if x > right - grip else "BODY"
        return None


def lane_of(context: Context) -> Lane | None:
    obj, space = armature_of(context), context.space_data
    shown = space.mode in ("TIMELINE", "DOPESHEET", "ACTION") and context.region.type == "WINDOW"
    if not (obj and shown and context.scene.bad_motion.show_overlays):
        return None
    scale = context.preferences.system.ui_scale
    markers = space.show_markers and context.scene.timeline_markers
    bottom = (_MARKERS if markers else _SCROLL_BAR) * scale
    return Lane(obj, context.region, bottom, bottom + _HEIGHT * scale, scale)
