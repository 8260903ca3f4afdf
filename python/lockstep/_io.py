"""Arrays from files, text, buffers and iterators, and into files. NumPy does the parsing, on the host."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy

from ._core import ndarray
from ._creation import asarray, asnumpy
from ._extend import method

__all__ = [
    "frombuffer", "fromfile", "fromiter", "fromstring", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez",
    "savez_compressed",
]  # fmt: skip


def _reader(read: Callable[..., Any], **defaults: Any) -> Callable[..., ndarray]:
    @functools.wraps(read, ("__name__", "__qualname__"))
    def upload(*arguments: Any, **keywords: Any) -> ndarray:
        return asarray(read(*arguments, **defaults | keywords))

    upload.__doc__ = f"NumPy's `{read.__name__}`, with the result copied to the default device."
    return upload


def _on_host(use: Callable[..., Any]) -> Callable[..., Any]:
    def copied(value: Any) -> Any:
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
# With NumPy's default, a byte-order mark would spoil the first number.
genfromtxt = _reader(numpy.genfromtxt, encoding="utf-8-sig")
loadtxt = _reader(numpy.loadtxt, encoding="utf-8-sig")
save = _on_host(numpy.save)
savetxt = _on_host(numpy.savetxt)
savez = _on_host(numpy.savez)
savez_compressed = _on_host(numpy.savez_compressed)


class NpzFile(Mapping[str, ndarray]):
    """The arrays of an .npz file, each read when it is asked for."""

    def __init__(self, opened: Any) -> None:
        self._opened = opened
        self.files: list[str] = opened.files

    def __getitem__(self, name: str) -> ndarray:
        return asarray(self._opened[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(file: Any, mmap_mode: Any = None, allow_pickle: bool = False) -> Any:
    """The array of an .npy file, or the arrays of an .npz file, on the default device."""
    found = numpy.load(file, mmap_mode, allow_pickle)
    if isinstance(found, numpy.lib.npyio.NpzFile):
        return NpzFile(found)
    return asarray(found) if isinstance(found, numpy.ndarray) else found


@method
def tofile(self: ndarray, fid: Any, sep: str = "", format: str = "%s") -> None:
    """Writes the elements in C order, as bytes or as text."""
    self.get().tofile(fid, sep, format)
