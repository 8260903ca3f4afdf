"""Times the ten programs of programs.py on Lockstep and its peers, and checks that their answers agree.

Each library runs in processes of its own, and Lockstep starts each with an empty kernel cache. Set-up is not timed.
A speed-up is the peer's best warm time over Lockstep's.
"""

import argparse
import functools
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy

import programs

PEERS = {"gpu": ["lockstep", "cupy", "jax", "hand"], "cpu": ["lockstep", "numpy", "jax"]}
ARRAY_MODULES = {"jax": "jax.numpy", "hand": "cupy"}
PROGRAM_MODULES = {"jax": "jax_twins", "hand": "hand_cuda"}
# The columns of programs.SIZES.
COLUMNS = [("gpu", "large"), ("gpu", "small"), ("cpu", "large"), ("cpu", "small")]
# Warm runs end at either limit.
WARM_RUNS, WARM_SECONDS = 5, 0.25


class Figures(NamedTuple):
    warm: float
    first: float
    peak_bytes: int | None
    answer: float


Table = dict[str, dict[str, Figures]]  # by case, then by library


def time_runs(run: Callable[[], Any], compiles: bool) -> tuple[list[float], float]:
    """The time of each run, and the norm of the result. One long run is enough for a library that compiles nothing."""
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        warm = times[1:] if compiles else times
        if len(warm) == WARM_RUNS or sum(warm) > WARM_SECONDS:
            return times, float(numpy.linalg.norm(result.get() if hasattr(result, "get") else numpy.asarray(result)))
        del result  # it would count towards the next run's peak


def measure_case(library: str, program: Callable[..., Any], n: int, steps: int) -> Figures:
    xp = importlib.import_module(ARRAY_MODULES.get(library, library))

    def wait(result: Any) -> Any:
        if library == "jax":
            result.block_until_ready()
        elif library != "numpy":
            xp.cuda.Stream.null.synchronize()
        return result

    run = program(xp, n, steps)
    wait(xp.zeros(1))
    if library == "lockstep":
        xp.reset_stats()
    times, answer = time_runs(lambda: wait(run()), compiles=library != "numpy")
    peak = None
    if library == "lockstep":
        peak = xp.stats().peak_bytes_in_use
    elif library == "jax":  # its allocator's peak cannot be reset, and a CPU has none
        plan = run.func.lower(*run.args).compile().memory_analysis()
        peak = plan.argument_size_in_bytes + plan.output_size_in_bytes + plan.temp_size_in_bytes
    return Figures(min(times[1:] or times), times[0], peak, answer)


def measure(options: argparse.Namespace) -> Iterator[tuple[str, Figures]]:
    """Runs one library's programs at one size, in this process."""
    library = options.libraries
    module: Any = importlib.import_module(PROGRAM_MODULES.get(library, "programs"))
    if library == "jax":  # the same as its own, but with the function and the arguments in reach
        module.compiled = lambda function, *arguments: functools.partial(module.jax.jit(function), *arguments)
    for program, sizes in programs.SIZES.items():
        name = program.__name__
        if hasattr(module, name) and (name in options.programs or not options.programs):
            n, steps = sizes[COLUMNS.index((options.device, options.size))]
            yield f"{name} {n} x{steps}", measure_case(library, getattr(module, name), n, steps)


def collect(device: str, libraries: list[str], size: str, names: list[str]) -> Table:
    settings = {"LOCKSTEP_DEVICE": "cpu", "JAX_PLATFORMS": "cpu"} if device == "cpu" else {}
    table: Table = {}
    for library in libraries:
        command = [sys.executable, __file__, device, library, *names, "--size", size, "--json"]
        with tempfile.TemporaryDirectory() as cache:
            lines = subprocess.check_output(command, env=os.environ | settings | {"LOCKSTEP_CACHE_DIR": cache})
        for case, figures in map(json.loads, lines.splitlines()):
            table.setdefault(case, {})[library] = Figures(*figures)
    return table


def print_table(title: str, table: Table) -> None:
    def values(library: str, field: str, unit: float) -> dict[str, float]:
        found = {case: getattr(row[library], field) for case, row in table.items() if library in row}
        return {case: value / unit for case, value in found.items() if value is not None}

    libraries = list(dict.fromkeys(library for row in table.values() for library in row))
    warm = {library: values(library, "warm", 1e-3) for library in libraries}
    ours = warm.get("lockstep", {})
    groups = {
        "warm, ms": warm,
        "speed-up over": {
            peer: {case: warm[peer][case] / ours[case] for case in ours if case in warm[peer]}
            for peer in libraries
            if peer != "lockstep"
        },
        "first run, ms": {each: values(each, "first", 1e-3) for each in libraries if each in ("lockstep", "jax")},
        "peak, MiB": {library: values(library, "peak_bytes", 2**20) for library in libraries},
    }
    lines = [f"{each:32}" for each in (title, "", *table, "geometric mean")]
    for heading, group in groups.items():
        for library, column in group.items():
            if column:
                mean = statistics.geometric_mean(column.values()) if heading == "speed-up over" else None
                cells = [library, *("" if each is None else f"{each:.2f}" for each in (*map(column.get, table), mean))]
                lines[1:] = [f"{line} {cell:>8}" for line, cell in zip(lines[1:], cells, strict=True)]
        if any(group.values()):
            lines[0] += f" {heading}"
            width = max(map(len, lines))
            lines = [f"{line:{width}} |" for line in lines]
    print(*lines, sep="\n", end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", choices=PEERS, help="by default, that of Lockstep's default device")
    parser.add_argument("libraries", nargs="?", help="such as lockstep,cupy,jax,hand,numpy; by default, all installed")
    parser.add_argument("programs", nargs="*", help="by default, all")
    parser.add_argument("--size", choices=["large", "small"], help="by default, both")
    parser.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.json:
        for line in measure(options):
            print(json.dumps(line))
        return
    if unknown := set(options.programs) - {program.__name__ for program in programs.SIZES}:
        parser.error(f"no program is called {' or '.join(sorted(unknown))}")

    device = options.device
    if not device:
        device = "gpu" if importlib.import_module("lockstep").default_device().properties["is_accelerator"] else "cpu"
    installed = [each for each in PEERS[device] if importlib.util.find_spec("cupy" if each == "hand" else each)]
    libraries = options.libraries.split(",") if options.libraries else installed
    disagreements = []
    for size in [options.size] if options.size else ["large", "small"]:
        table = collect(device, libraries, size, options.programs)
        print_table(f"{size}, on the {device.upper()}", table)
        for case, row in table.items():
            answers = {library: figures.answer for library, figures in row.items()}
            if not numpy.allclose(list(answers.values()), next(iter(answers.values())), rtol=1e-6, atol=0):
                disagreements.append(f"{case}: the answers differ: {answers}")
    if disagreements:
        sys.exit("\n".join(disagreements))


if __name__ == "__main__":
    main()
