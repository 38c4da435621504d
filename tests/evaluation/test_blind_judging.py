import json
import re
import shutil
from types import SimpleNamespace

import acted
import numpy as np
import pytest

from bad_core.cli import main
from bad_core.evaluation.drawing import draw_take
from bad_core.evaluation.statistics import share_of
from bad_core.evaluation.wordings import SPLITS, all_wordings, asked_prompts, unknown_prompts
from bad_core.generator import Generator
from bad_core.training.wording import normalised


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    place = tmp_path_factory.mktemp("sheets")
    assert main(["evaluate", "--sheets", str(place / "judge"), "--limit", "3"]) == 0
    return place


@pytest.fixture
def folder(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "copy") / "judge"


def key_of(folder):
    return json.loads((folder.parent / "judge-key.json").read_text())["takes"]


def score(folder, rows, *options):
    (folder / "verdicts.csv").write_text("\n".join(["take,choice,shown", *rows]))
    return main(["evaluate", "--score", str(folder), *options])


def test_each_take_has_five_choices_of_which_the_key_names_its_own(folder):
    assert {file.suffix for file in folder.iterdir()} == {".png", ".md"}
    listed = (folder / "choices.md").read_text(encoding="utf-8").split("### Take")[1:]
    for take, text in zip(key_of(folder), listed, strict=True):
        choices = dict(re.findall(r"^- (\w): (.*) \|", text, re.MULTILINE))
        assert len(set(choices.values())) == 5 and choices[take["letter"]] == take["prompt"]
    assert len({take["letter"] for take in key_of(folder)}) > 1


def test_a_take_counts_as_shown_only_if_it_is_matched_too(folder, capsys):
    rows, endings = [], iter(["{},yes", "{},no", "none,yes"])
    for number, take in enumerate(key_of(folder), start=1):
        wrong = "b,Yes" if take["letter"] == "A" else "a,Yes"
        ending = next(endings) if take["setting"] == "free" else wrong
        rows.append(f"{number},{ending.format(take['letter'])}")
    assert score(folder, rows[::-1], "--json") == 0
    verdicts = json.loads(capsys.readouterr().out)["verdicts"]
    assert [verdicts["free"][name]["count"] for name in ("matched", "shown")] == [2, 1]
    assert [share["count"] for share in verdicts["in a sequence"].values()] == [0, 0, 1]
    assert score(folder, rows) == 0 and "| 67 (2/3; 21 to 94) |" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,A,yes", "first take 2"),
        ("1,A,yes 1,B,no", "once"),
        ("1,F,yes", "from A to E"),
        ("1,A,maybe", "yes or no"),
    ],
)
def test_bad_verdicts_name_their_cause(folder, capsys, rows, cause):
    assert score(folder, rows.split()) == 1 and cause in capsys.readouterr().err


def test_a_damaged_key_is_refused(folder, capsys):
    (folder.parent / "judge-key.json").write_text('{"version": 1, "tak')
    assert score(folder, []) == 1 and "damaged" in capsys.readouterr().err


def test_a_picture_tells_left_from_right():
    def is_blue_above(motion):
        top = np.asarray(draw_take(motion, ""), dtype=int)[40:62]
        blueness = top[..., 2] - top[..., 0]
        return (blueness > 60).any()

    assert is_blue_above(acted.wave_left()) and not is_blue_above(acted.wave_left().mirrored())


def test_wilsons_interval():
    share = share_of([True] * 80 + [False] * 20)
    assert (share["low"], share["high"]) == pytest.approx((71.1, 86.7), abs=0.05)


@pytest.mark.parametrize("split", SPLITS)
def test_training_is_told_to_leave_the_blind_prompts_out(split):
    texts = [prompt.text for prompt in asked_prompts(split)] + unknown_prompts(split)
    assert len(texts) == 150 and len({*map(normalised, texts)} - all_wordings()) == 0


def test_flags_are_counted_for_unknown_prompts_and_for_users_own(capsys, monkeypatch):
    flagged = unknown_prompts("val")[:40] + [prompt.text for prompt in asked_prompts("val")[:3]]
    monkeypatch.setattr(
        Generator, "familiarity", lambda _, text: SimpleNamespace(known=text not in flagged)
    )
    assert main(["evaluate", "--parts", "familiarity"]) == 0
    assert "| 80 (40/50; 67 to 89) | 3 (3/100; 1 to 8) |" in capsys.readouterr().out
