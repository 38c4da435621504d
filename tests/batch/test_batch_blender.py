"""What Blender makes of a shot, read back into an empty Blender."""

import json
import shutil
import struct
from dataclasses import replace

import bpy
import numpy as np
import pytest
from PIL import Image

from bad_core import BadMotionError, Block, Request
from bad_core.batch.blender_calls import NamedMotion, Shoot
from bad_core.batch.options import RenderSettings
from bad_core.motion.hands import SHAPES
from blender_addon import rig, runtime
from blender_addon.batch.server import ShotServer
from blender_addon.rig.mannequin import add_mannequin

FPS, FRAMES = 30, 31
TINY = RenderSettings(fps=FPS, size=(96, 72))


@pytest.fixture(scope="module")
def clips(addon):
    found = {}
    for name, loop in (("walk", True), ("jump", False)):
        request = Request((Block(f"a person {name}s", 0, FRAMES),), FPS, loop=loop)
        (motion,) = runtime.client().run([request]).result()
        found[name] = NamedMotion(name, motion, loop, in_place=loop)
    return found | {"glimpse": replace(found["jump"], motion=motion[::10])}


@pytest.fixture
def shoot(clips, tmp_path):
    server = ShotServer()

    def shoot(formats, names=("jump",), character="", look=TINY):
        chosen = [clips[name] for name in names]
        call = Shoot(look, str(character), formats, chosen, str(tmp_path / "shot"))
        return server.answer(call, None)

    return shoot


