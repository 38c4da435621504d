import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_core.batch.file_names import file_stem, same_file_key
from bad_core.batch.options import ready_lists
from bad_core.batch.shots import read_shots
from bad_core.errors import BadMotionError
from bad_core.formats.tables import Row, read_table

CLEAN = 'prompt,seconds,seed,in_place\n"walk, then run",2.5,7,yes\njump,,,\n'
EXPECTED = [("walk, then run", 2.5, 7, True), ("jump", None, 0, False)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="shots.csv", **defaults):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_shots(path, defaults)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", "My shots,,,\n,,,\n" + CLEAN + ",,,\n\n"),
        ("a.csv", f"```csv\n{CLEAN}```\n"),
        ("a.csv", CLEAN + "Total,2.5,,\n"),
        ("a.CSV", "sep=;\nPrompt;Seconds;Seed;In place\nwalk, then run;2,5;7;TRUE\njump;;;\n"),
        ("a.txt", "seed\tPROMPT\tin-place\tseconds\n7.0\twalk, then run\tx\t2.5 s\n\tjump\n"),
        ("a.csv", ' prompt , seconds , seed , in_place\n "walk, then run", 2.5, 7, yes\njump\n'),
        (
            "a.json",
            '[{"Prompt": "walk, then run", "seconds": 2.5, "seed": 7, "inPlace": true}, "jump"]',
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_shots(read, name, content):
    listing = read(content, name)
    assert listing.problems == listing.ignored_columns == []
    assert [(s.prompt, s.seconds, s.seed, s.in_place) for s in listing.shots] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# notes\n1. walk, then run\n\n- jump\n"),
        ("a.txt", "walk, then run\n# prompt\n# for later\n- jump\n"),
        ("a.txt", "Prompts:\n1. walk, then run\n2. jump\n"),
        ("a.csv", "prompt\nwalk, then run\njump"),
    ],
)
def test_a_lone_prompt_keeps_its_commas(read, name, content):
    assert [shot.prompt for shot in read(content, name).shots] == ["walk, then run", "jump"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",,2", "prompt is empty"),
        ("run,,NaN", "seconds is 'NaN'"),
        ("run,,0", "above 0"),
        ("run,,99999", "up to"),
        ('run,,"1,500"', "ambiguous"),
        ("run,,2,1.5", "whole number"),
        ("run,,2,1.23E+15", "whole number"),
        ("run,,2,-1", "seed is -1"),
        ("run,,2,1,0", "variations is 0"),
        ("run,,2,1,1,maybe", "yes or no"),
        ("run,,2,1,1,no,hero.glb", "no character file"),
        ("run,,2,1,1,no,,extra", "8 cells"),
        ("run,WALK", "taken by shots.csv, line 2"),
    ],
)
def test_a_bad_row_is_named_and_the_others_stay(read, row, cause):
    listing = read(f"prompt,name,seconds,seed,variations,loop,character\nwalk,walk\n{row}\nsit\n")
    assert [shot.prompt for shot in listing.shots] == ["walk", "sit"]
    (problem,) = listing.problems
    assert problem.startswith("shots.csv, line 3: ") and cause in problem


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no header"),
        ("a.csv", "prompt\n", "no shots"),
        ("a.csv", "prompt,secnds\nwalk,2", "looks like seconds"),
        ("a.csv", "prompt,seed,Seed\nwalk,1,2", "twice"),
        ("a.csv", 'prompt,seed\nrun,1\n"walk,1\nsit,2', "line 3: the quotes"),
        ("a.csv", CLEAN.encode("utf-16"), "UTF-8"),
        ("a.xlsx", "PK", "workbook"),
        ("a.yaml", "- walk", "Save it as .txt"),
        ("a.txt", "shots:\n  - prompt: walk\n", "line 1: 'shots:' is no prompt"),
        ("a.txt", '{"prompt": "walk"}\n', "no prompt"),
        ("a.txt", '[\n"walk"\n]', "no prompt"),
        ("a.txt", "{\\rtf1\\ansi\nwalk}", "no prompt"),
        ("a.txt", "walk\t3\n", "header"),
        ("a.txt", "action,length\nwalk,3\nrun,2.5\n", "line 2: it has several cells"),
        ("a.json", '[{"prompt": "wa', "not valid JSON"),
        ("a.json", '{"version": 2, "shots": []}', "Update"),
        ("a.json", '{"seconds": 2, "shots": ["walk"]}', "each shot"),
        ("a.csv", "prompt,variations\n" + "walk,1000\n" * 101, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_list_is_refused(read, name, content, cause):
    with pytest.raises(BadMotionError, match=cause):
        read(content, name)


def test_variations_repeats_and_defaults(read):
    listing = read(
        "prompt,name,variations,seconds\nrun,Run,2,\nsit,,,1\nsit,,,1\nrun,sit", seconds="3"
    )
    assert [(shot.stem, shot.seed, shot.seconds) for shot in listing.shots] == [
        ("Run-seed0", 0, 3),
        ("Run-seed1", 1, 3),
        ("sit-2", 0, 1),
        ("sit-seed1", 1, 1),
        ("sit", 0, 3),
    ]


@given(st.text() | st.sampled_from(["../../x", "CON", "=1+1", "a/b", "-rf", "歩く" * 40, "..."]))
def test_any_text_gives_one_plain_file_name(text):
    stem = file_stem(text)
    assert re.fullmatch(r"[^-\s./\\:*?\"<>|=#{][^./\\:*?\"<>|=#{\x00-\x1f]*", stem)
    assert len(stem.encode()) < 50 and stem.lower() != "con"
    assert stem != file_stem(text + "?")


@given(st.lists(st.text("aA/_ -2é", min_size=1, max_size=3), min_size=1, max_size=8))
def test_shots_never_share_a_file(tmp_path, texts):
    path = tmp_path / "shots.json"
    path.write_text(json.dumps([*texts, *({"prompt": "a", "name": text} for text in texts)]))
    listing = read_shots(path)
    assert len({same_file_key(shot.stem) for shot in listing.shots}) == len(listing.shots)
    assert len(listing.shots) + len(listing.problems) == 2 * len(texts)


@given(st.lists(st.text('ab,;"\n é', min_size=1), max_size=5), st.sampled_from(",;\t"))
def test_a_table_gives_back_what_a_spreadsheet_wrote(tmp_path, captions, separator):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["file", "caption"], *enumerate(captions)])
    rows = read_table(tmp_path / "t.csv", ["file", "caption"])
    assert [row["caption"] for row in rows] == [caption.strip() for caption in captions]


