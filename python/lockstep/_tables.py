"""Tables of numbers as text: the library's reader and writer, and NumPy's.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy
from numpy.lib.npyio import DataSource

from . import _core
from ._core import ndarray
from ._numpy.creation import asarray
from ._numpy.io import is_file_name, write_by_numpy

if TYPE_CHECKING:
    from ._numpy.io import Name
    from ._support.typing import ArrayLike, DeviceLike, DTypeLike


@dataclass(frozen=True, eq=False)
class Table:
    """`values` has the shape (rows, columns). `names` is empty unless the file has a header."""

    values: ndarray
    names: list[str]

    def __getitem__(self, name: str) -> ndarray:
        """The column of that name."""
        return _core._table_column(self.values, self.names, name)


def read_table(
    file: Name,
    dtype: DTypeLike = float,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_lines: int = 0,
    columns: int | Sequence[int] = (),
    missing: float | None = None,
    strict: bool = False,
    device: DeviceLike | None = None,
) -> Table:
    """Reads numbers as a program or a spreadsheet saved them, finding the delimiter, decimal mark and header.

    `missing` is the value of an empty cell. `strict` takes `delimiter` and `skip_lines` as the exact layout.
    Where the file could mean two things, a `FormatError` names the line.
    """
    name = os.fsencode(file)
    return Table(*_core._read_table(name, dtype, delimiter, decimal, skip_lines, columns, missing, device, strict))


def write_table(file: Name, values: ArrayLike, names: Sequence[str] = (), *, delimiter: str | None = None) -> None:
    """Writes the fewest digits that read back as the same bits, with commas for .csv and tabs for .tsv."""
    _core._write_table(os.fsencode(file), values, [names] if isinstance(names, str) else names, delimiter)


def _checked_lines(lines: Iterable[Any], given: Mapping[str, Any]) -> Iterator[Any]:
    """Stops at a line that NumPy would drop, or cut short without noticing, because it takes #N/A for a comment."""
    skipped = given.get("skiprows", given.get("skip_header", 0))
    counts_cells = given.get("delimiter") is None and given.get("usecols") is None
    for number, line in enumerate(lines, 1):
        data, mark, comment = (line.decode("latin-1") if isinstance(line, bytes) else str(line)).partition("#")
        loses_cells = mark and number > skipped and (not data.strip() or (counts_cells and data[-1].isspace()))
        if loses_cells and _core._begins_spreadsheet_error((mark + comment).encode(errors="replace")):
            cell = re.split(r"[,;|\s]", mark + comment)[0]
            raise _core.FormatError(
                f"line {number}: {cell!r} is a spreadsheet's error, and the rest of the line would be dropped as a "
                "comment; use lockstep.read_table with missing=, or pass comments= to say what a comment is"
            )
        yield line


def _has_only_plain_comments(source: Any) -> bool:
    """Whether it names a file in which a space follows each #. NumPy reads a name faster than it reads lines."""
    if not (is_file_name(source) and os.path.isfile(source)):
        return False
    with DataSource().open(os.fsdecode(source), "rb") as file:
        return not any(b"#" in piece and re.search(b"#(?! )", piece) for piece in iter(lambda: file.read(1 << 20), b""))


def _read_text_by_numpy(read: Callable[..., Any], given: dict[str, Any]) -> ndarray:
    # With NumPy's default encoding, a byte-order mark would spoil the first number.
    keywords = {"encoding": "utf-8-sig"} | given
    source = keywords.pop("fname")
    with contextlib.ExitStack() as opened:
        if "comments" not in given and not _has_only_plain_comments(source):
            if isinstance(source, str | os.PathLike):
                encoding = None if keywords["encoding"] == "bytes" else keywords["encoding"]
                source = opened.enter_context(DataSource().open(os.fspath(source), "rt", encoding))
            source = _checked_lines(source, given)
        return asarray(read(source, **keywords))


@functools.wraps(numpy.genfromtxt, ("__name__", "__qualname__"))
def genfromtxt(*arguments: Any, **keywords: Any) -> ndarray:
    """NumPy's `genfromtxt`, with the result copied to the default device."""
    given = inspect.signature(numpy.genfromtxt).bind(*arguments, **keywords).arguments
    return _read_text_by_numpy(numpy.genfromtxt, given)


def _loadtxt_by_library(
    fname: Name,
    dtype: DTypeLike = float,
    delimiter: str | None = None,
    skiprows: int = 0,
    usecols: int | Sequence[int] | None = None,
    unpack: bool = False,
    ndmin: int = 0,
) -> ndarray:
    columns = () if usecols is None else usecols
    values = read_table(fname, dtype, delimiter=delimiter, skip_lines=skiprows, columns=columns, strict=True).values
    if ndmin < 2:
        values = values.reshape([n for n in values.shape if n != 1] or [1] * ndmin)
    return values.T if unpack else values


@functools.wraps(numpy.loadtxt, ("__name__", "__qualname__"))
def loadtxt(*arguments: Any, **keywords: Any) -> ndarray:
    """NumPy's `loadtxt`. A file that NumPy refuses, such as one with a header or semicolons, goes to `read_table`."""
    given = inspect.signature(numpy.loadtxt).bind(*arguments, **keywords).arguments
    try:
        return _read_text_by_numpy(numpy.loadtxt, given)
    except ValueError:
        if (
            not (is_file_name(given["fname"]) and os.path.isfile(given["fname"]))
            or given.keys() - inspect.signature(_loadtxt_by_library).parameters.keys()
            or numpy.dtype(given.get("dtype", float)).kind not in "biuf"
            or given.get("ndmin", 0) not in (0, 1, 2)
        ):
            raise
    return _loadtxt_by_library(**given)


@functools.wraps(numpy.savetxt, ("__name__", "__qualname__"))
def savetxt(fname: Any, *arguments: Any, **keywords: Any) -> None:
    """NumPy's `savetxt`. If it fails, the old file stays."""
    write_by_numpy(numpy.savetxt, fname, *arguments, **keywords)
