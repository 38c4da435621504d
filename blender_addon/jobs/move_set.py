"""A shot list as named actions on an armature, and its actions as a file for a game engine."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Action, ActionSlot, Object

from bad_core.batch.blender_calls import SERVE, ExportActions, NamedMotion
from bad_core.batch.options import LIBRARIES
from bad_core.batch.shots import Shot, read_shots
from bad_core.errors import BadMotionError
from bad_core.motion.facts import ClipFacts, describe_clip
from bad_core.paths import PACKAGE
from bad_core.worker.process import Process

from .. import rig, runtime
from ..batch.characters import find_meshes
from ..batch.clip_actions import compute_clip_keys
from ..batch.game_skeleton import measure_size
from ..keys import write_curves
from ..keys.actions import add_slot, assign, ensure_channels, list_curves
from ..keys.clip_marks import is_listed, is_untouched, mark_clip, mark_listed
from ..properties.character import check_version
from ..rig.binding import bind
from ..rig.evaluated_pose import read_parent_space
from ..rig.placement import compute_placement, list_read_bones
from .output import refresh_pose
from .runner import Outcome, Steps

MAX_CLIPS = 200
_START = 0  # Blender's own exporters put frame 0 at time 0.


def make_move_set(obj: Object, path: Path, seed: int, in_place: bool) -> Steps[Outcome]:
    """`seed` and `in_place` fill the cells that the list leaves empty."""
    check_version(obj)
    yield from rig.learn_controls(obj)
    rig.check(obj)
    listing = read_shots(path, {"seed": str(seed or ""), "in_place": "yes" * in_place})
    if listing.problems:
        raise BadMotionError(" ".join(listing.problems[:3]))
    if len(listing.shots) > MAX_CLIPS:
        raise BadMotionError(f"{path.name} has over {MAX_CLIPS} clips. Split it.")
    fps, size, placement = rig.scene_fps(bpy.context.scene), measure_size(obj), _place_at_rest(obj)
    made, warnings = [], []
    for shot in listing.shots:
        try:
            clip, notes = yield from _generate(shot, fps, size)
            keys = compute_clip_keys(obj, clip, _START, placement)
        except BadMotionError as error:
            raise BadMotionError(f"{shot.place}: {error}") from error
        made.append((clip, keys, describe_clip(clip.motion, loop=clip.loop, size=size)))
        warnings += [*(f"{shot.stem}: {note}" for note in notes), *keys.warnings]
        yield None
    warnings += _write_actions(obj, made, fps)
    return Outcome(f"Made {len(made)} actions from {path.name}", tuple(dict.fromkeys(warnings)))


def _generate(shot: Shot, fps: float, size: float) -> Steps[tuple[NamedMotion, list[str]]]:
    client, lengths = runtime.client(), {}
    for prompt in (shot.prompt, *(prompt for prompt, _ in shot.then)):
        asked = client.usual_seconds(prompt)
        yield asked
        lengths[prompt] = asked.result()
    request = shot.request(fps, {}, lengths.__getitem__, size)
    job = client.run([request])
    yield job
    (motion,) = job.result()
    clip = NamedMotion(shot.stem, motion, shot.loop, shot.in_place, request.constraints)
    return clip, job.warnings


def _place_at_rest(obj: Object) -> rig.Placement:
    """A set owes nothing to the pose that happens to be showing."""
    binding = bind(obj)
    rest = np.array([[binding.rest(obj, name) for name in list_read_bones(binding)]])
    placement = compute_placement(obj, binding, np.array([obj.matrix_world]), rest)
    return replace(placement, space=read_parent_space(obj, bpy.context.scene.frame_current))


def _write_actions(
    obj: Object, made: Sequence[tuple[NamedMotion, rig.Keys, ClipFacts]], fps: float
) -> list[str]:
    """An earlier run's action is replaced, unless the user has worked on it. The first plays."""
    data = obj.animation_data_create()
    if data.use_tweak_mode:
        raise BadMotionError("Leave tweak mode to make a move set.")
    slots = [add_slot(obj, ".Clip") for _ in made]
    try:
        for slot, (clip, keys, facts) in zip(slots, made, strict=True):
            write_curves(obj, keys.frames, keys.curves, channels=ensure_channels(slot))
            mark_clip(slot.id_data, facts, _START, fps, clip.in_place)
            mark_listed(slot)
    except BaseException:
        bpy.data.batch_remove([slot.id_data for slot in slots])
        raise
    if data.action:
        data.action.use_fake_user = True
    assign(obj, slots[0].id_data, slots[0].identifier)
    warnings = []
    for slot, (clip, _, _) in zip(slots, made, strict=True):
        action, old = slot.id_data, bpy.data.actions.get((clip.name, None))
        if old and old.users <= 1 and old.use_fake_user and is_untouched(old, slot.identifier):
            bpy.data.actions.remove(old)
        action.name, action.use_fake_user = clip.name, True
        if action.name != clip.name:
            warnings.append(f"'{clip.name}' was kept, so the new action is '{action.name}'.")
    refresh_pose()
    return warnings


