"""Counts how many of CuPy's public names Lockstep has, lists the others, and fails under 80%.

Usage: count_cupy_names.py [CUPY_WHEEL]

With a wheel (pip download --no-deps cupy-cuda13x), it first rewrites cupy_names.txt from that; it needs no GPU.
"""

import ast
import importlib
import sys
import textwrap
import zipfile
from collections.abc import Iterator
from pathlib import Path

NAMES = Path(__file__).with_name("cupy_names.txt")
MODULES = ("", ".random", ".fft", ".linalg")
LEAST_SHARE = 0.8


def bound_names(statements: list[ast.stmt]) -> Iterator[str]:
    for each in statements:
        if isinstance(each, ast.Import) or (isinstance(each, ast.ImportFrom) and each.module != "__future__"):
            yield from ((alias.asname or alias.name).split(".")[0] for alias in each.names)
        elif isinstance(each, ast.FunctionDef | ast.ClassDef):
            yield each.name
        elif isinstance(each, ast.Assign):
            yield from (target.id for target in each.targets if isinstance(target, ast.Name))
        elif isinstance(each, ast.If | ast.Try):
            yield from bound_names(each.body)


def read_wheel(path: Path) -> None:
    paragraphs = [f"The public names that the __init__.py files of CuPy {path.name.split('-')[1]} bind."]
    with zipfile.ZipFile(path) as wheel:
        for module in MODULES:
            source = wheel.read(f"cupy{module.replace('.', '/')}/__init__.py")
            names = sorted({name for name in bound_names(ast.parse(source).body) if not name.startswith("_")})
            paragraphs.append(f"cupy{module}\n" + textwrap.fill(" ".join(names), 120))
    NAMES.write_text("\n\n".join(paragraphs) + "\n")


def main() -> int:
    if len(sys.argv) > 1:
        read_wheel(Path(sys.argv[1]))
    shares = []
    print("| Module | Present | Missing |\n| --- | --- | --- |")
    for paragraph in NAMES.read_text().split("\n\n")[1:]:
        theirs, *names = paragraph.split()
        ours = importlib.import_module(theirs.replace("cupy", "lockstep"))
        missing = [name for name in names if not hasattr(ours, name)]
        shares.append(1 - len(missing) / len(names))
        present = f"{len(names) - len(missing)} of {len(names)} ({shares[-1]:.0%})"
        print(f"| `{ours.__name__}` | {present} | {', '.join(missing) or 'none'} |")
    return min(shares) < LEAST_SHARE


if __name__ == "__main__":
    sys.exit(main())
