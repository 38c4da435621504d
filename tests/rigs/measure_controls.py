"""Real control rigs, measured on their deform bones: `python measure_controls.py SHARED [RIG ...]`.

SHARED is the folder of test material. Times are CPU seconds.
"""

import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

sys.path[:0] = [str(Path(__file__).parents[depth]) for depth in (1, 2)]
from armatures import curves, direction_errors, joints, matrices, planted_speed  # noqa: E402
from rig_keys import animate  # noqa: E402

import blender_addon  # noqa: E402
from bad_core import Motion  # noqa: E402
from bad_core.motion import rotations as rot  # noqa: E402
from bad_core.motion.skeleton import JOINT, PARENTS  # noqa: E402
from blender_addon import rig  # noqa: E402
from blender_addon.rig import binding, body  # noqa: E402

SLOTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "foot")
MIDDLES = [JOINT[f"{side}_{joint}"] for side in ("left", "right") for joint in ("elbow", "knee")]
ENDS = [PARENTS.index(joint) for joint in MIDDLES]
CLOUD = "DEF-UpperArm_1 DEF-Forearm_1 DEF-{} DEF-Thigh_1 DEF-Knee_1 DEF-Foot DEF-Toes"
CLOUD_SWITCHES = [
    f"ik_{side}_{limb}"
    for side in ("left", "right")
    for limb in ("upperarm", "thigh", "arm", "leg")
]
# The file, the object, the bones of `SLOTS`, their sides, the switches, and those in IK and in FK.
RIGS = {
    "rigify": (
        *(None, "rig", "DEF-upper_arm DEF-forearm DEF-hand DEF-thigh DEF-shin DEF-foot DEF-toe"),
        *((".L", ".R"), ["IK_FK"], (0, 1)),
    ),
    "auto_rig_pro": (
        "auto_rig_pro",
        *("rig", "c_arm_twist_offset forearm_stretch hand thigh_twist leg_stretch foot toes_01"),
        *((".l", ".r"), ["ik_fk_switch"], (0, 1)),
    ),
    "cloud_human": (
        *("cloudrig", "RIG-Cloud_Human", CLOUD.format("Wrist")),
        *((".L", ".R"), CLOUD_SWITCHES, (1, 0)),
    ),
    "sintel": (
        *("cloudrig", "RIG-Sintel", CLOUD.format("Hand")),
        *((".L", ".R"), CLOUD_SWITCHES, (1, 0)),
    ),
    "handmade": (
        *("handmade_ik", "Armature", "upperarm lowerarm hand thigh calf foot ball"),
        *(("_l", "_r"), [], (1, 0)),
    ),
}


def save_rigify():
    """The whole human takes seconds to build, so it is kept."""
    path = Path(__file__).resolve().parents[2] / "out" / f"rigify-{bpy.app.version_string}.blend"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.preferences.addon_enable(module="rigify")
        bpy.ops.object.armature_human_metarig_add()
        bpy.ops.pose.rigify_generate()
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return str(path)


def open_rig(shared, label, in_fk=False):
    """The rig alone in its scene, with its own animation, and its limbs' deform bones by slot."""
    file, name, bones, suffixes, switches, values = RIGS[label]
    path = f"{shared}/rigs/control/{file}.blend" if file else save_rigify()
    bpy.ops.wm.open_mainfile(filepath=path, use_scripts=False)
    obj = bpy.context.view_layer.objects.active = bpy.data.objects[name]
    bpy.data.batch_remove([o for o in bpy.data.objects if o.type == "ARMATURE" and o != obj])
    bpy.context.scene.render.fps = 24
    for fcurve in curves(obj) if obj.animation_data_create().action else ():
        name = fcurve.data_path.split('"')[-2]
        fcurve.mute = name in switches or name == "root"  # One test pose triples the whole rig.
        for key in fcurve.keyframe_points:  # CloudRig's test poses are only ten frames apart.
            for point in (key.co, key.handle_left, key.handle_right):
                point.x *= 4
    for bone in obj.pose.bones:
        for switch in set(switches) & set(bone.keys()):
            bone[switch] = type(bone[switch])(values[in_fk])
        for constraint in bone.constraints if in_fk and not switches else ():
            constraint.enabled = False
    if "root" in obj.pose.bones:
        obj.pose.bones["root"].scale = (1, 1, 1)
    obj.update_tag()
    bpy.context.scene.frame_set(80)
    return obj, {
        f"{side}_{slot}": bone + suffix
        for side, suffix in zip(("left", "right"), suffixes, strict=True)
        for slot, bone in zip(SLOTS, bones.split(), strict=True)
    }


