"""Walks on slopes and stairs, measured by ray casts: `python measure_ground.py RIG SEEDS`.

RIG is "mannequin", "rigify" or an FBX file with Mixamo's bone names. Names of `SETS` may follow.
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

sys.path[:0] = [str(Path(__file__).parents[depth]) for depth in (1, 2)]
import built_sets  # noqa: E402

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
    speeds = np.linalg.norm(np.diff(np.array(joints)[..., :2], axis=0), axis=-1) * scene.render.fps
    speeds = speeds.reshape(-1, 2, 2).min(axis=2)
    # A walker always has a foot down: the slower one. Neither its height nor its speed is assumed.
    steps, sides = np.arange(len(speeds)), speeds.argmin(axis=1)
    planted = np.minimum(above[steps, sides], above[steps + 1, sides])
    return planted.max(), -above.min(), speeds[steps, sides].mean()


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


def main(kind, seeds, *labels):
    import blender_addon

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
    blender_addon.unregister()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])
