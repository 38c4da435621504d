"""A suite's own process, `python -m bad_core.bench MODULE`: it inherits no memory or caches."""

import sys
from importlib import import_module

from ..worker.server import Service, serve

serve(lambda: Service(lambda bench, _: list(import_module(sys.argv[1]).results(bench)), {}))
