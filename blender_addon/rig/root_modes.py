"""The choices for what carries a character's travel."""

ROOT_MOTION_ITEMS = (
    (
        "AUTO",
        "Automatic",
        "The root bone if there is one, else the hips. An edit keeps what the animation uses",
    ),
    ("ROOT", "Root Bone", "The root bone stays level and carries travel and heading"),
    ("HIPS", "Hips", "The hips travel; the root bone and the object stay"),
    ("OBJECT", "Object", "The armature object carries travel and heading"),
    ("IN_PLACE", "In Place", "No travel; the hips still bob and sway"),
)
