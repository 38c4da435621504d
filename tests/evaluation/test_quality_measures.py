import acted
import numpy as np
import pytest

from bad_core import Motion
from bad_core.evaluation import measures
from bad_core.evaluation.baseline import TrainingPoses
from bad_core.evaluation.reconstruction import errors
from bad_core.evaluation.statistics import estimate, frechet_distance, mean_distance, r_precision
from bad_core.motion.rotations import unit


@pytest.mark.parametrize("fps", [20, 60])
def test_skate_is_the_speed_of_sliding_feet(fps):
    assert measures.foot_skate(acted.posed(20).resampled(fps)) == pytest.approx(0, abs=1e-9)
    glide = acted.travelling(acted.posed(20), 0.3).resampled(fps)
    assert measures.foot_skate(glide) == pytest.approx(30)


def test_a_swinging_foot_is_no_skate():
    assert measures.foot_skate(acted.kick_left()) == pytest.approx(0, abs=1e-9)


def test_jerk_of_a_cubic():
    still = acted.posed(20)
    rising = still.root + np.outer((np.arange(20) / 20) ** 3, (0, 1, 0))
    assert measures.jerk(Motion(rising, still.rotations)) == pytest.approx(6)


def test_a_spline_follows_a_curve_that_interpolation_cuts():
    arc = acted.posed(60, left_elbow=(2, 0.05 * (np.arange(60) - 30) ** 2))
    assert measures.joint_error(measures.splined(arc, 10, 50), arc) < 0.1 * measures.joint_error(
        measures.interpolated(arc, 10, 50), arc
    )


def test_sunk_and_floating_clips_are_counted():
    clips = [acted.posed(20).moved(shift=(0, rise, 0)) for rise in (0, 0, -0.05, 0.1)]
    assert measures.floor_penetration(clips[2]) == pytest.approx(3)
    figures = measures.physical_figures(clips)
    assert (figures["under_floor"], figures["floating"]) == (25, 25)


def test_r_precision_is_the_mean_over_drawn_pools():
    random = np.random.default_rng(0)
    texts = unit(random.normal(size=(100, 8)))
    motions = unit(texts + 0.5 * random.normal(size=texts.shape))
    scores, own = motions @ texts.T, np.eye(100, dtype=bool)
    ahead = [
        (random.choice(scores[i, ~own[i]], 31, replace=False) > scores[i, i]).sum()
        for i in list(range(100)) * 50
    ]
    for top in (1, 3):
        drawn = np.mean(np.array(ahead) < top)
        assert r_precision(motions, texts, own, top) == pytest.approx(drawn, abs=0.015)
    assert r_precision(motions, np.ones_like(texts), own, 3) == 0, "a tie is no hit"


def test_frechet_distance_of_a_shift_and_of_a_stretch():
    points = np.random.default_rng(0).normal(size=(500, 4))
    points -= points.mean(axis=0)
    assert frechet_distance(points, points + 0.5) == pytest.approx(1)
    assert frechet_distance(points, 2 * points) == pytest.approx(np.trace(np.cov(points.T)))


def test_diversity_and_intervals():
    assert mean_distance(np.eye(5)) == pytest.approx(2**0.5)
    assert estimate([1, 2, 3]) == {"mean": 2, "interval": pytest.approx(2.484, abs=0.01)}
    assert estimate([1])["interval"] is None


def test_a_replay_is_found_wherever_it_starts_and_in_a_mirror():
    training = TrainingPoses([acted.walk(seconds=8), acted.kick_left()])
    assert training.distance(acted.walk(seconds=8)[23:110].moved(1, (3, 0, 2))) < 0.2
    assert training.distance(acted.kick_left().mirrored()) < 0.2
    assert training.distance(acted.wave_left()) > 10


def test_reconstruction_tells_pose_from_travel():
    walk = acted.walk()
    short = errors([walk], [Motion(walk.root * (0.9, 1, 0.9), walk.rotations).moved(2, (1, 0, 1))])
    assert short["joint_error"] == pytest.approx(0, abs=1e-6)
    assert short["travel_error"] == pytest.approx(10)
    veering = errors([walk], [acted.walk(turn=30)])
    assert veering["joint_error"] < 0.1 < 2 < veering["joint_error_with_drift"]
    assert errors([acted.posed(60)], [acted.wave_left()])["joint_error"] > 4
