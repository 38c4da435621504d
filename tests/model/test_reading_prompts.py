import pytest

from bad_core.model.config import OFFERED_KINDS


def test_every_action_that_the_panel_lists_is_known(generator):
    listed = [
        name for name, kind in generator.model.networks.actions.items() if kind in OFFERED_KINDS
    ]
    assert len(listed) > 300
    assert [name for name in listed if not generator.familiarity(name).known] == []


def test_a_prompt_about_no_person_is_flagged_with_the_nearest_actions(generator):
    found = generator.familiarity("a jellyfish pulses through the deep sea")
    assert not found.known and found.nearest


@pytest.mark.parametrize("prompt", ["kneel, then clap", "bow then salute", "duck, then punch"])
def test_a_terse_prompt_keeps_its_second_action(generator, prompt):
    main, sequel, _ = generator.model.read_prompt(prompt).odds
    assert sequel.any() and main.argmax() != sequel.argmax()
