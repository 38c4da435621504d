"""Control rigs in the styles that riggers build by hand, each around the same skinned skeleton."""

from itertools import pairwise

import bpy
import numpy as np
from armatures import add_armature
from built_rigs import Recipe
from mathutils import Matrix, Vector

SIDES = ("left", "right")
LEG, ARM = ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")
UP, BACK = Vector((0, 0, 1)), Vector((0, 1, 0))
HELPERS = 2400


class Rigger:
    """Bones are added first. What needs the pose is put off until `finish`."""

    def __init__(self, **recipe):
        self.obj, self.truth = add_armature(
            Recipe(root=True, knee_bend=10, elbow_bend=10, arm_drop=30, **recipe)
        )
        bpy.ops.object.mode_set(mode="EDIT")
        self.bones, self.later, self.root = self.obj.data.edit_bones, [], self.truth["root"]
        self.hips = self.truth["pelvis"]
        self.limbs = [[self.truth[f"{s}_{j}"] for j in limb] for limb in (LEG, ARM) for s in SIDES]
        chest = self.bones[self.truth["left_collar"]].parent
        self.spine = [bone.name for bone in (chest, *chest.parent_recursive)][-3::-1]
        self.skin = [name for name in self.bones.keys() if name != self.root]  # noqa: SIM118
        for limb in self.limbs:
            top, middle, end = (self.bones[name].head for name in limb)
            for name in limb[:2]:  # It bends about X.
                self.bones[name].align_roll(
                    (middle - top).cross(end - middle).cross(self.bones[name].vector)
                )

    def add(self, like, parent, head=None, vector=None):
        like, bone = self.bones[like], self.bones.new(f"b{len(self.bones)}")
        bone.head = like.head if head is None else head
        bone.tail, bone.roll = bone.head + (vector or like.vector), 0 if vector else like.roll
        bone.parent, bone.use_deform = parent and self.bones[parent], False
        return bone.name

    def copy_chain(self, names):
        parent = self.bones[names[0]].parent.name
        return [parent := self.add(name, parent) for name in names]

    def set(self, name, **values):
        self.later.append(lambda: _assign(self.obj.pose.bones[name], values))

    def hide(self, *names):
        for name in names:
            self.set(name, lock_location=[True] * 3, lock_rotation=[True] * 3)

    def constrain(self, name, kind, target=None, then=None, **values):
        def make():
            constraint = self.obj.pose.bones[name].constraints.new(kind)
            _assign(constraint, {"target": self.obj, "subtarget": target} if target else {})
            _assign(constraint, values)
            if then:
                then(constraint)

        self.later.append(make)

    def add_ik(self, limb, parent, goal=None, pole=True, **values):
        """Returns the target and the pole. A target that is made here also turns the end."""
        if goal is None:
            goal = self.add(limb[2], parent)
            self.constrain(limb[2], "COPY_ROTATION", goal)
        top, middle, end = (self.bones[name].head for name in limb)
        if pole:
            pole = self.add(limb[1], parent, middle + 0.4 * (2 * middle - top - end).normalized())
            values |= {"pole_target": self.obj, "pole_subtarget": pole, "pole_angle": -np.pi / 2}
        self.constrain(limb[1], "IK", goal, **{"chain_count": 2} | values)
        return goal, pole

    def add_mesh(self, groups):
        mesh = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
        bpy.context.scene.collection.objects.link(mesh)
        mesh.modifiers.new("Armature", "ARMATURE").object = self.obj
        for name in groups:
            mesh.vertex_groups.new(name=name)
        return mesh

    def finish(self):
        bpy.ops.object.mode_set(mode="OBJECT")
        self.add_mesh(self.skin)
        for step in self.later:
            step()
        bpy.context.view_layer.update()
        return self.obj, self.truth


def _assign(owner, values):
    for name, value in values.items():
        setattr(owner, name, value)


