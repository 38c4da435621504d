"""The real server round a service that misbehaves on request. Starts without torch."""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from bad_core import BadMotionError
from bad_core.worker.server import Service, serve


def answer(call, progress):
    match call:
        case ("echo", value):
            return value
        case ("parts", calls):
            return (answer(each, progress) for each in calls)
        case "forever":
            while True:
                progress(0.5)
                time.sleep(0.005)
        case "hang":
            time.sleep(600)
        case "refuse":
            raise BadMotionError("Not like that.")
        case "divide":
            return 1 / 0
        case "chatter":
            os.write(1, b"noise " * 100_000)
            print("last words")
            return sys.stdin.read()
        case "crash":
            os._exit(7)


def load():
    if sys.argv[1]:
        raise BadMotionError(f"No model at {sys.argv[1]}.")
    return Service(answer, {"model": "stand-in"})


if __name__ == "__main__":
    print("A greeting, as Blender gives", flush=True)
    serve(load)
