"""Editable curves: the fewest shared keys with which the rig plays a motion closely enough.

IK and constraints stand between channels and joints, so the joints are read from Blender.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import bpy
import numpy as np
from bpy.types import Object

from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import FEET, JOINT_NAMES
from bad_core.motion.spans import drop_short_runs
from bad_core.retarget import transforms
from bad_core.retarget.slots import SIDES

from .. import rig
from ..keys import Curve
from ..keys.curves import play_only
from ..keys.fitting import (
    ARRIVING,
    VALUE,
    Splines,
    choose_frames,
    fit_splines,
    measure_segments,
)
from ..properties.settings import Options
from ..rig.evaluated_pose import ensure_evaluated, find_scene, read_matrices

_PLANTED_SHARE = 1 / 3
_HUMAN_SIZES = (0.5, 1.5)  # A character outside these is measured as if it were scaled into them.
# Metres on our own figure, and seconds.
PLANTED_SPEED, _STILL = 0.45, 5e-4
_ROLLING = 0.4  # A foot at this share of the hips' speed may still be on the floor.
_LEVER = 0.1  # how far from a joint its turn is measured
_LONGEST_SEGMENT = 0.75
_WORST_SHARE = 0.05
_MOST_MOVES = 6  # rounds in which keys are moved rather than added
_ENDS = ("head", "left_wrist", "right_wrist", "left_foot", "right_foot")
# What the choice of frames weighs, beside 1 for a key.
_AFFORDABLE_MISS, _LOST_HOLD = 1.15, 6.0
_CONTACT_PRICE, _EXTREME_PRICE = 0.8, 0.9


def make_editable(
    obj: Object, keys: rig.Keys, options: Options, poses: Sequence[int], loop: bool
) -> rig.Keys:
    """`keys` with Bezier curves that meet the frames of `poses`, and both ends, exactly."""
    curves = [curve for curve in keys.curves if curve.free is None or curve.free.all()]
    if len(keys.frames) < 3:
        return keys
    values = np.array([curve.values for curve in curves], float).T
    fps, bones = rig.scene_fps(find_scene(obj)), rig.find_bone_map(obj)
    scale = float(transforms.scale_of(np.array(obj.matrix_world)))
    size = keys.size * scale
    exact = np.isin(keys.frames, [*poses, keys.frames[0], keys.frames[-1]])
    still = np.array([_STILL * _find_unit(curve, keys.size, size) for curve in curves])
    with _copy_rig(obj) as copy:
        read = partial(_read_points, copy, bones, _LEVER * size, keys.frames)
        show = play_only(copy, obj, keys.frames, curves)
        show(values)
        points = read(np.ones(len(values), bool))
        feet = [place for place, slot in enumerate(bones) if slot in {JOINT_NAMES[j] for j in FEET}]
        steps = np.linalg.norm(np.diff(points[:, feet], axis=0), axis=-1) / size
        limits = np.full(points.shape[:2], options.precision * size / np.clip(size, *_HUMAN_SIZES))
        hips = points[:, list(bones).index("pelvis")]
        travel = np.linalg.norm(np.diff(hips, axis=0), axis=-1, keepdims=True) / size
        bears = steps == steps.min(axis=1, keepdims=True, initial=np.inf)
        planted = steps < np.maximum(PLANTED_SPEED / fps, np.where(bears, 1, _ROLLING) * travel)
        limits[:, feet] *= np.where(_on_frames(planted), _PLANTED_SHARE, 1)
        sides = ([list(bones)[place].startswith(side) for place in feet] for side in SIDES)
        resting = np.column_stack([(steps[:, own] < _STILL / 2).all(axis=1) for own in sides])
        costs, prices = _price_frames(points, limits, resting, hips[:, 2], fps)

        def measure(played: Array, chosen: Array) -> Array:
            show(played)
            distances = np.linalg.norm(read(chosen) - points[chosen], axis=-1)
            turns = _measure_turns(curves, (played - values)[chosen])
            turns /= options.tolerance or np.inf
            return np.asarray(np.maximum((distances / limits[chosen]).max(axis=1), turns))

        ends = _find_end_slopes(curves, values, loop)
        splines = _refine(values, costs, prices, exact, ends, still, measure)
    played, at = splines.play(), splines.frames
    fitted = {
        curve: replace(curve, values=played[:, i], knots=at, slopes=splines.keys[:, i, ARRIVING:])
        for i, curve in enumerate(curves)
    }
    return replace(keys, curves=[fitted.get(curve, curve) for curve in keys.curves])


def _find_unit(curve: Curve, on_rig: float, in_world: float) -> float:
    """What a metre, or about a radian, comes to in this channel."""
    if not curve.data_path.endswith("location"):
        return 1.0
    return on_rig if curve.data_path.startswith("pose.") else in_world


def _on_frames(steps: Array) -> Array:
    """The frames at either end of the marked steps."""
    padded = np.pad(steps, ((1, 1), (0, 0)))
    return np.asarray(padded[1:] | padded[:-1])


def _price_frames(
    points: Array, limits: Array, resting: Array, hips: Array, fps: float
) -> tuple[Array, Array]:
    """The costs of segments and of keys. Those are cheap where feet land and hips turn."""
    longest = max(round(_LONGEST_SEGMENT * fps), 1)
    costs = (measure_segments(points, limits, longest) / _AFFORDABLE_MISS) ** 6
    resting = drop_short_runs(resting, fps / 12)
    rested = np.pad(resting.cumsum(axis=0), ((1, 0), (0, 0)))
    for width in range(1, min(longest, len(resting)) + 1):
        # A foot's rest is only a flat line in a segment that it fills.
        lost = (rested[width:] - rested[:-width]) % width
        costs[width - 1, : len(lost)] += _LOST_HOLD * lost.sum(axis=1) / fps
    prices = np.ones(len(points))
    prices[1:-1][np.diff(np.diff(hips) > 0)] = _EXTREME_PRICE
    prices[1:-1][(resting[1:] & ~resting[:-1]).any(axis=1)] = _CONTACT_PRICE
    return costs, prices


def _find_end_slopes(curves: Sequence[Curve], values: Array, loop: bool) -> Array:
    """(2, curves) A loop leaves its seam as it arrives there."""
    slopes = np.gradient(values, axis=0, edge_order=2)[[0, -1]]
    travels = np.array([curve.data_path.endswith("location") for curve in curves])
    closes = loop & (travels | (np.abs(values[0] - values[-1]) < 1e-3))
    return np.where(closes, slopes.mean(axis=0), slopes)


def _measure_turns(curves: Sequence[Curve], misses: Array) -> Array:
    """(frames,) the largest angle that misses in the body's channels come to."""
    paths = np.array([curve.data_path if curve.free is None else "" for curve in curves])
    angles = [
        np.linalg.norm(misses[:, paths == path], axis=1) * (1 + path.endswith("quaternion"))
        for path in set(paths)
        if path.rpartition(".")[2].startswith("rotation")
    ]
    return np.asarray(np.max([np.zeros(len(misses)), *angles], axis=0))