def middle_errors(points, motion, rest):
    """How far elbows and knees are at most from where the source's directions would put them."""
    tops = [PARENTS[joint] for joint in MIDDLES]
    ours, theirs = (each[:, MIDDLES] - each[:, tops] for each in (motion.joints, points))
    lower = [each[:, ENDS] - each[:, MIDDLES] for each in (points, motion.joints)]
    turn = np.einsum(
        "fei,fej->ij", *map(rot.unit, (np.r_[theirs, lower[0]], np.r_[ours, lower[1]]))
    )
    ours = rot.unit(ours) @ rot.yaw(np.arctan2(turn[0, 2] - turn[2, 0], turn[0, 0] + turn[2, 2])).T
    return rot.length(theirs - ours * rot.length(rest[MIDDLES] - rest[tops])[:, None]).max(axis=0)


def time_first_use(obj):
    """All of it, and the longest step, for which the interface waits."""
    binding._learned.clear()
    body._found.clear()
    times = [time.process_time(), *(time.process_time() for _ in rig.learn_controls(obj))]
    times.append(time.process_time())
    return times[-1] - times[0], np.diff(times).max()


def measure_inpaint(obj, truth, first, last):
    """The largest change outside the range, and acceleration at the seams: now, and elsewhere."""
    frames = range(first - 4, last + 5)
    before = matrices(obj, truth.values(), frames)[..., :3, 3]
    bpy.ops.bad_motion.inpaint(prompt="", frame_start=first, frame_end=last)
    after = matrices(obj, truth.values(), frames)[..., :3, 3]
    now, was = (rot.length(np.diff(each, 2, axis=0)).max(axis=1) for each in (after, before))
    seams = np.r_[2:5, -5:-2]
    outside = np.abs(after - before)[np.r_[:4, -4:0]].max()
    return outside, now[seams].max(), was.max()


def key_by_hand(obj):
    """A bow with a reach, for rigs that come with no animation."""
    for frame, amount in ((1, 0), (20, 1), (40, 0.3)):
        for control in rig.find_known_controls(obj).keyed:
            bone = obj.pose.bones[control.name]
            if control.slot.endswith("wrist") and control.moves:
                bone.matrix_basis = Matrix.Translation((0, -0.2 * amount, 0))
            elif control.slot.endswith(("spine1", "elbow")) and control.role == "bone":
                bone.matrix_basis = Matrix.Rotation(0.5 * amount, 4, "X")
            else:
                continue
            for name in ("location", "rotation_euler", "rotation_quaternion"):
                bone.keyframe_insert(name, frame=frame)


def measure(shared, label, in_fk, clips):
    obj, truth = open_rig(shared, label, in_fk)
    first_use, longest = time_first_use(obj)
    if label == "handmade" and not in_fk:
        with bpy.data.libraries.load(f"{shared}/rigs/control/handmade_ik_dance.blend") as (_, new):
            new.actions = ["Dance Charleston"]
        obj.animation_data.action = new.actions[0]
        obj.animation_data.action_slot = new.actions[0].slots[0]
    elif obj.animation_data.action is None:
        key_by_hand(obj)
    middle = round(np.mean(obj.animation_data.action.frame_range))
    inpaint = measure_inpaint(obj, truth, middle - 10, middle + 10)
    bpy.context.scene.frame_set(80)
    obj.animation_data.action = None
    for bone in obj.pose.bones:
        bone.matrix_basis.identity()
    obj.data.pose_position = "REST"
    rest, obj.data.pose_position = joints(obj, truth, [1])[0], "POSE"
    angles, middles = [], []
    for clip in clips:
        frames = range(1, len(clip) + 1, 3)
        animate(obj, clip, 1, plant_feet=False)
        points = joints(obj, truth, frames)
        angles.append(direction_errors(points, clip[::3]).max())
        middles.append(middle_errors(points, clip[::3], rest))
    animate(obj, clips[0], 1)
    skate = planted_speed(joints(obj, truth, range(1, len(clips[0]) + 1)), clips[0])
    long = clips[0][np.pad(np.arange(len(clips[0])), (0, 300), "reflect")[:300]]
    before = time.process_time()
    animate(obj, long, 1)
    keying = time.process_time() - before
    print(
        f"{label} in {'FK' if in_fk else 'IK'}: limbs {max(angles):.1f} degrees, elbows and knees "
        f"{100 * np.max(middles):.1f} cm, skate {100 * skate:.2f} cm/s; first use "
        f"{first_use:.2f} s (longest step {longest:.2f}), 300 frames {keying:.2f} s; "
        "inpaint: {:.3f} cm outside, {:.1f} cm a frame squared at the seams, {:.1f} before".format(
            *100 * np.array(inpaint)
        ),
        flush=True,
    )


def main(shared, *labels):
    blender_addon.register()
    spans = {"accad_walk": slice(24, 84), "bandai_bow": slice(96), "cmu_01_01": slice(24, 120)}
    clips = [Motion.load(f"{shared}/bvh/{n}.bvh").resampled(24)[span] for n, span in spans.items()]
    for label in labels or RIGS:
        for in_fk in (False, True):
            measure(shared, label, in_fk, clips)
    blender_addon.unregister()
    os._exit(0)  # bpy hangs at exit while Rigify is registered.


if __name__ == "__main__":
    main(*sys.argv[1:])
