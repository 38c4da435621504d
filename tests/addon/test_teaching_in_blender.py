import bpy
import numpy as np
import pytest

from bad_core.fingerprints import fingerprint_weights
from bad_core.formats.taught_file import read_lessons, write_taught
from bad_core.paths import bundled_model
from blender_addon import runtime
from blender_addon.runtime import library, teacher


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """What the teaching process is given. Only the clips are written, which takes no time."""
    asked = []

    def start(lessons, file):
        asked.extend(lessons)
        write_taught(file, fingerprint_weights(bundled_model()), lessons, [])

    monkeypatch.setattr(library, "folder", lambda: tmp_path / "taught")
    monkeypatch.setattr(teacher, "start", start)
    return asked


def key_bow(obj, name):
    obj.animation_data_create().action = bpy.data.actions.new(name)
    bone = next(bone for bone in obj.pose.bones if "spine" in bone.name.lower())
    bone.rotation_mode = "QUATERNION"
    for frame, lean in ((1, 0), (25, 0.4), (49, 0)):
        bone.rotation_quaternion = 1, lean, 0, 0
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def poses(obj):
    bpy.context.view_layer.update()
    return np.array([bone.matrix for bone in obj.pose.bones])


def test_actions_are_read_by_themselves_and_the_scene_is_kept(walker, asked):
    walk = walker.animation_data.action
    key_bow(walker, "CourtlyBow.001")
    walker.animation_data.action = walk
    bpy.context.scene.frame_set(40)
    before = poses(walker)
    chosen = {"CourtlyBow.001": "", walk.name: "amble"}
    bpy.ops.bad_motion.teach(
        actions=[{"name": k, "use": True, "words": v} for k, v in chosen.items()]
    )
    bow, walked = asked
    assert bow.wordings == ("courtly bow",)
    assert bow.clips[0].seconds == pytest.approx(2, abs=0.1)
    assert np.ptp(bow.clips[0].joints[:, 15], axis=0).max() > 0.2
    assert np.allclose(bow.clips[0].rotations[0, 1:3], np.eye(3), atol=0.05)
    assert walked.clips[0].root[-1, 2] > 2
    assert walker.animation_data.action == walk and bpy.context.scene.frame_current == 40
    assert np.allclose(poses(walker), before, atol=1e-5)


def test_files_are_listed_switched_shared_and_removed(character, asked, tmp_path):
    key_bow(character, "Bow")
    ops = bpy.ops.bad_motion
    for _ in range(2):
        ops.teach(source="RANGE", words="deep bow; kowtow", frame_start=1, frame_end=49)
    assert {entry.file.stem for entry in runtime.list_taught()} == {"deep bow", "deep bow 2"}
    ops.switch_taught(name="deep bow")
    ops.share_taught(name="deep bow", filepath=str(tmp_path / "shared"))
    ops.remove_taught(name="deep bow 2")
    assert not runtime.list_taught()
    ops.add_taught(filepath=str(tmp_path / "shared.taught"))
    (entry,) = runtime.list_taught()
    assert read_lessons(entry.file)[0].wordings == ("deep bow", "kowtow")
    write_taught(library.folder() / "old.taught", "another model", asked, [])
    assert [e.file.stem for e in library.list_entries("") if e.is_stale] == ["old"]
    assert runtime.list_taught() == (entry,)


@pytest.mark.parametrize(
    ("words", "start", "end", "message"),
    [("bow", 1, 4, "too short"), (" ", 1, 49, "no words"), ("bow", 60, 99, "no motion")],
)
def test_a_range_that_cannot_be_taught_is_refused(character, asked, words, start, end, message):
    key_bow(character, "Bow")
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.bad_motion.teach(source="RANGE", words=words, frame_start=start, frame_end=end)
    assert not asked
