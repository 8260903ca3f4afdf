"""Many processes, on MPI, with the bits of one. Start the program with mpirun; docs/mpi.md has the rest.

A call that says "together" must be made by every process, in the same order.
"""

from __future__ import annotations

import importlib
import operator
import os
import sys
import traceback
from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import Any, NoReturn, Self, overload

from . import _core, _runs, random
from ._core import ndarray
from ._numpy import histograms
from ._numpy.creation import asarray
from ._support.typing import ArrayLike, ShapeLike

__all__ = ["Checkpoint", "Communicator", "Partition"]

try:
    _mpi: Any = importlib.import_module("lockstep._mpi")
except ModuleNotFoundError:
    raise ImportError(
        "this Lockstep was built without MPI; install MPI with its headers (libopenmpi-dev), and then Lockstep from "
        "its source: pip install . --config-settings cmake.define.LOCKSTEP_MPI=ON",
        name=__name__,
    ) from None


class _EndsJob:
    """Takes the place of `sys.excepthook`. Python would otherwise go on to its exit, where it may wait for the others."""

    def __init__(self, among: Communicator) -> None:
        self._among, self._displaced = among, sys.excepthook

    def __call__(self, kind: type[BaseException], raised: BaseException, frames: TracebackType | None) -> None:
        try:
            self._displaced(kind, raised, frames)
        finally:
            self._among.abort("".join(traceback.format_exception_only(raised)).strip())


class Communicator:
    """A group of processes: all of the job, or those of an mpi4py communicator. Making one is done together.

    The first gives each process a GPU by its rank on its node, and makes an uncaught exception end the whole job.
    """

    def __init__(self, comm: Any = None) -> None:
        if comm is not None and not hasattr(comm, "py2f"):
            raise TypeError(f"lockstep.mpi.Communicator: it takes an mpi4py communicator or None, not {type(comm)}")
        self._group = _mpi.Communicator() if comm is None else _mpi.Communicator.from_fortran(comm.py2f())
        self.rank: int = self._group.rank()
        self.size: int = self._group.size()
        if not isinstance(sys.excepthook, _EndsJob) and not hasattr(sys, "ps1"):
            sys.excepthook = _EndsJob(self)

    def abort(self, message: str) -> NoReturn:
        """Prints the message, and ends every process of the job."""
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            self._group.abort(message.encode(errors="replace").decode())
        raise AssertionError("abort has returned")

    def barrier(self) -> None:
        """Together: returns when every process has finished its work so far."""
        self._group.barrier()

    def broadcast(self, a: ArrayLike | None, root: int = 0) -> ndarray:
        """Together: the root's array, on every process. The others may pass None."""
        made: ndarray = self._group.broadcast(a, root)
        return made

    def scatter_add(self, a: ndarray, indices: ArrayLike | tuple[ArrayLike, ...], values: ArrayLike) -> None:
        """Together: `add.at` of every process's terms at once, into an array of which each has the same copy."""
        listed = indices if isinstance(indices, tuple) else (indices,)
        if not isinstance(a, ndarray):
            raise TypeError(f"Communicator.scatter_add: only a lockstep.ndarray can be written to, not {type(a)}")
        if a.dtype.kind == "u":  # as in `add.at`, a negative term wraps
            values = asarray(values, device=a.device).astype("int64", copy=False)
        terms = values if isinstance(values, ndarray) else asarray(values, a.dtype, device=a.device)
        self._group.scatter_add(a, [asarray(each, device=a.device) for each in listed], terms)

    def histogram(
        self, a: ArrayLike, bins: Any = 10, range: Any = None, density: bool = False, weights: ArrayLike | None = None
    ) -> tuple[ndarray, ndarray]:
        """Together: `lockstep.histogram` of every process's values. Bins cannot be chosen by a rule."""
        counts, edges = self._group.histogram(
            a, histograms.binning_for("histogram", bins, range), weights, bool(density)
        )
        return counts, edges

    def histogramdd(
        self, sample: Any, bins: Any = 10, range: Any = None, density: bool = False, weights: ArrayLike | None = None
    ) -> tuple[ndarray, list[ndarray]]:
        """Together: `lockstep.histogramdd` of every process's points."""
        points, each = histograms.points_and_binnings(sample, bins, range)
        counts, edges = self._group.histogramdd(points, each, weights, bool(density), False)
        return counts, edges

    def histogram2d(
        self,
        x: ArrayLike,
        y: ArrayLike,
        bins: Any = 10,
        range: Any = None,
        density: bool = False,
        weights: ArrayLike | None = None,
    ) -> tuple[ndarray, ...]:
        """Together: `lockstep.histogram2d` of every process's points."""
        each = histograms.two_binnings(bins, range)
        counts, edges = self._group.histogramdd([x, y], each, weights, bool(density), True)
        return counts, *edges


