"""`bad-motion edit`"""

import argparse
from pathlib import Path

from ..errors import BadMotionError
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the motion file to start from")
    parser.add_argument("--start", type=float, help="in seconds; default: the beginning")
    parser.add_argument("--end", type=float, help="in seconds; default: the end")
    parser.add_argument("--prompt", default="", help="default: none, for a plain in-between")
    parser.add_argument("--up", metavar="AXIS", help="Y or Z; default: as the motion shows")
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--joints", nargs="+", metavar="NAME",
        help="redo only these joints or parts, such as upper_body or left_arm",
    )  # fmt: skip
    task.add_argument("--keep", action="store_true", help="keep the range and redo both ends")
    task.add_argument("--extend", type=float, metavar="SECONDS", help="add this much to the end")
    options.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    from ..constraint_words import frame_at
    from ..formats.motion_files import check_replaceable, is_capture
    from ..motion.clip import Motion

    outputs, has_range = options.outputs_of(args), (args.start, args.end) != (None, None)
    if args.extend is not None and has_range:
        raise BadMotionError("--extend adds to the end of the file. Leave out --start and --end.")
    if args.extend is None and not has_range and not args.joints:
        raise BadMotionError("Say what to redo, with --start and --end, --joints or --extend.")
    motion = Motion.load(args.file, args.up)
    for path in outputs.values():
        check_replaceable(args.file, path)
    start = frame_at(args.start or 0, motion.fps)
    end = len(motion) if args.end is None else frame_at(args.end, motion.fps)
    if not 0 <= start < end <= len(motion):
        raise BadMotionError(
            f"{args.file} lasts {motion.seconds:g} s, and the range is {start / motion.fps:g} to "
            f"{end / motion.fps:g} s. Give a start before the end, both inside the motion."
        )
    added = frame_at(args.extend or 0, motion.fps)
    last = len(motion) + added if args.keep or added else end
    constraints = options.constraints_of(args, motion.fps, last)
    has_captured_fingers = motion.hands is not None and is_capture(args.file)
    hands = options.hands_of(args, "keep" if has_captured_fingers else "auto")

    generator, settings = options.load_generator(args), options.settings_of(args)
    settings["hands"] = hands

    def edited(seed: int) -> Motion:
        if args.extend is not None:
            return generator.extend(
                motion, args.prompt, args.extend, seed, constraints=constraints, **settings
            )
        span = motion, start, end, args.prompt, seed
        if args.keep:
            return generator.outpaint(*span, constraints=constraints, **settings)
        return generator.inpaint(*span, constraints=constraints, joints=args.joints, **settings)

    clips = [edited(seed) for seed in outputs]
    options.save(clips, outputs, args.file, args.up)
    return 0
