"""Words for why keys did not play as they should. Whether they did is decided in `playback`."""

from bpy.types import Object

from ..keys.actions import current_channels
from ..keys.strips import PLAIN_STACK, playing_strips, stack_of
from .animating import Keys
from .existing import driven_paths
from .rigify import is_rigify


def stack_cause(obj: Object) -> str:
    """The likeliest cause among the object's actions and strips, and its remedy."""
    data, channels = obj.animation_data, current_channels(obj)
    if solo := next((track for track in data.nla_tracks if track.is_solo), None):
        return f"The NLA track '{solo.name}' is soloed. Turn its star off."
    if data.use_tweak_mode:
        strips = [s for s in playing_strips(obj) if s.action == data.action]
        strip = max(strips, key=lambda strip: (strip.active, strip.select), default=None)
        frames = f"on frames {strip.frame_start:g} to {strip.frame_end:g}" if strip else "nowhere"
        return (
            f"The tweaked strip plays {frames}, and may be blended, repeated or covered there. "
            "Leave tweak mode, and the keys will go to a strip of their own."
        )
    fcurves = list(channels.fcurves) if channels else []
    if modifier := next((m for c in fcurves for m in c.modifiers if not m.mute), None):
        return f"The action has a {modifier.type.title()} modifier. Bake it, or mute it."
    if any(fcurve.mute or (fcurve.group and fcurve.group.mute) for fcurve in fcurves):
        return "The action has muted channels. Unmute them."
    if channels and playing_strips(obj) and stack_of(obj) != PLAIN_STACK:
        return "The action is blended with NLA strips. Set it to Replace, with full influence."
    return "The rig's strips, drivers or constraints are in the way. Bake the animation first."


def carrier_overrides(obj: Object, keys: Keys) -> list[str]:
    """The constraints and drivers that could take the hips somewhere else than their keys say."""
    if keys.hips is None:
        return []
    hips = obj.pose.bones[keys.hips[0]]
    # Rigify's own constraints, on the bones that it drives, are what makes it work.
    chain = [obj.pose.bones.get(name) for name in ("root", "torso")] if is_rigify(obj) else None
    owners = [obj, *filter(None, chain or [*reversed(hips.parent_recursive), hips])]
    driven = {path for path, _ in driven_paths(obj)}
    found = []
    for owner in owners:
        active = [c for c in owner.constraints if c.enabled and c.is_valid]
        found += [f"the constraint '{c.name}' on '{owner.name}'" for c in active]
        paths = [owner.path_from_id(name) for name in ("location", "rotation_mode")]
        if any(path.startswith((paths[0], paths[1].removesuffix("mode"))) for path in driven):
            found.append(f"the driver on '{owner.name}'")
    return found
