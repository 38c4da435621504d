import bpy
import pytest


@pytest.fixture
def character(scene):
    bpy.ops.bad_motion.add_mannequin()
    return bpy.context.object


@pytest.fixture
def walker(character):
    """The mannequin, walking on frames 1 to 96."""
    bpy.ops.bad_motion.generate(prompt="a person walks forward", frame_start=1, frame_end=96)
    return character
