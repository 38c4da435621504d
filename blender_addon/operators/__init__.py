"""The operators: each reads the context, calls down and reports.

Whatever needs NumPy is imported when an operator runs, so that enabling the add-on is quick.
"""

import bpy

from . import base, blocks, bone_map, constraints, fields, files, generation

register, _unregister = bpy.utils.register_classes_factory(
    [
        operator
        for module in (base, blocks, bone_map, constraints, fields, files, generation)
        for name, operator in vars(module).items()
        if name.startswith("BAD_MOTION_OT_")
    ]
)


def unregister() -> None:
    base.stop_waiting()
    _unregister()
