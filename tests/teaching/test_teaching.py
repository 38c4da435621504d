import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measure_teaching import aligned

from bad_core import BadMotionError, Generator, Motion
from bad_core.cli import main
from bad_core.errors import BadMotionWarning
from bad_core.fingerprints import fingerprint_model
from bad_core.formats import taught_file
from bad_core.model.clauses import list_splits
from bad_core.motion import rotations as rot
from bad_core.motion.skeleton import JOINT
from bad_core.motion.travel import remove_travel
from bad_core.teaching import fitting, lessons, teacher
from bad_core.teaching.styles import in_style


def semaphore(frames=44):
    """From arms at the sides to one up and one out, with a bow, and back."""
    share = np.sin(np.pi * (np.linspace(-0.1, 1.1, frames)).clip(0, 1)) ** 2
    turns = np.zeros((frames, 22, 3))
    turns[:, JOINT["left_shoulder"], 2] = -1.3 + 2.4 * share
    turns[:, JOINT["right_shoulder"], 2] = 1.3 - 1.3 * share
    turns[:, JOINT["spine1"], 0] = 0.5 * share
    return Motion(np.tile([0, 0.95, 0], (frames, 1)), rot.from_rotation_vector(turns))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    semaphore().resampled(30).save(data / "ZorblaxSignal_01.bvh")
    model = tmp_path_factory.mktemp("models") / "mine"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "STEPS", 45)
        assert main(["teach", str(data), "-o", str(model)]) == 0
    return model


@pytest.fixture(scope="module")
def taught(folder):
    return Generator.load(folder, "cpu")


def test_a_taught_move_is_performed_in_other_words(taught, generator):
    prompt = "a person gives the zorblax signal"
    takes = taught.generate_many([prompt] * 3)
    assert taught.familiarity(prompt).known
    assert taught.familiarity(prompt).nearest[0] == "zorblax signal"
    untaught = aligned(generator.generate("stand idle", takes[0].seconds), semaphore(), False)
    assert np.median([aligned(take, semaphore(), False) for take in takes]) < 0.6 * untaught
    assert not np.allclose(takes[0].joints, takes[1].joints, atol=0.01)
    assert np.array_equal(takes[1].joints, taught.generate(prompt, seed=1).joints)


def test_other_prompts_give_exactly_what_they_gave(taught, generator):
    for prompt in ("a person walks forward", "wave, then sit down"):
        made = (own.generate(prompt, 2).joints for own in (taught, generator))
        assert np.array_equal(*made)


def test_a_taught_move_goes_over_a_walk_and_after_one(taught):
    over = taught.generate("zorblax signal while walking", 2.5)
    after = taught.generate("walk forward, then zorblax signal", 6)
    for clip in (over, after):
        assert clip.root[-1, 2] > 1
        assert (clip.joints[:, JOINT["left_wrist"], 1] - clip.root[:, 1]).max() > 0.45


def test_a_file_for_another_model_is_taught_again_once(folder, tmp_path, monkeypatch):
    (file,) = folder.iterdir()
    old = tmp_path / "old.taught"
    taught_file.write_taught(old, "other", taught_file.read_lessons(file), [])
    monkeypatch.setenv("BAD_MOTION_CACHE", str(tmp_path))
    given = []

    def teach(lessons, target, *_):
        given.extend(lessons)
        target.parent.mkdir()
        shutil.copy(file, target)

    monkeypatch.setattr(teacher, "teach_lessons", teach)
    with pytest.warns(BadMotionWarning, match="another model"):
        remade = teacher.made_for(old, teacher.base_place(old))
    assert teacher.made_for(old, teacher.base_place(old)) == remade
    (lesson,) = given
    assert aligned(lesson.clips[0], semaphore(), False) < 1
    assert len({fingerprint_model(path) for path in (None, old, folder)}) == 3


def test_a_stopped_run_leaves_nothing(tmp_path):
    def stop(_share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        teacher.teach({"signal": semaphore()}, tmp_path / "model", stop)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("name", "frames", "message"),
    [("bow.npz", 5, "too short"), ("bow.npz", 1300, "too long"), ("Take 001.npz", 40, "no words")],
)
def test_a_clip_that_cannot_be_taught_is_named(tmp_path, capsys, name, frames, message):
    semaphore(frames).save(tmp_path / name)
    assert main(["teach", str(tmp_path), "-o", str(tmp_path / "model")]) == 1
    said = capsys.readouterr().err
    assert name in said and message in said
    assert not (tmp_path / "model").exists()


