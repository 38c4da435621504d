"""Clicks through the add-on in a real Blender window: `BAD_BLENDER=blender pytest tests/window`.

BAD_SCREENSHOTS names a folder to keep the screenshots in; they need ImageMagick's `import`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "session",
    [
        "window_session.py",
        "staging_session.py",
        "move_set_session.py",
        "live_session.py",
        "teaching_session.py",
        "shot_session.py",
    ],
)
def test_an_animator_clicks_through_the_addon(tmp_path, session):
    blender = shutil.which(os.environ.get("BAD_BLENDER", ""))
    if not blender:
        pytest.skip("BAD_BLENDER names no Blender program.")
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1280x800x24"] if shutil.which("xvfb-run") else []
    window = ["--factory-startup", "--enable-event-simulate", "-p", "0", "0", "1280", "800"]
    report = tmp_path / "report.json"
    python = os.environ.get("BAD_MOTION_PYTHON", sys.executable)
    environment = {**os.environ, "BLENDER_USER_RESOURCES": str(tmp_path)}
    environment.pop("BAD_MOTION_PYTHON", None)

    run = subprocess.run(
        [*screen, blender, *window, "-P", HERE / session, "--", report, python],
        env=environment,
        capture_output=True,
        text=True,
        timeout=900,
    )

    output = run.stdout + run.stderr
    print(output)
    assert report.exists()
    # An exception in a draw handler or a panel only ever reaches the console.
    assert "Traceback" not in output
    result = json.loads(report.read_text())
    print(result)
    assert result["finished"]
    with pytest.raises(ProcessLookupError):
        os.kill(result["last_worker"], 0)
