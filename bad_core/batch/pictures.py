"""Gifs and contact sheets from rendered frames."""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from .options import FORMATS
from .shots import Shot

_GIF_FPS = 30
_GRID_WIDTH = 1280
_GRID_STEP_MS = 50
_BAND = 28
_INK, _PAPER = (236, 236, 236), (38, 41, 46)


def finish_shot(base: Path, formats: Collection[str], shot: Shot, fps: float) -> None:
    """Make a shot's gif or sheet from the folders of frames and tiles beside `base`."""
    if "gif" in formats:
        frames = sorted(Path(f"{base}{FORMATS['png']}").iterdir())
        # Browsers slow down a gif whose frames are too short.
        step = math.ceil(fps / _GIF_FPS)
        ends = [
            10 * round(100 * min(n, len(frames)) / fps) for n in range(0, len(frames) + step, step)
        ]
        durations = [max(end - start, 20) for start, end in pairwise(ends)]
        _save_gif(lambda index: _rgb(frames[index * step]), durations, f"{base}{FORMATS['gif']}")
    if "sheet" in formats:
        tiles = [_rgb(path) for path in sorted(Path(f"{base}.tiles").iterdir())]
        strip = _grid(tiles, len(tiles) if tiles[0].width < tiles[0].height else 4)
        _captioned(strip, f"{shot.caption}  (seed {shot.seed})").save(f"{base}{FORMATS['sheet']}")


def combine(pictures: Sequence[Path], shots: Sequence[Shot], path: Path) -> None:
    """The shots' sheets one under another, or their gifs in a grid."""
    if path.suffix == FORMATS["gif"]:
        _tile_gifs(pictures, [shot.caption for shot in shots], path)
    else:
        _grid([_rgb(sheet) for sheet in pictures], 1).save(path)


def _tile_gifs(gifs: Sequence[Path], captions: Sequence[str], path: Path) -> None:
    """Play them side by side for as long as the longest, with shorter ones starting again."""
    columns = len(gifs) if len(gifs) <= 4 else math.ceil(len(gifs) / math.ceil(len(gifs) / 4))
    with ExitStack() as stack:
        players = [stack.enter_context(Image.open(gif)) for gif in gifs]
        timelines = [_timeline(player) for player in players]

        def grid(index: int) -> Image.Image:
            tiles = []
            for player, timeline, caption in zip(players, timelines, captions, strict=True):
                player.seek(timeline[index % len(timeline)])
                tile = player.convert("RGB")
                tile.thumbnail((_GRID_WIDTH // columns, tile.height))
                tiles.append(_captioned(tile, caption))
            return _grid(tiles, columns)

        _save_gif(grid, [_GRID_STEP_MS] * max(map(len, timelines)), str(path))


def _timeline(gif: Image.Image) -> list[int]:
    """The frame that shows at each step of the grid."""
    shown: list[int] = []
    elapsed = 0
    for frame in range(getattr(gif, "n_frames", 1)):
        gif.seek(frame)
        elapsed += gif.info.get("duration", _GRID_STEP_MS)
        shown += [frame] * (math.ceil(elapsed / _GRID_STEP_MS) - len(shown))
    return shown


def _save_gif(picture: Callable[[int], Image.Image], durations: list[int], path: str) -> None:
    """One palette serves every frame, so that colours don't flicker."""
    count = len(durations)
    samples = _grid([picture(count * share // 3) for share in range(3)], 1)
    palette = samples.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    frames = (picture(n).quantize(palette=palette, dither=Image.Dither.NONE) for n in range(count))
    duration = durations if count > 1 else durations[0]
    next(frames).save(path, save_all=True, append_images=frames, duration=duration, loop=0)


def _rgb(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _grid(tiles: Sequence[Image.Image], columns: int) -> Image.Image:
    width, height = max(tile.width for tile in tiles), max(tile.height for tile in tiles)
    grid = Image.new("RGB", (width * columns, height * math.ceil(len(tiles) / columns)), _PAPER)
    for index, tile in enumerate(tiles):
        grid.paste(tile, (index % columns * width, index // columns * height))
    return grid


def _captioned(picture: Image.Image, text: str) -> Image.Image:
    framed = Image.new("RGB", (picture.width, picture.height + _BAND), _PAPER)
    framed.paste(picture, (0, _BAND))
    font = ImageFont.load_default(14)
    while font.getlength(text) > picture.width - 12 and len(text) > 3:
        text = text[:-4] + "..."
    ImageDraw.Draw(framed).text((8, _BAND / 2), text, _INK, font, anchor="lm")
    return framed
