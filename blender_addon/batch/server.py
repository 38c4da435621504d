"""What the script does in Blender: direct a run, or answer a run's `blender_calls`."""

import argparse
import shutil
from pathlib import Path

import bpy

from bad_core.batch.blender_calls import (
    SERVE,
    CheckCharacter,
    ExportActions,
    FrameRate,
    Shoot,
    TryOpenGL,
)
from bad_core.batch.options import RENDERED, RenderSettings
from bad_core.cli import exit_status, render
from bad_core.errors import BadMotionError
from bad_core.request import Progress
from bad_core.worker.server import Service, serve

from .. import rig, runtime
from . import scene_setup
from .saved_actions import export_actions
from .shooter import Shooter


def main(words: list[str], script: Path) -> int:
    if words[:1] == [SERVE]:
        serve(lambda: Service(ShotServer().answer, {}), lambda: shutil.rmtree(words[1], True))
    parser = argparse.ArgumentParser(prog=f"blender -b [scene.blend] -P {script.name} --")
    render.add_arguments(parser)
    scene = Path(bpy.data.filepath) if bpy.data.filepath else None
    parser.set_defaults(scene=scene, blender=bpy.app.binary_path or None)
    args = parser.parse_args(words)
    args.model = args.model or runtime.preferred_model() or None
    return exit_status(
        lambda: render.render(args, script.resolve(), runtime.new_client(args.model, args.device))
    )


class ShotServer:
    """Keeps the scene and the character loaded from one shot to the next."""

    def __init__(self) -> None:
        self._loaded: dict[tuple[RenderSettings, str], Shooter] = {}

    def answer(
        self,
        call: FrameRate | TryOpenGL | CheckCharacter | Shoot | ExportActions,
        progress: Progress,
    ) -> object:
        # Only a call that ends well leaves a character to be used again.
        loaded, self._loaded = self._loaded, {}
        try:
            if isinstance(call, FrameRate):
                return rig.scene_fps(scene_setup.open_scene(call.settings))
            if isinstance(call, TryOpenGL):
                scene_setup.try_opengl()
                return None
            if isinstance(call, ExportActions):
                return export_actions(call, progress)
            key = call.settings, call.character
            shooter = loaded.get(key) or Shooter(*key)
            if not shooter.character.meshes and set(call.formats) & set(RENDERED):
                raise BadMotionError("The character has no mesh to film. Use one that is skinned.")
            answer = shooter.shoot(call) if isinstance(call, Shoot) else shooter.size
        except RuntimeError as error:
            raise BadMotionError(f"Blender failed: {scene_setup.explain_error(error)}") from error
        self._loaded = {key: shooter}
        return answer
