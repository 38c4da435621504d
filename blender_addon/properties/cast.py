"""Which characters the interface is about, and which of them depend on which."""

from collections.abc import Iterator

from bpy.types import Context, Object

from .entries import list_constraints, read_target

MARKER = "bad_motion_marker"
"""The custom property of the empties that we add."""
_last_shown = {"session_uid": 0}


def find_armature(context: Context) -> Object | None:
    """The active armature or that of the active mesh; else one that is selected or targets it."""
    active = context.view_layer.objects.active
    if active is None:
        return None
    if obj := _armature_of(active):
        _last_shown["session_uid"] = obj.session_uid
        return obj
    found = _list_selected(context)
    # A target has a user besides its collection, which saves searching the scene for most objects.
    if not found and (active.users > 1 or active.get(MARKER)):
        armatures = (obj for obj in context.scene.objects if obj.type == "ARMATURE")
        found = [obj for obj in armatures if active in list_targets(obj)]
    return max(found, key=lambda obj: obj.session_uid == _last_shown["session_uid"], default=None)


def find_cast(context: Context) -> list[Object]:
    """The panel's character, and then the other selected ones."""
    obj = find_armature(context)
    return list(dict.fromkeys([obj, *_list_selected(context)])) if obj else []


def list_targets(obj: Object) -> list[Object]:
    """The targets of the character's constraints, and all that carries them."""
    targets = (read_target(kind, entry) for kind, _, entry in list_constraints(obj))
    return [carrier for target in targets for carrier in find_carriers(target)]


def find_carriers(target: Object | None) -> Iterator[Object]:
    """The object itself, and those that move it: as parents, by constraints or as its rig."""
    waiting, seen = [target], set()
    while waiting:
        if (obj := waiting.pop()) and obj not in seen:
            seen.add(obj)
            yield obj
            waiting += [obj.parent, obj.find_armature()]
            waiting += [getattr(constraint, "target", None) for constraint in obj.constraints]


def order_cast(cast: list[Object]) -> list[Object]:
    """Each character after those that it targets.

    Where they target each other, one goes first without those constraints, and again at the end.
    """
    needs = {obj: set(list_targets(obj)) & set(cast) - {obj} for obj in cast}
    waiting, order, again = sorted(cast, key=lambda obj: obj.name), [], []
    while waiting:
        order.append(obj := min(waiting, key=lambda obj: len(needs[obj] & set(waiting))))
        waiting.remove(obj)
        again += [obj] if needs[obj] & set(waiting) else []
    return order + again[::-1]


def _armature_of(obj: Object) -> Object | None:
    return obj if obj.type == "ARMATURE" else obj.find_armature()


def _list_selected(context: Context) -> list[Object]:
    return list(filter(None, map(_armature_of, context.view_layer.objects.selected)))
