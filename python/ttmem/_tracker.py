"""Brings the tracker into this process, and declares the functions of ttmem/profile.h.

This runs before the job does, so it imports as little as it can.
"""

import ctypes
import os
import sys

from ttmem._installation import TRACKER, Error, installed

SWITCH = "TT_ALLOC_TRACKING_ENABLED"

_process = ctypes.CDLL(None)


def is_enabled() -> bool:
    """Whether this process is tracked: by enable(), by the variable, or by `ttmem run`."""
    return not _switched_off() and hasattr(_process, "ttmem_job_id")


def enable() -> None:
    """Tracks this process and those that it starts. Call it at any time.

    Buffers that are live already are counted, but have no lines.
    Does nothing if the process is tracked already, or if TT_ALLOC_TRACKING_ENABLED=0.
    """
    if is_enabled() or _switched_off():
        return
    path = installed(TRACKER)
    late = _runtime_is_loaded()
    try:
        # Libraries that load after a global one find its hooks first. A late one makes itself global.
        tracker = ctypes.CDLL(path, ctypes.RTLD_LOCAL if late else ctypes.RTLD_GLOBAL)
    except OSError as error:
        raise Error(f"cannot load the tracker: {error}") from error
    tracker.ttmem_attach_self.restype = ctypes.c_char_p
    if late and (problem := tracker.ttmem_attach_self()):
        raise Error(f"this process cannot take the tracker: {problem.decode(errors='replace')}")
    os.environ[SWITCH] = "1"
    if not {" ", ":"} & set(path):  # Otherwise only children that run this Python are tracked.
        os.environ["LD_PRELOAD"] = ":".join(filter(None, [os.environ.get("LD_PRELOAD"), path]))


def start_up() -> None:
    """Called by ttmem.pth. Whatever is wrong, the job runs."""
    try:
        enable()
    except Error as error:
        print(f"ttmem: {error}", file=sys.stderr)


def library() -> ctypes.CDLL:
    """The tracker's functions. Call it only if is_enabled()."""
    if _process.ttmem_job_id.restype is not ctypes.c_char_p:
        _process.ttmem_scope_enter.restype = ctypes.c_uint32
        _process.ttmem_scope_enter.argtypes = [ctypes.c_char_p]
        _process.ttmem_scope_leave.argtypes = [ctypes.c_uint32]
        _process.ttmem_measure_begin.restype = ctypes.c_void_p
        _process.ttmem_measure_end_checked.argtypes = [ctypes.c_void_p] * 3
        _process.ttmem_children_end.restype = ctypes.c_char_p
        _process.ttmem_job_id.restype = ctypes.c_char_p  # Last, for another thread that asks meanwhile.
    return _process


def job_id() -> str:
    if not is_enabled():
        raise Error(f"this process is not tracked: call ttmem.enable(), or set {SWITCH}=1")
    name: bytes | None = library().ttmem_job_id()
    if name is None:
        raise Error("this process has no ledger; the tracker gave the cause on stderr")
    return name.decode()


def _switched_off() -> bool:
    return os.environ.get(SWITCH, "").lower() in ("0", "false", "no", "off")  # As in src/base/switch.h.


def _runtime_is_loaded() -> bool:
    try:
        ctypes.CDLL("libtt_metal.so", os.RTLD_NOLOAD)
    except OSError:
        return False
    return True
