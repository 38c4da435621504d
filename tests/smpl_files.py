"""Small body models in the layout of SMPL's own files."""

import numpy as np

from bad_core.motion.skeleton import ANCESTRY, PARENTS, SMPL_OFFSETS, TIPS

_CORNERS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) * 0.02
_FACES = np.array([(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)])


def body_arrays(kind="smpl"):
    """A tetrahedron on each joint, with random shape and pose blend shapes."""
    random = np.random.default_rng(0)
    joints = list(ANCESTRY @ SMPL_OFFSETS + (0, -0.35 if kind == "smplx" else -0.23, 0.02))
    parents = list(PARENTS)

    def add(parent, offset):
        parents.append(parent)
        joints.append(joints[parent] + offset)

    if kind == "smplx":
        for x, y in ((0, -0.01), (0.03, 0.06), (-0.03, 0.06)):
            add(15, (x, y, 0.06))
    for wrist, name in ((20, "left_wrist"), (21, "right_wrist")):
        along = np.array(TIPS[name])
        if kind == "smpl":
            add(wrist, along / 2)
        for z in (0.02, 0, -0.04, -0.02, 0.04) if kind == "smplx" else ():
            add(wrist, along / 2 + (0, 0, z))
            add(len(joints) - 1, along / 6)
            add(len(joints) - 1, along / 6)

    count = len(joints)
    own = np.repeat(np.eye(count), 4, axis=0)
    arrays = {
        "v_template": (np.array(joints)[:, None] + _CORNERS).reshape(-1, 3),
        "f": (4 * np.arange(count)[:, None, None] + _FACES).reshape(-1, 3).astype(np.uint32),
        "weights": 0.7 * own + 0.3 * np.repeat(np.eye(count)[[0, *parents[1:]]], 4, axis=0),
        "J_regressor": own.T / 4,
        "kintree_table": np.array([parents, range(count)]).astype(np.uint32),
        "shapedirs": random.normal(0, 0.003, (4 * count, 3, 20 if kind == "smplx" else 10)),
        "posedirs": random.normal(0, 0.002, (4 * count, 3, 9 * (count - 1))),
    }
    if kind == "smplx":
        arrays |= {f"hands_components{side}": np.eye(45) for side in "lr"}
        arrays |= {f"hands_mean{side}": np.zeros(45) for side in "lr"}
        arrays |= {"lmk_faces_idx": np.zeros(51, int), "lmk_bary_coords": np.full((51, 3), 1 / 3)}
    return arrays
