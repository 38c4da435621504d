"""Files for game engines, read back by Blender's importers or as plain data."""

import json
import struct

import bpy
import numpy as np
import pytest
from built_clips import walk
from mathutils import Matrix, kdtree

from bad_core import Motion
from bad_core.batch.blender_calls import NamedMotion, Shoot
from bad_core.batch.options import RenderSettings
from blender_addon.batch.presets import PRESETS
from blender_addon.batch.server import ShotServer
from blender_addon.rig.mannequin import add_mannequin

WALK = NamedMotion("walk", walk(21), loop=True, in_place=False)


def export(folder, formats, preset=None, clip=WALK):
    """Of the character in the present scene."""
    hero = str(folder / "hero.blend")
    bpy.ops.wm.save_as_mainfile(filepath=hero, copy=True)
    settings = RenderSettings(scene=hero, fps=20, preset=preset)
    ShotServer().answer(Shoot(settings, "", formats, [clip], str(folder / "shot")), None)


def read_gltf(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def reopen(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 20
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path))
    elif path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    else:
        bpy.ops.import_scene.fbx(filepath=str(path))
    return next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")


def skin_at(armature, frame):
    bpy.context.scene.frame_set(round(armature.animation_data.action.frame_range[0]) + frame)
    graph = bpy.context.evaluated_depsgraph_get()
    meshes = [obj.evaluated_get(graph) for obj in armature.children_recursive if obj.type == "MESH"]
    return [mesh.matrix_world @ vertex.co for mesh in meshes for vertex in mesh.data.vertices]


def farthest(points, others):
    tree = kdtree.KDTree(len(others))
    for index, point in enumerate(others):
        tree.insert(point, index)
    tree.balance()
    return max(tree.find(point)[2] for point in points)


def edit_bones(armature):
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    return armature.data.edit_bones


def add_rootless(scene):
    """As Mixamo's arrive: no root bone, in centimetres, with Y up inside."""
    armature = add_mannequin(scene)
    bones = edit_bones(armature)
    bones.remove(bones["root"])
    bpy.ops.object.mode_set(mode="OBJECT")
    inside = Matrix.Rotation(-np.pi / 2, 4, "X") @ Matrix.Scale(100, 4)
    for obj in (armature, *armature.children):
        obj.data.transform(inside)
    armature.matrix_world = inside.inverted()
    return armature


def test_an_added_root_carries_the_travel_and_the_extras_describe_it(scene, tmp_path):
    armature = add_rootless(scene)
    armature.location, armature.rotation_euler.z = (3, 1, 0), 2
    export(tmp_path, ("glb",), "godot")
    (animation,) = read_gltf(tmp_path / "shot.glb")["animations"]
    facts = animation["extras"]
    assert (animation["name"], facts["loop"]) == ("walk-loop", True)
    assert facts["speed"] == pytest.approx(1, abs=0.02)
    assert [len(times) for times in facts["footfalls"].values()] == [1, 1]
    armature = reopen(tmp_path / "shot.glb")
    (root,) = [bone for bone in armature.pose.bones if not bone.parent]
    for frame in (0, 5, 20):
        bpy.context.scene.frame_set(frame)
        assert (armature.matrix_world @ root.head)[:] == pytest.approx(
            (0, -frame / 20, 0), abs=0.02
        )


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_the_skin_moves_as_in_blender_and_is_bound_at_rest(scene, tmp_path, suffix):
    armature = add_rootless(scene)
    (body,) = armature.children
    body.shape_key_add()
    bulge = body.shape_key_add(name="Bulge")
    bulge.data[0].co.z += 40
    driver = bulge.driver_add("value").driver
    driver.expression, variable = "abs(bend)", driver.variables.new()
    variable.name, variable.type = "bend", "ROTATION_DIFF"
    for target, bone in zip(variable.targets, ("left_hip", "left_knee"), strict=True):
        target.id, target.bone_target = armature, bone
    bpy.ops.mesh.primitive_cube_add(size=10, location=(20, 0, 0))
    prop = bpy.context.object
    prop.parent, prop.parent_type, prop.parent_bone = armature, "BONE", "right_wrist"
    prop.modifiers.new("Row", "ARRAY")
    bpy.context.view_layer.update()
    rest = {bone.name: armature.matrix_world @ bone.head_local for bone in armature.data.bones}
    armature.pose.bones["head"].location.y = 5
    export(tmp_path, ("blend", suffix))
    played = skin_at(reopen(tmp_path / "shot.blend"), 15)
    armature = reopen(tmp_path / f"shot.{suffix}")
    for shapes in bpy.data.shape_keys:  # The FBX importer leaves their action without a slot.
        shapes.animation_data.action_slot = shapes.animation_data.action_suitable_slots[0]
    exported = skin_at(armature, 15)
    assert max(farthest(played, exported), farthest(exported, played)) < 0.002
    for name, head in rest.items():
        assert (armature.matrix_world @ armature.data.bones[name].head_local - head).length < 1e-4


