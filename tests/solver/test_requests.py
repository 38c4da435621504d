"""`Generator.run`, and the programs of the first manual, which are built on it."""

import re
import shlex
import warnings
from pathlib import Path

import numpy as np
import pytest

from bad_core import BadMotionError, Block, Generator, Motion, Request, Waypoint
from bad_core.cli import main
from bad_core.errors import BadMotionWarning
from bad_core.solver.edit_kinds import PLANS
from bad_core.solver.timeline import timeline_of

WALK = "a person walks forward"
STILL = Motion(np.tile((0, 0.96, 0), (60, 1)), np.tile(np.eye(3), (60, 22, 1, 1)))


def test_the_samples_of_the_first_manual_still_run(generator, tmp_path, monkeypatch):
    monkeypatch.setattr(Generator, "load", lambda *_: generator)
    monkeypatch.chdir(tmp_path)
    text, made = Path(__file__).with_name("manual_0_1.txt").read_text(), {}
    exec(text, made)
    lengths = [len(made[name]) for name in ("hike", "takes", "middle", "longer", "aimed")]
    assert lengths == [1800, 8, 80, 140, 120]
    lines = re.findall("# bad-motion (.*)", text)
    assert [main(shlex.split(line)) for line in lines] == [0] * 6


def test_unlike_requests_come_out_together_as_they_do_alone(generator):
    requests = [
        Request((Block(WALK, 0, 30, 1),), sampling={"passes": 3}),
        Request((Block("", 20, 40, 2),), source=STILL),
        Request((Block("wave", 10, 50, 3, ("left_arm",)),), source=STILL, clean=False),
        Request((Block(WALK, 0, 45, 4),), 30, loop=True),
    ]
    for request, clip in zip(requests, generator.run(requests), strict=True):
        assert np.allclose(clip.joints, generator.run([request])[0].joints, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "block", "fields"),
    [
        ("free", Block(WALK, 0, 40), {"constraints": [Waypoint(0, 1, 1)]}),
        ("steered", Block(WALK, 0, 40), {"constraints": [Waypoint(30, 0, 1)]}),
        ("open end", Block(WALK, 60, 80), {"source": STILL}),
        ("in-between", Block("", 20, 40), {"source": STILL}),
        ("action in a gap", Block("jump", 20, 40), {"source": STILL}),
    ],
)
def test_the_kind_of_edit_chooses_the_plan(kind, block, fields):
    assert timeline_of(Request((block,), **fields), STILL.offsets).plan is PLANS[kind]


@pytest.mark.parametrize(
    ("blocks", "fields", "words"),
    [
        ([], {}, "0 blocks"),
        ([Block(WALK, 0, 9), Block(WALK, 10, 20)], {}, "end to end"),
        ([Block(WALK, 0, 9), Block(WALK, 9, 20, part=("head",))], {"source": STILL}, "one part"),
        ([Block(WALK, 5, 20)], {}, "from frame 0"),
        ([Block(WALK, 50, 70)], {"source": STILL}, "60 frames"),
        ([Block(WALK, 5, 20)], {"source": STILL, "fps": 30}, "frame rate"),
    ],
)
def test_a_malformed_request_is_refused_as_it_is_built(blocks, fields, words):
    with pytest.raises(BadMotionError, match=words):
        Request(blocks, **fields)


def test_a_gap_too_short_for_its_prompt_says_how_long_it_needs(generator):
    source = STILL[np.zeros(200, dtype=int)]
    with pytest.warns(BadMotionWarning, match="0.30 s may be too short") as caught:
        generator.inpaint(source, 20, 26, "a person jumps")
    frames = int(re.search(r"(\d+) frames", str(caught[0].message))[1])
    with warnings.catch_warnings():
        warnings.simplefilter("error", BadMotionWarning)
        generator.inpaint(source, 20, 20 + frames, "a person jumps")
        generator.inpaint(source, 20, 26)
