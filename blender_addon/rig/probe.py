"""Learning a control rig by trying it: its controls, their spaces, its switches and its poles."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from bpy.types import Object

from bad_core.errors import BadMotionError
from bad_core.motion import rotations as rot
from bad_core.motion.rotations import Array
from bad_core.retarget import transforms
from bad_core.retarget.figure import Figure
from bad_core.retarget.slots import LABELS

from .choosing import Chooser
from .control_solver import to_offsets
from .controls import Carrier, Control, Controls, Role, SoftSpine, Space
from .limb_corrections import correct_limbs
from .limb_planes import Limb
from .soft_spine import TRIED_TURNS, fit_spine
from .spaces import Carriers
from .trial_rig import open_trial_rig
from .trials import Steps, Trials, list_watched_bones, rank_bone, to_rigid
from .wiring import Wiring

_RANDOM_POSES = 5


def probe(
    obj: Object,
    wiring: Wiring,
    figure: Figure,
    switches: Mapping[str, float],
    chosen: Mapping[str, str],
) -> Steps[Controls]:
    """The rig with its switches at these values. `chosen` has the user's controls, by slot."""
    with open_trial_rig(obj, wiring.find_upstream(list_watched_bones(figure))) as rig:
        yield
        names = [name for slot, name in chosen.items() if slot != "root"]
        controls = yield from _Probe(Trials(rig, wiring, figure, names), switches).run()
    in_use = {(control.slot, control.name) for control in controls.keyed}
    for slot, name in chosen.items():
        if (slot, name) not in in_use:
            raise BadMotionError(
                f"'{name}' does not move the {LABELS[slot]} as the rig's switches stand. "
                "Choose another bone under Controls, or clear the field."
            )
    return controls