@pytest.mark.parametrize(("text", "value"), [("2,5", 2.5), ("0,125", 0.125), ("1e2", 100)])
def test_numbers(text, value):
    assert Row("", 1, {"x": text}).number("x") == value


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_a_shot_is_a_sequence_with_constraints_and_settings(read, name):
    then, marks = ["sit down: 1,5 s", "wave"], ["Waypoint 5.5 1 2", "pin left_wrist 1 2 0 1 1"]
    shot = {"prompt": "walk", "seconds": 2, "then": then, "constraints": marks}
    content = json.dumps([shot | {"sampling": "passes 8"}])
    if name == "a.csv":
        cells = f'"{"; ".join(then)}",{"; ".join(marks)},passes=8'
        content = f"prompt,seconds,then,constraints,sampling\nwalk,2,{cells}"
    request = read(content, name).shots[0].request(10, {"guidance": 2, "passes": 3}, lambda _: 2)
    blocks = [(block.prompt, block.end, block.seed) for block in request.blocks]
    assert blocks == [("walk", 20, 0), ("sit down", 35, 1), ("wave", 55, 2)]
    assert [request.frames_of(each) for each in request.constraints] == [
        range(54, 55),
        range(10, 20),
    ]
    assert request.sampling == {"guidance": 2, "passes": 8}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"then": "sit down 2"}, "sit down: 2"),
        ({"then": "sit: soon"}, "plain number"),
        ({"then": [{"prompt": "sit"}]}, "list of texts"),
        ({"constraints": "waypoint 1 2"}, "TIME X Z"),
        ({"constraints": "key-pose 1 gone.npz 0"}, "gone.npz"),
        ({"constraints": "waypoint 1 0 1", "in_place": True}, "in place"),
        ({"sampling": "speed 2"}, "guidance"),
        ({"sampling": "passes 0"}, "from 1 to"),
    ],
)
def test_a_bad_step_constraint_or_setting_is_named(read, cells, cause):
    (problem,) = read(json.dumps([{"prompt": "walk", **cells}]), "a.json").problems
    assert problem.startswith("a.json, shot 1: ") and cause in problem


@pytest.mark.parametrize(
    ("speed", "direction", "expected"),
    [
        ("1.5", "left", (1.5, 90)),
        ("1,5 m/s", "Back-Right", (1.5, -135)),
        ("", "forward left", (None, 45)),
        ("2", "-22,5\u00b0", (2, -22.5)),
        ("2", "0", (2, 0)),
    ],
)
def test_speeds_and_directions_are_read_as_people_write_them(read, speed, direction, expected):
    (shot,) = read(f"prompt;speed;direction;mirror\nwalk;{speed};{direction};yes\n").shots
    assert (shot.speed, shot.direction, shot.mirror) == (*expected, True)
    assert shot.columns["direction"] == expected[1] and "once" not in shot.columns


@pytest.mark.parametrize("cells", ["fast,", "-1,", "5 km/h,", "1,up", "1,left-right", "1,400"])
def test_a_bad_speed_or_direction_names_its_row(read, cells):
    listing = read(f"prompt,speed,direction\nwalk,{cells}\nrun,3,\n")
    assert [shot.prompt for shot in listing.shots] == ["run"]
    assert re.search(r"line 2.*(speed|direction)", listing.problems[0])


def test_a_speed_is_the_characters_own(read):
    (shot,) = read("prompt,speed,loop\nwalk,1,yes\n").shots
    request = shot.request(30, {}, lambda _: 4, size=0.5)
    assert request.speed == 2 and request.natural_length
    with pytest.raises(BadMotionError, match="can't go 1 m/s"):
        shot.request(30, {}, lambda _: 4, size=0.01)


@pytest.mark.parametrize("name", ["locomotion", "sword", "bystander"])
def test_the_ready_lists_ask_only_for_what_the_model_knows(name, generator):
    listing = read_shots(ready_lists()[name])
    assert listing.problems == listing.ignored_columns == []
    generator.check([shot.request(30, {}, generator.usual_seconds) for shot in listing.shots])
    assert all(generator.familiarity(shot.prompt).known for shot in listing.shots)
