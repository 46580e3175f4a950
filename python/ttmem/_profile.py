"""Names and measures blocks of a tracked job."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from ttmem import _tracker
from ttmem._installation import Error
from ttmem._sizes import format_bytes

KINDS = ("dram", "l1", "l1_small", "trace")

_this_thread = threading.local()


@contextlib.contextmanager
def scope(name: str) -> Iterator[None]:
    """Names what this thread allocates inside, if it is tracked. Scopes nest, as in decode/attention."""
    if not _tracker.is_enabled():
        yield
        return
    outer = getattr(_this_thread, "scope", "")
    _this_thread.scope = f"{outer}/{name}" if outer else name
    token = _tracker.library().ttmem_scope_enter(_this_thread.scope.encode(errors="replace"))
    try:
        yield
    finally:
        _tracker.library().ttmem_scope_leave(token)
        _this_thread.scope = outer


@dataclass(frozen=True)
class Measured:
    """One kind of memory, in bytes on one chip."""

    start_bytes: int
    peak_bytes: int
    left_bytes: int  # How much more was in use at the end than at the start.
    kept_bytes: int = 0  # What was allocated in the block and was still live at its end.
    exact: bool = True  # False if anything may have been missed, so that the figures may be too low.


class _Checked(ctypes.Structure):
    _fields_ = (("kept_bytes", ctypes.c_uint64), ("exact", ctypes.c_int))


class _Check(ctypes.Structure):
    _fields_ = (("kinds", _Checked * len(KINDS)), ("hazards", ctypes.c_int64))


class Measurement:
    """Gets its figures when the block ends, also if it ends with an exception."""

    dram: Measured
    l1: Measured
    l1_small: Measured
    trace: Measured
    hazards: int | None  # How many were found in the block; None if one could have been missed.

    def by_kind(self) -> dict[str, Measured]:
        """Empty until the block has ended."""
        return {kind: getattr(self, kind) for kind in KINDS if hasattr(self, kind)}

    @property
    def exact(self) -> bool:
        """Whether nothing of any kind can have been missed in this process."""
        return all(getattr(self, kind).exact for kind in KINDS)

    def __repr__(self) -> str:
        return f"Measurement({', '.join(f'{kind}={value}' for kind, value in self.by_kind().items())})"

    def _repr_html_(self) -> str:
        table = "<tr><th>per chip<th>at the start<th>peak<th>left behind<th>kept"
        for kind, each in self.by_kind().items():
            table += f"<tr><th>{kind.upper()}{'' if each.exact else ' (not exact)'}"
            for size in each.start_bytes, each.peak_bytes, each.left_bytes, each.kept_bytes:
                table += f"<td>{format_bytes(size)}"
        return f"<table>{table}</table>"


@contextlib.contextmanager
def measure() -> Iterator[Measurement]:
    """Measures the peak of a block, over all threads, and what it leaves behind."""
    _tracker.job_id()  # Raises if nothing can be measured.
    window = _tracker.library().ttmem_measure_begin()
    if window is None:
        raise Error("too many measurements at once: up to 8 may be open")
    measurement = Measurement()
    try:
        yield measurement
    finally:
        figures = (ctypes.c_uint64 * 3 * len(KINDS))()
        checks = _Check()
        if _tracker.library().ttmem_measure_end_checked(window, figures, ctypes.byref(checks)):
            measurement.hazards = checks.hazards if checks.hazards >= 0 else None
            for kind, (start, peak, left), check in zip(KINDS, figures, checks.kinds, strict=True):
                setattr(measurement, kind, Measured(start, peak, left, check.kept_bytes, bool(check.exact)))
