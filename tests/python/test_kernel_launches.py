"""Arguments, caches, the checker and the inspector."""

import linecache
import os
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pytest

import lockstep as ls
from lockstep import cuda
from support import DTYPES, assert_same_bits, built, noise


@cuda.jit
def scale(source, factor, target):
    i, j = cuda.grid(2)
    if i < target.shape[0] and j < target.shape[1]:
        target[i, j] = factor * source[i, j]


def run_script(folder, text, **settings):
    path = folder / "script.py"
    path.write_text("import numpy as np, lockstep as ls\nfrom lockstep import cuda\n" + textwrap.dedent(text))
    search = os.pathsep.join(sys.path)
    environment = {**os.environ, "PYTHONPATH": search, "LOCKSTEP_DEVICE": "cpu", **settings}
    return subprocess.run(
        [sys.executable, path], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )


def ptx_of(kernel, *arguments):
    try:
        return kernel.inspect_ptx(*arguments)
    except ls.CompileError as error:
        if "no NVRTC was found" not in str(error):
            raise
        pytest.skip("there is no NVRTC")


def test_views(launching):
    host = noise((8, 8))
    a = cuda.to_device(host)
    scale[1, (8, 8)](a[:4, ::2].T, a[7, 7], a[:3:-1, 1::2])
    host[:3:-1, 1::2] = host[7, 7] * host[:4, ::2].T
    assert_same_bits(a, host)


def test_numbers_of_every_type(launching):
    @cuda.jit
    def keep(values, floats, last):
        floats[:] = values[:-2]
        last[:] = values[-2:]

    values = tuple(noise((), each, seed=3)[()] for each in DTYPES)
    floats, last = ls.zeros(len(values) - 2), ls.zeros(2, complex)
    keep[1, 1](values, floats, last)
    assert (floats.tolist(), last.tolist()) == ([*map(float, values[:-2])], [*map(complex, values[-2:])])


def test_numpy_arrays_are_copied_in_and_back_and_a_loop_warns_once(launching):
    source, target = noise((4, 4)), np.zeros((4, 8))
    source.flags.writeable = False
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scale[1, (8, 8)](source, 2.0, target[:, ::2])
        assert_same_bits(target[:, ::2], 2 * source)
        assert not caught
        for _ in range(8):
            scale[1, (8, 8)](target, 2.0, target)
    assert_same_bits(target[:, ::2], 512 * source)
    assert [(each.category, each.filename) for each in caught] == [(cuda.PerformanceWarning, __file__)]


@cuda.jit
def write_then_read(a, b, out):
    before = b[0]
    a[0] = 2
    out[0], out[1] = before, b[0]
    b[-1] = 3


@pytest.mark.filterwarnings("ignore::lockstep.cuda.PerformanceWarning")
@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a, a[:]),
        lambda a: (a[4::-2], a[4:]),
        lambda a: (a[::2], a[1::2]),
        lambda a: (a[1:], a.view(np.int32)[2:-1]),
        lambda a: (a.view(np.uint8)[9:], a[1:]),
        lambda a: (a, a.view(np.int64)),
    ],
)
def test_views_of_one_numpy_array_share_memory_in_the_kernel(launching, views):
    got, want = ((np.arange(1.0, 7), np.zeros(2)) for _ in range(2))
    write_then_read[1, 1](*views(got[0]), got[1])
    write_then_read.py_func(*views(want[0]), want[1])
    assert_same_bits(got, want)


