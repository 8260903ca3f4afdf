"""Arrays from files, text, buffers and iterators, and into files.

The library reads and writes a file that is given by name. What only NumPy can do, such as a file object or a format
string, is done by NumPy on the host.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy

from .. import _core
from .._core import ndarray
from .._support.extend import method
from .creation import asarray, asnumpy

if TYPE_CHECKING:
    from .._support.typing import ArrayLike, DeviceLike

    Name = str | bytes | os.PathLike[str]


def _reader(read: Callable[..., Any]) -> Callable[..., ndarray]:
    @functools.wraps(read, ("__name__", "__qualname__"))
    def upload(*arguments: Any, **keywords: Any) -> ndarray:
        return asarray(read(*arguments, **keywords))

    upload.__doc__ = f"NumPy's `{read.__name__}`, with the result copied to the default device."
    return upload


def with_host_arrays(use: Callable[..., Any]) -> Callable[..., Any]:
    def copied(value: Any) -> Any:
        _core._require_bare_numbers(value)
        return asnumpy(value) if isinstance(value, ndarray) else value

    @functools.wraps(use, ("__name__", "__qualname__"))
    def download(*arguments: Any, **keywords: Any) -> Any:
        return use(*map(copied, arguments), **{name: copied(value) for name, value in keywords.items()})

    download.__doc__ = f"NumPy's `{use.__name__}`, of arrays that are first copied to the host."
    return download


frombuffer = _reader(numpy.frombuffer)
fromfile = _reader(numpy.fromfile)
fromiter = _reader(numpy.fromiter)
fromstring = _reader(numpy.fromstring)


def is_file_name(file: Any) -> bool:
    return isinstance(file, str | bytes | os.PathLike)


def _with_suffix(file: Name, suffix: bytes) -> bytes:
    return os.fsencode(file).removesuffix(suffix) + suffix


def write_by_numpy(write: Callable[..., Any], file: Any, /, *arguments: Any, **keywords: Any) -> None:
    if not is_file_name(file):
        with_host_arrays(write)(file, *arguments, **keywords)
        return
    try:
        _core._replace_file(
            os.fsencode(file), lambda draft: with_host_arrays(write)(os.fsdecode(draft), *arguments, **keywords)
        )
    except OSError as failure:
        if os.fsdecode(file) in str(failure):
            raise
        raise OSError(failure.errno, f"{os.fsdecode(file)}: cannot be written: {failure.strerror or failure}") from None


def _save_from_host(name: str, arr: Any, allow_pickle: bool) -> None:
    with open(name, "wb") as file:
        # Given a real file, NumPy writes through a C stream and ignores a failure to flush its last bytes.
        numpy.lib.format.write_array(SimpleNamespace(write=file.write), numpy.asanyarray(arr), None, allow_pickle)


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Writes an .npy file, adding that ending to a name without it. If that fails, the old file stays."""
    if not is_file_name(file):
        with_host_arrays(numpy.save)(file, arr, allow_pickle)
    elif isinstance(arr, ndarray):
        _core._save(_with_suffix(file, b".npy"), arr)
    else:
        write_by_numpy(_save_from_host, _with_suffix(file, b".npy"), arr, allow_pickle)


def _save_archive(file: Any, args: tuple[Any, ...], kwds: dict[str, Any], compressed: bool) -> None:
    file = _with_suffix(file, b".npz") if is_file_name(file) else file
    arrays = kwds | {f"arr_{k}": each for k, each in enumerate(args)}
    all_ours = len(arrays) == len(args) + len(kwds) and all(isinstance(each, ndarray) for each in arrays.values())
    if is_file_name(file) and all_ours:
        _core._savez(file, arrays, compressed)
    else:
        write_by_numpy(numpy.savez_compressed if compressed else numpy.savez, file, *args, **kwds)


def savez(file: Any, *args: Any, **kwds: Any) -> None:
    """Writes an .npz file, adding that ending to a name without it. If that fails, the old file stays."""
    _save_archive(file, args, kwds, compressed=False)


def savez_compressed(file: Any, *args: Any, **kwds: Any) -> None:
    """`savez`, with compression."""
    _save_archive(file, args, kwds, compressed=True)


