"""docs/limits.md: what is at a limit works, and what is past it is refused before any work, with a remedy.

The other limits are tested with their subjects: launches in tests/runtime/, a kernel's own arrays in
test_kernel_errors.py, the sizes that files claim in test_io.py, and PTX and binaries in tests/inspect/.
"""

import contextlib
import functools
import os
import subprocess

import numpy as np
import pytest

import lockstep as ls
from lockstep import cuda
from support import built


@contextlib.contextmanager
def refused(words, error=ValueError):
    ls.synchronize()
    ls.reset_stats()
    with pytest.raises(error, match=words):
        yield
    counts = ls.stats()
    assert (counts.launches, counts.kernels_loaded, counts.operations_interpreted) == (0, 0, 0)


def nested(item, depth, kind=list):
    for _ in range(depth):
        item = kind([item])
    return item


def of_rank(rank):
    return ls.ones((1,) * rank)


@pytest.mark.parametrize(
    "make",
    [
        of_rank,
        lambda rank: ls.asarray(np.ones((1,) * rank)),
        lambda rank: ls.ones(1).reshape((1,) * rank),
        lambda rank: ls.broadcast_to(ls.ones(1), (1,) * rank),
        lambda rank: ls.array(1.0, ndmin=rank),
        lambda rank: ls.tile(ls.ones(1), (1,) * rank),
        lambda rank: ls.expand_dims(of_rank(rank - 1), 0),
        lambda rank: ls.stack([of_rank(rank - 1)]),
        lambda rank: of_rank(rank - 1)[None],
        lambda rank: of_rank(rank - 1)[ls.zeros((1, 1), int)],
        lambda rank: ls.take(of_rank(rank - 1), ls.zeros((1, 1), int), 0),
        lambda rank: ls.tensordot(of_rank(rank - 16), of_rank(16), 0),
        lambda rank: ls.multiply.outer(of_rank(rank - 16), of_rank(16)),
        lambda rank: ls.einsum("...,ab->...ab", of_rank(rank - 2), of_rank(2)),
        lambda rank: ls.random.default_rng(1).random((1,) * rank),
    ],
)
def test_rank(make):
    assert make(32).get().shape == (1,) * 32
    with refused("at most 32 axes, not 33; join some", (ValueError, IndexError)):
        make(33)


@pytest.mark.parametrize("make", [ls.asarray, ls.block, ls.negative, ls.sort, lambda a: ls.where(a, 1, 2)])
def test_the_depth_of_lists(make):
    assert make(nested(1, 32)).shape == make(nested(ls.ones(()), 32)).shape == (1,) * 32
    endless = []
    endless += [endless, endless]
    for lists in (nested(1, 33), nested(1, 100_000), endless):
        with refused("at most 32 axes, and these lists are nested deeper; see whether one holds itself"):
            make(lists)


def test_size():
    one = ls.ones(1, bool)
    largest = ls.broadcast_to(one, (2**28, 2**28))
    assert largest.size == 2**56 and largest[-1, -1]
    for make in (
        lambda: ls.broadcast_to(one, 2**56 + 1),
        lambda: ls.empty((2**32, 2**32)),
        lambda: largest[..., None] & ls.ones(2, bool),
        lambda: ls.concatenate([largest] * 200),
        lambda: ls.repeat(largest, 2**20, 0),
        lambda: ls.tile(largest, (2**40, 1)),
        lambda: ls.pad(largest, 1),
    ):
        with refused(r"2\^56 elements; (check|work on)"):
            make()


def test_the_operands_of_einsum():
    def product(count):
        return ls.einsum(",".join("i" * count), *[ls.asarray([1, -1])] * count)

    assert product(64) == 2
    with refused("at most 64 operands, not 65; contract them in groups"):
        product(65)


@pytest.mark.parametrize(
    "loop", [lambda body, x: ls.repeat(1, body, x), lambda body, x: ls.while_loop(lambda y: y < 1, body, x)]
)
def test_the_depth_of_loops(compiled, loop):
    def nest(x, depth):
        return loop(lambda y: nest(y, depth - 1), x) if depth else x + 1

    start = ls.eval(ls.zeros(2))
    assert nest(start, 32).tolist() == [1, 1]
    with refused("nested 32 deep; write the outer ones as plain loops"):
        nest(start, 33)


@cuda.jit
def count(out, items):
    out[0] = len(items)


def test_the_arguments_of_a_kernel(launching):
    out = ls.zeros(1, int)
    count[1, 1](out, (nested(0, 31, tuple), *range(253)))
    assert out[0] == 254
    for items in (tuple(range(255)), tuple(range(100_000)), (of_rank(32),) * 8):
        with refused("4096 bytes; put the numbers in an array"):
            count[1, 1](out, items)
    for depth in (33, 100_000):
        with refused("nested 32 deep; pass their items"):
            count[1, 1](out, nested(0, depth, tuple))


def test_a_long_message_loses_its_values_and_says_so(launching, capsys):
    code = f'__global__ void say(int n) {{ printf("{"." * 464}%d\\n", n); }}'
    ls.RawKernel(code, "say")((1,), (1,), (7,))
    assert "a message holds 464 bytes at most" in capsys.readouterr().out


def test_the_name_of_a_member(tmp_path):
    file, longest = tmp_path / "a.npz", "n" * 65_531
    ls.savez(file, **{longest: ls.ones(1)})
    with pytest.raises(ValueError, match="65531 bytes.*; choose a shorter"):
        ls.savez(file, **{longest + "n": ls.ones(1)})
    with np.load(file) as kept:
        assert kept.files == [longest]


def test_the_size_of_ptx(tmp_path):
    file = tmp_path / "sparse.ptx"
    file.write_text(".version 8.4\n")
    os.truncate(file, 2**30 + 1)
    ended = subprocess.run([built("bin/lockstep"), "ptx", "explain", file], capture_output=True, text=True, check=False)
    assert ended.returncode == 2 and "too many for PTX; give a file of one module" in ended.stderr


def heat(u):
    for _ in range(20):
        u[1:-1] += 0.1 * (u[2:] + u[:-2] - 2 * u[1:-1])
    return u


GROWING = {
    "an expression": lambda n: (ls.sin(ls.arange(1000.0 * n)) ** 2).cumsum(),
    "a stencil": lambda n: heat(ls.arange(1000.0 * n)),
    "a sort": lambda n: ls.sort(-ls.arange(1000 * n)),
    "a scatter": lambda n: ls.bincount(ls.arange(1000 * n) // 3, ls.ones(1000 * n)),
    "many operands": lambda n: ls.concatenate([ls.asarray([k] * 100) for k in range(n)]),
    "a long program": lambda n: functools.reduce(lambda a, _: ls.cumsum(a) % 7, range(n), ls.arange(1000)),
}


@pytest.mark.parametrize("name", GROWING)
def test_ten_times_the_size_costs_in_proportion(compiled, name):
    def costs(n):
        ls.synchronize()
        ls.reset_stats()
        before = ls.stats().bytes_in_use
        ls.eval(GROWING[name](n)).device.synchronize()
        return ls.stats().peak_bytes_in_use - before, ls.stats().launches, ls.stats().kernels_loaded

    (memory, launches, _), (more_memory, more_launches, new_kernels) = costs(300), costs(3000)
    assert 0 < more_memory <= 11 * memory and more_launches <= 11 * launches and new_kernels <= 3
