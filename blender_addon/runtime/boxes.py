"""What the sidebar and the preferences show of the runtime."""

import sys
import textwrap

import bpy
from bpy.types import UILayout

from bad_core.libraries.builds import BUILDS, CPU, CUDA, Build
from bad_core.libraries.machine import why_unsupported

from . import library, locations, session, teacher
from .session import state

_CHARACTER_PIXELS = 6.5
_MARGIN_PIXELS = 70


def draw(layout: UILayout) -> None:
    """For the sidebar: nothing while all is well."""
    if not session.ready():
        box = layout.box()
        _first_install(box)
        if state.failed_install:
            _source_setting(box)
    elif state.worker and state.worker.state == "loading":
        layout.label(text="Loading the model...", icon="TIME")
    elif state.worker and state.worker.state == "failed":
        _worker(layout.box())
    _teaching(layout)


def _teaching(layout: UILayout) -> None:
    if job := teacher.state.job:
        row = layout.row(align=True)
        row.progress(text="Teaching", factor=job.progress)
        row.operator("bad_motion.cancel_teaching", text="", icon="X")
        return
    if teacher.state.error:
        paragraph(layout.box(), teacher.state.error, "ERROR")
    for entry in library.list_entries(session.preferred_model()):
        if entry.is_on and entry.is_stale:
            box = layout.box()
            paragraph(box, f"'{entry.file.stem}' was taught to another model.", "INFO")
            box.operator("bad_motion.teach_again", icon="FILE_REFRESH").name = entry.file.stem
            return


def draw_preferences(layout: UILayout) -> None:
    box = layout.box()
    if not session.ready():
        _first_install(box)
    else:
        _worker(box)
        installed = locations.install_folder(CUDA).is_dir()
        if state.installer or (locations.has_nvidia_card() and not installed):
            _offer(layout.box(), CUDA, "Use the NVIDIA Card")
    for build in BUILDS.values():
        if locations.install_folder(build).is_dir():
            text = f"Remove the {build.name} Runtime"
            layout.operator("bad_motion.remove_runtime", text=text, icon="TRASH").build = build.name
    _source_setting(layout)


def paragraph(layout: UILayout, text: str, icon: str = "NONE") -> None:
    """Text wrapped to the region's width, which Blender's labels don't do."""
    pixels = bpy.context.region.width / bpy.context.preferences.system.ui_scale
    width = max(16, int((pixels - _MARGIN_PIXELS) / _CHARACTER_PIXELS))
    column = layout.column(align=True)
    for line in textwrap.wrap(text, width):
        column.label(text=line, icon=icon)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def _worker(layout: UILayout) -> None:
    worker = state.worker
    if worker and worker.error:
        paragraph(layout, worker.error, "ERROR")
    elif worker and worker.info:
        layout.label(text=f"Running {worker.info['model']} on {worker.info['device']}")
    else:
        layout.label(text=f"The generator is {worker.state if worker else 'stopped'}")
    row = layout.row(align=True)
    row.operator("bad_motion.restart_worker", text="Restart", icon="FILE_REFRESH")
    row.operator("bad_motion.copy_log", icon="COPYDOWN")


def _first_install(layout: UILayout) -> None:
    if reason := why_unsupported():
        paragraph(layout, reason, "ERROR")
        return
    paragraph(layout, "One step left: the generator needs torch.", "INFO")
    _offer(layout, CPU, "Install the CPU Runtime")
    if state.installer:
        return
    if locations.has_nvidia_card():
        _button(layout, CUDA, "Install for the NVIDIA Card")
    if state.failed_install and sys.platform == "linux":
        # pip's default index has only this build for Linux. It runs on a CPU too.
        _button(layout, CUDA, "Install the Full Build Instead", use_card=False)


def _offer(layout: UILayout, build: Build, text: str) -> None:
    if installer := state.installer:
        row = layout.row(align=True)
        row.progress(factor=installer.progress, text=installer.stage)
        row.operator("bad_motion.cancel_install", text="", icon="X")
        return
    _button(layout, build, text)
    if not session.may_install():
        paragraph(layout, "Blender's online access is off.")
        layout.operator("extensions.userpref_allow_online", text="Allow Online Access", icon="URL")
    if state.failed_install:
        paragraph(layout, state.failed_install.error, "ERROR")
        layout.operator("bad_motion.copy_log", icon="COPYDOWN")


def _button(layout: UILayout, build: Build, text: str, use_card: bool = True) -> None:
    button = layout.operator("bad_motion.install_runtime", text=text, icon="IMPORT")
    button.build, button.use_card = build.name, use_card
    paragraph(layout, f"About {build.size}")


def _source_setting(layout: UILayout) -> None:
    if preferences := session.preferences():
        layout.prop(preferences, "package_source")
