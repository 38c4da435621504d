"""Taking a clip from a level floor onto the ground, back off it, and onto another figure's legs.

The clip keeps its own footfalls and timing. Each footfall gets a foothold, and the pelvis takes a
smooth path from which the legs can reach them. Clips are of our own figure's size.
"""

from dataclasses import replace

import numpy as np

from ..motion import rotations as rot
from ..motion.clip import Motion
from ..motion.legs import Legs, solve_legs
from ..motion.planting import bend_toes, ease_weights
from ..motion.rotations import Array
from ..motion.sitting import is_seated
from ..motion.skeleton import FEET, JOINT
from ..motion.smoothing import gaussian, smooth_path
from ..motion.spans import distance_to, envelope, smoothstep
from .feet import Feet, clear_ground, find_down, move_footfalls
from .footholds import Footholds, choose_footholds
from .levels import find_levels, track_feet
from .mesh import Ground

_UP = np.array([0.0, 1.0, 0.0])

# For our own figure, in metres, seconds and radians.
_MOST_MOVE, _MOST_REFIT, _UNMOVED = 0.4, 0.1, 0.03
_STEP_OVER = 0.3
_LIFTED = 0.075
_SWING = 0.1
_GLIDE = 0.16
_MOST_SINK = 0.3
_STRAIGHT = 0.3
_MOST_PITCH = 1.0
_TOES_FIRST = 0.35
_LEAN, _LEAN_BACK = 0.2, 0.03
_CLIMB = 0.25  # metres a second, upward


def step_onto(flat: Motion, ground: Ground, carried: Array, stairs: Array, placed: Array) -> Motion:
    """A clip of a level floor, with its body `carried` by (frames, 3) and its feet on the ground.

    `stairs` is how much of each frame's rise is by steps. The pelvis keeps its place on the
    `placed` frames.
    """
    fps, never = flat.fps, np.zeros(len(flat), dtype=bool)
    feet = Feet.of(flat, find_down(flat, np.zeros((len(flat), 4))), flat.foot_heights)
    if not feet.footfalls:
        body = replace(flat, root=flat.root + smooth_path(carried, _GLIDE * fps))
        return _lay_down(body, flat, ground, carried[:, 1])
    climb = stairs + 0.5 * np.maximum(np.diff(carried[:, 1], prepend=carried[0, 1]) - stairs, 0)
    feet = _pitch_for_stairs(feet, np.clip(gaussian(climb, 0.25 * fps) * fps / _CLIMB, -1, 1))
    middles, (points, ways) = feet.middles[0], feet.prints
    old = _level_footholds(points)
    wanted = old.points + _carry_prints(flat, points, middles, carried)
    free = smoothstep(distance_to(placed) / (0.8 * fps))
    facing = rot.yaw(gaussian(flat.heading, 0.2 * fps)[middles])[..., 2]
    ways = np.where((facing * ways).sum(axis=1, keepdims=True) > 0.9, facing, ways)
    stiffness = 3 + 60 * (1 - free[middles])
    new = choose_footholds(ground, wanted, ways, _ball(feet), stiffness, _MOST_MOVE)

    levels = smooth_path(carried[:, 1], _GLIDE * fps)
    moves = feet.by_frame((new.points - wanted) * (1, 0, 1) + np.outer(new.points[:, 1], _UP))
    moves[..., 1] -= levels[:, None]
    follow = gaussian(_share(moves, feet.down), _GLIDE * fps)
    carried = carried * (1, 0, 1) + follow * np.column_stack([free, np.ones(len(flat)), free])
    carried[:, 1] += levels
    body = _lean(replace(flat, root=flat.root + carried), np.gradient(carried[:, 1]) * fps)
    feet = move_footfalls(feet, old, new, carried, never, retime=True)
    return _lay_down(_reach(body, feet, new, never, ground), flat, ground, levels)


