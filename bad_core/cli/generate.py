"""`bad-motion generate`"""

import argparse

from ..errors import BadMotionError
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", help='such as "a person walks forward"')
    parser.add_argument("--seconds", type=float, help="default: a length that suits the prompt")
    parser.add_argument(
        "--then", nargs="+", action="append", default=[], metavar=("PROMPT", "SECONDS"),
        help="go on with another prompt, for that many seconds if given",
    )  # fmt: skip
    parser.add_argument("--fps", type=float, default=20, help="frames a second; default: 20")
    parser.add_argument("--loop", action="store_true", help="end on the first pose again")
    parser.add_argument("--in-place", action="store_true", help="take the travel out")
    parser.add_argument("--speed", type=float, help=options.MOVES_HELP["speed"])
    parser.add_argument("--direction", help=options.MOVES_HELP["direction"])
    for name in ("once", "mirror"):
        parser.add_argument(f"--{name}", action="store_true", help=options.MOVES_HELP[name])
    options.add_shared(parser)


def run(args: argparse.Namespace) -> int:
    from ..constraint_words import number
    from ..motion.directions import parse_direction
    from ..request import checked_fps, checked_prompt, checked_seconds, lay_out

    outputs, asked = options.outputs_of(args), [(args.prompt, args.seconds)]
    for prompt, *rest in args.then:
        if len(rest) > 1:
            raise BadMotionError("--then takes a prompt and its seconds. Put the prompt in quotes.")
        asked.append((prompt, number(rest[0]) if rest else None))
    # Refuse what can be refused before the seconds that it takes to load torch.
    for prompt, seconds in asked:
        checked_prompt(prompt, needed=True)
        checked_seconds(1 if seconds is None else seconds)
    fps, hands = checked_fps(args.fps), options.hands_of(args)
    direction = None if args.direction is None else parse_direction(args.direction)

    generator = options.load_generator(args)
    end = lay_out(asked, 0, fps, generator.usual_seconds)[-1].end
    settings = options.settings_of(args) | {"loop": args.loop, "in_place": args.in_place}
    settings |= {"constraints": options.constraints_of(args, fps, end), "hands": hands}
    settings |= {"speed": args.speed, "direction": direction, "once": args.once}
    settings |= {"mirror": args.mirror, "natural_length": all(s is None for _, s in asked)}
    clips = [generator.sequence(asked, seed, fps=fps, **settings) for seed in outputs]
    options.save(clips, outputs)
    return 0
