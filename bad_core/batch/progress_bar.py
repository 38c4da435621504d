"""What a run tells its user: a bar in a terminal, and a line for each result in a log."""

import sys
import time
from datetime import timedelta

_WIDTH = 24


class ProgressBar:
    def __init__(self) -> None:
        self.total = 0
        self._done = 0
        self._started = time.monotonic()
        self._live = sys.stderr.isatty()

    def say(self, message: str) -> None:
        self.clear()
        print(message, file=sys.stderr, flush=True)
        self.draw()

    def step(self, name: str) -> None:
        self._done += 1
        if self._live:
            self.draw()
        else:
            self.say(f"[{self._done}/{self.total}] {name}")

    def draw(self) -> None:
        if self._live and self._done < self.total:
            filled = _WIDTH * self._done // self.total
            bar = f"[{'#' * filled:<{_WIDTH}}] {self._done}/{self.total}"
            if self._done:
                each = (time.monotonic() - self._started) / self._done
                bar += f", {timedelta(seconds=round(each * (self.total - self._done)))} left"
            print(f"\r{bar:<70}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._live:
            print(f"\r{'':<70}\r", end="", file=sys.stderr, flush=True)