def reverse_foot(r):
    """The foot's control lies on the floor, under pivots at the toes, the heel and the ball."""
    for side, leg in zip(SIDES, r.limbs, strict=False):
        toes = r.truth[f"{side}_foot"]
        ankle, ball, tip = r.bones[leg[2]].head, r.bones[toes].head, r.bones[toes].tail
        heel = Vector((ankle.x, ankle.y + 0.06, 0))
        pivot = r.add(toes, r.root, heel, 0.2 * BACK)
        for head, tail in pairwise((heel, tip, ball, ankle)):
            on_toes, pivot = pivot, r.add(toes, pivot, head, tail - head)
        goal, aim, flap = r.add(leg[2], pivot), r.add(toes, on_toes), r.add(toes, on_toes)
        r.hide(goal, aim)
        r.add_ik(leg, r.root, goal)
        r.constrain(leg[2], "COPY_ROTATION", goal)
        r.constrain(leg[2], "DAMPED_TRACK", aim)
        r.constrain(toes, "COPY_ROTATION", flap)


def spline_spine(r):
    """A curve that is hooked to three controls bends the spine, and the chest has a fourth."""
    body = r.add(r.hips, r.root)
    hips = r.add(r.hips, body)
    r.constrain(r.hips, "COPY_TRANSFORMS", hips)
    chest = r.add(r.spine[-1], body)
    points = np.linspace(r.bones[r.spine[0]].head, r.bones[r.spine[-1]].head, 3)
    hooks = [hips, r.add(r.hips, body, Vector(points[1])), chest]
    curve = bpy.data.objects.new("Spine", bpy.data.curves.new("Spine", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    curve.parent, curve.data.dimensions = r.obj, "3D"
    spline = curve.data.splines.new("NURBS")
    spline.points.add(2)
    spline.use_endpoint_u = True

    def hook(_):
        for place, name in enumerate(hooks):
            spline.points[place].co = (*points[place], 1)
            modifier = curve.modifiers.new(name, "HOOK")
            modifier.object, modifier.subtarget = r.obj, name
            modifier.matrix_inverse = r.obj.data.bones[name].matrix_local.inverted()
            modifier.vertex_indices_set([place])

    r.constrain(r.spine[-2], "SPLINE_IK", then=lambda c: _assign(c, {"target": curve}) or hook(c),
                chain_count=len(r.spine) - 1)  # fmt: skip
    r.constrain(r.spine[-1], "COPY_ROTATION", chest)
    r.hide(r.hips, *r.spine)
    for leg in r.limbs[:2]:
        r.add_ik(leg, r.root)


def under_masters(r):
    """Two masters on the floor carry the targets, and the poles ride on those."""
    master = r.add(r.root, r.root)
    r.bones[r.hips].parent = r.bones[r.add(r.hips, master, vector=0.3 * BACK)]
    for limb in r.limbs:
        goal, pole = r.add_ik(limb, master)
        r.bones[pole].parent = r.bones[goal]


def stretchy(r):
    """The skin stretches from joint to joint of a chain that the solver may scale."""
    for limb in r.limbs:
        chain = r.copy_chain(limb)
        r.add_ik(chain, r.root, use_stretch=True)
        r.hide(*chain, *limb)
        for place in (0, 1):
            r.set(chain[place], ik_stretch=0.1)
            r.constrain(limb[place], "COPY_TRANSFORMS", chain[place])
            r.constrain(limb[place], "STRETCH_TO", chain[place + 1])
        r.constrain(limb[2], "COPY_TRANSFORMS", chain[2])


def _add_blend(r, aim_variable, expression):
    def drive(constraint):
        driver = constraint.driver_add("influence").driver
        driver.expression = expression
        aim_variable(driver.variables.new())

    for limb in r.limbs:
        turned, solved = r.copy_chain(limb), r.copy_chain(limb)
        r.add_ik(solved, r.root)
        r.hide(*solved, *limb)
        for name, first, second in zip(limb, turned, solved, strict=True):
            r.constrain(name, "COPY_ROTATION", first)
            r.constrain(name, "COPY_ROTATION", second, drive)


def half_blended(r):
    """One property of the armature's data has all limbs halfway from FK to IK."""
    r.obj.data["fk"] = 0.5
    values = {"id_type": "ARMATURE", "id": r.obj.data, "data_path": '["fk"]'}
    _add_blend(r, lambda variable: _assign(variable.targets[0], values), "1 - var")


def slider_switch(r):
    """The FK/IK switch is a bone that slides, and it stands at IK."""
    slider = r.add(r.root, r.root, Vector((0.6, 0, 1)))
    r.set(slider, location=(0.1, 0, 0), lock_location=(False, True, True), lock_rotation=[True] * 3)

    def read(variable):
        variable.type = "TRANSFORMS"
        values = {"id": r.obj, "bone_target": slider, "transform_space": "LOCAL_SPACE"}
        _assign(variable.targets[0], values)

    _add_blend(r, read, "10 * var")


def locked_eulers(r):
    """FK alone, with hinges for elbows and knees, and a head and arms that inherit no turn."""
    controls = {r.root: r.root}
    for name in r.skin:
        controls[name] = r.add(name, controls[r.bones[name].parent.name])
        r.constrain(name, "COPY_TRANSFORMS", controls[name])
        r.set(controls[name], rotation_mode="ZXY", lock_location=[name != r.hips] * 3)
    for limb in r.limbs:
        r.set(controls[limb[1]], lock_rotation=(False, True, True))
    for name in (r.truth["head"], r.limbs[2][0], r.limbs[3][0]):
        r.bones[controls[name]].use_inherit_rotation = False


def child_of_spaces(r):
    """Targets with no parent, of which each follows another bone, and one only its place."""
    for limb, space in zip(r.limbs, (r.root, r.hips, r.spine[-1], r.truth["head"]), strict=True):
        for name in r.add_ik(limb, None):
            turns = {f"use_rotation_{axis}": space != r.truth["head"] for axis in "xyz"}
            r.constrain(name, "CHILD_OF", r.root, influence=0)
            r.constrain(name, "CHILD_OF", space, **turns)


def scaled_object(r):
    under_masters(r)
    r.obj.matrix_world = Matrix.Rotation(2, 4, "Z") @ Matrix.Scale(0.03, 4)


def no_poles(r):
    for limb in r.limbs:
        r.add_ik(limb, r.root, pole=False)


def caged(r):
    """As BlenRig: loose deform bones among helpers, a spare skeleton, and a cage for the skin."""
    controls, spare = {r.root: r.root}, {r.root: None}
    for name in r.skin:
        parent = r.bones[name].parent.name
        controls[name], spare[name] = r.add(name, controls[parent]), r.add(name, spare[parent])
        r.bones[spare[name]].use_deform = True
    for limb in r.limbs:
        r.add_ik([controls[name] for name in limb], r.root)
    random, fixes = np.random.default_rng(0), []
    for name in r.skin:
        r.bones[name].parent = r.bones[r.add(name, r.root)]
        r.constrain(r.bones[name].parent.name, "COPY_TRANSFORMS", controls[name])
        r.hide(name, r.bones[name].parent.name)
        parent = name
        for count in range(HELPERS // len(r.skin)):
            head = r.bones[name].head + Vector(random.normal(0, 0.04, 3))
            parent = r.add(name, parent if count % 4 else name, head, 0.03 * UP)
            r.constrain(parent, "DAMPED_TRACK", controls[name]) if count % 2 else r.hide(parent)
            fixes += [parent] * (count < 3)
    for name in fixes:
        r.bones[name].use_deform = True
    ends = [r.truth["head"], r.limbs[2][2], r.limbs[3][2]]
    cage = r.add_mesh([name for name in r.skin + fixes if name not in ends])
    r.add_mesh(ends).modifiers.new("Cage", "MESH_DEFORM").object = cage
    r.skin = ends


STYLES = [
    *(reverse_foot, spline_spine, under_masters, stretchy, half_blended, slider_switch),
    *(locked_eulers, child_of_spaces, scaled_object, no_poles, caged),
]


def add_styled_rig(style):
    rigger = Rigger()
    style(rigger)
    return rigger.finish()