def test_moves_are_not_lost_to_a_folder_of_the_same_name(folder, tmp_path):
    (file,) = folder.iterdir()
    semaphore().save(tmp_path / file.stem / "bow.npz")
    with pytest.raises(BadMotionError, match='"zorblax signal", which would be lost'):
        teacher.teach(tmp_path / file.stem, folder)


def test_teaching_needs_nothing_that_the_zip_leaves_out():
    for package in ("teaching", "material"):
        for path in (Path(teacher.__file__).parents[1] / package).glob("*.py"):
            assert not re.search(
                r"(?m)^\s*from (\.\.training|\.\.evaluation|tqdm)", path.read_text()
            )


def test_damaged_and_newer_files_are_refused(folder, tmp_path):
    (file,) = folder.iterdir()
    bad = tmp_path / "bad.taught"
    bad.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(BadMotionError, match="cut short"):
        taught_file.read_summary(bad)
    for about, message in (({"version": 2}, "newer"), ({"version": 1}, "damaged")):
        with bad.open("wb") as stream:
            np.savez(stream, about=np.frombuffer(json.dumps(about).encode(), "u1"))
        with pytest.raises(BadMotionError, match=message):
            taught_file.read_lessons(bad)


def test_captions_name_and_group_the_clips(tmp_path):
    for name in ("a", "b", "left_jab"):
        semaphore().save(tmp_path / f"{name}.npz")
    rows = ["a.npz,Bow,,,1", "a.npz,curtsy,,,", "b.npz,bow,0.5,1.5,", "left_jab.npz,,,,"]
    (tmp_path / "captions.csv").write_text("\n".join(["file,caption,start,end,loop", *rows]))
    bow, jab, other = lessons.with_other_sides(lessons.gather(lessons.read_data(tmp_path)))
    assert (bow.wordings, [*map(len, bow.clips)], bow.repeats) == (
        ("bow", "curtsy"),
        [44, 20],
        True,
    )
    assert (jab.wordings, other.wordings) == (("left jab",), ("right jab",))
    assert np.allclose(other.clips[0].mirrored().joints, jab.clips[0].joints)


def test_each_row_of_a_long_take_has_its_own_kind(tmp_path):
    semaphore().save(tmp_path / "a.npz")
    table, header = tmp_path / "captions.csv", "file,caption,start,end,loop\n"
    table.write_text(header + "a.npz,bow,0,1,no\na.npz,sway,1,2,Y\na.npz,nod,0,2,")
    assert [lesson.repeats for lesson in lessons.read_data(tmp_path)] == [False, True, None]
    for row, cause in (("a.npz,bow,,,often", "yes or no"), ("a.npz,,0,1,", "no caption")):
        table.write_text(header + row)
        with pytest.raises(BadMotionError, match=f"line 2.*{cause}"):
            lessons.read_data(tmp_path)


def test_a_walk_on_the_spot_repeats_and_gets_its_travel(generator):
    walk = generator.generate("walk forward", loop=True, speed=1.3)
    cycle = lessons.prepare(lessons.lesson_of("", "amble", remove_travel(walk, loop=True)))
    assert cycle.repeats
    assert lessons.velocity_of(cycle.clips[0])[1] == pytest.approx(1.3, abs=0.3)
    assert not lessons.prepare(lessons.lesson_of("", "signal", semaphore())).repeats


def test_names_and_styles_are_put_into_words():
    assert lessons.words_of_name("Armature|SwordSlash_02") == "sword slash"
    assert lessons.words_of_name("Armature|mixamo.com|Layer0") == ""
    assert in_style("run", "walks like Grunk") == "run like Grunk"
    assert in_style("run", "walk forward") is None


@given(st.lists(st.sampled_from(["then", "and", ",", " ", "after", "bow", "while"])).map(" ".join))
def test_a_split_leaves_two_shorter_clauses(text):
    for *sides, _ in list_splits(text):
        assert all(side.strip() and len(side) < len(text) for side in sides)
