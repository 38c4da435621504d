"""A report as the Markdown tables of docs/quality.md."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..model.config import ADJUSTABLE

_COLUMNS = {
    "model": "Model",
    "real": "Real motion",
    "lookup": "Look-up",
    "tokens": "Tokens alone",
    "latents": "Full latents",
    "unknown": "Unknown prompts",
    "asked": "Users' prompts",
    "raw": "Raw",
    "cleaned": "Cleaned",
    "free": "Free",
    "in a walk": "In a walk",
    "in a sequence": "In a sequence",
    "upper body": "Upper body",
}
# Each figure's label and decimals, in the order of the rows.
_FIGURES = {
    "matched": ("Matched to its prompt (%)", 0),
    "shown": ("Matched, and really shown (%)", 0),
    "shown_free": ("The same prompts' free takes (%)", 0),
    "flagged": ("Flagged as not known (%)", 0),
    "passed": ("Checks passed (%)", 1),
    "commands": ("as short commands (%)", 1),
    "sentences": ("as full sentences (%)", 1),
    "sequences": ('"A, then B" checks alone (%)', 1),
    "top_1": ("R-precision, top 1 (%)", 1),
    "top_3": ("R-precision, top 3 (%)", 1),
    "fid": ("FID", 3),
    "diversity": ("Diversity", 3),
    "multimodality": ("Multimodality", 3),
    "knees_standing": ("Knee bend standing, median (°)", 1),
    "knees_standing_most": ("Knee bend standing, worst take (°)", 1),
    "walks_made": ("Walks that take strides (%)", 0),
    "knees_striding": ("Knee bend at a stride's straightest, median (°)", 1),
    "heel_strikes": ("Steps that land heel first (%)", 0),
    "toes_up": ("Toes raised on landing, median (°)", 1),
    "arm_swing": ("Arm swing against the leg, median (cm)", 1),
    "deaths_at_rest": ("Deaths that end lying still on the floor (%)", 0),
    "jumps_made": ("Jumps that leave the floor (%)", 0),
    "jumps_cut": ("Jumps that start or end in the air (%)", 0),
    "once": ("One-off actions that happen once in 20 s (%)", 0),
    "repeated": ("One-off actions that happen more often (%)", 0),
    "take_distance": ("Joint distance between two takes, median (cm)", 1),
    "take_distance_least": ("Joint distance between two takes, least (cm)", 1),
    "nearest_median": ("Distance to the nearest training clip, median (cm)", 1),
    "nearest_least": ("Distance to the nearest training clip, least (cm)", 1),
    "foot_skate": ("Foot skate, median (cm/s)", 2),
    "foot_skate_high": ("Foot skate, 90th percentile (cm/s)", 2),
    "jerk": ("Jerk, median (m/s³)", 1),
    "under_floor": ("Clips with a joint 2 cm under the floor (%)", 1),
    "floating": ("Clips mostly off the floor (%)", 1),
    "right_shape": ("Takes with the hand shape that the prompt calls for (%)", 0),
    "left_relaxed": ("Takes that call for none and stay relaxed (%)", 0),
    "hands_clips": ("Clips with fingers", 0),
    "curl_error": ("Curl error, mean (°)", 1),
    "curl_error_constant": ("The same for the best constant pose (°)", 1),
    "curl_error_share": ("Curl error, of the constant pose's (%)", 0),
    "finger_speed": ("Finger joints' speed, median (°/s)", 1),
    "finger_shake": ("Finger joints' acceleration, median (°/s²)", 0),
    "joint_error": ("Joint error, relative to the root (cm)", 2),
    "joint_error_with_drift": ("The same with the heading's drift left in (cm)", 2),
    "wrist_error": ("Wrist error, relative to the root (cm)", 2),
    "travel_error": ("Error in distance travelled (%)", 1),
    "end_point_error": ("End point's error, of the distance travelled (%)", 1),
    "nods": ("Movements of nods that survive (%)", 0),
    "nods_clips": ("Clips with nods", 0),
    "head_shakes": ("Movements of head shakes that survive (%)", 0),
    "head_shakes_clips": ("Clips with head shakes", 0),
    "shrugs": ("Movements of shrugs that survive (%)", 0),
    "shrugs_clips": ("Clips with shrugs", 0),
    "claps": ("Claps that survive (%)", 0),
    "claps_clips": ("Clips with claps", 0),
}


def markdown(report: dict[str, Any]) -> str:
    subject = f"Of {report['model']}, on the {report['split']} split"
    if "verdicts" in report:
        return f"{subject}, judged blind.\n\n{_figures(report['verdicts'])}"
    sampling = report["sampling"]
    chosen = ", ".join(f"{n} {sampling[n]}" for n in ADJUSTABLE if sampling[n] is not None)
    blocks = [f"{subject}, seeds: {report['seeds']}; {chosen}."]
    if sheets := report.get("sheets"):
        blocks += ["Drew {takes} takes in {folder}. Keep {key} from the judge.".format(**sheets)]
    if checks := report.get("checks"):
        blocks += [f"### Prompt checks: {checks['prompts']} prompts", _figures(checks["summary"])]
    if familiarity := report.get("familiarity"):
        blocks += ["### Familiarity", _figures(familiarity)]
    if posture := report.get("posture"):
        blocks += ["### Posture, on a rig", _figures(posture)]
    if hands := report.get("hands"):
        blocks += ["### Hands", _figures(hands)]
    if retrieval := report.get("retrieval"):
        blocks += [f"### Captions: {retrieval['captions']}", _figures(retrieval["summary"])]
    if tokenizer := report.get("tokenizer"):
        blocks += ["### Tokenizer", _figures(tokenizer)]
    if editing := report.get("editing"):
        rows = [(label, f"{value:.2f}") for label, value in editing.items()]
        blocks += ["### Editing", markdown_table(["Figure", "Model"], rows)]
    if checks or "confirmation" in report:
        blocks += ["### Each check", _each_check(checks, report.get("confirmation"))]
    return "\n\n".join(blocks)


def _figures(columns: dict[str, dict[str, Any]]) -> str:
    rows = [
        [label, *(_cell(column.get(key), decimals) for column in columns.values())]
        for key, (label, decimals) in _FIGURES.items()
        if any(key in column for column in columns.values())
    ]
    return markdown_table(["Figure", *(_COLUMNS[name] for name in columns)], rows)


def _each_check(checks: dict[str, Any] | None, confirmation: dict[str, Any] | None) -> str:
    columns = {
        f"{_COLUMNS[who]} (%)": {name: f"{rate['mean']:.0f}" for name, rate in rates.items()}
        for who, rates in (checks["each"] if checks else {}).items()
    }
    if confirmation:
        titles = {"right": "Right clips", "rivals": "Rival clips", "any_clip": "Any clip"}
        for key, title in titles.items():
            columns[title] = {name: "{}/{}".format(*c[key]) for name, c in confirmation.items()}
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    return markdown_table(["Check", *columns], rows)


def _cell(value: Any, decimals: int) -> str:
    if not isinstance(value, dict):
        return "" if value is None else f"{value:.{decimals}f}"
    if "of" in value:
        percent = f"{100 * value['count'] / value['of']:.{decimals}f} " if value["of"] else ""
        return percent + "({count}/{of}; {low:.0f} to {high:.0f})".format(**value)
    spread = "" if value["interval"] is None else f" ± {value['interval']:.{decimals}f}"
    return f"{value['mean']:.{decimals}f}{spread}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
