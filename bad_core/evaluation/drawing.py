"""A take as a strip of pictures of a solid figure, its left side blue and its right red."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from ..motion import rotations as rot
from ..motion.clip import FPS, Motion
from ..motion.rotations import Array
from ..motion.skeleton import JOINT, JOINT_NAMES, PARENTS, TIPS
from .signals import Signals

WIDTH, HEIGHT = 1800, 310
_MOMENTS, _CLOSE_UPS, _CLOSE_UP_EVERY = 12, 10, 2
_OVERSAMPLING = 2
_THREE_QUARTERS = rot.about_axis(0, np.radians(12)) @ rot.yaw(np.radians(35))
_SIDE = rot.about_axis(0, np.radians(3)) @ rot.yaw(np.radians(90))
_GRID = 0.5  # metres

_COLOURS = {"left": (60, 120, 235), "right": (230, 70, 55)}
_TRUNK, _SKIN, _DARK = (165, 165, 170), (240, 200, 160), (45, 35, 30)
_LIMB_RADII = {"knee": 0.068, "ankle": 0.05, "foot": 0.035, "elbow": 0.043, "wrist": 0.035}


def _capsules() -> list[tuple[int, Array, Array, float, Array]]:
    """What is fixed to a joint, beyond the bones: the joint, two ends, a radius and a colour."""
    parts: list[tuple[str, ArrayLike, ArrayLike, float, ArrayLike]] = [
        ("head", (0, 0.06, 0.02), (0, 0.09, 0.02), 0.092, _SKIN),
        ("head", (0, 0.09, -0.04), (0, 0.13, -0.03), 0.07, (95, 65, 40)),
        ("head", (0, 0.06, 0.11), (0, 0.06, 0.17), 0.018, (245, 140, 30)),
        *(("head", (x, 0.1, 0.1), (x, 0.1, 0.1), 0.014, _DARK) for x in (-0.04, 0.04)),
        ("spine3", (0, -0.04, 0.1), (0, 0.07, 0.09), 0.022, (250, 225, 60)),
        ("spine3", (-0.06, 0.03, 0), (0.06, 0.03, 0), 0.1, _TRUNK),
        ("pelvis", (-0.06, -0.03, 0), (0.06, -0.03, 0), 0.095, _TRUNK),
    ]
    for side, colour in _COLOURS.items():
        pale = np.add(colour, 255) // 2
        hand = np.multiply(TIPS[f"{side}_wrist"], 0.8)
        parts += [
            (f"{side}_wrist", 0.3 * hand, hand, 0.036, pale),
            (f"{side}_foot", (0, 0, 0), TIPS[f"{side}_foot"], 0.03, pale),
        ]
    return [(JOINT[n], np.array(a), np.array(b), r, np.array(c)) for n, a, b, r, c in parts]


def _body(motion: Motion) -> tuple[Array, list[tuple[float, list[tuple[int, ...]]]]]:
    """(frames, capsules, 2, 3) ends, and each capsule's radius and shades from rim to middle."""
    ends, looks = [], []
    for joint, name in enumerate(JOINT_NAMES[1:], start=1):
        side, _, kind = name.rpartition("_")
        radius = _LIMB_RADII.get(kind, 0.1 if kind.startswith("spine") else 0.045)
        ends.append(motion.joints[:, [PARENTS[joint], joint]])
        looks.append((radius, np.array(_COLOURS[side] if kind in _LIMB_RADII else _TRUNK)))
    for joint, first, second, radius, colour in _capsules():
        turned = np.stack([first, second]) @ rot.inverse(motion.world_rotations[:, joint])
        ends.append(motion.joints[:, joint, None] + turned)
        looks.append((radius, colour))
    return np.stack(ends, axis=1), [
        (radius, [tuple(int(v) for v in light * colour) for light in (0.5, 0.82, 1)])
        for radius, colour in looks
    ]