def find_slots(obj: Object, whole_file: bool) -> list[ActionSlot]:
    """The armature's move set; or with `whole_file` or no set, every action that fits its bones."""
    fitting = [slot for action in bpy.data.actions if (slot := _find_slot(obj, action))]
    own = [slot for slot in fitting if slot.name_display == obj.name] or fitting
    listed = [slot for slot in own if is_listed(slot.id_data)]
    return fitting if whole_file else listed or own


def _find_slot(obj: Object, action: Action) -> ActionSlot | None:
    bones = {bone.path_from_id() for bone in obj.pose.bones}
    slots = sorted(action.slots, key=lambda slot: slot.name_display != obj.name)
    for slot in () if action.name.startswith(".") else slots:
        owners = {curve.data_path.rpartition(".")[0] for curve in list_curves(slot)}
        if 2 * len(owners & bones) > len(owners):
            return slot
    return None


def export_move_set(obj: Object, path: Path, preset: str, whole_file: bool) -> Steps[Outcome]:
    """Another Blender works on a saved copy, so this one neither freezes nor is changed."""
    if path.suffix[1:] not in LIBRARIES:
        raise BadMotionError(f"Can't export to {path.name}. End the name in .glb or .fbx.")
    bind(obj)
    scene, slots = bpy.context.scene, find_slots(obj, whole_file)
    if not slots:
        raise BadMotionError(f"'{obj.name}' has no actions. Make a move set, or generate a clip.")
    objects = [obj, *find_meshes(obj, list(scene.objects))]
    with TemporaryDirectory(prefix="bad-motion-") as folder:
        blend, saved = str(Path(folder, "character.blend")), {slot.id_data for slot in slots}
        bpy.data.libraries.write(blend, {*objects, *saved}, path_remap="ABSOLUTE", fake_user=True)
        call = ExportActions(
            blend,
            [each.name for each in objects],
            [(slot.id_data.name, slot.identifier) for slot in slots],
            (scene.render.fps, scene.render.fps_base),
            scene.unit_settings.scale_length,
            preset,
            str(path.absolute()),
        )
        with _prepare_blender(folder) as process:
            job = process.submit(call)
            yield job
            warnings = job.result()
    count = f"{len(slots)} clip{'s' * (len(slots) > 1)}"
    return Outcome(f"Exported {count} to {path.name}", tuple(warnings))


def _prepare_blender(folder: str) -> Process:
    """It gets settings of its own. One that read the user's, saved before the add-on was enabled,
    would delete the add-on's wheels."""
    blender = [bpy.app.binary_path, "-b", "--factory-startup", "--disable-autoexec"]
    program = blender if bpy.app.binary_path else [sys.executable]
    script = Path(__file__).parent.parent / "batch" / "script.py"
    own = {f"BLENDER_USER_{name}": folder for name in ("RESOURCES", "CONFIG", "EXTENSIONS")}
    environment = own | {"BAD_MOTION_CORE": str(PACKAGE.parent)}
    return Process("Blender", [*program, "-P", str(script), "--", SERVE, folder], environment)
