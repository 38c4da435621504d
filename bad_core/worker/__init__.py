"""Child processes that answer calls. The parent's side needs NumPy, but no torch and no thread."""

from .client import Client
from .process import Cancelled, Job

__all__ = ["Cancelled", "Client", "Job"]
