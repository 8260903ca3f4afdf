"""CuPy's names for NVTX ranges. Without a tool that listens, they do nothing. Nsight chooses the colours."""

from .. import _core

__all__ = ["Mark", "RangePop", "RangePush"]


def RangePush(message: str, id_color: int = -1) -> None:
    """Begins a range."""
    _core._push_range(message)


def RangePop() -> None:
    """Ends this thread's latest range."""
    _core._pop_range()


def Mark(message: str, id_color: int = -1) -> None:
    """A range of no length."""
    RangePush(message)
    RangePop()