@pytest.mark.parametrize(("preset", "up", "unit"), [("unity", 1, 100), ("unreal", 2, 1)])
def test_fbx_has_the_engines_axes_and_no_turned_or_scaled_top(scene, tmp_path, preset, up, unit):
    from io_scene_fbx import parse_fbx

    def read(element, name):
        (table,) = [each for each in element.elems if each.id == b"Properties70"]
        return next((each.props[4:] for each in table.elems if each.props[0] == name), None)

    add_rootless(scene)
    export(tmp_path, ("fbx",), preset)
    parts = {part.id: part for part in parse_fbx.parse(str(tmp_path / "shot.fbx"))[0].elems}
    assert read(parts[b"GlobalSettings"], b"UpAxis") == [up]
    assert read(parts[b"GlobalSettings"], b"UnitScaleFactor") == pytest.approx([unit])
    models = [each for each in parts[b"Objects"].elems if each.id == b"Model"]
    nodes = {model.props[1].partition(b"\0")[0].decode(): model for model in models}
    for name in ("Armature" if preset == "unreal" else "Mannequin", "root"):
        assert (read(nodes[name], b"Lcl Rotation") or [0] * 3) == pytest.approx([0] * 3, abs=1e-3)
        assert (read(nodes[name], b"Lcl Scaling") or [1] * 3) == pytest.approx([1] * 3)
    assert 85 < read(nodes["pelvis"], b"Lcl Translation")[up] * unit < 105


def test_loose_deform_bones_are_joined_as_the_body_is(scene, tmp_path):
    armature = add_mannequin(scene)
    bones = edit_bones(armature)
    parents = {f"DEF-{b.name}": f"DEF-{b.parent.name}" for b in bones if b.parent}
    for bone in list(bones):
        bone.use_deform = False
        if bone.parent:
            twin = bones.new(f"DEF-{bone.name}")
            twin.head, twin.tail, twin.roll, twin.parent = bone.head, bone.tail, bone.roll, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    armature.pose.bones["DEF-head"].constraints.new("LIMIT_SCALE")
    for group in armature.children[0].vertex_groups:
        group.name = f"DEF-{group.name}"
    export(tmp_path, ("glb", "bvh"))
    found = {b.name: b.parent and b.parent.name for b in reopen(tmp_path / "shot.glb").data.bones}
    assert found == parents | {"root": None, "DEF-pelvis": "root"}
    back = Motion.load(tmp_path / "shot.bvh")
    assert (
        np.abs(back.joints - back.root[0] - WALK.motion.joints + WALK.motion.root[0]).max() < 0.08
    )


def test_godot_is_not_misled_by_names():
    names = [PRESETS["godot"].name_clip(name, False) for name in ("bicycle", "loop rope", "a/b")]
    assert names == ["bicycle_once", "once_loop rope", "a_b"]


def describe_file():
    data = bpy.data
    names = [each.keys() for each in (data.objects, data.meshes, data.actions, data.armatures)]
    poses = [bone.matrix.copy() for bone in bpy.context.object.pose.bones]
    playing = bpy.context.object.animation_data.action.name
    return names, poses, playing, bpy.context.scene.frame_current, bpy.context.mode


def test_the_panel_makes_named_actions_and_exports_them_leaving_the_file_alone(scene, tmp_path):
    armature, listing = add_mannequin(scene), tmp_path / "set.csv"
    listing.write_text("name,prompt,seconds,loop\nwalk,a person walks,2,yes\nwave,waves,1,\n")
    bpy.ops.bad_motion.make_move_set(filepath=str(listing), in_place=True)
    edited = bpy.data.actions["wave"]
    edited.layers[0].strips[0].channelbags[0].fcurves[0].keyframe_points[0].co.y += 0.1
    bpy.ops.bad_motion.make_move_set(filepath=str(listing), in_place=True)
    assert bpy.data.actions.keys() == ["walk", "wave", "wave.001"]
    assert bpy.data.actions["wave"] == edited
    walking = armature.animation_data.action
    assert (walking.name, walking.frame_range[:], walking.use_cyclic) == ("walk", (0, 48), True)
    assert {marker.name for marker in walking.pose_markers} == {"footfall.L", "footfall.R"}
    walking.pose_markers.new("footfall.L").frame = 9

    scene.frame_set(7)
    before = describe_file()
    bpy.ops.bad_motion.export_move_set(filepath=str(tmp_path / "set.glb"), engine="GODOT")
    assert describe_file() == before
    assert "animation/fps=24" in (tmp_path / "set.glb.import").read_text()
    clips = {each["name"]: each["extras"] for each in read_gltf(tmp_path / "set.glb")["animations"]}
    assert list(clips) == ["walk-loop", "wave", "wave.001"]
    assert clips["walk-loop"]["speed"] > 0.1 and 0.375 in clips["walk-loop"]["footfalls"]["left"]


def test_a_bad_list_or_file_name_changes_nothing(scene, tmp_path):
    add_mannequin(scene)
    (tmp_path / "set.csv").write_text("prompt,loop\nwalks,yes\nruns,perhaps\n")
    with pytest.raises(RuntimeError, match="Write yes or no"):
        bpy.ops.bad_motion.make_move_set(filepath=str(tmp_path / "set.csv"))
    for name, cause in (("set.obj", "End the name in"), ("set.glb", "has no actions")):
        with pytest.raises(RuntimeError, match=cause):
            bpy.ops.bad_motion.export_move_set(filepath=str(tmp_path / name))
    assert not bpy.data.actions and [path.name for path in tmp_path.iterdir()] == ["set.csv"]
