"""Long runs: checkpoints, signals and progress bars."""

import os
import pty
import random
import re
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

import lockstep as ls
from file_support import read, write

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")


RUN = """
import signal, sys, lockstep as ls
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has a job in the background ignore it
ls.random.seed(1)
u, rng, t = ls.zeros((20, 30), ls.float32), ls.random.default_rng(2), 0.0
run = ls.Checkpoint(sys.argv[1], globals(), ["u", "rng", "t"], seconds=float(sys.argv[3]))
first = run.step
try:
    for step in run.steps(int(sys.argv[2])):
        u[1:] += 0.25 * (u[:-1] - u[1:]) + rng.standard_normal((19, 30), ls.float32) * t
        u = u * 0.5 + ls.random.rand(30).astype(ls.float32)
        t += 1e-3
        if step == first + 1:
            print("running", flush=True)
except KeyboardInterrupt:
    sys.exit(3)
ls.save("result", u)
"""


def start(file, steps, seconds, device):
    command = [sys.executable, "-c", RUN, file, str(steps), str(seconds)]
    return subprocess.Popen(
        command,
        env=os.environ | {"LOCKSTEP_DEVICE": device},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def saved_step(file="run.npz"):
    with np.load(file) as archive:
        return int(archive["lockstep/step"])


def test_a_run_that_is_stopped_in_every_way_ends_with_the_same_bits():
    stops = [(signal.SIGINT, 600, 3), (signal.SIGTERM, 600, -signal.SIGTERM)] + 3 * [(signal.SIGKILL, 0, -9)]
    reached = 0
    for k, (how, seconds, status) in enumerate(stops):
        with start("run.npz", 10**9, seconds, ["reference", "cpu"][k % 2]) as child:
            assert child.stdout.readline() == b"running\n"
            time.sleep(random.uniform(0, 0.01))
            child.send_signal(how)
            assert child.wait(60) == status
            assert how == signal.SIGKILL or f"saved step {saved_step()} in".encode() in child.stderr.read()
        assert saved_step() > reached
        reached = saved_step()
    assert reached - 1 <= saved_step("run.previous.npz") <= reached
    results = []
    for file in ["run.npz", ""]:
        with start(file, reached + 5, 600, "cpu") as child:
            assert child.wait(300) == 0
        results.append(read("result.npy"))
    assert results[0] == results[1] and sorted(os.listdir()) == ["result.npy", "run.npz", "run.previous.npz"]


SIGNALS_ITS_JOB = """#!/bin/sh
case "$*" in *-shared*) [ -e armed ] && rm armed && kill -{name} {whom};; esac
exec {compiler} "$@"
"""
COMPILES_IN_THE_LOOP = """
import signal, sys, lockstep as ls
ls.set_always_compile(sys.argv[1] == "foreground")
signal.signal(signal.SIGINT, signal.default_int_handler)
x = ls.ones(2_000_000, ls.float32)
for step in ls.Checkpoint("run.npz", globals(), ["x"]).steps(2):
    x = x + 1
    x.get()
    ls.synchronize()
"""


@pytest.mark.parametrize("compiles_in", ["foreground", "background"])
@pytest.mark.parametrize(
    ("name", "whom", "step"),
    [("INT", "-$PPID", 1), ("TERM", "-$PPID", 1), ("USR1", "-$PPID", 2), ("TERM", "$PPID $$", 1)],
)
def test_a_signal_to_the_whole_job_spares_the_compiler(name, whom, step, compiles_in):
    os.chmod(write("cxx", SIGNALS_ITS_JOB.format(name=name, whom=whom, compiler=ls.get_host_compiler())), 0o755)
    write("armed", "")
    settings = {"LOCKSTEP_CXX": os.path.abspath("cxx"), "LOCKSTEP_CACHE_LIMIT": "0", "LOCKSTEP_DEVICE": "cpu"}
    command = [sys.executable, "-c", COMPILES_IN_THE_LOOP, compiles_in]
    ended = subprocess.run(command, env=os.environ | settings, start_new_session=True, capture_output=True, check=False)
    assert not os.path.exists("armed") and b"compile" not in ended.stderr
    assert saved_step() == step and np.load("run.npz")["x"][0] == step + 1


def test_variables_come_back_as_what_they_were(device):
    def run(file, steps):
        u = ls.zeros(3, ls.float32)  # written in place, under this name alone
        s = SimpleNamespace(u=u, total=u.sum(), count=0, t=0.0, strong=np.float64(0), odd=False)
        s.rng = ls.random.RandomState(3)
        for _ in ls.Checkpoint(file, s).steps(steps):
            u += s.rng.rand(3).astype(ls.float32) * s.t
            before = s.total
            s.total += u.sum()
            u[0] += before
            s.count, s.t, s.strong, s.odd = s.count + 1, s.t + 0.1, s.strong + 0.1, not s.odd
        return [u.tolist(), float(s.total)] + [(type(each), each) for each in (s.count, s.t, s.strong, s.odd)]

    run("run.npz", 3)
    assert run("run.npz", 6) == run(None, 6)


def test_a_checkpoint_refuses_what_would_not_give_the_same_bits():
    def state(size=3):
        return {"u": ls.zeros(size), "t": 0.0}

    for step in (1, 2):
        ls.Checkpoint("run.npz", state(), parameters="dt=1").save(step)
    for variables, parameters, cause in [
        (state(), "dt=2", "parameters were 'dt=1', and are now 'dt=2'"),
        (state(4), "dt=1", r"its 'u' is float64 of shape \(3,\), and the program's is float64 of shape \(4,\)"),
        (state() | {"v": 1}, "dt=1", "it has no 'v'"),
        ({"t": 0.0}, "dt=1", "it has 'u', which the program does not list"),
    ]:
        with pytest.raises(ValueError, match=f"run.npz: is from another run: .*{cause}"):
            ls.Checkpoint("run.npz", variables, parameters=parameters)

    np.savez("newer.npz", **dict(np.load("run.npz")) | {"lockstep/version": 2})
    np.savez("plain.npz", u=np.zeros(3))
    write("run.npz", read("run.npz")[:-30])
    for name, cause in [
        ("newer", "version 2.*newer"),
        ("plain", "not a checkpoint"),
        ("run", "short.*run.previous.npz"),
    ]:
        with pytest.raises(ls.FormatError, match=cause):
            ls.Checkpoint(name + ".npz", state(), parameters="dt=1")
    with pytest.raises(FileNotFoundError):
        ls.Checkpoint("absent/run.npz", state())

    changing = {"t": 0}
    with pytest.raises(TypeError, match="'t' began as int and is now float"):
        for step in ls.Checkpoint("other.npz", changing).steps(10**9):
            changing["t"] += 0.5
    assert step == 0


def test_a_checkpoint_keeps_no_second_copy(device):
    ls.synchronize()
    before = ls.stats().bytes_in_use
    state = {"u": ls.arange(100_000.0)}
    ls.synchronize()
    for _ in ls.Checkpoint("run.npz", state).steps(4):
        state["u"] = state["u"] + 1
        ls.synchronize()
        in_use = ls.stats().bytes_in_use - before
    assert in_use < 1.5 * state["u"].nbytes


def test_progress_writes_plain_lines_off_a_terminal(capfd):
    for _ in ls.Progress(3):
        pass
    assert capfd.readouterr().err == ""
    for _ in ls.Progress(16, "heat"):
        time.sleep(0.05)
    first, *_, last = capfd.readouterr().err.splitlines()
    assert re.fullmatch(r"heat +\d+% \d+/16, [\d.]+ s left, [\d.]+ steps/s", first)
    assert re.fullmatch(r"heat 100% 16/16, in [\d.]+ s, [\d.]+ steps/s", last)


def test_progress_redraws_one_line_on_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    before = os.dup(2)
    os.dup2(terminal, 2)
    try:
        for _ in ls.Progress(14):
            time.sleep(0.05)
    finally:
        os.dup2(before, 2)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(screen, 9999)
    for each in (screen, terminal, before):
        os.close(each)
    assert shown.count(b"\n") == 1 and b"s left" in shown and re.search(rb"\r100% \[=+\] 14/14, in ", shown)
