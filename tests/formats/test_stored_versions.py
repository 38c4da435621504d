"""What version 1 stored opens whole. The files are spelt out here, so that they can't drift."""

import numpy as np
from built_clips import flailing
from numpy.testing import assert_allclose, assert_array_equal

from bad_core import Motion
from bad_core.formats.bone_map_file import load_map


def test_a_motion_npz(tmp_path):
    clip = flailing(fps=24)
    offsets = clip.offsets * 1.1
    joints = clip.root[:, None] + 1.1 * (clip.joints - clip.root[:, None])
    stored = {"root": clip.root, "rotations": clip.rotations, "offsets": offsets, "fps": 24}
    np.savez(tmp_path / "clip.npz", bad_motion_version=1, joints=joints, **stored)
    motion = Motion.load(tmp_path / "clip.npz")
    for name, values in stored.items():
        assert_array_equal(getattr(motion, name), values)


def test_the_npz_of_the_first_release_is_saved_again_as_it_was(shared, tmp_path):
    released = shared / "released" / "motion-0.1.npz"
    Motion.load(released).save(tmp_path / "again.npz")
    with np.load(released) as old, np.load(tmp_path / "again.npz") as new:
        assert old["gender"] == new["gender"]
        for name in set(old) - {"gender", "bad_motion_version"}:
            assert_allclose(new[name], old[name], atol=1e-8)


def test_a_bone_map(tmp_path):
    limbs = ["collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot"]
    slots = ["root", "pelvis", "spine1", "spine2", "spine3", "neck", "head"]
    slots += [f"{side}_{limb}" for side in ("left", "right") for limb in limbs]
    bones = {slot: f"骨.{number}" for number, slot in enumerate(slots)}
    entries = ", ".join(f'"{slot}": "{name}"' for slot, name in bones.items())
    (tmp_path / "map.json").write_bytes(f'{{"version": 1, "bones": {{{entries}}}}}\n'.encode())
    assert load_map(tmp_path / "map.json") == bones
