"""CuPy's streams and pools, threads, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lockstep as cp


def test_events_time_pending_work(device):
    start, end = cp.cuda.Event(), cp.cuda.Event()
    with cp.cuda.Device(0), cp.cuda.Stream(non_blocking=True) as stream:
        assert cp.cuda.get_current_stream() is stream
        start.record()
        a = cp.sin(cp.arange(100_000.0))
        before = cp.stats()
        end.record(stream)
    assert cp.stats().launches + cp.stats().operations_interpreted > before.launches + before.operations_interpreted
    cp.cuda.Stream.null.synchronize()
    assert end.done and cp.cuda.get_elapsed_time(start, end) > 0 and a.device == device
    assert cp.get_array_module(1, a) is cp and cp.get_array_module(a.get()) is np


def test_memory_pool(device):
    pool = cp.get_default_memory_pool()
    cp.cuda.set_allocator(cp.cuda.MemoryPool().malloc)
    pool.free_all_blocks()
    before = pool.used_bytes()
    a = cp.eval(cp.arange(2**20))
    assert pool.total_bytes() >= pool.used_bytes() >= before + a.nbytes
    pool.set_limit(size=pool.total_bytes() + 2**22)
    try:
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            cp.eval(cp.arange(2**26))
    finally:
        pool.set_limit(0)
    del a
    assert pool.used_bytes() == before


def test_fuse_changes_nothing(device):
    assert cp.fuse()(cp.fuse(lambda x: x * x))(cp.arange(3)).tolist() == [0, 1, 4]


def test_a_missing_device_is_an_error():
    with pytest.raises(cp.DeviceError):
        cp.Device(99)


def test_threads_share_arrays(device):
    shared, rows = cp.arange(1000), cp.zeros((8, 3), int)

    def work(k):
        own = shared * k
        for step in range(300):
            own += 1
            if step % 30 == 0:
                rows[k] += int(own[1])
            borrowed = cp.from_dlpack(np.ones(2))
        return int(own.sum()) + int(borrowed.sum())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [499_500 * k + 300_002 for k in range(8)]
    assert rows.tolist() == [[10 * k + 1360] * 3 for k in range(8)]


def endless_plain_loop(x):
    while True:
        x = cp.sin(x) + 1


def endless_explicit_loop(x):
    cp.repeat(10**15, lambda x: cp.sin(x) + 1, x)


def endless_stencil(x):
    cp.repeat(10**15, lambda x: cp.sin(x[::-1]) + 1, x)


@pytest.mark.parametrize("work", [endless_plain_loop, endless_explicit_loop, endless_stencil])
def test_another_thread_runs_and_interrupts(compiled, work):
    """The timer is a Python thread, so it fires only if the GIL is released."""
    x = cp.zeros(2**16, cp.float32)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    before, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        work(x)
    signal.signal(signal.SIGINT, before)
    assert float(x.sum()) == 0
    assert time.monotonic() - start < 30


def test_ctrl_c_ends_a_script_whose_while_loop_never_does():
    script = """
import signal, threading
import lockstep as cp
x = cp.while_loop(lambda x: x < 9, cp.sin, cp.zeros(100_000, device="cpu"))
threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
x.get()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False)
    assert ended.returncode == -signal.SIGINT and "KeyboardInterrupt" in ended.stderr


def test_the_interpreter_ends_while_daemon_threads_compute(device):
    script = f"""
import threading, time
import lockstep as cp
cp.set_default_device("{device}")
def work(x):
    while True:
        x = cp.sin(x)
        float(x.sum()), x.get(), x[x > 0], x[[0, 1]], cp.synchronize()
for size in (10, 10_000):
    threading.Thread(target=work, args=(cp.ones(size),), daemon=True).start()
time.sleep(0.2)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_the_interpreter_ends_while_daemon_threads_have_more_to_compile(device, tmp_path):
    script = f"""
import threading, time
import lockstep as cp
cp.set_default_device("{device}")
recorded = threading.Barrier(4)
def work(dtype):
    x = cp.ones(100, dtype)
    pending = x[x > 0], cp.sort(x)
    recorded.wait()
    cp.synchronize()
cp.eval(cp.ones(3))
for dtype in ("float32", "float64", "int32"):
    threading.Thread(target=work, args=(dtype,), daemon=True).start()
recorded.wait()
time.sleep(0.02)
"""
    empty_cache = {**os.environ, "LOCKSTEP_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", script]
    ended = subprocess.run(command, env=empty_cache, capture_output=True, text=True, timeout=60, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_the_lines_that_set_up_a_cupy_script(device):
    cp.cuda.set_allocator(None)
    cp.cuda.set_pinned_memory_allocator(cp.cuda.PinnedMemoryPool().malloc)
    assert cp.get_default_pinned_memory_pool().n_free_blocks() == 0
    assert cp.cuda.device.Device(np.int64(0)) == device and cp.cuda.stream.get_current_stream() is cp.cuda.Stream.null
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError):
        cp.cuda.Device(99)


def test_a_with_block_belongs_to_its_thread():
    before, inside = cp.default_device(), threading.Barrier(3)

    def device_within(name):
        with cp.Device(name):
            inside.wait()
            made = cp.ones(1).device
            inside.wait()
        return made, cp.default_device()

    with ThreadPoolExecutor(2) as pool:
        results = pool.map(device_within, ["reference", "cpu"])
        inside.wait()
        meanwhile = cp.default_device()
        inside.wait()
        assert list(results) == [("reference", before), ("cpu", before)]
    assert meanwhile == cp.default_device() == before

    with cp.Device("cpu"):
        cp.set_default_device("reference")
        assert cp.ones(1).device == "reference"
    assert cp.default_device() == before