def step_off(motion: Motion, ground: Ground, shifts: Array | None = None) -> Motion:
    """A clip that is on the ground, as it would be on a level floor at zero.

    The x and z of (frames, 3) `shifts` are taken from its places.
    """
    levels, never = find_levels(ground, motion), np.zeros(len(motion), dtype=bool)
    floor = _floor_under(motion, ground, levels)
    feet = Feet.of(motion, find_down(motion, floor), motion.foot_heights)
    carried = np.zeros((len(motion), 3)) if shifts is None else -shifts
    if not feet.footfalls or np.ptp(floor) < 0.005:
        carried[:, 1] = -gaussian(levels, _GLIDE * motion.fps)
        return replace(motion, root=motion.root + carried)
    old = _find_footholds(feet, ground, floor, 0)
    heights = _share(feet.by_frame(old.points[:, 1:2] - levels[0]), feet.down)[:, 0] + levels[0]
    carried[:, 1] = -smooth_path(heights, _GLIDE * motion.fps)
    new = _level_footholds(old.points + carried[feet.middles[0]])
    feet = move_footfalls(feet, old, new, carried, never, retime=False)
    # What a swing rose to pass the stairs is not needed on the level.
    balls, rest = feet.balls.copy(), feet.heights[:, 1]
    balls[..., 1] = rest + _SWING * np.tanh((balls[..., 1] - rest).clip(0) / _SWING)
    body = replace(motion, root=motion.root + carried)
    return _reach(body, replace(feet, balls=balls), new, never)


def replant(motion: Motion, source: Motion, ground: Ground, heights: Array, kept: Array) -> Motion:
    """`motion` with its feet still on the ground whenever those of `source`, its original, are.

    `heights` are those of `skeleton.FEET` when it stands flat. The `kept` frames stay as they are.
    """
    floor = _floor_under(source, ground, find_levels(ground, source))
    down = find_down(source, floor)
    if kept.any():
        # A foot that a kept frame has in the air needs time to get there.
        balls = motion.joints[:, FEET[1::2]]
        lifted = balls[..., 1] - ground.height_below(balls).clip(floor.min()) > _LIFTED
        down &= distance_to(lifted & kept[:, None] & down) > 0.25 * motion.fps
    feet = Feet.of(motion, down, heights)
    if not feet.footfalls:
        return motion
    # Each ball goes to the original's tread, whatever the lengths of the legs.
    frames, sides = feet.middles
    misses = source.joints[:, FEET[1::2]][frames, sides] - feet.balls[frames, sides]
    ways = feet.prints[1]
    misses = ways * (misses * ways).sum(axis=1, keepdims=True)
    new = _find_footholds(feet, ground, floor, _MOST_REFIT, misses)
    old = Footholds(feet.prints[0] * (1, 0, 1) + new.points * _UP, new.tilts)
    moved = move_footfalls(feet, old, new, np.zeros((len(motion), 3)), kept, retime=False)
    lifts = _share(moved.balls - feet.balls, feet.down)[:, 1]
    rise = gaussian(lifts, _GLIDE * motion.fps) * _on_feet(source, kept)
    body = replace(motion, root=motion.root + np.outer(rise, _UP))
    return _reach(body, moved, new, kept, ground, gap=0.3)


def restep(bent: Motion, take: Motion, ground: Ground, rises: Array, kept: Array) -> Motion:
    """`bent` with the footfalls of `take`, each on a foothold near where it has been steered.

    The floor under it is higher than the take's by (frames,) `rises`.
    """
    floor = _floor_under(take, ground, find_levels(ground, take))
    down = find_down(take, floor)
    feet = Feet.of(bent, down, bent.foot_heights)
    if not feet.footfalls:
        return bent
    # Toes that touch the next riser are not on that tread.
    own = Feet.of(take, down, take.foot_heights)
    was = _find_footholds(own, ground, floor, _MOST_REFIT)
    (points, ways), middles = feet.prints, feet.middles[0]
    old = Footholds(points * (1, 0, 1) + was.points * _UP, was.tilts)
    wanted = old.points + np.outer(gaussian(rises, _GLIDE * take.fps)[middles], _UP)
    stiffness = np.where(kept[middles], 1e4, 30)
    new = choose_footholds(ground, wanted, ways, _ball(feet), stiffness, 1.5 * _MOST_REFIT)
    lifts = _share(feet.by_frame((new.points - old.points) * _UP), down)
    carried = gaussian(lifts, _GLIDE * take.fps) * _on_feet(take, kept)[:, None]
    moved = move_footfalls(feet, old, new, carried, kept, retime=False)
    as_before = rot.length(moved.balls - own.balls) < _UNMOVED
    body = replace(bent, root=bent.root + carried)
    return _reach(body, moved, new, kept, ground, gap=0.3, is_clear=as_before)