def draw_take(take: Motion, title: str) -> Image.Image:
    """The cameras follow the pelvis over a fixed floor, and never turn."""
    take = take.resampled(FPS).placed()
    ends, looks = _body(take)
    strip = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen, font = ImageDraw.Draw(strip), ImageFont.load_default(13)

    def picture(frame: int, view: Array, centre: Array, metres: float, box: list[int]) -> None:
        """`metres` is the height that the box (x, y, width, height) takes in."""
        size = np.array(box[2:]) * _OVERSAMPLING
        scale, cell = size[1] / metres, Image.new("RGB", tuple(size), (244, 244, 240))
        brush = ImageDraw.Draw(cell)

        def project(points: Array) -> Array:
            return np.asarray((points - centre) @ view.T * (scale, -scale, 1) + (*size / 2, 0))

        def capsule(line: Array, radius: float, colour: tuple[int, ...]) -> None:
            points = line[:, :2].tolist()
            brush.line(points, colour, round(2 * radius))
            for x, y in points:
                brush.ellipse((x - radius, y - radius, x + radius, y + radius), colour)

        rows = np.array([[(x, 0, -3), (x, 0, 3)] for x in range(-3, 4)])
        middle = np.round(centre / _GRID) * (1, 0, 1)
        for line in project(_GRID * (middle + np.concatenate([rows, rows[..., ::-1]]))):
            brush.line(line[:, :2].tolist(), (185, 195, 185), _OVERSAMPLING)
        for line, (radius, _) in zip(project(ends[frame] * (1, 0, 1)), looks, strict=True):
            brush.line(line[:, :2].tolist(), (175, 175, 170), round(radius * scale))
        lines = project(ends[frame])
        for index in lines[..., 2].sum(axis=1).argsort():
            radius, shades = looks[index][0] * scale, looks[index][1]
            for share, shade in zip((1, 0.82, 0.5), shades, strict=True):
                capsule(lines[index] - 0.5 * (1 - share) * radius, share * radius, shade)
        strip.paste(cell.reduce(_OVERSAMPLING), (box[0], box[1]))

    top = max(2.0, float(ends[..., 1].max()) + 0.1)
    turned = np.degrees(take.heading)
    for column, frame in enumerate(np.linspace(0, len(take) - 1, _MOMENTS).round().astype(int)):
        centre = (ends[frame].min(axis=(0, 1)) + ends[frame].max(axis=(0, 1))) / 2
        centre[1] = top / 2 - 0.08
        picture(frame, _THREE_QUARTERS, centre, top + 0.2, [150 * column, 22, 148, 178])
        picture(frame, _SIDE, centre, top + 0.3, [75 * column, 202, 74, 100])
        gone = rot.length(take.root[frame, ::2])
        label = f"{frame / FPS:.1f} s   {gone:.1f} m   {round(turned[frame]):+d}°"
        pen.text((150 * column + 3, 22), label, "black", font)
    for column, frame in enumerate(frames := _liveliest_frames(take)):
        view = rot.yaw(np.radians(25) - take.heading[frames].mean())
        neck = take.joints[:, JOINT["neck"]]
        sunk = np.clip(neck[frames, 1].mean() - neck[frame, 1], -0.1, 0.1)
        centre = np.add(neck[frame], (0, sunk - 0.08, 0))
        picture(frame, view, centre, 1.0, [902 + 90 * column, 202, 88, 100])
        pen.text((904 + 90 * column, 202), f"{frame / FPS:.2f}", "black", font)
    left, _, ahead = take.root[-1]
    summary = f"ends {ahead:+.1f} m ahead, {left:+.1f} m left, turned {round(turned[-1]):+d}° left"
    pen.text((3, 0), f"{title}      {summary}", "black", ImageFont.load_default(18))
    pen.line((0, HEIGHT - 4, WIDTH, HEIGHT - 4), "black", 3)
    return strip


def _liveliest_frames(take: Motion) -> Array:
    """Frames close together, where the face and the hands change speed most."""
    frames = np.arange(0, min(len(take), _CLOSE_UPS * _CLOSE_UP_EVERY), _CLOSE_UP_EVERY)
    if len(take) < frames[-1] + 4:
        return frames
    face = take.world_rotations[:, None, JOINT["head"], :, 2]
    points = np.concatenate([Signals(take).wrists, face], axis=1)
    change = rot.length(np.diff(points, 2, axis=0)).sum(axis=1)
    return np.asarray(frames + np.convolve(change, np.ones(frames[-1] + 1), "valid").argmax())
