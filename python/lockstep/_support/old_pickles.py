"""A pickle names a function by its module. Those of release 0.1 name private modules, which have since moved."""

import sys
from types import ModuleType
from typing import Any

_MODULES_OF_0_1 = """_aliases _calculus _compatibility _creation _device _dtypes _elementwise _functional _grids _histograms
    _indexing _interop _io _loops _methods _nan_reductions _polynomials _printing _products _profiling _quantiles
    _reductions _runs _scans _sets _shapes _sorting _views"""

# Modules of 0.1 whose names are now all in one other module.
_SUCCESSORS = {"cuda._jit": "cuda", "cuda._translator": "_jit", "cuda._translator.intrinsics": "_jit.intrinsics"}


def find_moved_functions_in(package: ModuleType) -> None:
    """Makes each of those modules answer with the package's public name."""

    def public(name: str) -> Any:
        if name.startswith("_") or name not in vars(package):
            raise AttributeError(name)
        return vars(package)[name]

    for name in _MODULES_OF_0_1.split():
        path = f"{package.__name__}.{name}"
        vars(sys.modules.setdefault(path, ModuleType(path))).setdefault("__getattr__", public)
    for old, new in _SUCCESSORS.items():
        sys.modules[f"{package.__name__}.{old}"] = sys.modules[f"{package.__name__}.{new}"]
