"""The examples in two processes on two cores, compared with the program without MPI on one. Needs the target `simulations`."""

import os
import re
import statistics
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/bin"
RUNS = 5
WORK = {"boris": "-n 2e6 -s 2000", "heat": "-n 4096 -s 240", "pic": "-g 128 -n 16 -s 40"}


def timed(command: list[str]) -> tuple[float, str]:
    """The milliseconds that the program reports for its steps, and its checksum."""
    settings = dict(each.split("=", 1) for each in (ROOT / "tests/mpi/launch.env").read_text().split())
    environment = os.environ | settings | {"LOCKSTEP_DEVICE": "cpu"}
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"\(([\d.]+) ms\)", output)[0]), re.findall(r"checksum (\w+)", output)[0]


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2 or not (PROGRAMS / "boris_mpi").exists():
        print("Processes: skipped, for want of two cores or of build/bin/boris_mpi")
        return
    print(f"Processes, each held to one core: the median of {RUNS} runs, taken in turns after one that compiles")
    for name, options in WORK.items():
        alone = ["taskset", "-c", str(cores[0]), str(PROGRAMS / name), *options.split()]
        first, second = (
            ["-n", "1", "taskset", "-c", str(k), f"{PROGRAMS / name}_mpi", *options.split()] for k in cores
        )
        runs = [(timed(alone), timed(["mpiexec", *first, ":", *second])) for _ in range(RUNS + 1)][1:]
        if len({checksum for pair in runs for _, checksum in pair}) != 1:
            raise SystemExit(f"{name}: the checksums differ: {runs}")
        one, two = (statistics.median(pair[k][0] for pair in runs) for k in (0, 1))
        print(f"  {name + ' ' + options:28} one {one:8.1f} ms   two {two:8.1f} ms   {one / two:.2f} times as fast")


if __name__ == "__main__":
    main()