def test_any_byte_but_zero_is_true(launching):
    @cuda.jit
    def work(mask, out):
        i = cuda.grid(1)
        out[:, i] = mask[i], not mask[i], mask[i] == mask[1], mask[i] & True, sum(mask)

    raw = np.array([0, 1, 2, 255], np.uint8)
    for mask in (raw.view(bool), ls.asarray(raw).view(bool)):
        out = ls.zeros((5, 4), int)
        work[1, 4](mask, out)
        assert out.T.tolist() == [[0, 1, 0, 0, 3]] + [[1, 0, 1, 1, 3]] * 3
        assert ls.ElementwiseKernel("bool m", "int64 y", "y = m + 2 * !m")(mask).tolist() == [2, 1, 1, 1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_new_arrays_and_copies_keep_the_memory_order(launching, axes):
    host = noise((2, 3, 4)).transpose(axes)
    a = cuda.device_array_like(host)
    a.copy_to_device(np.ascontiguousarray(host))
    assert_same_bits(a.copy_to_host(), host)
    assert cuda.to_device(a) is a
    likes = [make(a) for make in (cuda.device_array_like, cuda.pinned_array_like, cuda.mapped_array_like)]
    made = [
        make(host.shape, float, host.strides) for make in (cuda.device_array, cuda.pinned_array, cuda.managed_array)
    ]
    for each in (a, a.copy_to_host(), cuda.to_device(host, copy=False), *likes, *made):
        assert each.strides == host.strides


def test_to_device_keeps_the_memory_order(launching):
    for axes in ((2, 1, 0), (1, 2, 0)):
        host = noise((2, 3, 4)).transpose(axes)
        assert cuda.to_device(host).strides == host.strides


def test_anything_with_dlpack_is_shared(launching):
    class Foreign:
        def __init__(self, held):
            self.__dlpack__, self.__dlpack_device__ = held.__dlpack__, held.__dlpack_device__

    target = ls.zeros((4, 4))
    scale[1, (8, 8)](Foreign(ls.ones((4, 4))), 3.0, Foreign(target))
    assert (target == 3).all()


def test_new_values_and_sizes_compile_nothing(launching):
    scale[1, (8, 8)](ls.ones((4, 4)), 2.0, ls.zeros((4, 4)))
    arrays = [cuda.to_device(np.ones((size, size))) for size in range(2, 8)]
    ls.synchronize()
    ls.reset_stats()
    for factor, each in enumerate(arrays):
        scale[1, (8, 8)](each, float(factor), each)
    ls.synchronize()
    assert (ls.stats().launches, ls.stats().compiles) == (6, 0)
    assert [each.get()[-1, -1] for each in arrays] == list(range(6))


def test_streams_events_and_copies(launching):
    with cuda.gpus[0]:
        assert cuda.get_current_device().MAX_THREADS_PER_BLOCK == 1024
        assert 0 < cuda.current_context().get_memory_info().free
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    host = cuda.pinned_array((4, 4))
    host[...] = 1
    with stream.auto_synchronize():
        a = cuda.to_device(host, stream=stream)
        start.record(stream)
        scale[1, (8, 8), stream](a, 5.0, a)
        end.record(stream)
        a.copy_to_host(host, stream=stream)
    assert (host == 5).all() and cuda.event_elapsed_time(start, end) >= 0


def test_kernels_of_one_name_have_shared_arrays_of_their_own(launching):
    for size in (32, 8192):

        @cuda.jit
        def work(out):
            first, second = cuda.shared.array(size, np.int16), cuda.shared.array(size, np.int16)  # noqa: B023
            first[:], second[:] = 1, 2
            cuda.syncthreads()
            for i in range(len(first)):
                out[0] += first[i] * second[i]

        out = ls.zeros(1)
        work[1, 1](out)
        assert out[0] == 2 * size


def test_a_notebooks_cell(launching, capsys, monkeypatch):
    """As IPython runs one: the source is only in `linecache`, and `sys.stdout` is no file."""
    name, cell = "<cell 1>", "@cuda.jit\ndef hello():\n    if cuda.threadIdx.x < 2: print('from', cuda.grid(1))\n"
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    eval(compile(cell + "hello[2, 32]()\nprint('after')", name, "exec"), {"cuda": cuda})
    assert capsys.readouterr().out == "from 0\nfrom 1\nfrom 32\nfrom 33\nafter\n"


def test_without_a_compiler_a_launch_says_what_to_install(tmp_path):
    script = "@cuda.jit\ndef idle(): pass\nidle[1, 32]()"
    result = run_script(tmp_path, script, LOCKSTEP_CXX="absent-compiler")
    assert "CompileError" in result.stderr and "apt install g++" in result.stderr


def test_the_checker_reports_at_the_python_line(tmp_path):
    built("lib/liblockstep-check.so")
    script = """
        @cuda.jit(device=True)
        def following(a, i):
            return a[i + 1]
        @cuda.jit
        def reverse(a, mistake):
            tile, i = cuda.shared.array(32, a.dtype), cuda.threadIdx.x
            tile[i] = a[i]
            if mistake != 1:
                cuda.syncthreads()
            a[i] = tile[-1 - i] if i > 15 or mistake != 1 else 0
            if mistake == 2:
                tile[i] = following(a, 31)
        for mistake in range(3):
            a = ls.arange(32.0)
            reverse[1, 32](a, mistake)
            print(a[31])
    """
    result = run_script(tmp_path, script, LOCKSTEP_CHECK="1")
    assert (result.returncode, result.stdout) == (66, "0.0\n0.0\n")
    assert [line for line in result.stderr.splitlines() if ": error: " in line] == [
        "script.py:13: error: data race on shared memory in kernel reverse",
        "script.py:6: error: out-of-bounds access in kernel reverse",
    ]
    for words in (
        "same place at script.py:10",
        "variable 'tile",
        "cuda.syncthreads()",
        "index 32",
        "called from script.py:15",
    ):
        assert words in result.stderr


def test_the_inspector_explains_the_ptx(tmp_path):
    a = ls.zeros((4, 4), np.float32)
    (tmp_path / "scale.ptx").write_text(ptx_of(scale, a, np.float32(2), a))
    report = subprocess.check_output([built("bin/lockstep"), "ptx", "explain", tmp_path / "scale.ptx"], text=True)
    assert "lockstep_entry" in report and "global" in report


def test_a_gpus_driver_gets_the_bytes_that_the_ptx_declares(tmp_path):
    ptx_of(scale, ls.zeros((4, 4)), 2.0, ls.zeros((4, 4)))
    script = r"""
        import ctypes, os, re, struct
        @cuda.jit
        def work(a, small, pair, nothing, total):
            a[0, 0] = small + pair[0] + pair[1].imag + total
        a, total = (ls.from_dlpack(cuda.to_device(each)) for each in (np.zeros((4, 6), "f"), np.ones(())))
        arguments = a[1:, ::-2], np.int8(-3), (0.5, 1 + 2j), None, total
        want = [struct.pack("P4q", a.data.ptr + 44, 3, 3, 6, -2), b"\xfd", struct.pack("d", 0.5)]
        want += [struct.pack("2d", 1, 2), struct.pack("Pq", total.data.ptr, 1)]
        entry = re.search(r"\.entry lockstep_entry\((.*?)\)", work.inspect_ptx(*arguments), re.S)[1]
        sizes = [int(bits) // 8 * int(count or 1) for bits, count in re.findall(r"\.[buf](\d+) \w+(?:\[(\d+))?", entry)]

        @ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_uint), ctypes.POINTER(ctypes.c_void_p))
        def on_launch(shape, addresses):
            print(shape[:7], [ctypes.string_at(addresses[at], size) for at, size in enumerate(sizes)] == want)
        hook = ctypes.c_void_p.in_dll(ctypes.CDLL(os.environ["LOCKSTEP_CUDA_DRIVER"]), "mock_on_launch")
        hook.value = ctypes.cast(on_launch, ctypes.c_void_p).value
        work[(2, 3), (8, 4, 2), 0, 48](*arguments)
    """
    result = run_script(tmp_path, script, LOCKSTEP_DEVICE="cuda", LOCKSTEP_CUDA_DRIVER=built("lib/libmock_driver.so"))
    assert result.stdout == "[2, 3, 1, 8, 4, 2, 48] True\n", result.stderr
