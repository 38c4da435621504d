"""What trying a rig showed, kept with the armature for as long as the rig stays the same."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict

from bpy.types import Object

from bad_core.retarget.figure import Figure

from .controls import Control, Controls, FingerControls, Role, SoftSpine, Space
from .stored_map import read_chosen_controls
from .trials import list_watched_bones
from .wiring import Wiring

CONTROLS_VERSION = 1
_SETTINGS = ("pole_angle", "chain_count", "mix_mode", "owner_space", "target_space")


def read_switches(obj: Object, wiring: Wiring, figure: Figure) -> dict[str, float]:
    """The custom properties and sliders that act on the body, by path, as they stand."""
    needed, values = wiring.find_upstream(list_watched_bones(figure)), {}
    for path in (path for path, bones in wiring.switches.items() if bones & needed):
        with suppress(ValueError):  # A driver may name a property that is gone.
            if isinstance(value := obj.path_resolve(path), int | float):
                values[path] = float(value)
    return values


def describe_state(obj: Object, wiring: Wiring, figure: Figure) -> str:
    """A digest of all that the trials depend on."""
    watched, bones = list_watched_bones(figure), obj.pose.bones
    facts: list[object] = [watched, read_switches(obj, wiring, figure), read_chosen_controls(obj)]
    for name in sorted(wiring.find_upstream(watched)):
        bone = bones[name]
        facts += [name, sorted(wiring.sources[name]), bone.lock_location[:], bone.lock_rotation[:]]
        facts += [bone.bone.head_local[:], bone.bone.matrix_local[0][:]]
        for each in bone.constraints:
            facts += [getattr(each, setting, None) for setting in _SETTINGS if each.type == "IK"]
            if name not in wiring.driven:
                facts += [each.enabled, round(each.influence, 2)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def store_controls(obj: Object, state: str, controls: Controls) -> None:
    stored = getattr(obj, "bad_motion_bones", None)
    if stored and obj.is_editable and state not in stored.learned:
        stored.learned = json.dumps(
            {"version": CONTROLS_VERSION, "state": state, **asdict(controls)}
        )


def read_controls(obj: Object, state: str | None) -> Controls | None:
    """Those stored for that state, or for any. Anything else is found again by trying the rig."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        fields = json.loads(obj.bad_motion_bones.learned)
        if fields.pop("version") == CONTROLS_VERSION and state in (fields.pop("state"), None):
            fields["keyed"] = [
                Control(**each | {"role": Role(each["role"])}) for each in fields["keyed"]
            ]
            fields["spaces"] = {name: Space(**each) for name, each in fields["spaces"].items()}
            fields["fingers"] = {n: FingerControls(**each) for n, each in fields["fingers"].items()}
            fields["spine"] = fields["spine"] and SoftSpine(**fields["spine"])
            return Controls(**fields)
    return None
