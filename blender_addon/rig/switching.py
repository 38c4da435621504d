"""Switches that are animated inside a range. They change the spaces that controls are keyed in."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from ..keys.actions import list_current_curves, to_action_time
from .binding import Binding
from .control_solver import to_channels, to_offsets
from .evaluated_pose import Snapshot, take_snapshots
from .fcurves import CurveSet, pick_transform_curves
from .stored_controls import read_switches
from .trial_rig import TrialRig, open_trial_rig
from .wiring import Wiring, name_switch

_MOVED = 2e-3  # radians, and metres on our own figure
_FRAMES_TRIED = 6

Setting = dict[str, float]


@contextmanager
def follow_switches(curves: CurveSet, binding: Binding) -> Iterator[None]:
    """Controls are added as if the switches stayed as on the first frame, and then put right."""
    obj, timing, wiring, shots = curves.obj, curves.timing, binding.wiring, curves.shots
    settings = _read_settings(curves, binding, wiring) if wiring else {}
    changed = [frame for frame, each in settings.items() if each != settings[timing.start]]
    if not (wiring and changed):
        yield
        return
    first, bones = settings[timing.start], obj.pose.bones
    needed = wiring.find_upstream(control.name for control in binding.controls.keyed)
    animated = {name for name in needed if pick_transform_curves(curves.existing, bones[name])}
    with open_trial_rig(obj, needed) as rig:
        mover = _Mover(rig, binding, wiring, animated)
        curves.shots = shots | {
            frame: mover.restate(shots[frame], settings[frame], first)
            for frame in set(curves.seams).intersection(changed)
        }
        yield
        curves.shots = shots
        bases = _list_bases(curves, mover.posed, animated)
        at = np.subtract(changed, timing.frames[0])

        def move(picked: Array) -> set[str]:
            later = [settings[changed[each]] for each in picked]
            return mover.move([bases[at[each]] for each in picked], first, later)

        # Most switches, such as FK/IK, move no control, and a few frames show that.
        tried = np.unique(np.linspace(0, len(at) - 1, _FRAMES_TRIED).round().astype(int))
        if moved := move(tried):
            moved |= move(np.delete(np.arange(len(at)), tried))
        for name in sorted(moved):
            if rig.places[name] in curves.added:
                own, bone = np.array([each[name] for each in bases]), bones[name]
                curves.remove(bone)
                curves.add(bone, own[:, :3, 3], transforms.rotation_of(own))


def _read_settings(curves: CurveSet, binding: Binding, wiring: Wiring) -> dict[int, Setting]:
    """By frame, the switches as the present action has them."""
    obj = curves.obj
    standing = read_switches(obj, wiring, binding.figure)
    keyed = {name_switch(each): each for each in list_current_curves(obj) if not each.mute}
    paths = keyed.keys() & standing.keys()
    return {
        frame: standing | {path: keyed[path].evaluate(to_action_time(obj, frame)) for path in paths}
        for frame in curves.timing.frames.tolist()
    }


def _list_bases(
    curves: CurveSet, posed: Mapping[str, int], animated: set[str]
) -> list[dict[str, Array]]:
    """For each frame, the channels that the `posed` bones will have."""
    frames = curves.timing.frames.tolist()
    if curves.added.keys() >= {posed[name] for name in animated}:
        shots = [curves.shots[curves.timing.start]] * len(frames)
    else:
        shots = take_snapshots(curves.obj, frames, None)
    bases = {name: np.array([shot.bases[place] for shot in shots]) for name, place in posed.items()}
    for name in (name for name, place in posed.items() if place in curves.added):
        location, rotation = curves.added[posed[name]]
        sizes = transforms.scale_of(bases[name])[:, None, None]
        bases[name] = transforms.compose(rotation * sizes, location)
    return [{name: each[at] for name, each in bases.items()} for at in range(len(frames))]


class _Mover:
    """Finds the channels that keep controls where they are when the switches change."""

    def __init__(self, rig: TrialRig, binding: Binding, wiring: Wiring, animated: set[str]) -> None:
        controls, chained = binding.controls, {name for chain in wiring.chains for name in chain}
        self._rig, self._size = rig, float(transforms.scale_of(binding.figure.to_rig))
        self._controls = {
            each.name: each
            for each in controls.keyed
            if each.name in controls.spaces and each.name not in chained
        }
        self._above = {name: wiring.find_upstream([name]) for name in self._controls}
        names = [*(each.name for each in controls.keyed), *controls.resting, *controls.held]
        self.posed = {
            name: rig.places[name] for name in filter(None, [*names, *animated, controls.root])
        }

    def restate(self, shot: Snapshot, old: Setting, new: Setting) -> Snapshot:
        channels, bases = (
            {n: shot.bases[place] for n, place in self.posed.items()},
            shot.bases.copy(),
        )
        for name in self.move([channels], old, [new]):
            bases[self.posed[name]] = channels[name]
        return replace(shot, bases=bases)

    def move(self, frames: list[dict[str, Array]], old: Setting, new: list[Setting]) -> set[str]:
        """Change each frame's channels for its `new` setting. Returns the controls changed."""
        self._rig.set_switches(old)
        moved: set[str] = set()
        wanted = [self._see(channels) for channels in frames]
        for channels, poses, setting in zip(frames, wanted, new, strict=True):
            if setting != old:
                self._rig.set_switches(old := setting)
            moved |= self._meet(channels, poses)
        return moved

    def _see(self, channels: dict[str, Array]) -> Array:
        return self._rig.pose(channels)[[self.posed[name] for name in self._controls]]

    def _meet(self, channels: dict[str, Array], wanted: Array) -> set[str]:
        """Controls that carry others go first, and may well take those along."""
        done: set[str] = set()
        while True:
            seen = self._see(channels)
            turns = np.abs(transforms.rotation_of(seen) - transforms.rotation_of(wanted))
            shifts = np.abs(seen - wanted)[:, :3, 3] / self._size
            gaps = np.maximum(turns.max(axis=(1, 2)), shifts.max(axis=1))
            off = {
                name: place
                for place, name in enumerate(self._controls)
                if gaps[place] > _MOVED and name not in done
            }
            for name, place in off.items():
                if not any(self._above[other] < self._above[name] for other in off):
                    channels[name] = self._correct(name, channels[name], seen[place], wanted[place])
                    done.add(name)
            if done >= off.keys():
                return done

    def _correct(self, name: str, basis: Array, seen: Array, wanted: Array) -> Array:
        bone, control = self._rig.bones[name].bone, self._controls[name]
        location, rotation = to_channels(
            bone, seen @ np.linalg.pinv(to_offsets(bone, basis)), wanted
        )
        return transforms.compose(
            rotation * transforms.scale_of(basis) if control.turns else basis[:3, :3],
            location if control.shifts else basis[:3, 3],
        )
