"""From the curls of a `Motion` to curves on an armature's fingers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from bpy.types import Object

from bad_core.motion import rotations as rot
from bad_core.motion.hands import AUTO, KEEP
from bad_core.motion.rotations import Array
from bad_core.motion.smoothing import sample_cubic
from bad_core.motion.spans import fill_gaps
from bad_core.request import Block
from bad_core.retarget import transforms
from bad_core.retarget.channels import rotation_values
from bad_core.retarget.rig import NO_BONE

from ..keys import Curve
from ..keys.authorship import UserKeys
from .binding import Binding
from .control_solver import ControlSolver, to_channels
from .controls import FingerControls
from .evaluated_pose import Snapshot, take_snapshots
from .fcurves import CurveSet, find_driven_paths, rotation_property
from .timing import Timing

_SLACK = 0.02  # over all of the fingers' channels together: a degree or two
_STILL = 2e-3  # radians


@dataclass(frozen=True, eq=False)
class _Target:
    name: str
    bases: Array
    """(frames, 4, 4) what its channels must amount to."""
    free: Array
    """(frames,) where it may get keys."""
    posed: Array
    """(frames,) where it keeps its present pose, as part of a key pose."""
    reaches: bool


def compute_finger_curves(
    body: CurveSet,
    binding: Binding,
    solver: ControlSolver | None,
    curls: Array,
    blocks: Sequence[Block],
    sides: Sequence[int],
    new_action: bool,
) -> list[Curve]:
    """Curves for the hands on those `sides`, except where the `blocks` leave a finger alone."""
    obj, timing, figure = body.obj, body.timing, binding.figure
    curls = sample_cubic(curls, timing.positions)
    user_keys = UserKeys(obj) if body.existing and not new_action else None
    driven = {path.rpartition(".rotation_")[0] for path, _ in find_driven_paths(obj)}
    targets = []
    for side, hand in ((side, figure.hands[side]) for side in sides if side in figure.hands):
        rest, wrist = figure.rig.rest[hand.bones], figure.rig.names[hand.wrist]
        moves = rest @ transforms.compose(hand.pose(curls[:, side])) @ np.linalg.inv(rest)
        posed = np.isin(timing.frames, list(timing.keep))
        for block in (block for block in blocks if block.hands[side] != AUTO):
            posed &= (timing.frames < block.start) | (timing.frames >= block.end)
        for finger in hand.fingers:
            controls = binding.controls.fingers[figure.rig.names[finger.bones[0]]]
            if driven and any(obj.pose.bones[n].path_from_id() in driven for n in controls.leaders):
                continue
            watched = [*controls.leaders, *controls.others]
            free = _find_free_frames(timing, blocks, side, watched, user_keys)
            if free.any():
                own = {bone: moves[:, hand.bones.index(bone)] for bone in finger.bones}
                for name, bases in _compute_bases(obj, binding, solver, wrist, controls, own):
                    # A finger that was never animated would only splay to its rest pose.
                    bone = obj.pose.bones[name]
                    own_pose = posed & (bone.path_from_id(rotation_property(bone)) in body.existing)
                    targets.append(_Target(name, bases, free, own_pose, name in controls.reaching))
    if not targets:
        return []
    return list(_make_curves(body, targets, _join(obj, targets, timing, body.shots)))


def _find_free_frames(
    timing: Timing, blocks: Sequence[Block], side: int, bones: list[str], user_keys: UserKeys | None
) -> Array:
    free = (timing.frames >= timing.start) & (timing.frames <= timing.end)
    for block in blocks:
        choice, first, last = block.hands[side], block.start, block.end - 1
        if choice == KEEP or (choice == AUTO and user_keys and user_keys.pose(bones, first, last)):
            free &= (timing.frames < first) | (timing.frames > last)
    return np.asarray(free)


def _compute_bases(
    obj: Object,
    binding: Binding,
    solver: ControlSolver | None,
    wrist: str,
    controls: FingerControls,
    moves: dict[int, Array],
) -> Iterator[tuple[str, Array]]:
    """`moves` has the (frames, 4, 4) move of each joint of the finger, with the others at rest."""
    bones, chain, figure = obj.data.bones, list(moves), binding.figure
    leaders = {name: chain[place] for name, place in controls.leaders.items()}

    def moved(name: str, after: int = NO_BONE) -> Array:
        """The control's pose, if only the joints beyond the bone `after` move."""
        pose = binding.rest(obj, name)
        for bone in reversed(moves):
            pose = moves[bone] @ pose if after < bone <= leaders[name] else pose
        return np.broadcast_to(pose, next(iter(moves.values())).shape)

    for name in leaders:
        if solver and name in controls.reaching:  # It may hang anywhere in the rig.
            carriers = [each.name for each in bones[name].parent_recursive if each.name in leaders]
            hand = solver.moves[:, figure.link_of[figure.rig.index[wrist]]]
            location, rotation = solver.find_basis(name, hand @ moved(name))
            if carriers:
                space = moved(carriers[0]) @ np.linalg.inv(binding.rest(obj, carriers[0]))
                space = space @ binding.rest(obj, name)
                location, rotation = to_channels(bones[name], space, moved(name))
            yield name, transforms.compose(rotation, location)
            continue
        above = bones[name].parent
        while above and above.name not in leaders and above.name != wrist:
            above = above.parent
        parent = above.name if above else wrist
        # The pose that was matched is not always the armature's own rest pose.
        offset = np.array(bones[name].matrix_local.inverted() @ bones[parent].matrix_local)
        to_basis = offset @ np.linalg.inv(binding.rest(obj, parent))
        yield name, to_basis @ moved(name, leaders.get(parent, NO_BONE))


