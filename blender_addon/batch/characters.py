"""Bringing a character into the scene, at rest and ready to be animated."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import bpy
from bpy.types import Object, Scene
from mathutils import Matrix

from bad_core.batch.shots import MANNEQUIN
from bad_core.errors import BadMotionError

from .. import rig
from ..rig.mannequin import add_mannequin
from ..smpl_body import add_smpl_body
from .scene_setup import explain_error, override


@dataclass(frozen=True)
class Character:
    armature: Object
    meshes: list[Object]
    """The visible meshes that move with it."""
    inputs: list[str]
    """Every other file that it and the scene draw on."""


def load_character(scene: Scene, source: str) -> Character:
    """`source` is a `Shot.character`. The default is the scene's humanoid, or the mannequin."""
    path, inputs = Path(source), []
    if path.is_absolute():
        armature = _from_file(scene, path)
        inputs = _buffers(path) if path.suffix.lower() == ".gltf" else []
    elif source and source != MANNEQUIN:
        armature = scene.objects.get(source)
        if armature is None or armature.type != "ARMATURE":
            raise BadMotionError(
                f"The character {source!r} is neither a file nor an armature in the scene. "
                "Give a file's path with its suffix, or the armature's exact name."
            )
    else:
        armature = (None if source else _from_scene(scene)) or add_mannequin(scene)
    scene.frame_set(scene.frame_start)
    meshes = find_meshes(armature, list(scene.objects))
    silence_animation(armature, meshes)
    rig.check(armature)
    inputs += bpy.utils.blend_paths(absolute=True)
    return Character(armature, meshes, sorted({file for file in inputs if Path(file).is_file()}))


def has_driven_shapes(mesh: Object) -> bool:
    keys = mesh.data.shape_keys
    return bool(keys and keys.animation_data and keys.animation_data.drivers)


@contextmanager
def skip_skinning(character: Character) -> Iterator[None]:
    """Deforming the meshes is most of the cost of a frame, and only pictures need it."""
    with ExitStack() as stack:
        for mesh in character.meshes:
            stack.enter_context(override(mesh, hide_viewport=not has_driven_shapes(mesh)))
        yield


def _from_scene(scene: Scene) -> Object | None:
    objects = list(scene.objects)
    skinned = [obj for obj in objects if obj.type == "ARMATURE" and find_meshes(obj, objects)]
    humanoids = [obj for obj in skinned if _is_humanoid(obj)]
    if bpy.context.view_layer.objects.active in skinned:
        return bpy.context.view_layer.objects.active
    if len(humanoids) > 1:
        names = ", ".join(obj.name for obj in humanoids)
        raise BadMotionError(f"The scene has several characters ({names}). Name one as character.")
    # One that can't be animated is still returned, so that the user hears why.
    return next(iter(humanoids or skinned), None)


def _from_file(scene: Scene, path: Path) -> Object:
    suffix, before = path.suffix.lower(), set(bpy.data.objects)
    if suffix in (".npz", ".pkl"):
        return add_smpl_body(scene, path)
    rate = scene.render.fps, scene.render.fps_base
    try:
        if suffix == ".blend":
            _append(scene, path)
        elif suffix == ".fbx":
            bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False)
        else:
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    except (RuntimeError, OSError) as error:
        raise BadMotionError(
            f"Could not read {path.name}: {explain_error(error).rstrip('.')}. Export it again."
        ) from error
    scene.render.fps, scene.render.fps_base = rate
    bpy.context.view_layer.update()
    objects = [obj for obj in scene.objects if obj not in before]
    armatures = [obj for obj in objects if obj.type == "ARMATURE"]
    if not armatures:
        raise BadMotionError(f"{path.name} has no armature. Use a rigged character.")

    def bulk(armature: Object) -> tuple[int, int]:
        vertices = sum(len(mesh.data.vertices) for mesh in find_meshes(armature, objects))
        return vertices, len(armature.data.bones)

    armature = max([obj for obj in armatures if _is_humanoid(obj)] or armatures, key=bulk)
    # The file's own lights, backdrops and widgets stay out of the picture.
    kept = {armature, *find_meshes(armature, objects)}
    for obj in set(objects) - kept:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
    return armature


def _append(scene: Scene, path: Path) -> None:
    """Appending runs none of the file's scripts."""
    with bpy.data.libraries.load(str(path), link=False) as (available, wanted):
        wanted.objects, wanted.collections = available.objects, available.collections
    for obj in filter(None, wanted.objects):
        homes = obj.users_collection
        if obj.type == "ARMATURE" or not (homes and all(home.hide_render for home in homes)):
            scene.collection.objects.link(obj)
    bpy.data.batch_remove(list(filter(None, wanted.collections)))


def _buffers(gltf: Path) -> list[str]:
    buffers = json.loads(gltf.read_bytes()).get("buffers", [])
    addresses = [buffer.get("uri", "data:") for buffer in buffers]
    return [str(gltf.parent / unquote(uri)) for uri in addresses if not uri.startswith("data:")]


def _is_humanoid(armature: Object) -> bool:
    try:
        rig.check(armature)
    except BadMotionError:
        return False
    return True


def find_meshes(armature: Object, objects: list[Object]) -> list[Object]:
    widgets = {bone.custom_shape for bone in armature.pose.bones}
    children = set(armature.children_recursive)
    return [
        obj
        for obj in objects
        if obj.type == "MESH"
        and not (obj.hide_render or obj in widgets)
        and (obj in children or obj.find_armature() == armature)
    ]


def silence_animation(armature: Object, meshes: list[Object]) -> None:
    """Silence the animation that it came with. Drivers stay."""
    data = armature.animation_data
    if data and (data.action or data.nla_tracks):
        for bone in armature.pose.bones:
            bone.matrix_basis = Matrix()
    armature.data.pose_position = "POSE"
    for obj in (armature, *meshes):
        obj.hide_viewport = obj.hide_select = False
        if obj.name in bpy.context.view_layer.objects:
            obj.hide_set(False)
    for owner in (armature, *meshes, *(mesh.data.shape_keys for mesh in meshes)):
        if data := owner and owner.animation_data:
            data.use_tweak_mode = False
            data.action = None
            for track in data.nla_tracks:
                track.mute = True
                for strip in track.strips:
                    strip.mute = True
    bpy.context.view_layer.update()
