"""Walks on slopes and stairs, measured by ray casts: `python measure_ground.py RIG SEEDS`.

RIG is "mannequin", "rigify" or an FBX file with Mixamo's bone names. Names of `SETS` may follow,
or "cost" for the CPU time of a walk over 100,000 triangles (on Linux).
"""

import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

sys.path[:0] = [str(Path(__file__).parents[depth]) for depth in (1, 2)]
import built_sets  # noqa: E402

import blender_addon  # noqa: E402
from bad_core import Ground  # noqa: E402
from blender_addon import runtime  # noqa: E402

SETS = {
    **{f"slope {angle:+}": (built_sets.slope, angle) for angle in (20, -20)},
    **{f"stairs {cm:+}": (built_sets.stairs, cm / 100) for cm in (12, -12, 16, -16, 20, -20)},
}
BONES = {
    "mannequin": ["left_ankle", "left_foot", "right_ankle", "right_foot"],
    "rigify": [f"DEF-{bone}.{side}" for side in "LR" for bone in ("foot", "toe")],
    "mixamo": [f"mixamorig:{s}{bone}" for s in ("Left", "Right") for bone in ("Foot", "ToeBase")],
}


def add_set(ground, name="Set"):
    """The set as an object in a collection of its own, ahead of a character that faces -Y."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(ground.vertices[:, [0, 2, 1]] * (1, -1, 1), [], ground.triangles.tolist())
    collection, obj = bpy.data.collections.new(name), bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.children.link(collection)
    collection.objects.link(obj)
    return collection, obj


def find_soles(obj, names):
    """Points of each sole, in its bones: under the heel, the ankle, the ball and the toes."""
    soles = []
    for ankle, ball in (names[:2], names[2:]):
        rests = [obj.matrix_world @ obj.data.bones[name].matrix_local for name in (ankle, ball)]
        back, front = (rest.translation * Vector((1, 1, 0)) for rest in rests)
        ahead = (front - back).normalized()
        soles += [(ankle, rests[0].inverted() @ point) for point in (back - 0.05 * ahead, back)]
        soles += [(ball, rests[1].inverted() @ point) for point in (front, front + 0.07 * ahead)]
    return soles


def measure_feet(obj, names, surface, frames):
    """Metres: the highest planted sole and the deepest point; and the skate in metres a second."""
    scene, soles, points, joints = bpy.context.scene, find_soles(obj, names), [], []
    for frame in frames:
        scene.frame_set(frame)
        posed = {name: obj.matrix_world @ obj.pose.bones[name].matrix for name in names}
        points.append([posed[name] @ point for name, point in soles])
        joints.append([posed[name].translation for name in names])
    hits = [[surface.ray_cast((p.x, p.y, 50), (0, 0, -1))[1].z for p in row] for row in points]
    above = (np.array(points)[..., 2] - hits).reshape(-1, 2, 4).min(axis=2)
    moves = np.diff(np.array(joints), axis=0).reshape(-1, 2, 2, 3) * scene.render.fps
    # A walker always has a foot down: the slower one. Neither its height nor its speed is assumed.
    # Rising counts as speed, as a foot may leave a stair straight upward.
    steps, sides = np.arange(len(moves)), np.linalg.norm(moves, axis=-1).min(axis=2).argmin(axis=1)
    planted = np.minimum(above[steps, sides], above[steps + 1, sides])
    skate = np.linalg.norm(moves[steps, sides, :, :2], axis=-1).min(axis=1)
    return planted.max(), -above.min(), skate.mean()


def load_rig(kind):
    if kind == "mannequin":
        bpy.ops.bad_motion.add_mannequin()
    elif kind == "rigify":
        bpy.ops.preferences.addon_enable(module="rigify")
        bpy.ops.object.armature_basic_human_metarig_add()
        bpy.ops.pose.rigify_generate()
    else:
        bpy.ops.import_scene.fbx(filepath=kind, use_anim=False)
        armature = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
        bpy.context.view_layer.objects.active = armature
    for obj in bpy.data.objects:
        obj.hide_viewport = obj.type == "MESH"
    return bpy.context.object, BONES.get(kind, BONES["mixamo"])


def make_hills(count=225):
    """Twice `count` - 1 squared triangles, 24 m across."""
    x, z = np.meshgrid(*[np.linspace(-12, 12, count)] * 2)
    vertices = np.column_stack([x.ravel(), (0.3 * np.sin(z) * np.cos(x / 2)).ravel(), z.ravel()])
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    return Ground(vertices, np.add(corners, [(0, 1, count), (1, count + 1, count)]).reshape(-1, 3))


def read_cpu_time():
    """Of this Blender and its worker."""
    fields = Path(f"/proc/{runtime.client().pid}/stat").read_text().rpartition(")")[2].split()
    return time.process_time() + (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_cost(obj, seeds):
    """The mean CPU seconds of the operator for a walk of 10 s. The sets take turns."""
    grounds = {"no ground": None, "flat ground": built_sets.joined(built_sets.FLOOR)}
    grounds["hills"] = make_hills()
    sets = {label: ground and add_set(ground)[0] for label, ground in grounds.items()}
    spent, end = dict.fromkeys(sets, 0.0), 10 * bpy.context.scene.render.fps
    bpy.ops.bad_motion.generate(prompt="walk", frame_start=1, frame_end=end)
    for seed in range(seeds):
        for label, obj.bad_motion.ground in sets.items():
            before = read_cpu_time()
            bpy.ops.bad_motion.generate(prompt="walk", frame_start=1, frame_end=end, seed=seed)
            spent[label] += (read_cpu_time() - before) / seeds
    return {label: round(seconds, 3) for label, seconds in spent.items()}


def main(kind, seeds, *labels):
    blender_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    obj, names = load_rig(kind)
    print("Worst seed: planted sole above (cm), foot inside (cm), skate (cm/s)")
    for label, (build, size) in SETS.items():
        if labels and label not in labels:
            continue
        obj.bad_motion.ground, surface = add_set(build(size)[0])
        rows = []
        for seed in range(seeds):
            bpy.ops.bad_motion.generate(prompt="walk", frame_start=1, frame_end=168, seed=seed)
            rows.append(measure_feet(obj, names, surface, range(1, 169)))
            bpy.context.scene.frame_set(1)
        print(label, (100 * np.max(rows, axis=0)).round(1), flush=True)
    if not labels or "cost" in labels:
        print("CPU seconds", measure_cost(obj, seeds), flush=True)
    blender_addon.unregister()
    os._exit(0)  # bpy hangs at exit while Rigify is registered.


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])
