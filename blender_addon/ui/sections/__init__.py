"""The sidebar's closed sections, a file each. `bl_order` sorts them."""

from ...registration import register_package

register, unregister = register_package(__name__, "BAD_MOTION_PT_")
