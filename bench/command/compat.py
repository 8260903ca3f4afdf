"""`lockstep compat` beside `cuobjdump`: whether they list the same modules, and what each costs.

python bench/command/compat.py build/bin/lockstep /usr/local/cuda/lib64/*.{so,a}
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

Listing = Counter[tuple[str, str]]


def measure(command: list[str]) -> tuple[str, float, int]:
    """The output, and of five runs the median seconds and the most resident bytes."""
    seconds, resident = [], []
    for _ in range(5):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        resident.append(os.wait4(child.pid, 0)[2].ru_maxrss * 1024)
        seconds.append(time.perf_counter() - start)
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return output, statistics.median(seconds), max(resident)


def visible_to_cuobjdump(modules: list[dict[str, str]]) -> Listing:
    """It does not look among ordinary data, and its list leaves out the suffix f."""
    seen = (each for each in modules if each["role"] != "embedded" and each["kind"] != "lto_ir")
    return Counter(("ptx" if each["kind"] == "ptx" else "cubin", each["target"].rstrip("f")) for each in seen)


def main(lockstep: str, files: list[str]) -> int:
    disagreements = 0
    for file in files:
        report, ours, resident = measure([lockstep, "compat", file, "--json"])
        names, theirs, _ = measure(["cuobjdump", "-all", "-lelf", "-lptx", file])
        modules = json.loads(report)["modules"] if report else []
        listed: Listing = Counter((kind, target) for target, kind in re.findall(r"\.(sm_\d+a?)\.(cubin|ptx)", names))
        agrees = listed == visible_to_cuobjdump(modules)
        disagreements += not agrees
        if modules or listed:
            print(
                f"{Path(file).name:40} {Path(file).stat().st_size / 1e6:4.0f} MB {len(modules):6} modules, "
                f"{listed.total():5} by cuobjdump, {'the same' if agrees else 'DIFFERENT'}; {ours:.2f} s, "
                f"{ours / theirs:.2f} of its time; at most {resident / 1e6:.0f} MB resident"
            )
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
