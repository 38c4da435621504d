import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from bad_core import BadMotionError, Block, Request, Waypoint
from bad_core.worker import Cancelled, Client, process
from bad_core.worker import client as client_module

STAND_IN = Path(__file__).with_name("stand_in_worker.py")
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(client_module, "LAUNCHER", STAND_IN)
    monkeypatch.delenv("BAD_MOTION_PYTHON", raising=False)


@pytest.fixture
def client(stand_in):
    with Client() as client:
        yield client


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_jobs_run_in_order_and_the_state_follows(client):
    assert client.state == "stopped"
    jobs = [client.submit(("echo", number)) for number in range(3)]
    assert jobs[2].result() == 2
    assert [job.outcome is not None for job in jobs] == [True] * 3
    assert (client.state, client.info["model"]) == ("ready", "stand-in")


def test_cancel_ends_running_and_queued_jobs_and_keeps_the_worker(client):
    running, queued = client.submit("forever"), client.submit("crash")
    until(lambda: running.poll() or running.progress == 0.5)
    pid = client.pid
    assert client.state == "busy"
    for job in (queued, running):
        job.cancel()
        assert job.poll()
        with pytest.raises(Cancelled):
            job.result()
    assert client.submit(("echo", 1)).result() == 1
    assert client.pid == pid


def test_a_part_is_handed_over_while_the_job_goes_on(client):
    job = client.submit(("parts", [("echo", "first"), "forever"]))
    steps = job.part(0)
    until(next(steps).poll)
    with pytest.raises(StopIteration, match="first"):
        next(steps)
    assert client.state == "busy"
    job.cancel()
    assert client.submit(("parts", [("echo", 1), ("echo", 2)])).result() == [1, 2]
    with pytest.raises(BadMotionError, match="Not like that"):
        client.submit(("parts", [("echo", 1), "refuse"])).result()


def test_a_worker_that_ignores_a_cancel_is_replaced(client, monkeypatch):
    client.submit(("echo", 0)).result()
    job = client.submit("hang")
    time.sleep(0.5)
    job.cancel()
    monkeypatch.setattr(process, "STUCK_SECONDS", -1)
    assert client.submit(("echo", 1)).result() == 1


def test_errors_and_noise_leave_the_worker_running(client):
    assert client.submit("chatter").result() == ""
    pid = client.pid
    for method, words in {
        "refuse": "^Not like that.$",
        "divide": "ZeroDivisionError",
    }.items():
        with pytest.raises(BadMotionError, match=words):
            client.submit(method).result()
    assert client.pid == pid
    client.close()
    assert "last words" in client.log and "Traceback" in client.log
    assert len(client.log) < 40_000


def test_a_death_fails_every_job_and_the_next_restarts(client):
    jobs = [client.submit("crash"), client.submit(("echo", 1))]
    for job in jobs:
        with pytest.raises(BadMotionError, match="exit status 7"):
            job.result()
    assert client.state == "failed"
    assert client.submit(("echo", 2)).result() == 2


@posix
def test_a_big_message_does_not_wait_for_a_frozen_worker(client):
    client.submit(("echo", 0)).result()
    big = np.random.default_rng(0).random(3_000_000)
    os.kill(client.pid, signal.SIGSTOP)
    job = client.submit(("echo", big))
    assert not job.poll()
    os.kill(client.pid, signal.SIGCONT)
    until(job.poll)
    np.testing.assert_array_equal(job.result(), big)


@posix
@pytest.mark.parametrize("fork", [False, True])
def test_a_busy_worker_ends_when_its_parent_is_killed(fork):
    # The fork holds the parent's pipes open until this test closes its input.
    script = f"""
import os, sys
from bad_core.worker import client
client.LAUNCHER = {str(STAND_IN)!r}
worker = client.Client()
worker.submit(("echo", 0)).result()
worker.submit("hang")
if {fork} and not os.fork():
    sys.stdin.read()
    os._exit(0)
print(worker.pid, flush=True)
os.kill(os.getpid(), 9)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=STAND_IN.parents[2], **pipes) as run:
        pid = str(int(run.stdout.readline()))

        def gone():
            state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout
            return state.strip()[:1] in (b"", b"Z")

        until(gone)


def test_a_model_that_does_not_load_is_reported(stand_in):
    with Client(model="nowhere") as client:
        with pytest.raises(BadMotionError, match="No model at nowhere"):
            client.submit(("echo", 1)).result()
        assert client.state == "failed"


def test_a_python_that_does_not_exist_is_reported(tmp_path):
    with pytest.raises(BadMotionError, match="Could not start"):
        Client(python=tmp_path).usual_seconds("walk").result()


def test_output_that_is_no_message_is_refused(tmp_path, monkeypatch):
    (tmp_path / "other.py").write_text("print('Welcome to some other program entirely')")
    monkeypatch.setattr(client_module, "LAUNCHER", tmp_path / "other.py")
    with pytest.raises(BadMotionError, match="Welcome to"):
        Client().submit(("echo", 1)).result()


@pytest.mark.parametrize(
    ("fault", "advice"), [("no such DLL", "another Python"), ("[WinError 126] DLL", "Visual C")]
)
def test_a_broken_torch_is_named(tmp_path, monkeypatch, fault, advice):
    monkeypatch.delenv("BAD_MOTION_PYTHON", raising=False)
    (tmp_path / "torch.py").write_text(f"raise OSError({fault!r})")
    with pytest.raises(BadMotionError, match=f"don't load.*DLL.*{advice}"):
        Client(libraries=tmp_path).usual_seconds("walk").result()


def test_the_real_worker_gives_the_generators_motion(generator):
    request = Request((Block("a person walks", 0, 40, 3),), constraints=(Waypoint(39, 0.2, 1.5),))
    with Client(device="cpu", python=sys.prefix) as client:
        (motion,) = client.run([request]).result()
        brief = client.run([Request((Block("jump", 10, 14),), source=motion)])
        assert brief.result() and "too short" in brief.warnings[0]
        assert client.usual_seconds("walk").result() == generator.usual_seconds("walk")
        with pytest.raises(BadMotionError, match="too long"):
            client.check([Request((Block("walk " * 100, 0, 40),))]).result()
    np.testing.assert_allclose(motion.joints, generator.run([request])[0].joints, atol=1e-4)
