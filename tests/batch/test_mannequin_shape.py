import bmesh
import numpy as np

from bad_core.motion import skeleton
from blender_addon.figure import TO_BLENDER
from blender_addon.rig.mannequin import add_mannequin


def test_it_is_our_skeleton_standing_on_the_floor(empty_scene):
    armature = add_mannequin(empty_scene)
    heads = np.array([armature.data.bones[name].head_local for name in skeleton.JOINT_NAMES])
    offsets = (heads[1:] - heads[list(skeleton.PARENTS[1:])]) @ TO_BLENDER
    assert np.allclose(offsets, skeleton.OFFSETS[1:], atol=1e-5)
    heights = [vertex.co.z for vertex in armature.children[0].data.vertices]
    assert abs(min(heights)) < 0.002 and 1.7 < max(heights) < 1.74


def test_its_skin_is_closed_outward_and_fully_weighted(empty_scene):
    mesh = add_mannequin(empty_scene).children[0].data
    assert np.allclose([sum(group.weight for group in v.groups) for v in mesh.vertices], 1)
    skin = bmesh.new()
    skin.from_mesh(mesh)
    assert all(edge.is_contiguous for edge in skin.edges)
    normals = [face.normal.copy() for face in skin.faces]
    bmesh.ops.recalc_face_normals(skin, faces=skin.faces)
    assert all(face.normal.dot(old) > 0 for face, old in zip(skin.faces, normals, strict=True))