def _on_feet(motion: Motion, kept: Array) -> Array:
    """(frames,) how far the pelvis follows the feet: not at all while it is kept, or on a seat."""
    off_seat = smoothstep(distance_to(is_seated(motion)) / (3 * _GLIDE * motion.fps))
    return np.asarray(off_seat * ease_weights(1.0 - kept, motion.fps))


def _carry_prints(flat: Motion, points: Array, frames: Array, carried: Array) -> Array:
    """Each footfall is carried as the body will be when it passes over, even after the clip."""
    track, near = track_feet(flat), round(0.3 * flat.fps)
    before, after = (frames - near).clip(0), (frames + near).clip(max=len(flat) - 1)
    way = track[after] - track[before]
    ahead = ((points[:, ::2] - track[frames]) * way).sum(axis=1) / ((way**2).sum(axis=1) + 0.01)
    return np.asarray(
        carried[frames]
        + (carried[after] - carried[before]) * ahead.clip(-1, 1)[:, None] * (1, 0, 1)
    )


def _ball(feet: Feet) -> float:
    return float(rot.length(feet.offsets[:, ::2]).mean())


def _level_footholds(points: Array) -> Footholds:
    return Footholds(points * (1, 0, 1), np.tile(np.eye(3), (len(points), 1, 1)))


def _floor_under(motion: Motion, ground: Ground, levels: Array) -> Array:
    """(frames, 4) under the feet's joints, or just beside one that overhangs an edge."""
    joints = motion.joints[:, FEET]
    inward = 0.4 * (joints[:, [1, 0, 3, 2]] - joints) * (1, 0, 1)
    floor, beside = ground.height_below(np.stack([joints, joints + inward]), 0.01)
    floor = np.where(beside > floor + 0.06, beside, floor)
    return np.where(floor > levels[:, None] - 1e-6, floor, levels[:, None])


def _find_footholds(
    feet: Feet, ground: Ground, floor: Array, most: float, misses: Array | float = 0
) -> Footholds:
    (points, ways), (frames, sides) = feet.prints, feet.middles
    points = points + misses
    points[:, 1] = floor.reshape(-1, 2, 2).max(axis=2)[frames, sides]
    return choose_footholds(ground, points, ways, _ball(feet), np.full(len(points), 200.0), most)


def _share(values: Array, down: Array) -> Array:
    """(frames, n) the mean of (frames, 2, n) values over the feet that are down."""
    frames = np.flatnonzero(down.any(axis=1))
    means = (values * down[..., None]).sum(axis=1)[frames] / down[frames].sum(axis=1)[:, None]
    return np.column_stack([np.interp(np.arange(len(down)), frames, axis) for axis in means.T])


def _pitch_for_stairs(feet: Feet, stairs: Array) -> Feet:
    """People go up stairs with flat feet, and down them toes first."""
    up, down = stairs.clip(0)[:, None], (-stairs).clip(0)[:, None]
    pitch = np.arctan2(-feet.turns[..., 1, 2], feet.turns[..., 1, 1])
    change = -np.where(pitch < 0, up + down, 0.15 * up + 0.25 * down) * pitch
    landings = feet.down & ~np.vstack([feet.down[:1], feet.down[:-1]])
    near = 1 - smoothstep(distance_to(landings) / (0.22 * feet.fps))
    return feet.pitched(change + _TOES_FIRST * down * near)


def _lean(body: Motion, climb: Array) -> Motion:
    """The trunk leans into a climb, and the head stays as it was."""
    share = np.clip(gaussian(climb, 0.3 * body.fps) / _CLIMB, -1, 1)
    lean = share * np.where(share > 0, _LEAN, _LEAN_BACK)
    rotations = body.rotations.copy()
    for name, part in (("pelvis", 0.5), ("spine1", 0.5), ("neck", -0.6)):
        rotations[:, JOINT[name]] = rotations[:, JOINT[name]] @ rot.about_axis(0, part * lean)
    return replace(body, rotations=rotations)


