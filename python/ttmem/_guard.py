"""Holds what a test measured against its markers."""

import json
from dataclasses import dataclass

from ttmem._command import run
from ttmem._installation import Error
from ttmem._profile import KINDS, Measurement
from ttmem._sizes import format_bytes
from ttmem._tracker import job_id


@dataclass(frozen=True)
class Verdict:
    limits: dict[str, int]
    over: dict[str, int]  # The peaks that are above their limits.
    kept: dict[str, int]  # The leaks that are above what is allowed.
    hazards: int
    tight: tuple[int, int] | None  # The least L1 margin and its limit, if it is below that.
    doubts: list[str]  # Why the figures may be too low.
    growth: str = ""  # How it has outgrown its baseline.

    def message(self) -> str:
        """Empty if the test passes. Figures that may be too low still prove that a limit was exceeded."""
        faults = [
            f"{kind.upper()} peaked at {format_bytes(size)} ({size} bytes), "
            f"over the limit of {format_bytes(self.limits[kind])}"
            for kind, size in self.over.items()
        ]
        faults += [
            f"{format_bytes(size)} of {kind.upper()} was left behind" for kind, size in self.kept.items()
        ]
        if self.hazards:
            faults.append(
                f"{self.hazards} of the test's buffers shared addresses with a trace or another mesh"
            )
        if self.tight:
            margin, limit = self.tight
            faults.append(
                f"a launch left an L1 margin of {format_bytes(margin)} ({margin} bytes) per core, "
                f"under the limit of {format_bytes(limit)}"
            )
        if self.growth:
            faults.append(self.growth)
        if faults or not self.doubts:
            return "; ".join(faults)
        return "device memory could not be checked: " + "; ".join(self.doubts)


@dataclass(frozen=True)
class Guard:
    limits: dict[str, int]
    allowed_leak: int | None  # None if leaks are not checked.
    forbids_hazards: bool
    min_margin: int | None
    has_baseline: bool

    def checks_anything(self) -> bool:
        return self.forbids_hazards or self.min_margin is not None or bool(self.kinds())

    def kinds(self) -> list[str]:
        """The kinds of memory that it checks."""
        return [
            kind
            for kind in KINDS
            if kind in self.limits or self.allowed_leak is not None or self.has_baseline
        ]

    def judge(self, measurement: Measurement, doubts: list[str]) -> Verdict:
        measured = measurement.by_kind()
        hazards = getattr(measurement, "hazards", None) if self.forbids_hazards else 0
        over, kept = {}, {}
        for kind, each in measured.items():
            if kind in self.limits and each.peak_bytes > self.limits[kind]:
                over[kind] = each.peak_bytes
            if self.allowed_leak is not None and each.kept_bytes > self.allowed_leak:
                kept[kind] = each.kept_bytes
        tight, sure_of_margin = (
            None,
            self.min_margin is None or getattr(measurement, "l1_margin_exact", False),
        )
        margin = getattr(measurement, "l1_margin_bytes_per_core", None)
        if margin is not None and self.min_margin is not None and margin < self.min_margin:
            tight = margin, self.min_margin
        sure_of_kinds = all(kind in measured and measured[kind].exact for kind in self.kinds())
        if hazards is None or not sure_of_margin or not sure_of_kinds:
            doubts = [_why_not_exact(), *doubts]
        return Verdict(self.limits, over, kept, hazards or 0, tight, doubts)


def _why_not_exact() -> str:
    try:
        notices = json.loads(run("report", "--json", job_id()))["notices"]
    except Error as error:
        notices = [str(error)]
    return f"the tracker may have missed buffers ({'; '.join(notices) or 'its ledger had no room for them'})"
