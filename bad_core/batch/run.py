"""One run of a shot list: check it all, make what is missing, combine, and write the index."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import BadMotionError
from ..request import Request, frames_in
from ..worker import Client
from ..worker.process import StartFailed
from . import manifest
from .cache_keys import CacheKeys
from .file_names import file_stem
from .godot_import import write_godot_import
from .ledger import Ledger
from .options import FORMATS, LIBRARIES, MONTAGES, BatchOptions
from .progress_bar import ProgressBar
from .scheduler import Scheduler, Task, Waits
from .shots import MANNEQUIN, Shot, ShotList

MAX_GIF_SECONDS = 60
_SHEET_ROWS = 8
_GIF_TILES = 12


def run_batch(listing: ShotList, options: BatchOptions, client: Client, command: list[str]) -> int:
    """`command` starts the script in Blender. The exit status is 1 if anything was not made."""
    progress = ProgressBar()
    with closing(Scheduler(options, client, command, progress.say)) as scheduler:
        try:
            return _BatchRun(listing, options, scheduler, progress).run()
        except OSError as error:
            raise BadMotionError(f"Could not use {error.filename}: {error.strerror}.") from error
        finally:
            progress.clear()


class _BatchRun:
    def __init__(
        self, listing: ShotList, options: BatchOptions, scheduler: Scheduler, progress: ProgressBar
    ) -> None:
        self.listing, self.options = listing, options
        self.scheduler, self.progress = scheduler, progress
        self.ledger = Ledger(options.output)
        self.cache_keys = CacheKeys(options, self.ledger)
        self.failed: set[str] = set()
        self.warned: set[str] = set()
        self.made = self.skipped = 0

    def run(self) -> int:
        options, listing, started = self.options, self.listing, time.time()
        manifest.check_free(options.output)
        if listing.ignored_columns:
            self.progress.say(f"Ignoring these columns: {', '.join(listing.ignored_columns)}.")
        for problem in listing.problems:
            self.progress.say(problem)
        index, count = options.shard
        shots = listing.shots[index - 1 :: count]
        planned = [self._plan(shot.stem, shot.place, [shot], options.formats) for shot in shots]
        tasks = self._with_usable_characters([task for task in planned if task])
        if options.check_only:
            for task in tasks:
                with self._record_failure(task):
                    self.scheduler.check(self._requests(task))
            due, skipped = sum(task.stem not in self.failed for task in tasks), self.skipped
            self._combine(shots)
            print(f"{due} to make, {skipped} up to date, {self._faults()} at fault.")
            return int(self._faults() > 0)

        combined: list[str] = []
        try:
            self._make_all(tasks)
            combined = self._combine(shots)
        finally:
            manifest.write(listing, options, self.ledger, self.cache_keys, combined)
        self.ledger.sweep(before=started - 60 * (count > 1))
        self.progress.clear()
        print(
            f"{self.made} made, {self.skipped} up to date, {self._faults()} failed. "
            f"See {options.output / manifest.GALLERY}"
        )
        return int(self._faults() > 0)

    def _faults(self) -> int:
        return len(self.failed) + len(self.listing.problems)

    def _plan(
        self, stem: str, place: str, shots: Sequence[Shot], formats: Sequence[str]
    ) -> Task | None:
        """What is left to make of a stem's files, if anything is and nothing is in the way."""
        keys = self.cache_keys.keys(shots, formats)
        missing = list(keys) if self.options.redo else self.ledger.unfinished(stem, keys)
        task = Task(stem, place, tuple(shots), {kind: keys[kind] for kind in missing})
        if not missing:
            self.skipped += 1
            if not self.options.check_only:
                self.ledger.set_error(stem, None)
            return None
        with self._record_failure(task):
            for kind in missing:
                self.ledger.check_free(stem, kind)
        return None if stem in self.failed else task

    def _with_usable_characters(self, tasks: list[Task]) -> list[Task]:
        """The tasks whose character loads and can be animated, with each character's together."""
        by_stem, usable = {task.stem: task for task in tasks}, list[Task]()
        for character, shots in _by_character(task.shots[0] for task in tasks).items():
            own = [by_stem[shot.stem] for shot in shots]
            self.scheduler.prepare()
            with self._record_failure(*own):
                self.scheduler.check_character(character)
                usable += own
        return usable

    def _requests(self, task: Task) -> list[Request]:
        requests = [self.scheduler.request_of(shot) for shot in task.shots]
        first = requests[0]
        if "gif" in task.keys and first.end - first.loop > frames_in(MAX_GIF_SECONDS, first.fps):
            raise BadMotionError(f"A gif may last {MAX_GIF_SECONDS} s at most. Use mp4.")
        return requests

    def _make_all(self, tasks: list[Task]) -> None:
        self.progress.total += len(tasks)
        self.progress.draw()
        self.scheduler.run(map(self._make, tasks))

    def _make(self, task: Task) -> Waits[None]:
        with self._record_failure(task), self._new_folder() as folder:
            footage = yield from self.scheduler.shoot(task, self._requests(task), folder)
            for warning in sorted(set(footage.warnings) - self.warned):
                self.warned.add(warning)
                self.progress.say(f"{task.place}: warning: {warning}")
            shot, facts = task.shots[0], {}
            if kinds := task.keys.keys() & MONTAGES:
                from . import pictures

                pictures.finish_shot(folder / task.stem, kinds, shot, footage.fps)
            if task.stem == shot.stem:
                facts = manifest.describe(shot, self.cache_keys, manifest.measures_of(footage))
            self.ledger.publish(task.stem, task.keys, folder, footage.inputs, facts)
            for kind in task.keys.keys() & LIBRARIES:
                if self.options.render.preset == "godot":
                    path = self.options.output / (task.stem + FORMATS[kind])
                    write_godot_import(path, footage.fps)
            self.made += 1
        self.progress.step(task.stem)

    @contextmanager
    def _new_folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.scheduler.scratch.name) as name:
            yield Path(name)

    @contextmanager
    def _record_failure(self, *tasks: Task) -> Iterator[None]:
        """A fault fails these tasks, and the run goes on."""
        try:
            yield
        except StartFailed:
            raise
        except (BadMotionError, OSError) as error:
            for task in tasks:
                self.failed.add(task.stem)
                self.progress.say(f"{task.place} ({task.stem}): {error}")
                if not self.options.check_only:
                    self.ledger.set_error(task.stem, str(error))

    def _combine(self, shots: list[Shot]) -> list[str]:
        """The combined files' names. A check only sees that nothing is in their way."""
        good = [shot for shot in shots if shot.stem not in self.failed]
        return self._combine_clips(good) + self._combine_pictures(good)

    def _combine_clips(self, shots: list[Shot]) -> list[str]:
        """For each character, one file with every clip as a named animation."""
        formats = [kind for kind in self.options.combine if kind in LIBRARIES]
        cast = _by_character(shots if formats else ())
        names = [Path(character).stem or MANNEQUIN for character in cast]
        if len({name.casefold() for name in names}) < len(names):
            names = [f"{name}-{number}" for number, name in enumerate(names, start=1)]
        stems = [f"{file_stem(name)}.all" if len(cast) > 1 else "clips.all" for name in names]
        planned = [
            self._plan(stem, "--combine", own, formats)
            for stem, own in zip(stems, cast.values(), strict=True)
        ]
        self._make_all([task for task in planned if task and not self.options.check_only])
        return [s + FORMATS[kind] for s in stems if s not in self.failed for kind in formats]

    def _combine_pictures(self, shots: list[Shot]) -> list[str]:
        """Pages of the shots' sheets, and grids of their gifs."""
        files = []
        for kind in (kind for kind in self.options.combine if kind in MONTAGES):
            from . import pictures

            size = _SHEET_ROWS if kind == "sheet" else _GIF_TILES
            for start in range(0, len(shots), size):
                stem, page = f"page.{start // size + 1}", shots[start : start + size]
                task = self._plan(stem, "--combine", page, [kind])
                if task and not self.options.check_only:
                    parts = [self.options.output / (shot.stem + FORMATS[kind]) for shot in page]
                    with self._new_folder() as folder:
                        pictures.combine(parts, page, folder / (stem + FORMATS[kind]))
                        inputs = [str(part.resolve()) for part in parts]
                        self.ledger.publish(stem, task.keys, folder, inputs, {})
                    self.made += 1
                if stem not in self.failed:
                    files.append(stem + FORMATS[kind])
        return files


def _by_character(shots: Iterable[Shot]) -> dict[str, list[Shot]]:
    groups: dict[str, list[Shot]] = {}
    for shot in shots:
        groups.setdefault(shot.character, []).append(shot)
    return groups
