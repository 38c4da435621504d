"""A collection as the ground, from the operator to the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest
from built_sets import FLOOR, box, joined, stairs
from measure_ground import add_set, load_rig, measure_feet

from bad_core import BadMotionError
from blender_addon import rig
from blender_addon.jobs.ground import read_ground


def test_a_character_climbs_and_is_edited_on_the_stairs(scene):
    obj, names = load_rig("mannequin")
    obj.scale = (1.1, 1.1, 1.1)
    obj.bad_motion.ground, surface = add_set(stairs(0.18)[0])
    bpy.ops.bad_motion.generate(prompt="walk", frame_start=1, frame_end=120)
    assert max(measure_feet(obj, names, surface, range(1, 121))) < 0.02
    assert (obj.matrix_world @ obj.pose.bones["pelvis"].head).z > 1.5

    bpy.ops.bad_motion.inpaint(prompt="walk", frame_start=60, frame_end=100, seed=5)
    above, inside, skate = measure_feet(obj, names, surface, range(1, 121))
    assert above < 0.05 and inside < 0.02 and skate < 0.02


def test_the_ground_is_what_the_viewport_shows_less_the_character(scene):
    obj, _ = load_rig("mannequin")
    for each in bpy.data.objects:
        each.hide_viewport = False
    collection, floor = add_set(joined(FLOOR))
    for each in (obj, *obj.children):
        collection.objects.link(each)
    floor.modifiers.new("Twice", "ARRAY")
    parts, _ = add_set(joined(box((0, 1), (0, 0.5), (0, 1))), "Crate")
    scene.collection.children.unlink(parts)
    placed = bpy.data.objects.new("Placed", None)
    placed.instance_type, placed.instance_collection, placed.location = (
        "COLLECTION",
        parts,
        (3, 0, 1),
    )
    collection.objects.link(placed)
    obj.bad_motion.ground = collection

    placement = rig.find_placement(obj, [1])
    ground = read_ground(obj, placement)
    assert len(ground.triangles) == 36
    points = placement.to_world(ground.vertices)
    assert points[points[:, 2] > 0.5].max(axis=0) == pytest.approx((4, 0, 1.5), abs=0.01)
    placed.location.z = 2
    assert np.ptp(placement.to_world(read_ground(obj, placement).vertices)[:, 2]) > 2.6

    obj.bad_motion.ground = bpy.data.collections.new("Nothing")
    with pytest.raises(BadMotionError, match="'Nothing' has no faces"):
        read_ground(obj, placement)
