"""The real server round a generator whose methods misbehave on request. Starts without torch."""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from bad_core import BadMotionError
from bad_core.worker.server import serve


class StandIn:
    def echo(self, value):
        return value

    def forever(self, progress):
        while True:
            progress(0.5)
            time.sleep(0.005)

    def hang(self):
        time.sleep(600)

    def refuse(self):
        raise BadMotionError("Not like that.")

    def divide(self):
        return 1 / 0

    def chatter(self):
        os.write(1, b"noise " * 100_000)
        print("last words")
        return sys.stdin.read()

    def crash(self):
        os._exit(7)

    def _private(self):
        return "secret"


def load(path, device):
    if path:
        raise BadMotionError(f"No model at {path}.")
    return StandIn(), {"model": "stand-in", "device": device}


if __name__ == "__main__":
    serve(load)
