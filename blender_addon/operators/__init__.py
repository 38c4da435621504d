"""The operators: each reads the context, calls down and reports.

Whatever needs NumPy is imported when an operator runs, so that enabling the add-on is quick.
"""

from ..registration import register_package
from . import base

register, _unregister = register_package(__name__, "BAD_MOTION_OT_")


def unregister() -> None:
    base.stop_waiting()
    _unregister()
