"""One run of a shot list: check it all, make what is missing, combine, and write the index."""

import shutil
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ..errors import BadMotionError
from ..worker import Client
from . import manifest
from .crew import Crew, Footage, Task
from .ledger import Ledger
from .names import file_stem
from .progress import Progress
from .recipes import Recipes
from .settings import FORMATS, LIBRARIES, MONTAGES, Settings
from .shots import MANNEQUIN, Shot, ShotList

MAX_GIF_SECONDS = 60
_SHEET_ROWS = 8
_GIF_TILES = 12


def run_batch(listing: ShotList, settings: Settings, client: Client, command: Sequence[str]) -> int:
    """`command` starts the script in Blender. The exit status is 1 if anything was not made."""
    progress = Progress()
    with closing(Crew(settings, client, command, progress)) as crew:
        try:
            return _Run(listing, settings, crew, progress).run()
        except OSError as error:
            raise BadMotionError(f"Could not use {error.filename}: {error.strerror}.") from error
        finally:
            progress.clear()


class _Run:
    def __init__(
        self, listing: ShotList, settings: Settings, crew: Crew, progress: Progress
    ) -> None:
        self.listing, self.settings, self.crew, self.progress = listing, settings, crew, progress
        self.ledger = Ledger(settings.output)
        self.recipes = Recipes(settings, self.ledger)
        self.failed: set[str] = set()
        self.warned: set[str] = set()
        self.made = self.skipped = 0

    def run(self) -> int:
        settings, listing, started = self.settings, self.listing, time.time()
        manifest.check_free(settings.output)
        if listing.ignored_columns:
            self.progress.say(f"Ignoring these columns: {', '.join(listing.ignored_columns)}.")
        for problem in listing.problems:
            self.progress.say(problem)
        index, count = settings.shard
        shots = listing.shots[index - 1 :: count]
        planned = [self._plan(shot.stem, shot.place, [shot], settings.formats) for shot in shots]
        tasks = self._with_usable_characters([task for task in planned if task])
        if settings.check_only:
            print(f"{len(tasks)} to make, {self.skipped} up to date, {self._faults()} at fault.")
            return int(self._faults() > 0)

        combined: list[str] = []
        try:
            self._perform(tasks, keep_motion=any(kind in LIBRARIES for kind in settings.combine))
            good = [shot for shot in shots if shot.stem not in self.failed]
            combined += self._combine_clips(good)
            combined += self._combine_pictures(good)
        finally:
            manifest.write(listing, settings, self.ledger, self.recipes, combined)
        self.ledger.sweep(before=started - 60 * (count > 1))
        self.progress.clear()
        print(
            f"{self.made} made, {self.skipped} up to date, {self._faults()} failed. "
            f"See {settings.output / manifest.GALLERY}"
        )
        return int(self._faults() > 0)

    def _faults(self) -> int:
        return len(self.failed) + len(self.listing.problems)

    def _plan(
        self, stem: str, place: str, shots: Sequence[Shot], formats: Sequence[str]
    ) -> Task | None:
        """What is left to make of a stem's files, if anything is and nothing is in the way."""
        keys = self.recipes.keys(shots, formats)
        missing = list(keys) if self.settings.redo else self.ledger.unfinished(stem, keys)
        task = Task(stem, place, tuple(shots), {kind: keys[kind] for kind in missing})
        try:
            for kind in missing:
                self.ledger.check_free(stem, kind)
            if "gif" in missing and (shots[0].seconds or 0) > MAX_GIF_SECONDS:
                raise BadMotionError(f"A gif may last {MAX_GIF_SECONDS} s at most. Use mp4.")
        except BadMotionError as error:
            self._fail(task, error)
            return None
        if missing:
            return task
        self.skipped += 1
        if not self.settings.check_only:
            self.ledger.set_error(stem, None)
        return None

    def _with_usable_characters(self, tasks: list[Task]) -> list[Task]:
        """The tasks whose character loads and can be animated, with each character's together."""
        cast: dict[str, list[Task]] = {}
        for task in tasks:
            cast.setdefault(task.shots[0].character, []).append(task)
        usable: list[Task] = []
        for character, own in cast.items():
            self.crew.prepare()
            try:
                self.crew.check_character(character)
            except BadMotionError as error:
                for task in own:
                    self._fail(task, error)
            else:
                usable += own
        return usable

    def _perform(self, tasks: list[Task], *, keep_motion: bool) -> None:
        if not tasks:
            return
        self.progress.total += len(tasks)
        self.progress.draw()
        for task, result in self.crew.perform(tasks, keep_motion=keep_motion):
            try:
                if isinstance(result, BadMotionError):
                    raise result
                self._deliver(task, result)
            except (BadMotionError, OSError) as error:
                self._fail(task, error)
            self.progress.step(task.stem)

    def _deliver(self, task: Task, footage: Footage) -> None:
        for warning in sorted(set(footage.warnings) - self.warned):
            self.warned.add(warning)
            self.progress.say(f"{task.place}: warning: {warning}")
        shot = task.shots[0]
        if kinds := task.keys.keys() & MONTAGES:
            from . import pictures

            pictures.finish_shot(footage.folder / task.stem, kinds, shot, footage.fps)
        facts = {}
        if task.stem == shot.stem:
            facts = manifest.describe(shot, self.recipes, footage.frames, footage.fps)
        self.ledger.publish(task.stem, task.keys, footage.folder, footage.inputs, facts)
        self.made += 1

    def _fail(self, task: Task, error: Exception) -> None:
        self.failed.add(task.stem)
        self.progress.say(f"{task.place} ({task.stem}): {error}")
        if not self.settings.check_only:
            self.ledger.set_error(task.stem, str(error))

    def _combine_clips(self, shots: list[Shot]) -> list[str]:
        """For each character, one file with every clip as a named animation."""
        formats = [kind for kind in self.settings.combine if kind in LIBRARIES]
        cast: dict[str, list[Shot]] = {}
        for shot in shots if formats else ():
            cast.setdefault(shot.character, []).append(shot)
        names = [Path(character).stem or MANNEQUIN for character in cast]
        if len({name.casefold() for name in names}) < len(names):
            names = [f"{name}-{number}" for number, name in enumerate(names, start=1)]
        stems = [f"{file_stem(name)}.all" if len(cast) > 1 else "clips.all" for name in names]
        planned = [
            self._plan(stem, "--combine", own, formats)
            for stem, own in zip(stems, cast.values(), strict=True)
        ]
        self._perform([task for task in planned if task], keep_motion=False)
        return [s + FORMATS[kind] for s in stems if s not in self.failed for kind in formats]

    def _combine_pictures(self, shots: list[Shot]) -> list[str]:
        """Pages of the shots' sheets, and grids of their gifs."""
        files = []
        for kind in (kind for kind in self.settings.combine if kind in MONTAGES):
            from . import pictures

            size = _SHEET_ROWS if kind == "sheet" else _GIF_TILES
            for start in range(0, len(shots), size):
                stem, page = f"page.{start // size + 1}", shots[start : start + size]
                if task := self._plan(stem, "--combine", page, [kind]):
                    folder, output = self.crew.new_folder(), self.settings.output
                    parts = [output / (shot.stem + FORMATS[kind]) for shot in page]
                    if kind == "sheet":
                        pictures.stack_sheets(parts, folder / (stem + FORMATS[kind]))
                    else:
                        captions = [shot.prompt for shot in page]
                        pictures.tile_gifs(parts, captions, folder / (stem + FORMATS[kind]))
                    self.ledger.publish(
                        stem, task.keys, folder, [*map(str, map(Path.resolve, parts))], {}
                    )
                    shutil.rmtree(folder)
                    self.made += 1
                if stem not in self.failed:
                    files.append(stem + FORMATS[kind])
        return files
