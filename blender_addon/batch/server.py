"""A studio's side of `bad_core.batch.studio`: one request in, one answer out."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from bad_core import Motion
from bad_core.batch.settings import FORMATS, LIBRARIES, RENDERED, Look
from bad_core.batch.studio import ANSWER_MARK
from bad_core.errors import BadMotionError
from bad_core.solver.loops import remove_travel

from .. import rig
from . import exporting, filming, stage
from .characters import Character, bring_in
from .takes import performed


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    session, scratch = Session(), None
    with suppress(BrokenPipeError):
        for line in sys.stdin:
            request = json.loads(line)
            scratch = request["scratch"]
            answers.write(ANSWER_MARK + json.dumps(session.answer(request)).encode() + b"\n")
    # The input ends only when the run was killed, and could not tidy up itself.
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)


class Session:
    """Keeps the scene and the character loaded from one shot to the next."""

    def __init__(self) -> None:
        self._loaded: tuple[Look, str] | None = None
        self._character: Character

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        tasks: dict[str, Callable[..., dict[str, Any]]] = {
            "frame_rate": self.frame_rate,
            "check": self.check,
            "shoot": self.shoot,
            "try_opengl": self.try_opengl,
        }
        try:
            return tasks[request["task"]](Look(**request["look"]), **request["arguments"])
        except Exception as error:
            self._loaded = None
            ours = isinstance(error, BadMotionError)
            return {"error": str(error) if ours else f"Blender failed: {stage.cause_of(error)}"}

    def frame_rate(self, look: Look) -> dict[str, Any]:
        self._loaded = None
        return {"fps": rig.scene_fps(stage.open_scene(look))}

    def try_opengl(self, look: Look) -> dict[str, Any]:
        self._loaded = None
        stage.try_opengl()
        return {"works": True}

    def check(self, look: Look, character: str, formats: list[str]) -> dict[str, Any]:
        if not self._load(look, character).meshes and set(formats) & set(RENDERED):
            raise BadMotionError("The character has no mesh to film. Use one that is skinned.")
        return {"usable": True}

    def shoot(
        self, look: Look, character: str, clips: list[dict[str, Any]], base: str, formats: list[str]
    ) -> dict[str, Any]:
        figure, scene = self._load(look, character), bpy.context.scene
        paths = {kind: Path(base + FORMATS[kind]) for kind in formats}
        with performed(figure, clips) as takes:
            for kind in set(formats) & set(LIBRARIES):
                exporting.export_clips(figure, takes, paths[kind])
            take = takes[0]
            take.play()
            if "bvh" in paths:
                exporting.export_bvh(figure, take.frames, paths["bvh"])
            if "npz" in paths:
                motion, in_place = Motion.load(clips[0]["file"]), clips[0]["in_place"]
                (remove_travel(motion, loop=take.loop) if in_place else motion).save(paths["npz"])
            if set(formats) & {*RENDERED, "blend"}:
                filming.film(figure, take, Path(base), formats)
            return {
                "frames": len(take.frames),
                "fps": rig.scene_fps(scene),
                "inputs": figure.inputs,
                "warnings": [warning for take in takes for warning in take.warnings],
            }

    def _load(self, look: Look, character: str) -> Character:
        if self._loaded != (look, character):
            self._character = bring_in(stage.open_scene(look), character)
            self._loaded = look, character
        return self._character