class _Probe:
    def __init__(self, trials: Trials, switches: Mapping[str, float]) -> None:
        self._trials, self._figure = trials, trials.figure
        self._count = len(self._figure.links)
        self._controls = Controls([], trials.watched[: self._count], {}, hinges=[None] * 4)
        self._limb_links = [self._list_links(limb) for limb in trials.limbs]
        self._limb_switches = [self._list_switches(links, switches) for links in self._limb_links]
        # A limb that is partly in IK follows neither set of controls, so it is tried in one.
        self._switches = {**switches} | {
            path: round(switches[path]) for paths in self._limb_switches for path in paths
        }
        self._untried = list(trials.ranks)
        self._seen: list[tuple[Chooser, Array]] = []

    def run(self) -> Steps[Controls]:
        trials, controls = self._trials, self._controls
        trials.rig.set_switches(self._switches)
        first = Chooser(trials, self._untried, {})
        yield from first.try_limbs()
        controls.root = yield from first.choose_trunk()
        if not any(control.slot == "pelvis" for control in first.found):
            raise BadMotionError(
                f"No bone of the rig moves its hips, '{trials.watched[0]}', with the rest of the "
                "body. Unlock the location and rotation of the control that should."
            )
        if controls.root:
            above = trials.upstream(controls.root) - {controls.root}
            controls.held = sorted(above.intersection(first.turned))
        left = first.choose_turning(range(1, self._count))
        if first.spine[-1] in left and (bender := first.choose_spine_bender()):
            yield from self._learn_spine(first, bender, left)
            left = [link for link in left if link not in first.spine]
        left = yield from first.choose_aiming(left)
        controls.stiff = [link for link in left if self._is_stiff(first, link)]
        controls.fingers = yield from first.choose_fingers()
        posed = yield from self._learn(first)

        # The limbs' other controls are keyed too, so that the switches may be changed later.
        flips = yield from self._find_flips(first, posed, self._switches, poles=False)
        settings = [(self._switches, first, posed)]
        if flips:
            other = yield from self._try_setting(self._switches, flips, {})
            settings.append((self._switches | dict(flips.values()), *other))
        for switches, chooser, posed in settings:
            if flips := (yield from self._find_flips(chooser, posed, switches, poles=True)):
                yield from self._try_setting(switches, flips, chooser.goals)
        if len(settings) == 1:
            self._add_own_bones()
        self._choose_read_bones()
        for name in [*(control.name for control in controls.keyed), *controls.held, controls.root]:
            controls.resting.pop(name or "", None)
        return controls

    def _try_setting(
        self,
        switches: Mapping[str, float],
        flips: dict[int, tuple[str, float]],
        goals: dict[int, Control],
    ) -> Steps[tuple[Chooser, dict[str, Array]]]:
        trials = self._trials
        trials.rig.set_switches({**switches, **dict(flips.values())})
        links = {link for place in flips for link in self._limb_links[place]}
        reached = [name for name in self._untried if min(trials.reach[name]) in links]
        chooser = Chooser(trials, reached, goals)
        yield from chooser.try_limbs()
        if not goals:
            chooser.choose_turning(sorted(links))
        keyed = {control.name for control in self._controls.keyed}
        chooser.found = [replace(each, slot="") for each in chooser.found if each.name not in keyed]
        return chooser, (yield from self._learn(chooser))

    def _learn(self, chooser: Chooser) -> Steps[dict[str, Array]]:
        """Take on what was chosen in one setting. Returns channels that pose the whole body."""
        trials, controls = self._trials, self._controls
        effects = chooser.turned | chooser.shifted
        self._untried = [name for name in self._untried if name not in effects]
        for name, effect in effects.items():
            if effect.changed[: self._count].any():
                controls.resting[name] = self._figure.links[int(effect.changed.argmax())].joint
        controls.keyed += chooser.found
        for place, limb in enumerate(trials.limbs):
            controls.hinges[place] = controls.hinges[place] or self._find_hinge(
                chooser, place, limb
            )

        random = np.random.default_rng(0)
        bases = [{}, *(self._make_random_pose(chooser, random) for _ in range(_RANDOM_POSES))]
        poses = yield from trials.pose_each(bases)
        self._seen.append((chooser, poses))
        self._fit_spaces(chooser, bases, poses)
        yield from correct_limbs(chooser, controls, self._list_limbs(), first=len(self._seen) == 1)
        return bases[-1]

    def _learn_spine(self, chooser: Chooser, bender: Control, left: list[int]) -> Steps[None]:
        trials, figure, chest = self._trials, self._figure, bender.link
        # The chest's deform bone may show less of its turn than the bone that carries the arms.
        arms = [trials.upstream(trials.watched[limb.links[0]]) for limb in trials.limbs[2:]]
        if twins := [name for name in trials.list_twins(chest) if all(name in arm for arm in arms)]:
            self._controls.read_bones[chest] = twins[-1]
            trials.watch_instead(chest, twins[-1])
        axes, seen = chooser.neutral[trials.rig.places[bender.name], :3, :3], []
        for turn in TRIED_TURNS:
            poses = yield from trials.pose(
                {bender.name: trials.make_turn(bender.name, turn @ axes)}
            )
            seen.append(trials.see_body(poses)[chest])
        above = np.flatnonzero(figure.rig.under[figure.linked, figure.linked[chest]]).tolist()
        base = max(link for link in chooser.spine if link not in left)
        self._controls.spine = SoftSpine(base, above, fit_spine(TRIED_TURNS, np.array(seen)))

    def _find_hinge(self, chooser: Chooser, place: int, limb: Limb) -> list[float] | None:
        """IK bends a limb about one axis, and so does an FK control with the others locked."""
        for control in chooser.found:
            free = np.logical_not(self._trials.rig.bones[control.name].lock_rotation)
            if control.link == limb.links[1] and free.sum() == 1:
                axis = self._trials.rest(control.name)[:3, :3] @ free
                if abs(axis @ limb.hinge) > 0.7:
                    return list((axis * np.sign(axis @ limb.hinge)).tolist())
        if place not in chooser.goals:
            return None
        # An unposed chain bends on as it rests, so a posed one must too, or seams would show.
        bend = np.cross(*rot.unit(np.diff(limb.rest, axis=0)))
        primed = any(each.primes and each.link == limb.links[1] for each in chooser.found)
        natural = primed and rot.length(bend) > 5e-3 and rot.unit(bend) @ limb.hinge > 0.7
        return list((rot.unit(bend) if natural else limb.hinge).tolist())

    def _make_random_pose(self, chooser: Chooser, random: np.random.Generator) -> dict[str, Array]:
        trials, controls = self._trials, self._controls
        bases = {}
        for name in filter(None, [controls.root, *controls.held]):
            bases[name] = trials.make_turn(name, random.uniform(-0.2, 0.2, 3))
        for control in controls.keyed:
            name = control.name
            basis = trials.make_turn(name, random.uniform(-0.25, 0.25, 3))
            limb = next((each for each in trials.limbs if each.links[1] == control.link), None)
            if limb and not control.moves:
                bend = limb.hinge @ trials.rest(name)[:3, :3] * random.uniform(0.7, 1.2)
                basis = trials.make_turn(name, bend)
            if control.moves:
                limb = next(each for each in trials.limbs if each.joints[2] == control.joint)
                pull = limb.length * (random.uniform(-0.08, 0.08, 3) - 0.35 * limb.axis)
                basis[:3, 3] = trials.make_shift(name, pull, chooser.neutral)[:3, 3]
            elif control.slot == "pelvis" or not control.turns:
                basis[:3, 3] = random.uniform(-0.04, 0.04, 3) * trials.size
            if control.role not in (Role.SIZE, Role.JOINT):
                bases[name] = basis
        return bases

    def _list_limbs(self) -> list[Limb]:
        pairs = zip(self._trials.limbs, self._controls.hinges, strict=True)
        return [replace(limb, hinge=np.array(hinge)) if hinge else limb for limb, hinge in pairs]

    def _fit_spaces(self, chooser: Chooser, bases: list[dict[str, Array]], poses: Array) -> None:
        trials, controls, limbs = self._trials, self._controls, self._list_limbs()
        body, chained = trials.see_body(poses), {n for c in trials.wiring.chains for n in c}
        for place in chooser.goals:
            limbs[place].roll_into_plane(body, exact=True)
        solved = {link for place in chooser.goals for link in limbs[place].links[:2]}
        carrying = [*filter(None, [controls.root]), *controls.held] + [
            each.name
            for each in controls.keyed
            if each.role is Role.BONE and each.turns
            if not (each.name in chained and each.link in solved)
        ]
        moves: dict[Carrier, Array] = {"": np.tile(np.eye(4), (len(poses), 1, 1))}
        for name in carrying:
            moves[name] = trials.see_moves(poses, [name])[:, 0]
        carriers = Carriers(moves | dict(enumerate(np.moveaxis(body, 1, 0))), body, limbs)

        reaching = [name for finger in controls.fingers.values() for name in finger.reaching]
        jobs = {each.name: each for each in chooser.found}
        for name in (each for each in (*jobs, *reaching) if each not in controls.spaces):
            bone, control = trials.rig.bones[name], jobs.get(name)
            if name in chained:  # The solver turns it, so only its parent shows its space.
                seen = np.tile(trials.rest(name), (len(poses), 1, 1))
                if bone.parent:
                    seen = trials.see_moves(poses, [bone.parent.name])[:, 0] @ seen
            else:
                own = to_offsets(bone.bone, np.array([each.get(name, np.eye(4)) for each in bases]))
                seen = to_rigid(poses[:, trials.rig.places[name]]) @ transforms.inverse(own)
            tops = [limb.links[0] for limb in limbs]
            swivels = tops.index(control.link) if control and control.role is Role.SWIVEL else None
            controls.spaces[name] = carriers.fit_space(seen, {name}, swivels)
            if control and name in chained and control.link in solved.difference(tops):
                top = self._figure.link_of[self._figure.links[control.link].anchor]
                controls.spaces[name] = Space(trials.rest(name).tolist(), top, top)

    def _find_flips(
        self, chooser: Chooser, posed: dict[str, Array], switches: Mapping[str, float], poles: bool
    ) -> Steps[dict[int, tuple[str, float]]]:
        """By limb, the switch that hands it, or else just its plane, to controls still at rest."""
        trials, flips = self._trials, {}
        waiting = {place: list(paths) for place, paths in enumerate(self._limb_switches) if paths}
        if poles:
            solving = {chain[-1] for chain in trials.wiring.chains}
            waiting = {
                place: [path for path in paths if trials.wiring.switches[path] & solving]
                for place, paths in waiting.items()
                if place in chooser.goals
            }
        if not any(waiting.values()):
            return {}
        links = {link for each in self._limb_links for link in each}
        own = {each.name for each in chooser.found if each.link in links}
        posed = {name: basis for name, basis in posed.items() if name in own}
        trials.rig.set_switches(switches)
        before = trials.see_body((yield from trials.pose(posed)))
        while tried := {place: paths.pop() for place, paths in waiting.items() if paths}:
            trials.rig.set_switches({**switches} | {p: 1 - switches[p] for p in tried.values()})
            after = trials.see_body((yield from trials.pose(posed)))
            for place, path in tried.items():
                limb = trials.limbs[place]
                was, now = (limb.locate(each) / limb.length for each in (before, after))
                _, middle, end = rot.length(now - was)
                # A switch for stretch moves the middle joint too, but within the limb's plane.
                across = abs((now - was)[1] @ rot.unit(np.cross(*np.diff(was, axis=0))))
                swivels = across > 3e-3 and end < 0.1 * middle
                at_rest = np.abs(now - limb.rest / limb.length)[::2].max() < 0.03
                if swivels if poles else (at_rest and end > 0.03):
                    flips[place] = (path, 1 - switches[path])
                    waiting[place] = []
        return flips

    def _list_links(self, limb: Limb) -> list[int]:
        under = self._figure.rig.under[self._figure.linked, self._figure.linked[limb.links[0]]]
        return list(np.flatnonzero(under).tolist())

    def _list_switches(self, links: list[int], switches: Mapping[str, float]) -> list[str]:
        """The properties between 0 and 1 that act on this limb, and not on the trunk."""
        trials = self._trials
        reached = {
            path: {place for name in bones for place in trials.reach.get(name, ())}
            for path, bones in trials.wiring.switches.items()
            if path in switches and path.endswith('"]') and 0 <= switches[path] <= 1
        }
        return [path for path, reach in reached.items() if links[1] in reach and 0 not in reach]

    def _is_stiff(self, chooser: Chooser, link: int) -> bool:
        anchor = self._figure.link_of[self._figure.links[link].anchor]
        effects = [
            chooser.turned[each.name] for each in chooser.found if each.name in chooser.turned
        ]
        return all(effect.turned[link] == effect.turned[anchor] for effect in effects)

    def _add_own_bones(self) -> None:
        """Without switches, FK is had by turning constraints off, and the bones' own keys show."""
        trials, controls, figure = self._trials, self._controls, self._figure
        bones = [trials.rig.bones[name] for name in trials.watched[: self._count]]
        anchors = [figure.link_of.get(link.anchor, "") for link in figure.links]
        if not all(
            trials.can_turn(bone.name) and rank_bone(bone) >= 0
            and (anchor == "" or bones[int(anchor)] in bone.parent_recursive)
            for bone, anchor in zip(bones, anchors, strict=True)
        ):  # fmt: skip
            return
        taken = {control.name for control in controls.keyed} | controls.resting.keys()
        for place, (bone, anchor) in enumerate(zip(bones, anchors, strict=True)):
            if bone.name not in taken:
                controls.keyed.append(Control(bone.name, figure.links[place].joint, place))
                controls.spaces[bone.name] = Space(trials.rest(bone.name).tolist(), anchor, anchor)

    def _choose_read_bones(self) -> None:
        """A deform bone may leave out some of its joint's twist; another bone then shows it."""
        trials = self._trials
        for link, own in enumerate(trials.watched[: self._count]):
            names = [name for name in trials.list_twins(link) if name in trials.upstream(own)]
            rest, misses = trials.rest(own), np.zeros(len(names))
            ends = rest[:3, 3] + np.outer((0, 0.1 * trials.size), rest[:3, 1])
            rounded = {each.link for each in self._controls.keyed if each.role is Role.JOINT}
            limb = next(
                (x for x in trials.limbs if x.links[0] in rounded and x.links[1] == link), None
            )
            for chooser, poses in self._seen:
                moves = trials.see_moves(poses[1:], names)
                if limb:  # The skin's joint is drawn inward. The true one keeps both lengths.
                    top, _, end = np.moveaxis(
                        limb.locate(trials.see_body(poses[1:]))[:, None], 2, 0
                    )
                    upper = rot.length(transforms.apply(moves, limb.rest[1]) - top)
                    gaps = np.abs(upper - rot.length(limb.rest[1] - limb.rest[0]))
                    gaps += rot.length(transforms.apply(moves, limb.rest[2]) - end)
                    misses += 10 * gaps.max(axis=0) / trials.size
                    continue
                points = transforms.apply(moves[:, :, None], ends) / trials.size
                misses += 10 * rot.length(points - points[:, [names.index(own)]]).max(axis=(0, 2))
                for control in chooser.found:
                    effect = chooser.turned.get(control.name)
                    if control.link == link and effect and effect.turned[link]:
                        turns = (moves - trials.see_moves(poses[1:], [control.name]))[..., :3, :3]
                        misses += np.abs(turns).max(axis=(0, 2, 3))
            mine = misses[names.index(own)]
            if mine > 0.02 and misses.min() < 0.7 * mine and self._controls.read_bones[link] == own:
                self._controls.read_bones[link] = names[np.argmax(misses < misses.min() + 5e-3)]