def reopen(path):
    """The armature of a file, in a scene that holds nothing else."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = FPS if path.suffix == ".glb" else 5
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path))
    elif path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path))
    elif path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path))
    else:
        bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01, update_scene_fps=True)
    return next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE")


def joints_in(path):
    armature = reopen(path)
    first, last = map(round, armature.animation_data.action.frame_range)
    assert last - first + 1 == FRAMES
    assert rig.scene_fps(bpy.context.scene) == pytest.approx(FPS, rel=1e-4)
    joints = {}
    for frame in range(first, last + 1):
        bpy.context.scene.frame_set(frame)
        for bone in armature.pose.bones:
            name = "_".join(bone.name.split())
            joints.setdefault(name, []).append(armature.matrix_world @ bone.head)
    return {name: np.array(places) for name, places in joints.items()}


def assert_exports_agree(folder):
    played = joints_in(folder / "shot.blend")
    assert max(np.ptp(places, axis=0).max() for places in played.values()) > 0.01
    for suffix in ("glb", "fbx", "bvh"):
        exported = joints_in(folder / f"shot.{suffix}")
        assert len(exported) >= 19
        own = exported.keys() - ({"root"} - played.keys())
        worst = max(np.linalg.norm(exported[n] - played[n], axis=-1).max() for n in own)
        assert worst < 0.001, suffix


def save_character(scene, path, scale=1.0):
    armature = add_mannequin(scene)
    armature.scale, armature.location = (scale,) * 3, (3, 1, 0)
    armature.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=1)
    if path.suffix == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    elif path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, bake_anim=False)
    elif path.suffix == ".gltf":
        bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE")
    else:
        bpy.ops.export_scene.gltf(filepath=str(path.with_suffix(".glb")))
        shutil.move(path.with_suffix(".glb"), path)
    return path


@pytest.mark.parametrize("suffix", ["", ".blend", ".gltf", ".vrm", ".fbx"])
def test_exports_play_as_in_blender(shoot, empty_scene, tmp_path, suffix):
    character = suffix and save_character(empty_scene, tmp_path / f"hero{suffix}", 0.6)
    assert shoot(["blend", "glb", "fbx", "bvh"], character=character).frames == FRAMES
    assert_exports_agree(tmp_path)


@pytest.mark.parametrize("suffix", ["glb", "fbx", "bvh"])
def test_exports_carry_fingers(shoot, clips, tmp_path, monkeypatch, suffix):
    closing = np.linspace([SHAPES["open"]] * 2, [SHAPES["fist"]] * 2, FRAMES)
    motion = replace(clips["jump"].motion, hands=closing)
    monkeypatch.setitem(clips, "jump", replace(clips["jump"], motion=motion))
    shoot([suffix])
    joints = joints_in(tmp_path / f"shot.{suffix}")
    reach = np.linalg.norm(joints["right_middle3"] - joints["right_wrist"], axis=-1)
    assert reach[0] > 0.155 and reach[-1] < 0.105


@pytest.mark.parametrize("name", ["cesium_man.glb", "biped_rocketbox.fbx"])
def test_real_characters_export_as_they_play(shoot, shared, tmp_path, name):
    shoot(["blend", "glb", "fbx", "bvh"], character=shared / "rigs" / name)
    assert_exports_agree(tmp_path)


def test_a_library_has_each_clip_by_name_and_no_other(shoot, empty_scene, tmp_path):
    shoot(["glb", "fbx"], ["walk", "jump"], save_character(empty_scene, tmp_path / "hero.glb"))
    data = (tmp_path / "shot.glb").read_bytes()
    gltf = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    assert sorted(animation["name"] for animation in gltf["animations"]) == ["jump", "walk"]
    for animation in gltf["animations"]:
        times = gltf["accessors"][animation["samplers"][0]["input"]]
        assert times["min"] + times["max"] == pytest.approx([0, 1])
    reopen(tmp_path / "shot.fbx")
    assert sorted(action.name.split("|")[-1] for action in bpy.data.actions) == ["jump", "walk"]


def test_a_loop_in_place_ends_where_it_starts(shoot, tmp_path):
    shoot(["glb"], ["walk"])
    joints = np.array(list(joints_in(tmp_path / "shot.glb").values()))
    assert np.abs(joints[:, 0] - joints[:, -1]).max() < 0.001


def test_a_shot_does_not_depend_on_the_ones_before(shoot, tmp_path):
    shoot(["glb"])
    alone = (tmp_path / "shot.glb").read_bytes()
    shoot(["glb", "bvh", "blend"], ["walk"])
    shoot(["glb"])
    assert (tmp_path / "shot.glb").read_bytes() == alone


@pytest.mark.parametrize("scale", [0.02, 30])
def test_the_whole_figure_is_filmed_whatever_its_size(shoot, empty_scene, tmp_path, scale):
    character = save_character(empty_scene, tmp_path / "hero.blend", scale)
    assert shoot(["png", "mp4"], ["glimpse"], character).frames == 4
    assert bpy.data.movieclips.load(str(tmp_path / "shot.mp4")).frame_duration == 4
    for frame in (tmp_path / "shot.frames").iterdir():
        pixels = np.asarray(Image.open(frame)).astype(int)
        rows, columns = np.nonzero(pixels[..., 0] > pixels[..., 2] + 15)
        assert rows.min() > 0 and rows.max() < 71 and columns.min() > 0 and columns.max() < 95
        assert len(rows) > 60


def test_a_users_scene_keeps_its_camera_rate_and_character(shoot, empty_scene, tmp_path):
    empty_scene.render.fps, empty_scene.frame_start = FPS, 101
    bpy.ops.object.camera_add(location=(0, -9, 1))
    empty_scene.camera = bpy.context.object
    look = RenderSettings(scene=str(save_character(empty_scene, tmp_path / "set.blend")))
    assert shoot(["blend"], look=look).fps == FPS
    start = joints_in(tmp_path / "shot.blend")["pelvis"][0]
    assert start[:2] == pytest.approx((3, 1), abs=0.1)
    assert set(bpy.context.scene.objects.keys()) == {"Camera", "Mannequin", "Mannequin Body"}
    assert bpy.context.scene.camera.location[:] == (0, -9, 1)
    assert bpy.context.scene.frame_start == 101


def test_a_scene_that_is_only_a_character_is_filmed_our_way(shoot, empty_scene, tmp_path):
    empty_scene.render.fps = FPS
    look = RenderSettings(scene=str(save_character(empty_scene, tmp_path / "hero.blend")))
    assert shoot(["blend"], look=look).fps == FPS
    reopen(tmp_path / "shot.blend")
    assert bpy.context.scene.render.engine == "BLENDER_WORKBENCH"
    assert "Floor" in bpy.context.scene.objects


def test_scripts_in_a_blend_are_not_run(shoot, empty_scene, tmp_path):
    mark, path = tmp_path / "ran", tmp_path / "hero.blend"
    script = bpy.data.texts.new("hello.py")
    script.write(f"open({str(mark)!r}, 'w').close()")
    script.use_module = True
    empty_scene["script"] = script
    save_character(empty_scene, path)
    shoot(["glb"], character=path)
    shoot(["glb"], look=RenderSettings(scene=str(path)))
    assert not mark.exists()
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=True)
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    assert mark.exists()


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx", ".npz"])
def test_a_damaged_character_is_named_and_blender_goes_on(shoot, tmp_path, suffix):
    (tmp_path / f"hero{suffix}").write_text("not a character")
    with pytest.raises(BadMotionError, match=f"hero{suffix}") as error:
        shoot(["glb"], character=tmp_path / f"hero{suffix}")
    assert "Traceback" not in str(error.value)
    assert shoot(["npz"]).frames == FRAMES
