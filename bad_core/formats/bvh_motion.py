"""BVH files as `Motion`: ours exactly, any other skeleton through the bone mapper."""

from pathlib import Path

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.skeleton import JOINT, JOINT_NAMES, OFFSETS, PARENTS, TIPS, leg_length
from .bvh import Bvh, read_bvh, write_bvh

_CENTIMETRES = 100
_LIMBS = [
    JOINT[f"{side}_{part}"]
    for side in ("left", "right")
    for part in ("knee", "ankle", "elbow", "wrist")
]


def load(path: Path) -> Motion:
    bvh = read_bvh(path)
    return _as_it_stands(bvh) or _mapped(bvh)


def save(motion: Motion, path: Path) -> None:
    offsets = motion.offsets * _CENTIMETRES
    offsets[0] = 0
    end_sites = {JOINT[name]: np.array(tip) * _CENTIMETRES for name, tip in TIPS.items()}
    translations = np.tile(offsets, (len(motion), 1, 1))
    translations[:, 0] = motion.root * _CENTIMETRES
    bvh = Bvh(JOINT_NAMES, PARENTS, offsets, end_sites, motion.rotations, translations, motion.fps)
    write_bvh(bvh, path)


def _as_it_stands(bvh: Bvh) -> Motion | None:
    """The clip, if the file has our joints and rest pose, in centimetres and with Y up."""
    if sorted(bvh.names) != sorted(JOINT_NAMES):
        return None
    order = [bvh.names.index(name) for name in JOINT_NAMES]
    if [bvh.parents[index] for index in order] != [-1, *(order[parent] for parent in PARENTS[1:])]:
        return None
    translations = bvh.translations[:, order] / _CENTIMETRES
    offsets = bvh.offsets[order] / _CENTIMETRES
    offsets[0] = 0
    rigid = np.abs(translations[:, 1:] - offsets[1:]).max() < 1e-5
    t_pose = (rot.unit(offsets[_LIMBS]) * rot.unit(OFFSETS[_LIMBS])).sum(axis=-1).min() > 0.9
    human_sized = 0.4 < leg_length(offsets) < 2
    if not (rigid and t_pose and human_sized):
        return None
    if np.abs(offsets - OFFSETS).max() < 1e-9:
        offsets = OFFSETS
    return Motion(translations[:, 0].copy(), bvh.rotations[:, order], bvh.fps, offsets)


def _mapped(bvh: Bvh) -> Motion:
    from ..retarget import motion_from_skeleton  # most files never need it

    return motion_from_skeleton(
        bvh.names, bvh.parents, bvh.offsets, bvh.rotations, bvh.translations, bvh.fps, bvh.end_sites
    )
