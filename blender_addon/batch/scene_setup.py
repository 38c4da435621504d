"""The scene that shots are played in: the user's own, or ours."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from bad_core.batch.options import RenderSettings
from bad_core.errors import BadMotionError

from .floor import FLOOR_COLOUR

_SHARP_EDGES, _SOFT_EDGES = "Preview Edges", "Preview Video Edges"


def explain_error(error: Exception) -> str:
    """An operator's error holds a whole traceback; this is its telling line."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location")]
    return lines[-1].removeprefix("Error: ") if lines else type(error).__name__


@contextmanager
def override(owner: Any, **values: object) -> Iterator[None]:
    before = {name: getattr(owner, name) for name in values}
    for name, value in values.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


def open_scene(settings: RenderSettings) -> Scene:
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    if settings.scene:
        try:
            bpy.ops.wm.open_mainfile(filepath=settings.scene, load_ui=False, use_scripts=False)
        except RuntimeError as error:
            raise BadMotionError(
                f"Could not open the scene {Path(settings.scene).name}: {explain_error(error)}"
            ) from error
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        # Results are saved in another folder.
        bpy.ops.file.make_paths_absolute()
    else:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    # A file with no camera was never set up for rendering: its engine is only Blender's default.
    if scene.camera is None:
        _set_defaults(scene)
    # Freestyle's style modules are scripts, which run whatever the preference says.
    if any(layer.freestyle_settings.mode == "SCRIPT" for layer in scene.view_layers):
        scene.render.use_freestyle = False
    _apply(settings, scene)
    return scene


def try_opengl() -> None:
    scene = open_scene(RenderSettings(size=(16, 16)))
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    bpy.ops.render.render()


def _set_defaults(scene: Scene) -> None:
    render, shading = scene.render, scene.display.shading
    render.engine = "BLENDER_WORKBENCH"
    render.resolution_x, render.resolution_y = 640, 480
    render.dither_intensity = 0
    scene.view_settings.view_transform = "Standard"
    shading.color_type = "TEXTURE"
    shading.show_shadows, shading.shadow_intensity = True, 0.4
    scene.cycles.samples, scene.cycles.max_bounces = 16, 3
    scene.eevee.taa_render_samples = 16
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = FLOOR_COLOUR
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    sky = next(node for node in scene.world.node_tree.nodes if node.type == "BACKGROUND")
    sky.inputs["Color"].default_value = (0.3, 0.3, 0.3, 1)


def _apply(settings: RenderSettings, scene: Scene) -> None:
    render = scene.render
    if settings.fps:
        render.fps, render.fps_base = settings.fps, 1
    if settings.size:
        render.resolution_x, render.resolution_y = settings.size
        render.resolution_percentage = 100
    if settings.samples:
        scene.cycles.samples = scene.eevee.taa_render_samples = settings.samples
    if settings.engine != "auto":
        eevee = "BLENDER_EEVEE" if bpy.app.version >= (5,) else "BLENDER_EEVEE_NEXT"
        engines = {"workbench": "BLENDER_WORKBENCH", "eevee": eevee, "cycles": "CYCLES"}
        render.engine = engines[settings.engine]
    if scene.camera is None and render.engine == "BLENDER_WORKBENCH":
        scene.view_settings.exposure = 0.9  # Its studio lights are dim.
        _smooth_edges(scene)


def _smooth_edges(scene: Scene) -> None:
    """Without a graphics card, the compositor does this in a third of Workbench's time."""
    scene.display.render_aa, scene.render.compositor_device = "OFF", "CPU"
    if bpy.app.version >= (5,):
        tree = scene.compositing_node_group = bpy.data.node_groups.new(
            "Edges", "CompositorNodeTree"
        )
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        last = "NodeGroupOutput"
    else:
        scene.use_nodes = True
        tree, last = scene.node_tree, "CompositorNodeComposite"
        tree.nodes.clear()
    kinds = "CompositorNodeRLayers", "CompositorNodeAntiAliasing", "CompositorNodeFilter", last
    _, sharp, soft, _ = nodes = [tree.nodes.new(kind) for kind in kinds]
    sharp.name, soft.name, soft.mute = _SHARP_EDGES, _SOFT_EDGES, True
    next(each for each in soft.inputs if each.type == "VALUE").default_value = 0.7
    for source, target in pairwise(nodes):
        target.location.x = source.location.x + 300
        tree.links.new(source.outputs[0], target.inputs["Image"])


@contextmanager
def soften_edges(scene: Scene) -> Iterator[None]:
    """In a moving picture a slight blur hides the steps as well, in a third of the time again."""
    tree = scene.compositing_node_group if bpy.app.version >= (5,) else scene.node_tree
    with ExitStack() as stack:
        if tree and _SOFT_EDGES in tree.nodes:
            stack.enter_context(override(tree.nodes[_SHARP_EDGES], mute=True))
            stack.enter_context(override(tree.nodes[_SOFT_EDGES], mute=False))
        yield
