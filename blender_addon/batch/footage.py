"""A take as frames, a video, the tiles of a contact sheet, or a .blend that is ready to render."""

from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Scene

from bad_core.batch.options import FORMATS

from . import camera
from .characters import Character
from .clip_actions import ClipAction
from .floor import add_floor_and_sun, flatten_shadows
from .scene_setup import override, soften_edges

_TILES = 8
_UPRIGHT_TILE = (200, 250)
_WIDE_TILE = 400
_SIDES = ("resolution_x", "resolution_y")


def film(character: Character, take: ClipAction, base: Path, formats: Collection[str]) -> None:
    """Write `base` with each format's suffix. Gifs and sheets are left as folders of PNGs."""
    scene, frames = bpy.context.scene, take.frames
    origin, ahead = take.placement.to_world(np.array([[0.0, 0, 0], [0, 0, 1]]))
    axes = camera.aim_camera(ahead - origin)
    follows = scene.camera is None and bool(character.meshes)
    # A loop's last frame is its first again, and would show as a hitch.
    shown = frames[:-1] if take.loop else frames

    with ExitStack() as stack:
        stack.enter_context(override(scene, frame_end=shown[-1], frame_step=1))
        shadows = None
        if follows:
            outlines = camera.outlines(scene, character.meshes, frames, axes)
            seen = {obj for obj in scene.objects if obj.type == "MESH" and obj.visible_get()}
            if all(obj.hide_render for obj in seen - {*character.meshes}):
                path = outlines.mean(axis=1) * (1, 1, 0) + (0, 0, origin[2])
                scale = float(np.linalg.norm(ahead - origin))
                stack.enter_context(add_floor_and_sun(scene, path, scale, axes))
                if scene.render.engine == "BLENDER_WORKBENCH":
                    shadows = flatten_shadows(scene, character.meshes, origin[2] + 0.002 * scale)
        with ExitStack() as wide:
            if follows:
                wide.enter_context(camera.follow(scene, outlines, frames, axes, loop=take.loop))
            if "blend" in formats:
                save_blend(Path(f"{base}{FORMATS['blend']}"))
            if shadows:
                stack.enter_context(shadows)
            folder, video = (Path(f"{base}{FORMATS[kind]}") for kind in ("png", "mp4"))
            if {"gif", "png"} & set(formats):
                _render(scene, shown, folder, small_files="png" in formats)
                if "mp4" in formats:
                    _encode(scene, folder, video)
            elif "mp4" in formats:
                _render_video(scene, video)
        if "sheet" in formats:
            size = _UPRIGHT_TILE
            if not follows:
                size = _WIDE_TILE, round(_WIDE_TILE / camera.read_aspect(scene))
            tile = {"resolution_x": size[0], "resolution_y": size[1], "resolution_percentage": 100}
            stack.enter_context(override(scene.render, **tile))
            if follows:
                outlines = camera.outlines(scene, character.meshes, frames, axes)
                stack.enter_context(camera.follow(scene, outlines, frames, axes, loop=take.loop))
            moments = np.linspace(shown[0], shown[-1], _TILES).round().astype(int).tolist()
            _render(scene, moments, Path(f"{base}.tiles"), small_files=False)


def save_blend(path: Path) -> None:
    scene = bpy.context.scene
    scene.frame_set(scene.frame_start)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True, relative_remap=False)


def _render(scene: Scene, frames: Collection[int], folder: Path, *, small_files: bool) -> None:
    render = scene.render
    picture = {"media_type": "IMAGE"} if bpy.app.version >= (5,) else {}
    colours = "RGBA" if render.film_transparent else "RGB"
    with (
        _without_stamps(scene),
        override(render.image_settings, **picture, file_format="PNG", color_mode=colours),
        override(render.image_settings, compression=40 if small_files else 0),
    ):
        for number, frame in enumerate(frames, start=1):
            scene.frame_set(frame)
            bpy.ops.render.render()
            bpy.data.images["Render Result"].save_render(str(folder / f"{number:05}.png"))


def _encode(source: Scene, folder: Path, path: Path) -> None:
    names = sorted(file.name for file in folder.iterdir())
    scene = bpy.data.scenes.new("Encoder")
    try:
        strips = scene.sequence_editor_create().strips
        strip = strips.new_image("Frames", str(folder / names[0]), 1, 1)
        for name in names[1:]:
            strip.elements.append(name)
        scene.sequence_editor.use_cache_raw = scene.sequence_editor.use_cache_final = False
        scene.frame_end = len(names)
        scene.view_settings.view_transform = "Standard"
        for name in (*_SIDES, "resolution_percentage", "fps", "fps_base"):
            setattr(scene.render, name, getattr(source.render, name))
        scene.render.dither_intensity = 0
        _render_video(scene, path)
    finally:
        bpy.data.scenes.remove(scene)


def _render_video(scene: Scene, path: Path) -> None:
    render, share = scene.render, scene.render.resolution_percentage
    # H.264 needs even sides.
    size = {name: getattr(render, name) * share // 200 * 2 for name in _SIDES}
    media = {"media_type": "VIDEO"} if bpy.app.version >= (5,) else {}
    # A preview spends as long in the slower encoder as in drawing.
    pace = "REALTIME" if render.engine == "BLENDER_WORKBENCH" else "GOOD"
    with (
        _without_stamps(scene),
        soften_edges(scene),
        override(render, **size, resolution_percentage=100, filepath=str(path), use_border=False),
        override(render.image_settings, **media, file_format="FFMPEG", color_mode="RGB"),
        override(render.ffmpeg, format="MPEG4", codec="H264", audio_codec="NONE"),
        override(render.ffmpeg, constant_rate_factor="HIGH", ffmpeg_preset=pace),
    ):
        bpy.ops.render.render(animation=True, scene=scene.name)


def _without_stamps(scene: Scene) -> AbstractContextManager[None]:
    """Dates and render times in a file would make every run's differ."""
    stamps = [name for name in dir(scene.render) if name.startswith("use_stamp_")]
    return override(
        scene.render, **({} if scene.render.use_stamp else dict.fromkeys(stamps, False))
    )