class NpzFile(Mapping[str, ndarray]):
    """The arrays of an .npz file, each read when it is asked for."""

    def __init__(self, files: list[str], read: Callable[[str], Any], close: Callable[[], None] = lambda: None) -> None:
        self.files = files
        self._names = frozenset(files)
        self._read: Callable[[str], Any] | None = read
        self._close = close

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self._names or name.removesuffix(".npy") in self._names)

    def __getitem__(self, name: str) -> ndarray:
        if name not in self:
            raise KeyError(f"the file has no array {name!r}; it has: {', '.join(self.files)}")
        if self._read is None:
            raise ValueError("the file has been closed")
        return asarray(self._read(name if name in self._names else name.removesuffix(".npy")))

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        self._read = None
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Any = "ASCII",
    *,
    max_header_size: int | None = None,
) -> Any:
    """The array of an .npy file, or the arrays of an .npz file, copied to the default device."""
    if mmap_mode not in (None, "r", "readonly", "c", "copyonwrite"):
        raise ValueError(
            f"lockstep.load: mmap_mode={mmap_mode!r} is not supported, because the array is a copy on the device and "
            "writes to it would not reach the file; use 'r' and then lockstep.save, or numpy.load to edit in place"
        )
    if is_file_name(file) and not allow_pickle and max_header_size is None:
        with open(file, "rb") as opened:
            if opened.read(2) != b"PK":
                return _core._load(os.fsencode(file))
        archive = _core._Archive.open(os.fsencode(file))
        return NpzFile(archive.names(), archive.read)
    limit: dict[str, Any] = {} if max_header_size is None else {"max_header_size": max_header_size}
    found = numpy.load(file, mmap_mode, allow_pickle, fix_imports, encoding, **limit)
    if isinstance(found, numpy.lib.npyio.NpzFile):
        return NpzFile(found.files, found.__getitem__, found.close)
    return asarray(found) if isinstance(found, numpy.ndarray) else found


def colorize(
    values: ArrayLike,
    colormap: str = "viridis",
    *,
    low: float | None = None,
    high: float | None = None,
    log: bool = False,
) -> ndarray:
    """uint8 red, green and blue along a new last axis. `low` and `high` are the values at the map's ends.

    The maps are viridis, magma, inferno, plasma, gray, blue_red and phase; with "_r" after it, one runs backwards.
    """
    return _core._colorize(values, colormap, _number(low), _number(high), log)


def save_image(
    file: Name,
    values: ArrayLike,
    colormap: str = "viridis",
    *,
    low: float | None = None,
    high: float | None = None,
    log: bool = False,
) -> None:
    """Saves a field of shape (rows, columns) as a PNG picture, in the colours of `colorize`."""
    _core._save_image(os.fsencode(file), values, colormap, _number(low), _number(high), log)


def _number(value: float | None) -> float | None:
    return None if value is None else float(value)


def save_png(file: Name, pixels: ArrayLike) -> None:
    """Saves uint8 or uint16 pixels as they are: grey, or with a last axis of 2 (and alpha), 3 (RGB) or 4 (RGBA)."""
    _core._save_png(os.fsencode(file), pixels)


def load_png(file: Name, *, device: DeviceLike | None = None) -> ndarray:
    """The stored pixels, as `save_png` takes them. A palette is looked up; no gamma is applied."""
    return _core._load_png(os.fsencode(file), device)


def _write_elements(name: str, elements: numpy.typing.NDArray[Any], sep: str, format: str) -> None:
    # NumPy's `tofile` ignores a failure to flush its last bytes.
    with open(name, "wb") as file:
        if not sep:
            file.write(elements.data)
            return
        for start in range(0, elements.size, 1 << 16):
            texts = ((format or "%s") % (each,) for each in elements[start : start + (1 << 16)].tolist())
            file.write((sep * (start > 0) + sep.join(texts)).encode())


@method
def tofile(self: ndarray, fid: Any, sep: str = "", format: str = "%s") -> None:
    """Writes the elements in C order, as bytes or as text. If writing to a name fails, the old file stays."""
    if is_file_name(fid):
        write_by_numpy(_write_elements, fid, self.get().ravel(), sep, format)
    else:
        self.get().tofile(fid, sep, format)
