"""Bending a rig's limbs by its controls, and correcting what the rig does to them on the way."""

import numpy as np

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms

from .choosing import Chooser
from .control_solver import ControlSolver, find_location_axes
from .controls import BEND_DEGREES, Control, Controls, Role
from .limb_planes import Limb
from .trials import Steps, Trials, rank_bone

_MOST_ROUNDS = 3
_MOST_SHORTENING = 1.07  # by Blender's solver; a limb that loses more is being rounded


def correct_limbs(
    chooser: Chooser, controls: Controls, limbs: list[Limb], first: bool
) -> Steps[None]:
    """Those in IK, and in the `first` setting the others too."""
    trials, figure = chooser.trials, chooser.trials.figure
    limbs = [limb for place, limb in enumerate(limbs) if first or place in chooser.goals]
    wanted = np.tile(np.eye(4), (len(BEND_DEGREES), len(figure.links), 1, 1))
    for limb in limbs:
        below = figure.rig.under[figure.linked, figure.linked[limb.links[1]]]
        wanted[:, below] = limb.bend(np.radians(BEND_DEGREES))[:, None]
    unkeyed = {name: trials.rest(name) for name in (controls.root, *controls.held) if name}
    for _ in range(_MOST_ROUNDS if limbs else 0):
        solver = ControlSolver(trials.rig.obj, controls, trials.limbs, wanted, unkeyed)
        bases = _compute_bases(solver, controls.keyed)
        poses = yield from trials.pose_each(
            {name: each[pose] for name, each in bases.items()} for pose in range(len(wanted))
        )
        body, changed = trials.see_body(poses), False
        for limb in limbs:
            meant, shown = limb.locate(wanted), limb.locate(body)
            rolled = _correct_roll(chooser, limb, meant, shown)
            ratios = limb.length / rot.length(np.diff(shown, axis=1)).sum(axis=1)
            changed |= rolled > 0.04
            if rolled > 0.1 or np.abs(ratios - 1).max() < 3e-3:
                continue
            control = _find(controls.keyed, limb, Role.SIZE, Role.JOINT)
            if control is None:
                control = yield from _add_control(chooser, controls, limb, ratios.max())
            if control is None or control not in chooser.found:
                continue
            changed |= bool(np.abs(ratios - 1).max() > 0.01)
            if control.role is Role.SIZE:
                control.by_bend = np.clip(control.by_bend * ratios, 0.9, 1.1).tolist()
            else:
                axes = transforms.rotation_of(poses[:, trials.rig.places[control.name]])
                axes = axes @ find_location_axes(trials.rig.bones[control.name].bone)
                misses = rot.rotate(rot.inverse(axes), meant[:, 1] - shown[:, 1])
                control.locations = (control.locations + misses).tolist()
        if not changed:
            return


def _correct_roll(chooser: Chooser, limb: Limb, meant: Array, shown: Array) -> float:
    """Returns the largest correction, which a pole angle is the usual cause of."""
    swivel = _find(chooser.found, limb, Role.SWIVEL)
    if swivel is None:
        return 0
    axes = rot.unit(meant[:, 2] - meant[:, 0])
    rolls = transforms.signed_angle(shown[:, 1] - shown[:, 0], meant[:, 1] - meant[:, 0], axes)
    rolls[:2] = rolls[2]  # Too straight to tell.
    swivel.by_bend = np.unwrap(swivel.by_bend + rolls).tolist()
    return float(np.abs(rolls).max())


def _add_control(
    chooser: Chooser, controls: Controls, limb: Limb, ratio: float
) -> Steps[Control | None]:
    count = len(BEND_DEGREES)
    stretchy = _find_stretchy(chooser.trials, limb) if ratio < _MOST_SHORTENING else None
    name = stretchy or (yield from chooser.find_joint_mover(limb))
    if name is None:
        return None
    control = Control(
        name, limb.joints[0], limb.links[0], Role.SIZE if stretchy else Role.JOINT, False
    )
    control.by_bend, control.locations = [1] * count, np.zeros((count, 3)).tolist()
    controls.keyed.append(control)
    chooser.found.append(control)
    return control


def _find_stretchy(trials: Trials, limb: Limb) -> str | None:
    tops = {chain[0] for chain in trials.wiring.chains}.intersection(
        trials.list_twins(limb.links[0])
    )
    bones = [trials.rig.bones[name] for name in sorted(tops)]
    return next(
        (b.name for b in bones if b.ik_stretch and not any(b.lock_scale) and rank_bone(b) > 0), None
    )


def _find(controls: list[Control], limb: Limb, *roles: Role) -> Control | None:
    return next(
        (each for each in controls if each.role in roles and each.link == limb.links[0]), None
    )


def _compute_bases(solver: ControlSolver, keyed: list[Control]) -> dict[str, Array]:
    bases: dict[str, Array] = {}
    for control in keyed:
        basis = bases.setdefault(control.name, np.tile(np.eye(4), (len(solver.moves), 1, 1)))
        if control.role is Role.SIZE:
            basis[:, :3, :3] *= solver.look_up(control)[:, None, None]
            continue
        location, rotation = solver.solve(control)
        basis[:, :3, :3] = rotation if control.turns else np.eye(3)
        basis[:, :3, 3] = location * control.shifts
    return bases
