"""One character in one scene, and the files that are made of its shots."""

from functools import cached_property
from hashlib import sha256
from pathlib import Path

from bad_core.batch.blender_calls import Footage, NamedMotion, Shoot
from bad_core.batch.options import FORMATS, LIBRARIES, RENDERED, RenderSettings
from bad_core.formats.baked_clips import BakedClip
from bad_core.motion.facts import describe_clip
from bad_core.motion.travel import remove_travel
from bad_core.worker.messages import Kind, encode

from .. import rig
from ..keys.clip_marks import mark_clip
from .baking import bake_clip
from .characters import load_character, skip_skinning
from .clip_actions import key_clip
from .exports import Exporter
from .footage import film
from .game_skeleton import measure_size
from .presets import PRESETS
from .scene_setup import open_scene

_MOST_KEPT_BYTES = 2**28


class Shooter:
    def __init__(self, settings: RenderSettings, character: str) -> None:
        scene = open_scene(settings)
        self.character = load_character(scene, character)
        self.size = measure_size(self.character.armature)
        self._preset, self._fps = PRESETS[settings.preset], rig.scene_fps(scene)
        self._placement = rig.find_placement(self.character.armature, [scene.frame_start])
        self._baked: dict[bytes, BakedClip] = {}
        """Kept for the file that combines them."""

    @cached_property
    def _exporter(self) -> Exporter:
        return Exporter(self.character, self._preset)

    def shoot(self, call: Shoot) -> Footage:
        paths = {kind: Path(call.base + FORMATS[kind]) for kind in call.formats}
        exported = [paths[kind] for kind in (*LIBRARIES, "bvh") if kind in paths]
        first, warnings = call.clips[0], list[str]()
        facts = describe_clip(first.motion, loop=first.loop, size=self.size)
        if "npz" in paths:
            motion = first.motion
            (remove_travel(motion, loop=first.loop) if first.in_place else motion).save(
                paths["npz"]
            )
        if exported:
            with skip_skinning(self.character):
                clips = [self._bake(clip, warnings) for clip in call.clips]
            for path in exported:
                self._exporter.write(clips, path)
        if paths.keys() & {*RENDERED, "blend"}:
            with key_clip(self.character.armature, first, self._placement) as take:
                mark_clip(take.action, facts, take.frames[0], self._fps, first.in_place)
                film(self.character, take, Path(call.base), call.formats)
                warnings += take.warnings
        return Footage(len(first.motion), self._fps, self.character.inputs, warnings, facts)

    def _bake(self, clip: NamedMotion, warnings: list[str]) -> BakedClip:
        key = sha256(encode(Kind.CALL, 0, clip)[1]).digest()
        if key not in self._baked:
            if sum(each.moves.nbytes for each in self._baked.values()) > _MOST_KEPT_BYTES:
                self._baked.clear()
            skeleton = self._exporter.skeleton
            facts = describe_clip(clip.motion, loop=clip.loop, size=self.size)
            with key_clip(self.character.armature, clip, self._placement) as take:
                self._baked[key] = bake_clip(
                    self.character, skeleton, clip.name, take.frames, facts, clip.in_place
                )
                warnings += take.warnings
        return self._baked[key]
