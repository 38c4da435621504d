"""What the script does in Blender: direct a run, or answer a run's `blender_calls`."""

import argparse
import shutil
from pathlib import Path

import bpy

from bad_core.batch.blender_calls import SERVE, CheckCharacter, Footage, FrameRate, Shoot, TryOpenGL
from bad_core.batch.options import FORMATS, LIBRARIES, RENDERED, RenderSettings
from bad_core.cli import exit_status, render
from bad_core.errors import BadMotionError
from bad_core.motion.travel import remove_travel
from bad_core.request import Progress
from bad_core.worker.server import Service, serve

from .. import rig, runtime
from . import exports, scene_setup
from .characters import Character, load_character
from .clip_actions import key_clips
from .footage import film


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
        self._loaded: dict[tuple[RenderSettings, str], Character] = {}

    def answer(self, call: FrameRate | TryOpenGL | CheckCharacter | Shoot, _: Progress) -> object:
        # Only a call that ends well leaves a character to be used again.
        loaded, self._loaded = self._loaded, {}
        try:
            if isinstance(call, FrameRate):
                return rig.scene_fps(scene_setup.open_scene(call.settings))
            if isinstance(call, TryOpenGL):
                scene_setup.try_opengl()
                return None
            key = call.settings, call.character
            character = loaded.get(key) or load_character(scene_setup.open_scene(key[0]), key[1])
            if not character.meshes and set(call.formats) & set(RENDERED):
                raise BadMotionError("The character has no mesh to film. Use one that is skinned.")
            footage = _shoot(character, call) if isinstance(call, Shoot) else None
        except RuntimeError as error:
            raise BadMotionError(f"Blender failed: {scene_setup.explain_error(error)}") from error
        self._loaded = {key: character}
        return footage


def _shoot(character: Character, call: Shoot) -> Footage:
    paths = {kind: Path(call.base + FORMATS[kind]) for kind in call.formats}
    with key_clips(character, call.clips) as actions:
        for kind in paths.keys() & LIBRARIES:
            exports.export_clips(character, actions, paths[kind])
        action, clip = actions[0], call.clips[0]
        action.play()
        if "bvh" in paths:
            exports.export_bvh(character, action.frames, paths["bvh"])
        if "npz" in paths:
            motion = remove_travel(clip.motion, loop=clip.loop) if clip.in_place else clip.motion
            motion.save(paths["npz"])
        if paths.keys() & {*RENDERED, "blend"}:
            film(character, action, Path(call.base), call.formats)
        warnings = [warning for each in actions for warning in each.warnings]
        fps = rig.scene_fps(bpy.context.scene)
        return Footage(len(action.frames), fps, character.inputs, warnings)