def _join(obj: Object, targets: list[_Target], timing: Timing, shots: dict[int, Snapshot]) -> Array:
    """(frames, targets, 4, 4) bases that meet the present ones wherever they are not free."""
    bases = np.stack([target.bases for target in targets], axis=1)
    places = np.array([obj.pose.bones.find(target.name) for target in targets])
    free = np.stack([target.free & ~target.posed for target in targets], axis=1)
    unseen = sorted(set(timing.frames[~free.all(axis=1)].tolist()) - shots.keys())
    if unseen:
        shots = shots | dict(zip(unseen, take_snapshots(obj, unseen, None), strict=True))
    for kept in {column.tobytes(): ~column for column in free.T if not column.all()}.values():
        same = (kept != free.T).all(axis=1)
        present = np.array([shots[frame].bases[places[same]] for frame in timing.frames[kept]])
        turns, shifts = bases[:, same, :3, :3], bases[:, same][..., :3, 3]
        misses = np.zeros((*shifts.shape[:2], 6))
        misses[kept, :, :3] = present[..., :3, 3] - shifts[kept]
        missed = rot.inverse(turns[kept]) @ transforms.rotation_of(present)
        misses[kept, :, 3:] = rot.to_rotation_vector(missed)
        misses = fill_gaps(misses.reshape(len(kept), -1), kept, timing.fade).reshape(misses.shape)
        turns = turns @ rot.from_rotation_vector(misses[..., 3:])
        bases[:, same] = transforms.compose(turns, shifts + misses[..., :3])
    return bases


def _make_curves(body: CurveSet, targets: list[_Target], bases: Array) -> Iterator[Curve]:
    obj, timing, shots, existing = body.obj, body.timing, body.shots, body.existing
    bones = [obj.pose.bones[target.name] for target in targets]
    written = timing.written
    frame = timing.edges[0] if timing.edges else timing.start
    for mode, run in groupby(range(len(bones)), lambda index: bones[index].rotation_mode):
        picked = list(run)
        name = rotation_property(bones[picked[0]])
        near = shots[frame].channels[name][[obj.pose.bones.find(bones[i].name) for i in picked]]
        values = rotation_values(bases[:, picked, :3, :3], mode, near, frame - timing.frames[0])
        # A hinge that turns on one Euler axis needs no curves on the others.
        still = np.abs(values).max(axis=0) < _STILL
        if name == "rotation_euler" and not timing.keep:
            values[:, still] = 0  # as with no curve, so that a seed repeats over any keys
        still &= np.abs(near) < _STILL
        for column, index in enumerate(picked):
            bone, target = bones[index], targets[index]
            path, free = bone.path_from_id(name), target.free[written]
            animated = {curve.array_index for curve in existing.get(path, ())}
            for axis, row in enumerate(values[written, column].T):
                idle = bone.lock_rotation[axis % 3] or still[column, axis]
                if name != "rotation_euler" or axis in animated or not idle:
                    yield Curve(path, axis, target.name, row, free, _SLACK)
            places = bases[written, index, :3, 3].T if target.reaches else ()
            for axis, row in enumerate(places):
                yield Curve(bone.path_from_id("location"), axis, target.name, row, free)
