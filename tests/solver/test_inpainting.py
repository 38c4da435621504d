"""Editing with the bundled model: what is kept stays, and what is made arrives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bad_core import Motion
from bad_core.evaluation.measures import foot_skate, interpolated, is_kept
from bad_core.motion.blending import concatenate, measure_seam, overwrite
from bad_core.request import chosen_joints


@pytest.fixture(scope="module")
def walk(generator):
    return generator.generate("a person walks forward", 6).placed(10, -4, 2)


@settings(max_examples=12)
@given(st.sampled_from([8, 20, 23.976, 120]), st.floats(0, 1), st.floats(0, 1))
def test_any_range_at_any_rate_keeps_the_rest(generator, walk, fps, at, share):
    source = walk[:60].resampled(fps)
    start = int(at * (len(source) - 1))
    end = start + 1 + int(share * (len(source) - 1 - start))
    edited = generator.inpaint(source, start, end, passes=2)
    assert (len(edited), edited.fps) == (len(source), fps)
    assert is_kept(edited, source, start, end)
    assert np.linalg.norm(np.diff(edited.root, axis=0), axis=1).max() * fps < 4


def test_a_gap_is_walked_and_its_seams_do_not_show(generator, walk):
    takes = generator.inpaint_many(walk, 37, 77, seeds=[0, 1, 2])
    gliding = foot_skate(interpolated(walk, 37, 77)[37:77])
    assert np.median([foot_skate(take[37:77]) for take in takes]) < gliding / 3
    assert np.median([measure_seam(t, [edge - 1, edge]) for t in takes for edge in (37, 77)]) < 1
    assert np.array_equal(takes[1].rotations, generator.inpaint(walk, 37, 77, seed=1).rotations)


def test_what_the_range_held_and_what_lies_far_off_play_no_part(generator, walk):
    spoilt = overwrite(walk, 40, walk[:40].placed(50, 50, 0))
    long = concatenate([walk[np.zeros(12_000, dtype=int)], spoilt])
    short = generator.inpaint(walk, 40, 80)
    assert np.allclose(generator.inpaint(long, 12_040, 12_080).joints[12_000:], short.joints)


def test_a_figure_of_another_size_on_a_platform_is_edited_there(generator, walk):
    child = Motion(walk.root * 0.6 + (0, 3, 0), walk.rotations, offsets=walk.offsets * 0.6)
    edited = generator.inpaint(child, 40, 80)
    assert np.array_equal(edited.offsets, child.offsets)
    assert np.median(edited.joints[40:80, :, 1].min(axis=1)) == pytest.approx(3.01, abs=0.03)


def test_both_ends_around_a_kept_middle(generator, walk):
    made = generator.outpaint(walk, 45, 75, "a person walks", seed=3)
    assert len(made) == len(walk)
    assert is_kept(made[45:75], walk[45:75], 0, 0)
    assert not np.allclose(made.rotations[:45], walk.rotations[:45], atol=0.01)
    assert not np.allclose(made.rotations[75:], walk.rotations[75:], atol=0.01)
    assert max(measure_seam(made, [edge - 1, edge]) for edge in (45, 75)) < 1.5


def test_extending_from_one_pose_and_with_steps(generator, walk):
    longer = generator.extend(walk[:1], [("a person walks", 2), ("a person jumps", 1.5)])
    assert len(longer) == 71
    assert is_kept(longer[:1], walk[:1], 0, 0)
    assert np.abs(longer.joints[1] - longer.joints[0]).max() < 0.2


@pytest.mark.parametrize("part", ["upper_body", "lower_body", ["left_arm", "head"], "right_leg"])
def test_only_the_chosen_joints_change(generator, walk, part):
    edited, chosen = generator.inpaint(walk, 30, 90, "wave", joints=part), chosen_joints(part)
    assert is_kept(edited, walk, 30, 90)
    assert np.array_equal(edited.rotations[:, ~chosen], walk.rotations[:, ~chosen])
    assert np.array_equal(edited.root, walk.root) != chosen[0]
    assert np.abs(edited.rotations - walk.rotations).max(axis=(0, 2, 3))[chosen].min() > 1e-3


def test_the_source_is_left_as_it_was(generator, walk):
    source = replace(walk, root=walk.root.copy(), rotations=walk.rotations.copy())
    generator.inpaint(source, 0, len(source), "a person jumps")
    assert is_kept(source, walk, 0, 0)


def test_a_walk_in_place_goes_on_walking_in_place(generator):
    going = generator.generate("a person walks forward", 6, loop=True)
    travel = np.linspace(going.root[0], going.root[-1], len(going)) * (1, 0, 1)
    staying = replace(going, root=going.root - travel)
    edited = generator.inpaint(staying, 40, 80)
    assert np.abs(edited.root[40:80] - staying.root[40:80]).max() < 0.5
    assert foot_skate(replace(edited, root=edited.root + travel)[40:80]) < foot_skate(edited[40:80])
