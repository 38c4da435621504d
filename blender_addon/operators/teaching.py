"""Teaching moves from actions, a range or a folder, and looking after the files that it makes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object, Operator, UILayout

from bad_core.errors import BadMotionError
from bad_core.paths import TAUGHT_SUFFIX

from ..properties.cast import find_armature
from ..redraw import redraw
from ..runtime import library, teacher
from ..runtime.operators import ActionToTeach
from .base import ArmatureOperator

if TYPE_CHECKING:
    from bad_core.formats.taught_file import Lesson

_UNFAMILIAR = re.compile(r'The model may not know "(.*)":')
_REPEATS = {"AUTO": None, "ONCE": False, "REPEATS": True}


def offer_teaching(layout: UILayout, warning: str) -> None:
    """A button under the message that a prompt is unfamiliar."""
    if found := _UNFAMILIAR.match(warning):
        layout.operator("bad_motion.teach", text="Teach It...", icon="ADD").words = found[1]


def _teach(operator: Any, clips: "Sequence[Lesson] | Path", file: Path) -> None:
    """In the background from a button, and to its end from a script."""
    teacher.start(clips, file)
    if not operator.options.is_invoke or bpy.app.background:
        teacher.finish()


class BAD_MOTION_OT_teach(ArmatureOperator, Operator):
    bl_idname = "bad_motion.teach"
    bl_label = "Teach"
    bl_description = "Teach the model moves from this armature's actions, or a range of its frames"
    bl_options: set[str] = set()

    source: EnumProperty(
        name="From",
        items=[
            ("ACTIONS", "Actions", "Whole actions that were made for this rig"),
            ("RANGE", "Range", "What the armature does on some frames of the scene"),
        ],
        options={"SKIP_SAVE"},
    )
    actions: CollectionProperty(type=ActionToTeach, options={"SKIP_SAVE"})
    search: StringProperty(name="Search", options={"SKIP_SAVE", "TEXTEDIT_UPDATE"})
    words: StringProperty(
        name="Words",
        description="What it shows. Put semicolons between several ways to say it",
        options={"SKIP_SAVE"},
    )
    frame_start: IntProperty(name="Start", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", options={"SKIP_SAVE"})
    kind: EnumProperty(
        name="Kind",
        items=[
            ("AUTO", "Automatic", "As the clip shows"),
            ("ONCE", "Once", "It is done once, like a punch"),
            ("REPEATS", "Repeats", "It goes on for any time, like a walk or a dance"),
        ],
        options={"SKIP_SAVE"},
    )

    @classmethod
    def find_obstacle(cls, _obj: Object) -> str | None:
        return "Teaching is under way." if teacher.state.job else None

    def invoke(self, context: Context, _event: Event) -> set[str]:
        from bad_core.teaching.lessons import words_of_name

        from ..jobs.teaching import find_slot

        obj: Object = find_armature(context)
        playing = obj.animation_data and obj.animation_data.action
        for action in bpy.data.actions:
            if action.name[0] != "." and find_slot(obj, action):
                entry = self.actions.add()
                # With words given, what plays is the model's own guess at them.
                entry.name, entry.use = action.name, action == playing and not self.words
                entry.words = self.words or words_of_name(action.name)
        self.frame_start, self.frame_end = self.option("frame_start"), self.option("frame_end")
        self.source = "ACTIONS" if self.actions else "RANGE"
        return set(
            context.window_manager.invoke_props_dialog(self, width=420, confirm_text="Teach")
        )

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.row().prop(self, "source", expand=True)
        if self.source == "RANGE":
            layout.prop(self, "words", text="", placeholder="What does it show?")
            row = layout.row(align=True)
            row.prop(self, "frame_start")
            row.prop(self, "frame_end")
        else:
            layout.prop(self, "search", text="", icon="VIEWZOOM")
            column = layout.column(align=True)
            for entry in self.actions:
                if entry.use or self.search.casefold() in entry.name.casefold():
                    row = column.row()
                    row.prop(entry, "use", text=entry.name, translate=False)
                    field = row.row()
                    field.active = entry.use
                    field.prop(entry, "words", text="", placeholder="What does it show?")
        layout.prop(self, "kind")

    def act(self, context: Context, obj: Object) -> None:
        from bad_core.teaching.lessons import gather, words_of_name

        from ..jobs.teaching import read_actions, read_range

        if context.mode == "EDIT_ARMATURE":
            bpy.ops.object.mode_set(mode="POSE")
        if self.source == "RANGE":
            frames = self.option("frame_start"), self.option("frame_end")
            lessons = [read_range(obj, *frames, self.words, _REPEATS[self.kind])]
        else:
            chosen = {e.name: e.words or words_of_name(e.name) for e in self.actions if e.use}
            if not chosen:
                raise BadMotionError("No action is chosen. Tick at least one.")
            lessons = read_actions(obj, chosen, _REPEATS[self.kind])
        lessons = gather(lessons)
        name = lessons[0].wordings[0] + f" and {len(lessons) - 1} more" * (len(lessons) > 1)
        _teach(self, lessons, library.new_file(name))


class _LibraryOperator:
    report: Any

    def act(self) -> None:
        raise NotImplementedError

    def execute(self, _context: Context) -> set[str]:
        try:
            self.act()
        except (BadMotionError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        redraw("UI")
        return {"FINISHED"}


class _Browsing(_LibraryOperator):
    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class BAD_MOTION_OT_teach_folder(_Browsing, Operator):
    bl_idname = "bad_motion.teach_folder"
    bl_label = "Teach Folder"
    bl_description = "Teach a folder of .bvh, .npz or .npy files, by their names or a captions.csv"

    directory: StringProperty(name="Folder", subtype="DIR_PATH")

    def act(self) -> None:
        if not self.directory:
            raise BadMotionError("No folder is chosen. Choose one with motion files.")
        folder = Path(bpy.path.abspath(self.directory)).resolve()
        _teach(self, folder, library.new_file(folder.name))


class BAD_MOTION_OT_teach_again(_LibraryOperator, Operator):
    bl_idname = "bad_motion.teach_again"
    bl_label = "Teach Again"
    bl_description = "Teach the present model these moves, from the clips that the file keeps"

    name: StringProperty(name="File")

    def invoke(self, context: Context, _event: Event) -> set[str]:
        return self.execute(context)

    def act(self) -> None:
        file = library.find_file(self.name)
        _teach(self, file, file)


class BAD_MOTION_OT_cancel_teaching(_LibraryOperator, Operator):
    bl_idname = "bad_motion.cancel_teaching"
    bl_label = "Cancel Teaching"
    bl_description = "Stop teaching. Nothing is kept of it"

    def act(self) -> None:
        teacher.stop()


class BAD_MOTION_OT_switch_taught(_LibraryOperator, Operator):
    bl_idname = "bad_motion.switch_taught"
    bl_label = "Use Taught Moves"
    bl_description = "Switch these moves on or off"

    name: StringProperty(name="File")

    def act(self) -> None:
        library.switch(library.find_file(self.name))


class BAD_MOTION_OT_remove_taught(_LibraryOperator, Operator):
    bl_idname = "bad_motion.remove_taught"
    bl_label = "Remove Taught Moves"
    bl_description = "Delete this file of moves. Keys that were made with it stay"

    name: StringProperty(name="File")

    def invoke(self, context: Context, event: Event) -> set[str]:
        message = f"Delete '{self.name}'? This can't be undone."
        manager = context.window_manager
        return set(manager.invoke_confirm(self, event, message=message, confirm_text="Delete"))

    def act(self) -> None:
        library.find_file(self.name).unlink()


class BAD_MOTION_OT_share_taught(_Browsing, Operator):
    bl_idname = "bad_motion.share_taught"
    bl_label = "Share Taught Moves"
    bl_description = "Save a copy for someone else. It includes the clips"

    name: StringProperty(name="File", options={"HIDDEN"})
    filepath: StringProperty(name="Copy", subtype="FILE_PATH")
    filter_glob: StringProperty(default=f"*{TAUGHT_SUFFIX}", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.filepath = self.name + TAUGHT_SUFFIX
        return super().invoke(context, event)

    def act(self) -> None:
        target = bpy.path.ensure_ext(bpy.path.abspath(self.filepath), TAUGHT_SUFFIX)
        library.copy(library.find_file(self.name), Path(target))


class BAD_MOTION_OT_add_taught(_Browsing, Operator):
    bl_idname = "bad_motion.add_taught"
    bl_label = "Add Taught Moves"
    bl_description = "Add a .taught file that someone has shared"

    filepath: StringProperty(name="File", subtype="FILE_PATH")
    filter_glob: StringProperty(default=f"*{TAUGHT_SUFFIX}", options={"HIDDEN"})

    def act(self) -> None:
        from bad_core.formats.taught_file import read_learnt

        source = Path(bpy.path.abspath(self.filepath))
        read_learnt(source)
        library.copy(source, library.new_file(source.stem))
