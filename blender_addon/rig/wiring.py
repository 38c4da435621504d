"""`Wiring`: which bones may move which, through parents, constraints and drivers.

It only narrows down what is worth trying. What a control really does is found by moving it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bpy.types import Constraint, FCurve, Object, PoseBone
from bpy.utils import unescape_identifier

from .fcurves import rotation_property

HARMLESS = {"COPY_SCALE", "FLOOR", "MAINTAIN_VOLUME", "LIMIT_DISTANCE"} | {
    f"LIMIT_{channel}" for channel in ("LOCATION", "ROTATION", "SCALE")
}
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\](.*)')
_MOVING = (".location", ".rotation_", ".scale", ".constraints", ".ik_", '["')
_SWITCHED = (".influence", ".enabled", ".mute", ".weight")


@dataclass(frozen=True, eq=False)
class Wiring:
    sources: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By bone, the bones that act on it directly."""
    constrained: set[str] = field(default_factory=set)
    """The bones that follow another of the rig's bones by a constraint or a driver."""
    chains: list[list[str]] = field(default_factory=list)
    """The bones of each IK chain, from the top."""
    poles: set[str] = field(default_factory=set)
    switches: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By the path of a custom property or a slider's channel, the bones whose drivers read it."""
    sliders: set[str] = field(default_factory=set)
    """The bones that do nothing but turn constraints on and off."""
    driven: set[str] = field(default_factory=set)
    """The bones with a driver on a channel or a constraint."""

    @classmethod
    def of(cls, obj: Object) -> "Wiring":
        wiring = cls()
        for bone in obj.pose.bones:
            if bone.parent:
                wiring.sources[bone.name].add(bone.parent.name)
            for constraint in bone.constraints:
                wiring._add_constraint(obj, bone, constraint)
        acting = wiring.constrained.union(*wiring.sources.values())
        for driver in obj.animation_data.drivers if obj.animation_data else ():
            wiring._add_driver(obj, driver, acting)
        return wiring

    def find_upstream(self, names: Iterable[str]) -> set[str]:
        """These bones and all that act on them, at any remove."""
        found = set(waiting := list(names))
        for name in waiting:
            new = self.sources[name] - found
            found |= new
            waiting += new
        return found

    def _add_constraint(self, obj: Object, bone: PoseBone, constraint: Constraint) -> None:
        targets = {
            name for target in list_targets(constraint) for name in _find_bones(obj, *target)
        }
        moved = [bone.name]
        if constraint.type in ("IK", "SPLINE_IK"):
            chain = [bone, *bone.parent_recursive][not getattr(constraint, "use_tail", True) :]
            moved = [each.name for each in chain[: constraint.chain_count or None]]
            self.chains.append(moved[::-1])
            self.poles.update(targets & {getattr(constraint, "pole_subtarget", "")})
        for name in moved:
            self.sources[name] |= targets | {bone.name}
            if targets and constraint.type not in HARMLESS:
                self.constrained.add(name)

    def _add_driver(self, obj: Object, driver: FCurve, acting: set[str]) -> None:
        name, rest = split_path(driver.data_path)
        if name is None or driver.mute or not rest.startswith(_MOVING):
            return
        self.driven.add(name)
        for variable in driver.driver.variables:
            for target in (each for each in variable.targets if each.id in (obj, obj.data)):
                if variable.type != "SINGLE_PROP":
                    source = target.bone_target
                elif target.data_path.endswith('"]'):
                    holder = "" if target.id == obj else "data" + "." * (target.data_path[0] != "[")
                    self.switches[holder + target.data_path].add(name)
                    continue
                else:
                    source = split_path(target.data_path)[0]
                if not (source and source in obj.pose.bones):
                    continue
                if rest.endswith(_SWITCHED) and source not in acting:
                    self._add_slider(obj.pose.bones[source], name)
                else:
                    self.sources[name].add(source)
                    self.constrained.add(name)

    def _add_slider(self, slider: PoseBone, switched: str) -> None:
        self.sliders.add(slider.name)
        for channel in ("location", rotation_property(slider), "scale"):
            for index in range(len(getattr(slider, channel))):
                self.switches[f"{slider.path_from_id(channel)}[{index}]"].add(switched)


def split_path(path: str) -> tuple[str | None, str]:
    """The pose bone that a data path is on, and the rest of the path."""
    match = _BONE_PATH.match(path)
    return (unescape_identifier(match[1]), match[2]) if match else (None, path)


def name_switch(fcurve: FCurve) -> str:
    """The path that a curve's channel would have among the `switches`."""
    path: str = fcurve.data_path
    return path if path.endswith('"]') else f"{path}[{fcurve.array_index}]"


def list_targets(constraint: Constraint) -> list[tuple[Object, str]]:
    """The objects that a constraint follows, each with the name of a bone or with none."""
    pairs = [
        (getattr(each, "target", None), getattr(each, "subtarget", ""))
        for each in getattr(constraint, "targets", [constraint])
    ]
    if constraint.type == "IK":
        pairs.append((constraint.pole_target, constraint.pole_subtarget))
    return [pair for pair in pairs if pair[0]]


def find_holding_bones(obj: Object, helper: Object) -> list[str]:
    """The rig's bones that move another object, such as a spine's curve or an empty."""
    hooks = [each for each in helper.modifiers if each.type == "HOOK" and each.object == obj]
    names = [hook.subtarget for hook in hooks]
    if helper.parent == obj and helper.parent_type == "BONE":
        names.append(helper.parent_bone)
    return [name for name in names if name in obj.pose.bones]


def _find_bones(obj: Object, target: Object, name: str) -> list[str]:
    if target != obj:
        return find_holding_bones(obj, target)
    return [name] if name in obj.pose.bones else []
