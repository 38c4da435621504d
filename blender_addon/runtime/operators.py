"""Installing and removing torch, and restarting the worker."""

import bpy
from bpy.props import BoolProperty, StringProperty

from bad_core.errors import BadMotionError
from bad_core.libraries.builds import BUILDS

from . import locations, session
from .session import state

_BUILD_ITEMS = [(name, name, build.size) for name, build in BUILDS.items()]


class InstallRuntime(bpy.types.Operator):
    """Download torch into the add-on's own folder. Blender's Python is not changed"""

    bl_idname = "bad_motion.install_runtime"
    bl_label = "Install Runtime"

    build: bpy.props.EnumProperty(name="Build", items=_BUILD_ITEMS)
    use_card: BoolProperty(
        name="Use the Card",
        description="Download the CUDA build only if it runs on this machine's NVIDIA card",
        default=True,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if state.installer:
            cls.poll_message_set("An installation is under way")
            return False
        if not session.may_install():
            cls.poll_message_set("Allow Online Access in Preferences > System > Network")
            return False
        return True

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event | None) -> set[str]:
        try:
            session.start_install(BUILDS[self.build], self.use_card)
        except BadMotionError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        self.invoke(context, None)
        if (installer := state.installer) is None:
            return {"CANCELLED"}
        while not installer.poll(wait=0.1):
            pass
        session.tick()
        if installer.error:
            self.report({"ERROR"}, installer.error)
            return {"CANCELLED"}
        return {"FINISHED"}


class CancelInstall(bpy.types.Operator):
    """Stop installing, and delete what was downloaded"""

    bl_idname = "bad_motion.cancel_install"
    bl_label = "Cancel Installation"

    def execute(self, context: bpy.types.Context) -> set[str]:
        session.cancel_install()
        return {"FINISHED"}


class RemoveRuntime(bpy.types.Operator):
    """Delete this downloaded copy of torch"""

    bl_idname = "bad_motion.remove_runtime"
    bl_label = "Remove Runtime"

    build: bpy.props.EnumProperty(name="Build", items=_BUILD_ITEMS)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return set(context.window_manager.invoke_confirm(self, event))

    def execute(self, context: bpy.types.Context) -> set[str]:
        from bad_core.libraries.installer import uninstall

        session.stop_worker()
        try:
            uninstall(locations.install_folder(BUILDS[self.build]))
        except BadMotionError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class RestartWorker(bpy.types.Operator):
    """Stop the generator and load its model again"""

    bl_idname = "bad_motion.restart_worker"
    bl_label = "Restart Generator"

    def execute(self, context: bpy.types.Context) -> set[str]:
        session.stop_worker()
        session.warm_up()
        return {"FINISHED"}


class CopyLog(bpy.types.Operator):
    """Copy what the generator and the installer printed, for a bug report"""

    bl_idname = "bad_motion.copy_log"
    bl_label = "Copy Log"

    def execute(self, context: bpy.types.Context) -> set[str]:
        parts = [part for part in (state.worker, state.failed_install) if part]
        context.window_manager.clipboard = "\n".join(f"{p.error}\n{p.log}" for p in parts)
        self.report({"INFO"}, "Copied the log")
        return {"FINISHED"}


class ActionToTeach(bpy.types.PropertyGroup):
    """A row of the Teach dialog. Its `name` is the action's."""

    use: BoolProperty(name="Teach", description="Teach this action", default=True)
    words: StringProperty(
        name="Words",
        description="What it shows. Actions with the same words are takes of one move",
    )


CLASSES = (ActionToTeach, InstallRuntime, CancelInstall, RemoveRuntime, RestartWorker, CopyLog)
