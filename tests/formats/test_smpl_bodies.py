import os
import pickle
import sys
from contextlib import suppress
from types import ModuleType

import numpy as np
import pytest
from built_clips import flailing, walk
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from smpl_files import body_arrays

from bad_core import BadMotionError
from bad_core.body import Body
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import JOINT_NAMES

BETAS = [1.5, -2, 0.5]
TO_Z_UP = rot.about_axis(0, np.pi / 2).T


@pytest.fixture(params=["smpl", "smplx"])
def body_file(request, tmp_path):
    arrays = body_arrays(request.param)
    if request.param == "smpl":
        (tmp_path / "smpl.pkl").write_bytes(pickle.dumps(arrays, protocol=2))
        return tmp_path / "smpl.pkl"
    np.savez(tmp_path / "smplx.npz", **arrays, part2num=np.array({"Head": 15}))
    return tmp_path / "smplx.npz"


def smplx_output(body_file, clip_file):
    """What the smplx library makes of the same two files, by itself."""
    smplx, torch = pytest.importorskip("smplx"), pytest.importorskip("torch")
    with np.load(clip_file) as clip:
        poses, trans, betas = (
            torch.tensor(clip[key]).float() for key in ("poses", "trans", "betas")
        )
    make, body_end = (smplx.SMPLX, 66) if body_file.stem == "smplx" else (smplx.SMPL, 72)
    model = make(str(body_file), batch_size=len(poses))
    # It also reports vertices of the full-size mesh, by number.
    model.vertex_joint_selector.extra_joints_idxs.zero_()
    with torch.no_grad():
        return model(
            betas=betas[:10].expand(len(poses), -1),
            global_orient=poses[:, :3],
            body_pose=poses[:, 3:body_end],
            transl=trans,
        )


def test_smplx_agrees_with_our_joints_and_vertices(body_file, tmp_path):
    body, clip = Body.load(body_file, BETAS), walk(10).moved(2, (1, 0, 3))
    body.save_amass(clip, tmp_path / "clip.npz")
    theirs = smplx_output(body_file, tmp_path / "clip.npz")
    assert_allclose(body.fit(clip).joints @ TO_Z_UP, theirs.joints[:, :22], atol=1e-4)
    vertices, joints = body.skin(clip)
    assert_allclose(vertices @ TO_Z_UP, theirs.vertices, atol=1e-4)
    assert_allclose(joints[:, :22], body.fit(clip).joints, atol=1e-4)
    assert abs(np.median(vertices[..., 1].min(axis=1))) < 0.02

    back, shaped = Body.load(body_file).load_amass(tmp_path / "clip.npz")
    assert list(shaped.betas) == BETAS
    assert_allclose(back.joints @ TO_Z_UP, theirs.joints[:, :22], atol=1e-4)


def test_the_body_in_blender_is_the_one_smplx_makes(empty_scene, body_file):
    pytest.importorskip("smplx")
    import bpy

    from blender_addon.smpl_body import add_smpl_body

    body = Body.load(body_file, BETAS)
    clip = body.fit(flailing(frames=1, size=0.6))
    armature = add_smpl_body(empty_scene, body_file, BETAS, pose_correctives=True)
    for name, turn in zip(JOINT_NAMES, clip.rotations[0], strict=True):
        axes = TO_Z_UP @ np.array(armature.data.bones[name].matrix_local.to_3x3())
        armature.pose.bones[name].rotation_quaternion = rot.to_quaternion(axes.T @ turn @ axes)
    skin = armature.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
    ours = (
        np.array([vertex.co for vertex in skin.data.vertices]) - armature.pose.bones["pelvis"].head
    )
    assert_allclose(ours, (body.skin(clip)[0][0] - clip.root[0]) @ TO_Z_UP, atol=1e-4)
    assert min(vertex.co.z for vertex in armature.children[0].data.vertices) == pytest.approx(0)
    drivers = armature.children[0].data.shape_keys.animation_data.drivers
    assert all(curve.driver.is_simple_expression for curve in drivers)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_of_chumpy_and_scipy_objects_loads_without_either(tmp_path, monkeypatch, protocol):
    def instance(module, name, **state):
        kind = type(name, (), {"__module__": module})
        patch.setitem(sys.modules, module, ModuleType(module))
        setattr(sys.modules[module], name, kind)
        made = kind()
        vars(made).update(state)
        return made

    arrays = body_arrays()
    columns, rows = np.nonzero(arrays["J_regressor"].T)
    with monkeypatch.context() as patch:
        stored = arrays | {
            "shapedirs": instance("chumpy", "Ch", x=arrays["shapedirs"], _dirty_vars={"x"}),
            "weights": np.asfortranarray(arrays["weights"]),
            "J_regressor": instance(
                "sparse",
                "csc_matrix",
                _shape=(24, 96),
                data=arrays["J_regressor"][rows, columns],
                indices=rows.astype(np.int32),
                indptr=np.arange(97),
            ),
        }
        (tmp_path / "body.pkl").write_bytes(pickle.dumps(stored, protocol))
    body = Body.load(tmp_path / "body.pkl")
    assert_array_equal(body.regressor, arrays["J_regressor"])
    assert_array_equal(body.shape_basis, arrays["shapedirs"])
    assert_array_equal(body.weights, arrays["weights"])


def test_code_named_in_a_body_file_is_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "body.pkl").write_bytes(pickle.dumps(body_arrays() | {"f": MakesFolder()}))
    with pytest.raises(BadMotionError, match="dictionary of arrays"):
        Body.load(tmp_path / "body.pkl")
    assert not (tmp_path / "ran").exists()


@settings(max_examples=100)
@given(st.integers(0, 250), st.binary(min_size=1, max_size=3))
def test_a_mangled_pickle_is_read_or_refused(tmp_path, place, noise):
    data = pickle.dumps(body_arrays(), protocol=4)
    (tmp_path / "body.pkl").write_bytes(data[:place] + noise + data[place + len(noise) :])
    with suppress(BadMotionError):
        assert Body.load(tmp_path / "body.pkl").joints.shape == (24, 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weights": np.ones((96, 16))}, "16 joints"),
        ({"kintree_table": np.zeros((2, 24))}, "not SMPL's"),
        ({"f": np.array([[0, 1, 999]])}, "faces"),
        ({"v_template": np.full((96, 3), np.nan)}, "NaN"),
        ({"shapedirs": np.zeros((96, 3, 2))}, "up to 2"),
    ],
)
def test_a_bad_body_is_refused(tmp_path, change, cause):
    np.savez(tmp_path / "body.npz", **body_arrays() | change)
    with pytest.raises(BadMotionError, match=cause):
        Body.load(tmp_path / "body.npz", BETAS)


def test_the_body_takes_a_clip_like_any_other_rig(empty_scene, body_file):
    from rig_keys import animate

    from blender_addon.smpl_body import add_smpl_body

    armature = add_smpl_body(empty_scene, body_file)
    empty_scene.render.fps = 20
    animate(armature, walk(41), 1)
    empty_scene.frame_set(41)
    ours = np.array([armature.pose.bones[name].head for name in JOINT_NAMES]) @ TO_Z_UP.T
    assert_allclose(ours, Body.load(body_file).fit(walk(41)).joints[-1], atol=0.12)
