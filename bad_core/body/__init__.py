"""SMPL, SMPL+H and SMPL-X bodies from the user's own model file.

Reading and shaping a body need only NumPy, so Blender can do both. smplx never sees the file,
because it would unpickle it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..atomic import atomic_path
from ..errors import BadMotionError
from ..formats import finger_bones, limits
from ..formats.array_motion import AMASS_NAMES, from_amass, to_amass, to_poses
from ..formats.arrays import numbers, read_npz, write_npz
from ..motion.clip import Motion
from ..motion.planting import plant_feet
from ..motion.rotations import Array
from ..motion.skeleton import FEET, JOINT_COUNT, JOINT_NAMES, PARENTS, offsets_of
from .array_pickle import read_pickled_arrays

_ARRAYS = ("v_template", "f", "weights", "J_regressor", "kintree_table", "shapedirs", "posedirs")
_EXTRA_JOINTS = {
    24: ("left_hand", "right_hand"),
    52: finger_bones.NAMES,
    55: ("jaw", "left_eye", "right_eye", *finger_bones.NAMES),
}
_MAX_BETAS = 300


@dataclass(frozen=True, eq=False, repr=False)
class Body:
    """A body at rest in SMPL's own space: metres, Y up, facing +Z."""

    template: Array
    faces: Array
    weights: Array
    """(vertices, joints) skinning weights."""
    regressor: Array
    parents: tuple[int, ...]
    shape_basis: Array
    pose_basis: Array
    """(vertices, 3, 9 * (joints - 1)) corrections for each entry of each rotation matrix."""
    betas: Array

    @classmethod
    def load(cls, path: str | os.PathLike[str], betas: Sequence[float] = ()) -> Body:
        """Read a model's .pkl or .npz file as it is downloaded, and give it a shape."""
        path = Path(path)
        read = read_pickled_arrays if path.suffix.lower() == ".pkl" else read_npz
        with limits.reading(path):
            body = _checked(read(path, _ARRAYS))
        return body.shaped(betas)

    def shaped(self, betas: Sequence[float] | Array) -> Body:
        """The body with these shape coefficients. Missing ones are zero."""
        values = np.trim_zeros(np.asarray(betas, dtype=float).ravel(), "b")
        if len(values) > self.shape_basis.shape[2] or not np.isfinite(values).all():
            raise BadMotionError(
                f"This body takes up to {self.shape_basis.shape[2]} finite shape values (betas)."
            )
        return replace(self, betas=values)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return JOINT_NAMES + _EXTRA_JOINTS[len(self.parents)]

    @cached_property
    def vertices(self) -> Array:
        return np.asarray(self.template + self.shape_basis[..., : len(self.betas)] @ self.betas)

    @cached_property
    def joints(self) -> Array:
        return np.asarray(self.regressor @ self.vertices)

    def fit(self, motion: Motion) -> Motion:
        """The clip on this body's own proportions, with its soles planted on the floor."""
        offsets = offsets_of(self.joints)
        if np.allclose(motion.offsets, offsets):
            return motion
        heights = self.joints[FEET, 1] - self.vertices[:, 1].min()
        return plant_feet(motion.resized(offsets), heights=heights)

    def skin(self, motion: Motion) -> tuple[Array, Array]:
        """Vertices and joints of the fitted clip in every frame, computed by smplx."""
        try:
            import torch
            from smplx.lbs import lbs
        except ImportError as error:
            raise BadMotionError('Skinning needs smplx: pip install "bad-motion[smplx]"') from error
        motion = self.fit(motion)
        arrays = (
            np.zeros((len(motion), 1)),
            to_poses(motion, len(self.parents)).reshape(len(motion), -1),
            self.vertices,
            np.zeros((len(self.vertices), 3, 1)),
            self.pose_basis.reshape(self.vertices.size, -1).T,
            self.regressor,
        )
        vertices, joints = lbs(
            *(torch.tensor(array, dtype=torch.float32) for array in arrays),
            torch.tensor(self.parents),
            torch.tensor(self.weights, dtype=torch.float32),
        )
        shift = (motion.root - self.joints[0])[:, None].astype(np.float32)
        return vertices.numpy() + shift, joints.numpy() + shift

    def save_amass(self, motion: Motion, path: str | os.PathLike[str]) -> None:
        """Write the fitted clip with this body's `betas`, so that smplx gives the same joints."""
        betas = np.pad(
            self.betas, (0, max(min(16, self.shape_basis.shape[2]) - len(self.betas), 0))
        )
        with atomic_path(path) as scratch:
            write_npz(scratch, {**to_amass(self.fit(motion), self.joints), "betas": betas})

    def load_amass(
        self, path: str | os.PathLike[str], up: str | None = None
    ) -> tuple[Motion, Body]:
        """An AMASS-style clip on this body in the shape of the file's `betas`, and that body."""
        with limits.reading(path):
            arrays = read_npz(Path(path), (*AMASS_NAMES, "betas"))
            betas = np.atleast_2d(arrays.get("betas", self.betas))[:1].ravel()
            body = self.shaped(numbers(betas, "betas", (None,))[: self.shape_basis.shape[2]])
            return from_amass(arrays, up, body.joints), body


def _checked(arrays: dict[str, Array]) -> Body:
    if missing := [name for name in _ARRAYS if name not in arrays]:
        raise BadMotionError(f"It lacks `{missing[0]}`. Choose an SMPL or SMPL-X model file.")
    template = numbers(arrays["v_template"], "v_template", (None, 3))
    weights = numbers(arrays["weights"], "weights", (len(template), None))
    size, count = weights.shape
    if count not in _EXTRA_JOINTS or size == 0:
        raise BadMotionError(f"It has {count} joints. Choose an SMPL, SMPL+H or SMPL-X model file.")
    # The pelvis's own entry is -1 stored without a sign.
    tree = arrays["kintree_table"].ravel()[1:count]
    parents = (-1, *(int(parent) for parent in numbers(tree, "kintree_table", (count - 1,))))
    if parents[:JOINT_COUNT] != PARENTS or any(not 0 <= parents[j] < j for j in range(1, count)):
        raise BadMotionError("Its skeleton is not SMPL's. Choose an SMPL or SMPL-X model file.")
    faces = numbers(arrays["f"], "f", (None, 3)).astype(int)
    if not ((faces >= 0) & (faces < size)).all():
        raise BadMotionError("Its faces name vertices that it lacks. Download it again.")
    shape_basis = numbers(arrays["shapedirs"], "shapedirs", (size, 3, None))
    # SMPL-X keeps expressions after its shapes: 10 of each in the first release.
    shapes = 10 if count == 55 and shape_basis.shape[2] < _MAX_BETAS else _MAX_BETAS
    return Body(
        template=template,
        faces=faces,
        weights=weights,
        regressor=numbers(arrays["J_regressor"], "J_regressor", (count, size)),
        parents=parents,
        shape_basis=shape_basis[..., :shapes],
        pose_basis=numbers(arrays["posedirs"], "posedirs", (size, 3, 9 * (count - 1))),
        betas=np.zeros(0),
    )
