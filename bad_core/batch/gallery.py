"""A static page that shows a manifest's shots. It needs no server and no network."""

from html import escape
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

OPENING = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="BAD Motion">'
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; }
body { max-width: 1500px; margin: 0 auto; padding: 1em 1.5em; }
section { display: grid; gap: 1.2em; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); }
figure { margin: 0; border: 1px solid #8884; border-radius: 8px; overflow: hidden; }
video, img { display: block; width: 100%; }
figcaption { padding: .2em .9em; overflow-wrap: anywhere; }
p { margin: .5em 0; }
a { margin-right: .6em; }
.facts { opacity: .7; font-size: .87em; }
.fault { color: #d33; }
"""
# A browser holds only so many videos at once, so each is loaded while it is in view.
_SCRIPT = """
const watcher = new IntersectionObserver(entries => {
  for (const {target, isIntersecting} of entries) {
    if (isIntersecting) target.play().catch(() => {});
    else if (target.readyState) target.load();
  }
});
document.querySelectorAll("video").forEach(video => watcher.observe(video));
"""


def page(manifest: dict[str, Any]) -> str:
    shots, earlier = manifest["shots"], manifest["earlier_shots"]
    done = sum(shot["status"] == "done" for shot in shots)
    lines = [
        OPENING,
        '<meta name="viewport" content="width=device-width">',
        f"<title>BAD Motion shots</title><style>{_STYLE}</style>",
        f"<h1>{done} of {len(shots)} shots</h1>",
        *(f'<p class="fault">{escape(problem)}</p>' for problem in manifest["bad_rows"]),
        f"<p>{''.join(_link(name, name) for name in [*manifest['combined'], 'manifest.json'])}</p>",
        "<section>",
        *map(_figure, shots),
        "</section>",
    ]
    if earlier:
        lines += ["<h2>Earlier shots</h2>", "<section>", *map(_figure, earlier), "</section>"]
    return "\n".join([*lines, f"<script>{_SCRIPT}</script>", ""])


def _figure(shot: dict[str, Any]) -> str:
    facts = [shot["name"], f"seed {shot['seed']}"]
    if shot["frames"]:
        facts.append(f"{(shot['frames'] - shot['loop']) / shot['fps']:.1f} s")
    facts += [
        "loop" * shot["loop"],
        "in place" * shot["in_place"],
        PurePath(shot["character"]).name,
    ]
    facts.append("not made yet" * (shot.get("status") == "pending"))
    line = " · ".join(f"<bdi>{escape(fact)}</bdi>" for fact in facts if fact)
    fault = f'<p class="fault">{escape(shot["error"])}</p>' if shot.get("error") else ""
    caption = ", then ".join([shot["prompt"], *(step[0] for step in shot.get("then", ()))])
    links = "".join(_link(name, kind) for kind, name in shot["files"].items())
    return (
        f'<figure>{_picture(shot["files"])}<figcaption><p dir="auto">{escape(caption)}</p>'
        f'<p class="facts">{line}</p>{fault}<p>{links}</p></figcaption></figure>'
    )


def _picture(files: dict[str, str]) -> str:
    if "mp4" in files:
        return f'<video src="{quote(files["mp4"])}" preload="none" controls muted loop></video>'
    first_frame = files.get("png") and f"{files['png']}/00001.png"
    name = files.get("gif") or files.get("sheet") or first_frame
    return f'<img src="{quote(name)}" alt="" loading="lazy">' if name else ""


def _link(name: str, label: str) -> str:
    return f'<a href="{quote(name)}">{escape(label)}</a> '
