"""Names and measures blocks of a tracked job."""

import contextlib
import ctypes
import functools
import inspect
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType

from ttmem import _tracker
from ttmem._installation import Error
from ttmem._sizes import format_bytes

KINDS = ("dram", "l1", "l1_small", "trace")
NO_MARGIN = 2**63 - 1

# The tracker reads this, so its shape is fixed: each open scope's name, and the generator that it is in.
_open_scopes: ContextVar[tuple[tuple[bytes, FrameType | None], ...]] = ContextVar("ttmem_scopes", default=())


@contextlib.contextmanager
def scope(name: str) -> Iterator[None]:
    """Names what the code inside allocates, if it is tracked. Scopes nest, as in decode/attention."""
    if not _tracker.is_enabled():
        yield
        return
    entry = (name.encode(errors="replace"), _own_generator(sys._getframe(2)))
    _open_scopes.set((*_open_scopes.get(), entry))
    token = None
    if not _tracker_reads_scopes():
        token = _tracker.library().ttmem_scope_enter(b"/".join(each[0] for each in _open_scopes.get()))
    try:
        yield
    finally:
        _open_scopes.set(tuple(each for each in _open_scopes.get() if each is not entry))
        if token is not None:
            _tracker.library().ttmem_scope_leave(token)


def _own_generator(frame: FrameType) -> FrameType | None:
    """The frame, if it is a generator whose yields leave the scope, as a context manager's do not."""
    if (
        not frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
        or frame.f_back is None
    ):
        return None
    driver = frame.f_back.f_globals.get("__name__", "").partition(".")[0]
    return None if driver in ("contextlib", "_pytest", "pluggy", "pytest_asyncio") else frame


@functools.cache
def _tracker_reads_scopes() -> bool:
    """Not in a Python whose frames it cannot read. Its scopes then belong to their threads."""
    return bool(_tracker.library().ttmem_scope_follow(ctypes.py_object(_open_scopes)))


@dataclass(frozen=True)
class Measured:
    """One kind of memory, in bytes on one chip."""

    start_bytes: int
    peak_bytes: int
    left_bytes: int  # How much more was in use at the end than at the start.
    kept_bytes: int = 0  # What was allocated in the block and was still live at its end.
    exact: bool = True  # False if anything may have been missed, so that the figures may be too low.
    risen_bytes: int = 0  # How far use rose above its start, without the program cache.


class _Checked(ctypes.Structure):
    _fields_ = (("kept_bytes", ctypes.c_uint64), ("risen_bytes", ctypes.c_uint64), ("exact", ctypes.c_int))


class _Check(ctypes.Structure):
    _fields_ = (
        ("kinds", _Checked * len(KINDS)),
        ("hazards", ctypes.c_int64),
        ("l1_margin", ctypes.c_int64),
        ("l1_margin_exact", ctypes.c_int),
    )


class Measurement:
    """Gets its figures when the block ends, also if it ends with an exception."""

    dram: Measured
    l1: Measured
    l1_small: Measured
    trace: Measured
    hazards: int | None  # How many were found in the block; None if one could have been missed.
    l1_margin_bytes_per_core: int | None  # The least of any launch; None if none had program buffers.
    l1_margin_exact: bool  # False if a launch or an L1 buffer may have been missed.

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
        if (margin := getattr(self, "l1_margin_bytes_per_core", None)) is not None:
            table += f"<tr><th>least L1 margin per core<td>{format_bytes(margin)}"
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
            measurement.l1_margin_bytes_per_core = None if checks.l1_margin == NO_MARGIN else checks.l1_margin
            measurement.l1_margin_exact = bool(checks.l1_margin_exact)
            for kind, (start, peak, left), check in zip(KINDS, figures, checks.kinds, strict=True):
                each = Measured(start, peak, left, check.kept_bytes, bool(check.exact), check.risen_bytes)
                setattr(measurement, kind, each)
