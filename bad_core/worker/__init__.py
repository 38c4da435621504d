"""The generator in a child process. The client needs NumPy, but no torch and no thread."""

from .client import Client
from .job import Cancelled, Job

__all__ = ["Cancelled", "Client", "Job"]
