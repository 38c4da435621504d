"""A spine that one control bends as a whole, as IK spines are. Its chest only partly follows.

How the chest turns and shifts is measured in a few poses, and fitted with a polynomial.
"""

from itertools import combinations_with_replacement, product

import numpy as np

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .controls import Matrix, SoftSpine

TRIED_TURNS = np.array(
    [size * rot.unit(np.array(way)) for size in (0.8,) for way in product((-1.0, 1.0), repeat=3)]
    + [size * way for size in (-1.0, -0.4, 0.4, 1.0) for way in np.eye(3)]
)
"""(poses, 3) the control's rotation vectors."""


def fit_spine(turns: Array, chest: Array) -> Matrix:
    """From the control's turns and the chest's (poses, 4, 4) moves, both seen from the hips."""
    terms = _expand(rot.to_rotation_vector(chest[:, :3, :3]))
    wanted = np.hstack([turns, chest[:, :3, 3]])
    ridge = 1e-4 * np.eye(terms.shape[1])
    return list(np.linalg.solve(terms.T @ terms + ridge, terms.T @ wanted).tolist())


def bend_spine(spine: SoftSpine, moves: Array) -> Array:
    """The control's moves. The upper body in `moves` is shifted to where the spine will put it."""
    base = moves[:, spine.base]
    turns = transforms.rotation_of(transforms.inverse(base) @ moves[:, spine.above[0]])
    vectors = rot.to_rotation_vector(turns)
    # Far beyond what was tried, a polynomial means nothing.
    vectors /= np.maximum(rot.length(vectors) / 1.1, 1)[:, None]
    turn, shift = np.hsplit(_expand(vectors) @ np.array(spine.weights), 2)
    chest = base @ transforms.compose(rot.from_rotation_vector(vectors), shift)
    moves[:, spine.above] = (chest @ transforms.inverse(moves[:, spine.above[0]]))[:, None] @ moves[
        :, spine.above
    ]
    return np.asarray(base @ transforms.compose(rot.from_rotation_vector(turn)))


def _expand(vectors: Array) -> Array:
    pairs = [vectors[:, a] * vectors[:, b] for a, b in combinations_with_replacement(range(3), 2)]
    return np.column_stack([vectors, *pairs, vectors * (vectors**2).sum(axis=1, keepdims=True)])
