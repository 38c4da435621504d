"""Generating with the bundled model: lengths, seeds, sequences and loops."""

import numpy as np
import pytest

from bad_core.evaluation.measures import floor_penetration, grounded_share, loop_ratio
from bad_core.motion.blending import measure_seam

WALK = "a person walks forward"


def same(first, second):
    return np.array_equal(first.root, second.root) and np.array_equal(
        first.rotations, second.rotations
    )


@pytest.mark.parametrize(("seconds", "fps"), [(0.05, 20), (1.33, 20), (2, 23.976), (10, 60)])
def test_a_clip_has_the_asked_length_and_starts_at_the_origin(generator, seconds, fps):
    clip = generator.generate(WALK, seconds, fps=fps)
    assert (len(clip), clip.fps) == (round(seconds * fps), fps)
    assert np.allclose([*clip.root[0, ::2], clip.heading[0]], 0)


def test_the_rate_does_not_change_the_motion(generator):
    slow, fast = (generator.generate(WALK, 2, fps=fps) for fps in (20, 60))
    assert np.allclose(fast.joints[::3], slow.joints, atol=1e-6)


def test_with_no_length_the_prompt_decides(generator):
    assert len(generator.generate(WALK)) == round(generator.usual_seconds(WALK) * 20)


def test_a_batch_gives_what_single_calls_give_and_repeats_vary(generator):
    first, wave, second = generator.generate_many([WALK, "wave", WALK], 2, seed=5)
    assert same(wave, generator.generate("wave", 2, seed=5))
    assert same(second, generator.generate(WALK, 2, seed=6))
    assert not same(first, second)


def test_a_long_clip_moves_to_its_end_and_stays_on_the_floor(generator):
    clip = generator.generate(WALK, 30)
    assert len(clip) == 600
    assert np.linalg.norm(np.diff(clip.root[-150:], axis=0), axis=1).sum() > 1
    assert grounded_share(clip) > 0.7
    assert floor_penetration(clip) < 3


def test_a_sequence_adds_up_and_has_no_jolt_at_its_joins(generator):
    story = generator.sequence([(WALK, 3), ("a person jumps", 2.5), ("a person waves", 2)])
    assert len(story) == 150
    assert max(measure_seam(story, [edge - 1, edge]) for edge in (60, 110)) < 2


def test_a_steps_seed_leaves_the_steps_before_it_alone(generator):
    one, other = (
        generator.sequence([(WALK, 5), ("wave", 3, seed)], clean=False) for seed in (1, 2)
    )
    assert np.allclose(one.joints[:30], other.joints[:30], atol=1e-4)
    assert not np.allclose(one.rotations[-30:], other.rotations[-30:], atol=1e-2)


@pytest.mark.parametrize(
    ("steps", "fps"),
    [([(WALK, 2)], 30), ([("a person sits down", 1)], 20), ([(WALK, 2), ("jump", 2)], 24)],
)
def test_a_loop_ends_on_its_first_pose_without_a_jolt(generator, steps, fps):
    loop = generator.sequence(steps, loop=True, fps=fps)
    assert len(loop) == fps * sum(seconds for _, seconds in steps)
    assert np.allclose(loop.rotations[-1], loop.rotations[0], atol=1e-6)
    assert loop.root[-1, 1] == pytest.approx(loop.root[0, 1])
    assert loop_ratio(loop) < 1.5


def test_a_loop_in_place_loses_its_travel_and_keeps_its_bob(generator):
    going, staying = (
        generator.generate(WALK, 3, loop=True, in_place=flag) for flag in (False, True)
    )
    assert np.linalg.norm(going.root[-1] - going.root[0]) > 1
    assert np.allclose(staying.root[-1], staying.root[0])
    assert 0.005 < np.abs(staying.root[:, ::2]).max() < 0.25
    assert np.array_equal(staying.root[:, 1], going.root[:, 1])


def test_progress_rises_to_one_and_can_cancel(generator):
    shares = []
    generator.sequence([(WALK, 2), ("jump", 2)], loop=True, progress=shares.append)
    assert np.diff(shares).min() > -1e-9
    assert shares[0] < 0.5 < shares[-1] == 1

    def cancel(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generator.generate(WALK, 2, progress=cancel)
