"""What each game engine expects of a file."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    centres: bool = False
    """The character stands at the origin and faces front, on a root bone that is not turned."""
    armature: str = ""
    """The name of the node above the bones, if not the armature's own."""
    illegal: str = ""
    """A pattern for the characters that names of bones and clips may not hold."""
    loop_suffix: str = ""
    z_up_centimetres: bool = False
    """For FBX; otherwise Y is up, in metres."""

    def clean(self, name: str) -> str:
        return re.sub(self.illegal, "_", name) if self.illegal else name

    def name_clip(self, name: str, loop: bool) -> str:
        name = self.clean(name)
        if loop or not self.loop_suffix:
            return name.removesuffix(self.loop_suffix) + self.loop_suffix
        # Godot also loops "ride a bicycle" and "loop the rope".
        name = re.sub(r"(?i)^(?=loop|cycle)", "once_", name)
        return re.sub(r"(?i)(loop|cycle)[\d_]*$", r"\g<0>_once", name)


PRESETS = {
    None: Preset(),
    "godot": Preset(centres=True, illegal=r"[:/,\[]", loop_suffix="-loop"),
    # A slash would split the path by which Unity finds a bone.
    "unity": Preset(centres=True, illegal=r"[/|]"),
    # Under any other name, Unreal takes the armature's node for the root bone.
    "unreal": Preset(centres=True, armature="Armature", illegal=r"[^\w-]", z_up_centimetres=True),
}