def _refine(
    values: Array,
    costs: Array,
    prices: Array,
    exact: Array,
    end_slopes: Array,
    still: Array,
    measure: Callable[[Array, Array], Array],
) -> Splines:
    """Fit. Where a segment misses, break its worst curves' handles, then move or add keys."""
    frames, costs = choose_frames(costs, prices, exact), costs.copy()
    settled = np.full((*values.shape, 3), np.nan)
    misses, played, exact = np.zeros(len(values)), values, exact.copy()
    broken, tried, moves = np.zeros(values.shape, bool), set(), _MOST_MOVES
    while True:
        settled[exact, :, VALUE] = values[exact]
        settled[[0, -1], :, ARRIVING:] = end_slopes[..., None]
        splines = fit_splines(values, frames, settled[frames], still, broken[frames])
        before, played = played, splines.play()
        changed = (np.abs(played - before) > 1e-3 * still).any(axis=1) & ~exact
        misses[exact] = 0
        if changed.any():
            misses[changed] = measure(played, changed)
        starts = frames[:-1][np.maximum.reduceat(misses, frames[:-1]) > 1]
        if not len(starts):
            return splines
        settled[frames] = splines.keys
        kept = np.isin(np.arange(len(values)), frames)
        for place in np.searchsorted(frames, starts):
            start, stop = frames[place], frames[place + 1]
            if (start, stop) in tried and stop - start > 2 and moves > 0:
                costs[stop - start - 1, start], kept[[start, stop]] = np.inf, False
            elif (start, stop) in tried:
                exact[start + misses[start:stop].argmax()] = True
            else:
                strays = np.abs(played - values)[start : stop + 1].max(axis=0) / still
                broken[[start, stop]] |= strays > _WORST_SHARE * strays.max()
                tried.add((start, stop))
            settled[[start, stop]] = np.nan
        frames, moves = choose_frames(costs, prices, kept | exact), moves - 1


@contextmanager
def _copy_rig(obj: Object) -> Iterator[Object]:
    """The armature alone in a scene, where a frame costs no skinning and disturbs nothing."""
    with ensure_evaluated(obj), ExitStack() as undo:
        scene, copy = bpy.data.scenes.new(".Fitting"), obj.copy()
        action = bpy.data.actions.new(".Fitting")
        undo.callback(bpy.data.batch_remove, [scene, copy, action])
        scene.collection.objects.link(copy)
        data = copy.animation_data_create()
        data.use_tweak_mode = False
        for track in list(data.nla_tracks):
            data.nla_tracks.remove(track)
        data.action = action
        data.action_slot = action.slots.new("OBJECT", copy.name)
        yield copy


def _read_points(
    copy: Object, bones: dict[str, str], lever: float, frames: Array, chosen: Array
) -> Array:
    """(chosen, points, 3) the joints in the world, then points that show how the last ones turn."""
    places = [copy.pose.bones.find(name) for name in bones.values()]
    scene, found = copy.users_scene[0], []
    for frame in frames[chosen].tolist():
        scene.frame_set(frame)
        seen = copy.evaluated_get(scene.view_layers[0].depsgraph)
        found.append(np.array(seen.matrix_world) @ read_matrices(seen.pose.bones, "matrix")[places])
    poses = np.array(found)[..., :3, :]
    ends = poses[:, np.isin(list(bones), _ENDS)]
    axes = ends[..., :2] * lever / np.linalg.norm(ends[..., :2], axis=-2, keepdims=True).clip(1e-9)
    return np.concatenate([poses[..., 3], *np.moveaxis(axes + ends[..., 3:], -1, 0)], axis=1)
