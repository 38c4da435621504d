"""What the sidebar shows, drawn into a stand-in for Blender's layout."""

import json
import shutil
from types import SimpleNamespace

import bpy
import pytest

from bad_core.fingerprints import fingerprint_model
from bad_core.paths import bundled_model
from blender_addon import runtime
from blender_addon.ui import panels

ops = bpy.ops.bad_motion


class Layout:
    """Collects texts, and fails on a property or an operator that does not exist."""

    def __init__(self):
        self.texts = []

    def __getattr__(self, _name):
        return lambda *_args, **_options: self

    def label(self, text, **_options):
        self.texts.append(text)

    def prop(self, owner, name, **_options):
        self.texts.append(owner.bl_rna.properties[name].name)

    def operator(self, name, **_options):
        group, name = name.split(".")
        self.texts.append(getattr(getattr(bpy.ops, group), name).get_rna_type().name)
        return SimpleNamespace()

    def panel_prop(self, owner, name):
        return self, self if getattr(owner, name) else None

    def enum_item_name(self, owner, name, value):
        return owner.bl_rna.properties[name].enum_items[value].name


@pytest.fixture
def draw(monkeypatch):
    # Wrapping needs a region's width.
    monkeypatch.setattr(runtime, "paragraph", lambda layout, text, **_: layout.label(text))

    def draw_all():
        layout = Layout()
        for name, panel in vars(panels).items():
            if name.startswith("BAD_MOTION_PT_"):
                panel.draw(SimpleNamespace(layout=layout), bpy.context)
        return "\n".join(layout.texts)

    return draw_all


def test_every_panel_draws(walker, draw, monkeypatch):
    ops.add_waypoint(frame=200)
    ops.add_pin(frame_start=200)
    ops.add_seat(frame_start=200)
    ops.add_look_at(frame_start=200)
    assert "Made by" not in draw()
    monkeypatch.setattr(bpy.context.window_manager, "bad_motion_blocks", True)
    shown = draw()
    for text in ("Generate", "Search Actions", "Made by", "Limb", "Guidance", "left_knee"):
        assert text in shown
    ops.variations(prompt="a person waves", frame_start=30, frame_end=70, take_count=2)
    assert "Discard" in draw()


def test_the_workers_warnings_stay_in_the_panel_until_the_next_run(walker, draw):
    ops.inpaint(prompt="a person sits down", frame_start=40, frame_end=50)
    assert 'too short for "a person sits down"' in draw()
    ops.generate(prompt="a person walks forward", frame_start=1, frame_end=48)
    assert "too short" not in draw()


def test_the_chosen_models_actions_fill_in_the_prompt(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "preferred_model", lambda: str(tmp_path))
    kinds = {"bow": "once", "kneel": "held", "jog": "cyclic", "slowly": "manner"}
    (tmp_path / "config.json").write_text(json.dumps({"actions": kinds}))
    for name in ("bow", "kneel", "jog"):
        ops.search_actions(action=name)
        assert bpy.context.scene.bad_motion.prompt == name
    with pytest.raises(TypeError, match="slowly"):
        ops.search_actions(action="slowly")


@pytest.mark.parametrize("config", [None, "{}", "{", "[]", '{"actions": 3}'])
def test_a_model_may_list_no_actions(scene, tmp_path, monkeypatch, config):
    monkeypatch.setattr(runtime, "preferred_model", lambda: str(tmp_path))
    if config:
        (tmp_path / "config.json").write_text(config)
    assert not ops.search_actions.poll()


def test_a_block_tells_one_set_of_weights_from_another(walker, tmp_path):
    copy = shutil.copytree(bundled_model(), tmp_path / "weights")
    assert fingerprint_model(copy) in walker.bad_motion.blocks[0].model
    with (copy / "model.safetensors").open("ab") as file:
        file.write(b"\0")
    assert fingerprint_model(copy) not in walker.bad_motion.blocks[0].model
