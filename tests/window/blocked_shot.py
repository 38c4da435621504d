"""A previs shot, staged as docs/staging.md and docs/sets.md say, for characters that face -Y."""

from math import pi

import bpy
from furniture import build, chair

ops = bpy.ops.bad_motion
LANDING, SEATED, MEETING = 0.85, (270, 400), (521, 580)
CHAIR = (2.7, 0.5, LANDING)


def build_set():
    steps = [
        ((-3.36 + 0.28 * n, 0, 0.085 * (n + 1)), (0.28, 1.6, 0.17 * (n + 1))) for n in range(4)
    ]
    legs = [((x, y, 0.35), (0.06, 0.06, 0.7)) for x in (-0.6, 0.6) for y in (-0.4, 0.4)]
    parts = [
        build("Floor", [((0, 0, -0.05), (14, 6, 0.1))]),
        build("Stairs", steps),
        build("Landing", [((2.31, 0, LANDING / 2), (9.38, 6, LANDING))]),
        build("Table", [((0, 0, 0.73), (1.4, 1, 0.05)), *legs], (0.4, 0, LANDING)),
        build("Chair", chair(arms=0), CHAIR, turn=-0.4),
    ]
    collection = bpy.data.collections.new("Set")
    bpy.context.scene.collection.children.link(collection)
    for part in parts:
        collection.objects.link(part)
    build("Lamp", [((0, 0, 0), (0.2, 0.2, 0.25))], (4.6, -0.6, LANDING + 1.9))
    return collection


def stage(host, guest, ground, seed=0):
    host.location, host.rotation_euler.z = (
        (-5.6, 0, host.location.z),
        host.rotation_euler.z + pi / 2,
    )
    guest.location = (6.3, -1.6, guest.location.z + LANDING)
    guest.rotation_euler.z -= pi / 2
    for obj, blocks in (
        (guest, [("a person stands", 1, 450), ("a person walks", 451, 520)]),
        (
            host,
            [
                ("a person walks", 1, 210),
                ("a person sits down", 211, 275),
                ("a person drinks", 276, 345),
                ("a person sits still", 346, 410),
                ("a person stands up", 411, 465),
                ("a person walks", 466, 520),
            ],
        ),
    ):
        bpy.context.view_layer.objects.active, obj.bad_motion.ground = obj, ground
        for prompt, start, end in blocks:
            ops.add_block(prompt=prompt, frame_start=start, frame_end=end)
            obj.bad_motion.blocks[-1].seed += seed
    ops.add_seat(target="Chair", frame_start=SEATED[0], frame_end=SEATED[1])
    ops.add_look_at(target="Lamp", frame_start=355, frame_end=400)
    place = (3.3, -1.4, LANDING)
    ops.meet(target=guest.name, frame_start=MEETING[0], frame_end=MEETING[1], location=place)
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in (host, guest))
    bpy.context.scene.frame_end = MEETING[1]
