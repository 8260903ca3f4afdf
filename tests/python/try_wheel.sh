#!/bin/sh
# Installs a wheel into a new environment outside the checkout, and uses it there. Usage: try_wheel.sh PYTHON WHEEL
set -eu
checkout=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$1" -m venv "$folder/venv"
"$folder/venv/bin/pip" install --quiet "$2"
cp "$checkout/examples/kernels/02_add_scalar.cpp" "$checkout/examples/kernels/course.hpp" "$folder"
cp "$checkout/tests/python/programs/laplace.py" "$folder"
cd "$folder"
unset PYTHONPATH LD_LIBRARY_PATH

venv/bin/python - <<'END'
import pathlib, sys
import lockstep as cp

package = pathlib.Path(cp.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "_core/__init__.pyi").exists()
cp.set_always_compile(True)
assert float((cp.arange(4.0) ** 2).sum()) == 14
assert cp.linalg.inv(cp.eye(2) * 2).tolist() == [[0.5, 0], [0, 0.5]]
assert cp.ElementwiseKernel("T x", "T y", "y = 2 * x")(cp.ones(2)).tolist() == [2, 2]
loaded = {line.split()[-1] for line in open("/proc/self/maps")}
outside = [each for each in loaded if not each.startswith(sys.prefix)]
assert not [each for each in outside if any(f"/lib{name}" in each for name in ("lockstep", "fmt", "openblas", "lapack"))]
END
venv/bin/python laplace.py | grep -x "4.0 4.0 0.0"
LOCKSTEP_CHECK=1 venv/bin/python laplace.py | grep -x "4.0 4.0 0.0"
venv/bin/lockstep devices
venv/bin/lockstep run --device cpu 02_add_scalar.cpp
