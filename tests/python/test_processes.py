"""Lockstep among processes: multiprocessing, a shared kernel cache, and the end of the interpreter."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from support import built


def output_of(folder, device, script, *arguments, **variables):
    """Runs the script with `device` as its default one. It must succeed, and print no warning."""
    (folder / "script.py").write_text(script)
    command = [sys.executable, "-W", "ignore::DeprecationWarning", folder / "script.py", *arguments]
    environment = {**os.environ, "LOCKSTEP_DEVICE": str(device), "LOCKSTEP_ALWAYS_COMPILE": "1", **variables}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


POOL = """
import multiprocessing.pool, sys
import lockstep as cp

def on_the_default_device(k):
    return cp.arange(4) * k

def on_the_cpu(k):
    return int((cp.arange(4, device="cpu") * k).sum())

def inherited(k):
    return int(pending[k])

if __name__ == "__main__":
    method, use = sys.argv[1:]
    pending = cp.eval(cp.arange(4)) + 10 if use == "before" else None
    with multiprocessing.get_context(method).Pool(2) as pool:
        for work in [on_the_cpu, on_the_default_device] + [inherited] * (sys.argv[1:] == ["fork", "before"]):
            try:
                print([int(cp.sum(each)) for each in pool.map_async(work, range(3)).get(100)])
            except (cp.DeviceError, multiprocessing.pool.MaybeEncodingError) as refusal:
                print(refusal)
    print(pending)
"""


def test_forked_workers_have_the_cpu_and_are_told_why_not_the_gpu(launching, tmp_path):
    cpu, default, inherited, parent = output_of(tmp_path, launching, POOL, "fork", "before").splitlines()
    assert (cpu, parent) == ("[0, 6, 12]", "[10 11 12 13]")
    if launching.properties["is_accelerator"]:
        assert all("a forked process cannot use" in each and '"spawn"' in each for each in (default, inherited))
    else:
        assert (default, inherited) == ("[0, 6, 12]", "[10, 11, 12]")


def test_a_result_that_cannot_be_read_does_not_hang_the_pool(tmp_path):
    script = """
import multiprocessing.pool
import lockstep as cp

def past_the_end(k):
    return cp.arange(3)[cp.arange(4) + k]

with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        pool.map_async(past_the_end, [0]).get(60)
    except multiprocessing.pool.MaybeEncodingError as refusal:
        print(refusal)
"""
    assert "an array that cannot be read: IndexError" in output_of(tmp_path, "cpu", script)


def test_a_forked_worker_without_its_gpu_takes_arguments_on_the_cpu(tmp_path):
    script = """
import multiprocessing, warnings
import lockstep as cp

def doubled(a):
    return str(a.device), (a * 2).tolist(), str(warned[0].message)

arguments = [cp.asarray([1, 2])]
with warnings.catch_warnings(record=True, action="ignore", category=DeprecationWarning) as warned:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map_async(doubled, arguments).get(60)[0])
"""
    printed = output_of(tmp_path, "cuda", script, LOCKSTEP_CUDA_DRIVER=built("lib/libmock_driver.so"))
    assert printed.startswith("cpu [2, 4] a pickled array is loaded onto the CPU instead. cuda:0: a forked process")


def test_both_remedies_give_workers_the_device(launching, tmp_path):
    for remedy in [("spawn", "before"), ("fork", "after")]:
        assert output_of(tmp_path, launching, POOL, *remedy).splitlines()[:2] == ["[0, 6, 12]"] * 2


def test_processes_share_a_cache_with_any_name_and_mend_it(compiled, tmp_path):
    odd = tmp_path / 'it\'s "odd", $HOME `id` #1; a\\b'
    odd.mkdir()
    script = "import lockstep as cp; print(cp.sqrt(cp.arange(3.0) * 4).tolist()[1], cp.stats().compiles > 0)"

    def run(name):
        (tmp_path / name).mkdir()
        return output_of(tmp_path / name, compiled, script, LOCKSTEP_CACHE_DIR=str(odd / "cache"), TMPDIR=str(odd))

    with ThreadPoolExecutor(3) as pool:
        assert {"2.0 True\n"} <= set(pool.map(run, "abc")) <= {"2.0 True\n", "2.0 False\n"}
    assert run("warm") == "2.0 False\n"
    for entry in (odd / "cache").glob("*.entry"):
        os.truncate(entry, entry.stat().st_size // 2)
    assert run("damaged") == "2.0 True\n"


def test_the_end_is_silent_with_work_pending_and_arrays_in_globals(device, tmp_path):
    script = """
import atexit
atexit.register(lambda: print(int(x[0])))
import numpy as np
import lockstep as cp

x = cp.zeros(10_000)
for _ in range(3000):
    x += 1
never_read = cp.sin(x), x[x > 1], x.sum(), cp.random.default_rng(1), cp.cuda.Stream(), cp.cuda.Event()
lent, borrowed = cp.ones(3).__dlpack__(), cp.from_dlpack(np.ones(3))
cycle = [cp.eval(x * 2)]
cycle.append(cycle)
np.kept_by_another_module = x + 1
"""
    assert output_of(tmp_path, device, script) == "3000\n"
