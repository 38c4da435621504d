"""Motion for the shots, generated in batches a little ahead of its use."""

from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import BadMotionError
from ..request import frames_in
from ..worker import Client, Job
from .shots import Shot

_BATCH = 8
_BATCH_SECONDS = 120


class Feed:
    """Saves each motion as a file in `folder`. Nothing here waits for the generator."""

    def __init__(
        self, client: Client, folder: Path, fps: float, sampling: Mapping[str, object]
    ) -> None:
        self.made: dict[Shot, Path | BadMotionError] = {}
        self._client, self._folder, self._fps, self._sampling = client, folder, fps, sampling
        self._waiting: deque[Shot] = deque()
        self._alone: deque[Shot] = deque()
        self._batch: list[Shot] = []
        self._job: Job | None = None
        self._size = 1
        self._loaded = False

    def order(self, shots: Iterable[Shot]) -> None:
        self._waiting.extend(shot for shot in shots if shot not in self.made)

    def release(self, shot: Shot) -> None:
        if isinstance(path := self.made.pop(shot), Path):
            path.unlink()

    def advance(self, *, hungry: bool) -> None:
        """Collect a finished batch, and start the next if few are in hand or a studio is idle."""
        self._loaded = self._loaded or bool(self._client.info)
        if self._job and self._job.poll():
            self._collect(self._job)
        if not self._job and (self._alone or self._waiting) and (hungry or len(self.made) < _BATCH):
            self._batch = [self._alone.popleft()] if self._alone else self._next_batch()
            self._job = self._client.submit(
                "generate_many",
                [shot.prompt for shot in self._batch],
                [self._seconds(shot) for shot in self._batch],
                [shot.seed for shot in self._batch],
                loop=self._batch[0].loop,
                fps=self._fps,
                **self._sampling,
            )

    def _next_batch(self) -> list[Shot]:
        batch = [self._waiting.popleft()]
        while (
            self._waiting
            and len(batch) < self._size
            and self._waiting[0].loop == batch[0].loop
            and sum(shot.seconds or 0 for shot in batch) < _BATCH_SECONDS
        ):
            batch.append(self._waiting.popleft())
        # Small at first, so that Blender gets to work at once.
        self._size = min(2 * self._size, _BATCH)
        return batch

    def _seconds(self, shot: Shot) -> float | None:
        """A loop gets one more frame, which repeats its first, so its cycle lasts `seconds`."""
        if shot.seconds is None:
            return None
        return (frames_in(shot.seconds, self._fps) + shot.loop) / self._fps

    def _collect(self, job: Job) -> None:
        self._job = None
        try:
            motions = job.result()
        except BadMotionError as error:
            if self._client.state == "failed" and not self._loaded:
                raise  # The model did not load, so no other shot can be made either.
            if len(self._batch) == 1:
                self.made[self._batch[0]] = error
            else:
                self._alone.extend(self._batch)
            return
        for shot, motion in zip(self._batch, motions, strict=True):
            self.made[shot] = path = self._folder / f"{shot.stem}.npz"
            motion.save(path)