def _lay_down(motion: Motion, flat: Motion, ground: Ground, levels: Array) -> Motion:
    """Where the body lies or crawls, it tilts with the ground as a whole."""
    low = 1 - smoothstep((flat.joints[:, JOINT["spine3"], 1] - 0.55) / 0.25)
    if not low.any():
        return motion
    around = motion.root[:, None] + 0.4 * np.array([(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])
    around[..., 1] = levels[:, None]
    heights = ground.height_below(around, _STEP_OVER + 0.2)
    heights = np.where(heights > levels[:, None] - 2 * _STEP_OVER, heights, levels[:, None])
    heights = gaussian(heights, _GLIDE * flat.fps)
    normals = np.insert(heights[:, 1::2] - heights[:, ::2], 1, 0.8, axis=1)
    root, rotations = motion.root.copy(), flat.rotations.copy()
    rotations[:, 0] = rot.between(_UP, normals) @ rotations[:, 0]
    lying = heights.mean(axis=1) + flat.root[:, 1] / rot.unit(normals)[:, 1]
    root[:, 1] += low * (lying - root[:, 1])
    return replace(
        motion, root=root, rotations=rot.slerp(motion.rotations, rotations, low[:, None])
    )


def _reach(
    body: Motion,
    feet: Feet,
    holds: Footholds,
    kept: Array,
    ground: Ground | None = None,
    gap: float = 1,
    is_clear: Array | bool = False,
) -> Motion:
    """The legs taken to the feet. Where they fall short the rear heel rises, then the hips sink.

    A foot is lifted over the `ground`, except where (frames, 2) `is_clear` vouches for it.
    """
    legs, fps, ease = Legs.of(body), body.fps, ease_weights(1.0 - kept, body.fps)
    reach = legs.extension_at(np.minimum(0.9 * legs.bend, _STRAIGHT))
    way = legs.hips - feet.ankles
    standing = smoothstep(way[..., 1] / 0.3 - 1)
    behind = smoothstep((way * np.cross(feet.turns[..., 0], _UP)).sum(axis=-1) / 0.12 + 0.1)
    short = np.maximum(-legs.headroom(feet.ankles, reach), 0) * standing * behind
    spare = np.maximum(_MOST_PITCH - np.arctan2(-feet.turns[..., 1, 2], feet.turns[..., 1, 1]), 0)
    pitch = gaussian(np.minimum(short / 0.12, 0.6 * spare), 0.05 * fps)
    feet = feet.pitched(pitch * ease[:, None])

    floors = feet.by_frame(holds.points[:, 1:2] - holds.points[0, 1])[..., 0] + holds.points[0, 1]
    if ground is not None:
        soles = feet.balls[..., 1] - feet.heights[:, 1]
        # A swing that the clip cuts short has no foothold to rise to, so it may need more.
        lands = np.maximum.accumulate(feet.down[::-1])[::-1]
        highest = soles.min(axis=1, keepdims=True) + 2 * _STEP_OVER
        highest = np.where(lands, np.minimum(highest, soles + _STEP_OVER), highest)
        feet = clear_ground(feet, ground, np.where(is_clear, soles, highest), kept, gap)
        floors = ground.height_below(feet.balls, 0.02)
    bearing = standing * (1 - smoothstep(distance_to(feet.down) / (0.2 * fps)))
    short = (-legs.headroom(feet.ankles, reach) * bearing).max(axis=1)
    rise = -envelope(np.clip(short, 0, _MOST_SINK), 0.15 * fps) * ease

    # A foot in the air is free to come nearer, so that its knee does not lock.
    way = legs.hips + np.outer(rise, _UP)[:, None] - feet.ankles
    nearer = np.maximum(rot.length(way) - reach, 0) * ~feet.down * ease[:, None]
    local = solve_legs(body, rise, feet.ankles + rot.unit(way) * nearer[..., None], feet.turns)
    tilts = rot.from_rotation_vector(feet.by_frame(rot.to_rotation_vector(holds.tilts)))
    above = np.where(feet.down, 0, feet.balls[..., 1] - feet.heights[:, 1] - floors)
    above += np.maximum(np.einsum("...i,...i", tilts[..., 1], feet.turns[..., 2]), 0) * feet.down
    toes = FEET[1::2]
    local[:, toes] = bend_toes(local[:, toes], rot.inverse(tilts) @ feet.turns, above, 1, ease)
    local[kept] = body.rotations[kept]
    return replace(body, root=body.root + np.outer(rise, _UP), rotations=local)
