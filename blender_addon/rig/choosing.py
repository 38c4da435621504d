"""Which control does which job, judged by what each did when it was tried."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.motion.skeleton import JOINT, JOINT_NAMES
from bad_core.retarget import transforms
from bad_core.retarget.rig import NO_BONE

from .controls import BEND_DEGREES, Control, FingerControls, Role
from .limb_planes import Limb
from .trials import Effect, Steps, Trials, rank_bone

_SWINGS = 0.03  # radians


@dataclass
class Chooser:
    """One setting of the rig's switches. Only the `names` are tried."""

    trials: Trials
    names: list[str]
    known_goals: dict[int, Control]
    """By limb, the IK targets that act in this setting but were found in another."""
    found: list[Control] = field(default_factory=list)
    goals: dict[int, Control] = field(default_factory=dict)
    bent: dict[str, Array] = field(default_factory=dict)
    """The channels that bend the limbs that are in IK."""
    turned: dict[str, Effect] = field(default_factory=dict)
    shifted: dict[str, Effect] = field(default_factory=dict)
    neutral: Array = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        figure = self.trials.figure
        self._anchors = [figure.link_of.get(link.anchor, NO_BONE) for link in figure.links]
        self._thighs = [limb.links[0] for limb in self.trials.limbs[:2]]
        chest = figure.link_of[figure.rig.fork(*(figure.bones[JOINT[j]] for j in _SHOULDERS))]
        self.spine = [chest]
        while self.spine[0]:
            self.spine.insert(0, self._anchors[self.spine[0]])

    def try_limbs(self) -> Steps[None]:
        """Find the IK targets, bend the limbs by them, turn every bone, and find the poles."""
        trials = self.trials
        self.neutral = trials.rig.recall({})
        yield
        reaching = [self._list_reaching(limb) for limb in trials.limbs]
        pulls = {}
        for place, limb in enumerate(trials.limbs):
            pull = limb.length * (0.06 * np.cross(limb.hinge, limb.axis) - 0.2 * limb.axis)
            known = [self.known_goals[place].name] if place in self.known_goals else []
            for name in known or reaching[place]:
                pulls[name] = trials.make_shift(name, pull, self.neutral)
        pulled = yield from trials.try_each(pulls, {})
        self.shifted |= pulled
        goals = [[n for n in pulled if self._is_goal(limb, pulled[n])] for limb in trials.limbs]
        self.bent = {names[0]: pulls[names[0]] for names in goals if names}
        self.turned = yield from trials.try_each(
            {name: trials.make_turn(name) for name in self.names if trials.can_turn(name)},
            self.bent,
        )

        poses, pushes = trials.rig.recall(self.bent), {}
        for place, limb in enumerate(trials.limbs):
            if goals[place]:
                self.goals[place] = self.known_goals.get(place) or self._add_goal(
                    limb, goals[place]
                )
                across = np.cross(*np.diff(limb.locate(trials.see_body(poses)), axis=0))
                push = 0.3 * limb.length * rot.unit(across)
                for name in set(reaching[place]).difference(goals[place]):
                    pushes[name] = trials.make_shift(name, push, poses)
        pushed = yield from trials.try_each(pushes, self.bent)
        self.shifted = pushed | self.shifted
        for place in self.goals:
            self._add_swivel(trials.limbs[place], pushed)

    def choose_trunk(self) -> Steps[str | None]:
        """The controls that carry the hips and those below the spine's pivot. Returns the root."""
        trials, spine = self.trials, self.spine
        hips = {
            name: effect
            for name, effect in self.turned.items()
            if effect.turned[0] and effect.carried[self._thighs].all()
        }
        lift = np.full(3, 0.03 * trials.size)
        lifts = {n: trials.make_shift(n, lift, self.neutral) for n in hips if trials.can_shift(n)}
        lifted = yield from trials.try_each(lifts, self.bent)
        carriers = [name for name, effect in lifted.items() if effect.changed[0]]
        whole = [name for name in carriers if hips[name].turned[spine].all()]
        leg = trials.limbs[0]
        low = [n for n in whole if (trials.rest(n)[:3, 3] - leg.rest[1]) @ leg.axis > 0]
        masters = [name for name in whole if name not in low]
        masters = masters or [name for name in carriers if name not in low] or low
        if not masters:
            return None

        # Some spines turn the hips about a point higher up, from which the body then hangs.
        below: dict[int, list[str]] = {}
        for name, effect in hips.items():
            turned = effect.turned[spine]
            if not turned.all() and not (effect.swung[spine] > _SWINGS)[~turned].any():
                below.setdefault(spine[int(turned.argmin()) - 1], []).append(name)
        master = self._pick(masters, 0)
        self._add(master, max(below, default=0), joint=0, slot="pelvis")
        for link, names in below.items() if max(below, default=0) else ():
            if names := [name for name in names if name != master]:
                self._add(self._pick(names, link), link, joint=0, slot="")
        roots = [name for name in low if name != master]
        return self._pick(roots, None) if roots else None

    def choose_turning(self, links: Iterable[int]) -> list[int]:
        """A control for each of these links that has none yet. Returns those left without."""
        trials, left = self.trials, []
        mapped = {trials.figure.link_of[bone] for bone in trials.figure.bones.values()}
        solved = {link for place in self.goals for link in trials.limbs[place].links[:2]}
        solved |= {self.goals[place].link for place in self.known_goals if place in self.goals}
        for link in links:
            taken = {control.name for control in self.found}
            done = [each for each in self.found if each.link == link and each.role is Role.BONE]
            if link in solved or any(self._turns(each.name, link) for each in done):
                continue
            anchor = self._anchors[link]
            names = [
                name
                for name, effect in self.turned.items()
                if name not in taken and effect.turned[link] and effect.swung[anchor] < 0.12
                if effect.swung[link] > _SWINGS and (link in mapped or self._carries(name, link))
            ]
            if names:
                self._add(self._pick(names, link), link)
            else:
                left.append(link)
        return left

    def choose_spine_bender(self) -> Control | None:
        """The control that turns the shoulders most, and leaves the hips alone."""
        trials, chest = self.trials, self.spine[-1]
        tops = [limb.links[0] for limb in trials.limbs[2:]]
        taken = {control.name for control in self.found}
        shares = {
            name: rot.angle(
                *(np.subtract(*each[tops, :3, 3]) for each in (effect.before, effect.after))
            )
            + effect.swung[chest]
            for name, effect in self.turned.items()
            if name not in taken and not any(trials.rig.bones[name].lock_rotation)
            if effect.changed[tops].all() and not effect.changed[self._thighs].any()
        }
        names = [name for name, share in shares.items() if share > 0.2]
        if not names:
            return None
        control = self._add(max(names, key=lambda name: (trials.ranks[name], shares[name])), chest)
        control.role, control.shifts, control.offset = Role.SPINE, False, None
        return control

    def choose_aiming(self, left: list[int]) -> Steps[list[int]]:
        """What no control turns may be aimed at one, as a head is at a point to look at."""
        trials = self.trials
        mapped = {trials.figure.link_of[bone] for bone in trials.figure.bones.values()}
        aimed, taken = mapped.intersection(left), {control.name for control in self.found}
        shift = np.array([0.05, 0.04, 0.03]) * trials.size
        nudges = {
            name: trials.make_shift(name, shift, self.neutral)
            for name in self.names
            if name not in taken and trials.can_shift(name) and min(trials.reach[name]) > 0
            if trials.reach[name] & aimed
        }
        nudged = yield from trials.try_each(nudges, self.bent)
        self.shifted = nudged | self.shifted
        for link in sorted(aimed):
            names = [
                name
                for name, effect in nudged.items()
                if effect.swung[link] > _SWINGS and effect.swung[self._anchors[link]] < _SWINGS
                if name not in {control.name for control in self.found}
            ]
            if names:
                self._add(self._pick(names, link), link)
                left.remove(link)
        return left

    def choose_fingers(self) -> Steps[dict[str, FingerControls]]:
        trials, figure = self.trials, self.trials.figure
        found, chains = {}, {}
        for hand in figure.hands.values():
            for finger in hand.fingers:
                chain = [trials.watched.index(figure.rig.names[bone]) for bone in finger.bones]
                controls = found[trials.watched[chain[0]]] = FingerControls()
                chains[trials.watched[chain[0]]] = chain
                for place, bone in enumerate(chain):
                    before = chain[place - 1] if place else figure.link_of[hand.wrist]
                    names = [
                        name
                        for name, effect in self.turned.items()
                        if effect.turned[bone]
                        and effect.swung[before] < _SWINGS < effect.swung[bone]
                        if self._measure_gap(name, bone) < 0.012 * trials.size
                    ]
                    if names:
                        above = list(controls.leaders)[-1:]
                        controls.leaders[self._pick(names, bone, above)] = place

        heads = np.array([trials.rest(name)[:3, 3] for name in trials.watched])
        solved = trials.wiring.find_upstream(name for c in trials.wiring.chains for name in c)
        nudges = {
            name: trials.make_shift(name, (heads[chain[0]] - heads[chain[-1]]) / 3, self.neutral)
            for first, chain in chains.items()
            if len(found[first].leaders) < len(chain)
            for name in sorted(solved.intersection(self.names))
            if trials.can_shift(name) and trials.reach[name] <= set(chain)
        }
        nudged = yield from trials.try_each(nudges, self.bent)
        for first, chain in chains.items():
            controls, shifts = found[first], {}
            for name, effect in nudged.items():
                shifts[name] = rot.length((effect.after - effect.before)[chain, :3, 3])
            names = [
                name
                for name, effect in nudged.items()
                if effect.changed[chain].any() and shifts[name][0] < 1e-3 * trials.size
                if name not in trials.wiring.poles
            ]
            if names:
                name = max(
                    names, key=lambda n: (round(shifts[n][-1] / trials.size, 2), trials.ranks[n])
                )
                controls.leaders, controls.reaching = {name: len(chain) - 1}, [name]
                for pole in trials.wiring.poles.intersection(nudges) - {name}:
                    if trials.reach[pole] <= set(chain):
                        controls.leaders[pole] = min(1, len(chain) - 1)
                        controls.reaching.append(pole)
            own = [name for name in self.names if trials.reach[name] <= set(chain)]
            controls.others = [name for name in own if name not in controls.leaders]
        return found

    def find_joint_mover(self, limb: Limb) -> Steps[str | None]:
        """The control that shifts an elbow or a knee and nothing else."""
        trials, push = self.trials, 0.1 * limb.length * limb.hinge
        twins = [name for name in trials.list_twins(limb.links[1]) if name in trials.ranks]
        pushes = {n: trials.make_shift(n, push, self.neutral) for n in twins if trials.can_shift(n)}
        pushed = yield from trials.try_each(pushes, {})
        shifts = {name: rot.length(self._see_limb(limb, each)[0]) for name, each in pushed.items()}
        names = [name for name, each in shifts.items() if np.abs(each - (0, 0.1, 0)).max() < 0.02]
        return max(names, key=trials.ranks.__getitem__, default=None)

    def _list_reaching(self, limb: Limb) -> list[str]:
        """The bones that could move this limb, and no other, through an IK solver."""
        trials = self.trials
        chains = [c for c in trials.wiring.chains if limb.links[1] in trials.reach.get(c[-1], ())]
        feeding = trials.wiring.find_upstream(chain[-1] for chain in chains)
        others = {each.links[0] for each in trials.limbs if each is not limb}
        return [
            name
            for name in self.names
            if name in feeding and trials.can_shift(name) and limb.links[1] in trials.reach[name]
            if not trials.reach[name] & others
        ]

    def _see_limb(self, limb: Limb, effect: Effect) -> tuple[Array, float]:
        """The shifts of its three joints, and how much a segment was stretched; in limb lengths."""
        local = np.linalg.inv([self.trials.rest(self.trials.watched[link]) for link in limb.links])
        before, after = (
            transforms.apply(poses[limb.links] @ local, limb.rest) / limb.length
            for poses in (effect.before, effect.after)
        )
        lengths = [rot.length(np.diff(points, axis=0)) for points in (before, after)]
        return after - before, float(np.abs(lengths[1] - lengths[0]).max())

    def _is_goal(self, limb: Limb, effect: Effect) -> bool:
        shifts, stretch = self._see_limb(limb, effect)
        miss = rot.length(shifts[2] - effect.own[:3, 3] / limb.length)
        top, _, end = rot.length(shifts)
        return bool(end > 0.1 and miss < 0.05 and top < 0.05 and stretch < 0.09)

    def _add_goal(self, limb: Limb, names: list[str]) -> Control:
        end = limb.links[2]

        def merit(name: str) -> tuple[float, ...]:
            rank, inner = self.trials.ranks[name], len(self.trials.upstream(name))
            gap = rot.length(self.trials.rest(name)[:3, 3] - limb.rest[2]) / limb.length
            return rank > 9, self._turns(name, end), rank, -round(float(gap) * 20), -inner

        name = max(names, key=merit)
        goal = self._add(name, end, joint=limb.joints[2], slot=JOINT_NAMES[limb.joints[2]])
        goal.moves = list(limb.joints)
        return goal

    def _add_swivel(self, limb: Limb, pushed: Mapping[str, Effect]) -> None:
        def swivels(effect: Effect) -> bool:
            shifts, stretch = self._see_limb(limb, effect)
            top, middle, end = rot.length(shifts)
            return bool(middle > 0.02 and max(top, end, stretch / 2) < 0.2 * min(middle, 0.1))

        slot, ranks = JOINT_NAMES[limb.joints[1]], self.trials.ranks
        poles = [name for name, effect in pushed.items() if swivels(effect)]
        rolls = [name for name, effect in self.turned.items() if swivels(effect)]
        chain = self._find_open_chain(limb)
        for name, link in zip(chain, limb.links, strict=False):
            control = self._add(name, link, slot="")
            control.shifts, control.primes = False, link == limb.links[1]
        if poles or (rolls and not chain):
            name = max(poles or rolls, key=lambda n: (ranks[n], len(self.trials.upstream(n))))
            swivel = self._add(name, limb.links[0], slot=slot)
            swivel.role, swivel.offset, swivel.by_bend = Role.SWIVEL, None, [0] * len(BEND_DEGREES)
            swivel.turns, swivel.shifts = not poles, bool(poles)

    def _find_open_chain(self, limb: Limb) -> list[str]:
        """The limb's own IK chain, if animators may pose it. The solver starts from that pose."""
        trials = self.trials
        for chain in (each for each in trials.wiring.chains if len(each) == 2):
            heads = np.array([trials.rest(name)[:3, 3] for name in chain])
            if np.abs(heads - limb.rest[:2]).max() < 0.01 * limb.length:
                bones = [trials.rig.bones[name] for name in chain]
                free = not any(bones[0].lock_rotation) and trials.can_turn(chain[1])
                if free and rank_bone(bones[0]) == rank_bone(bones[1]) >= 0:
                    return chain
        return []

    def _carries(self, name: str, link: int | None) -> bool:
        """Whether turning it takes along the joints that hang from that link."""
        after = [each for each, anchor in enumerate(self._anchors) if anchor == link]
        return name in self.turned and bool(self.turned[name].carried[after].all())

    def _turns(self, name: str, link: int) -> bool:
        return name in self.turned and bool(self.turned[name].turned[link])

    def _measure_gap(self, name: str, watched: int) -> float:
        heads = [self.trials.rest(each)[:3, 3] for each in (name, self.trials.watched[watched])]
        return float(rot.length(heads[0] - heads[1]))

    def _pick(self, names: list[str], watched: int | None, above: Iterable[str] = ()) -> str:
        """Of bones that all turn a watched one, the one that does it best and is meant to."""
        trials = self.trials
        above = {*above} | {
            each.name
            for each in self.found
            if watched in range(len(self._anchors)) and each.link == self._anchors[watched or 0]
        }

        def merit(name: str) -> tuple[float, ...]:
            effect, rank = self.turned.get(name), trials.ranks[name]
            partial = 0 if effect is None else (effect.swung > _SWINGS) & ~effect.turned
            blurs = np.broadcast_to(partial, len(trials.watched))[self.spine].sum()
            gap = 0 if watched is None else self._measure_gap(name, watched) / trials.size
            chained = any(each.name in above for each in trials.rig.bones[name].parent_recursive)
            inner = len(trials.upstream(name))
            return (
                rank > 9,
                self._carries(name, watched),
                -blurs,
                rank,
                -round(gap * 30),
                chained,
                inner,
            )

        return max(names, key=merit)

    def _add(
        self, name: str, link: int, joint: int | None = None, slot: str | None = None
    ) -> Control:
        trials, own = self.trials, self.trials.figure.links[link]
        if slot is None:
            slot = JOINT_NAMES[own.joint] if trials.figure.bones[own.joint] == own.bone else ""
        control = Control(name, own.joint if joint is None else joint, link, slot=slot)
        control.turns, control.shifts = trials.can_turn(name), trials.can_shift(name)
        # With its channels cleared, a rig need not stand exactly in its rest pose.
        in_limb = any(link in limb.links[:2] for limb in trials.limbs)
        if self._turns(name, link) and not in_limb:
            move = trials.see_body(self.neutral)[link]
            offset = transforms.inverse(move) @ self.neutral[trials.rig.places[name]]
            if np.abs(offset - trials.rest(name))[:3, :3].max() > 0.01:
                control.offset = transforms.compose(
                    transforms.rotation_of(offset), trials.rest(name)[:3, 3]
                ).tolist()
        self.found.append(control)
        return control


_SHOULDERS = ("left_shoulder", "right_shoulder")