class _Reduction:
    """A method of `Partition` that gives what the function of its name gives for the whole array."""

    def __init__(self, rows: Any, name: str) -> None:
        self._call = getattr(rows, name)

    def __call__(self, a: ArrayLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> ndarray:
        made: ndarray = self._call(a, _axes(axis), bool(keepdims))
        return made


class _LocalBits(random.BitGenerator):
    def __getstate__(self) -> NoReturn:
        # A copy would come back without its rows, and draw those of process 0.
        raise TypeError("a Partition's generator cannot be copied or pickled; do that to the one that it was made from")


def _axes(axis: Any) -> list[int] | None:
    return None if axis is None else [operator.index(each) for each in (axis if isinstance(axis, Iterable) else [axis])]


class Partition:
    """The first axis of some arrays, cut into a block of rows for each process. Making one is done together.

    This process owns the rows from `start` up to `stop`, of `total`. Its local arrays have `count` rows: those, and a
    halo of `halo` on each side, which stops at the first row and the last unless it is `periodic`.

    `sum`, `prod`, `min`, `max`, `argmin`, `argmax`, `any`, `all`, `mean`, `var` and `std` are done together, and give
    every process the bits that they give for the whole array. Their axes must include the first.
    """

    def __init__(self, among: Communicator, rows: int, *, halo: int = 0, periodic: bool = False) -> None:
        self._adopt(among, rows, False, halo, periodic)

    @classmethod
    def from_counts(cls, among: Communicator, own_rows: int, *, halo: int = 0, periodic: bool = False) -> Self:
        """Each process says how many rows it owns, which may be none."""
        made = cls.__new__(cls)
        made._adopt(among, own_rows, True, halo, periodic)
        return made

    def _adopt(self, among: Communicator, count: int, is_own: bool, halo: int, periodic: bool) -> None:
        rows = _mpi.Partition.make(among._group, operator.index(count), is_own, operator.index(halo), bool(periodic))
        self._rows = rows
        self.total: int = rows.total()
        self.start: int = rows.start()
        self.stop: int = rows.stop()
        self.count: int = rows.count()
        self.sum, self.prod, self.mean = (_Reduction(rows, name) for name in ("sum", "prod", "mean"))
        self.min, self.max, self.any, self.all = (_Reduction(rows, name) for name in ("min", "max", "any", "all"))
        self.argmin, self.argmax = (_Reduction(rows, name) for name in ("argmin", "argmax"))

    def indices(self) -> ndarray:
        """Each local row's number in the whole."""
        made: ndarray = self._rows.indices()
        return made

    @overload
    def local(self, whole: random.Generator) -> random.Generator: ...
    @overload
    def local(self, whole: ArrayLike) -> ndarray: ...
    def local(self, whole: Any) -> Any:
        """A copy of the local rows of a whole array, or a generator that draws just those from the same stream."""
        if not isinstance(whole, random.Generator):
            return self._rows.local(whole)
        bits = _LocalBits(0)
        bits._stream = self._rows.local_stream(whole._stream)
        return random.Generator(bits)

    def owned(self, a: ArrayLike) -> ndarray:
        """A view without the halo."""
        made: ndarray = self._rows.owned(a)
        return made

    def exchange(self, *fields: ndarray) -> None:
        """Together: renews the halos. A stencil that reaches r rows may then take `halo // r` steps."""
        self._rows.exchange(fields)

    def scatter(self, whole: ArrayLike | None, root: int = 0) -> ndarray:
        """Together: the local rows of the root's array. The others may pass None."""
        made: ndarray = self._rows.scatter(whole, root)
        return made

    def gather(self, a: ArrayLike, root: int = 0) -> ndarray | None:
        """Together: the whole array on the root, and None on the others."""
        made: ndarray | None = self._rows.gather(a, root)
        return made

    def allgather(self, a: ArrayLike) -> ndarray:
        """Together: the whole array on every process."""
        made: ndarray = self._rows.allgather(a)
        return made

    def var(self, a: ArrayLike, axis: ShapeLike | None = None, *, ddof: float = 0, keepdims: bool = False) -> ndarray:
        made: ndarray = self._rows.var(a, _axes(axis), bool(keepdims), ddof)
        return made

    def std(self, a: ArrayLike, axis: ShapeLike | None = None, *, ddof: float = 0, keepdims: bool = False) -> ndarray:
        return _core.sqrt(self.var(a, axis, ddof=ddof, keepdims=keepdims))


class Checkpoint(_runs.Checkpoint):
    """A `lockstep.Checkpoint` of the whole arrays, which any number of processes can resume. It is used together.

    `rows` gives the partition of each local array. Every other variable must be the same on all processes.

        run = mpi.Checkpoint(world, "heat.npz", globals(), ["u", "rng"], rows={"u": rows})
    """

    def __init__(
        self,
        among: Communicator,
        file: str | os.PathLike[str] | None,
        state: Any,
        names: Iterable[str] | None = None,
        *,
        rows: Mapping[str, Partition] | None = None,
        seconds: float = 600,
        parameters: str = "",
    ) -> None:
        self._among, self._rows = among, dict(rows or {})
        super().__init__(file, state, names, seconds=seconds, parameters=parameters)

    def _store(self) -> Any:
        for name in self._rows:
            if self._kinds.get(name) is not ndarray:
                raise ValueError(f"lockstep.mpi.Checkpoint: `rows` names {name!r}, which is none of the saved arrays")
        return self._among._group.store_for({name: each._rows for name, each in self._rows.items()})
