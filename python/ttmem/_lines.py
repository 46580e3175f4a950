"""The lines of code behind what one test measured, from the JSON of the ttmem command."""

import json
from dataclasses import dataclass
from typing import Any

from ttmem._command import run
from ttmem._sizes import format_bytes
from ttmem._tracker import job_id

SHOWN_LINES = 5


@dataclass(frozen=True)
class Line:
    """What one line holds of one kind of memory."""

    kind: str
    size: int
    tensors: str  # "10 x [32,8] bfloat16"
    site: dict[str, Any]

    def __str__(self) -> str:
        return f"{format_bytes(self.size):>10}  {self.kind.upper()}  {self.tensors}  {describe(self.site)}"


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def describe(site: dict[str, Any]) -> str:
    place = f"{site['short_file']}:{site['line']} in {site['function']}" if site["file"] else "(unknown)"
    qualifier = f" ({site['qualifier']})" if "qualifier" in site else ""
    return printable(f"{place}{qualifier}  {(site['source'] or '')[:80]}".rstrip())


def at_measured_peak(*flags: str) -> tuple[str, list[Line]]:
    """The board, and what was live at the peaks of the latest measurement, largest first."""
    pools = [pool for pool in _ask("report", *flags)["pools"] if pool["at_measured_peak"]]
    widest = max(pools, key=lambda pool: len(pool["logical_chips"]), default={"board": None})
    lines = [
        Line(pool["kind"], holder["used_bytes"], _tensors(holder), holder["site"])
        for pool in pools
        for holder in pool["at_measured_peak"]
    ]
    return widest["board"] or "unknown", sorted(lines, key=lambda line: -line.size)


def over_limit(kinds: list[str]) -> list[str]:
    lines = at_measured_peak()[1] if kinds else []
    return [text for kind in kinds for text in _briefly([line for line in lines if line.kind == kind])]


def left_behind(kept: dict[str, int]) -> list[str]:
    """What a test has kept are the job's youngest buffers."""
    rest, by_site = dict(kept), dict[tuple[str, str], list[Any]]()
    for buffer in sorted(_ask("buffers")["buffers"] if kept else [], key=lambda each: each["age_seconds"]):
        if rest.get(buffer["kind"], 0) > 0 and buffer["role"] not in ("program_cache", "trace"):
            rest[buffer["kind"]] -= buffer["used_bytes"]
            by_site.setdefault((buffer["kind"], buffer["site"]["key"]), []).append(buffer)
    lines = [
        Line(
            kind, sum(each["used_bytes"] for each in own), _count(len(own), own[0]["tensor"]), own[0]["site"]
        )
        for (kind, _), own in by_site.items()
    ]
    return _briefly(sorted(lines, key=lambda line: -line.size))


def tightest(margin: int) -> list[str]:
    """An op keeps only its least margin, which another test may have set."""
    ops = [op for op in _ask("ops")["ops"] or [] if op["l1_margin"]]
    own = [op for op in ops if op["l1_margin"]["bytes_per_core"] == margin]
    texts = []
    for op in (own or [op for op in ops if op["l1_margin"]["bytes_per_core"] < margin])[:SHOWN_LINES]:
        texts.append(f"{op['op']} at {describe(op['site'])}")
        if against := op["l1_margin"]["against"]:
            texts.append(f"  under {_count(1, against['tensor'])} from {describe(against['site'])}")
    return texts


def endangered(since: float) -> list[str]:
    hazards = [hazard for hazard in _ask("why")["hazards"] or [] if hazard["last_time"] >= since]
    return [
        text
        for hazard in hazards[:SHOWN_LINES]
        for text in (
            f"{hazard['type']}: the buffer from {describe(hazard['buffer']['site'])}",
            f"  shares its addresses with {describe(hazard['site'])}",
            f"  {hazard['advice']}",
        )
    ]


def _ask(*command: str) -> Any:
    return json.loads(run(*command, "--json", job_id()))


def _briefly(lines: list[Line]) -> list[str]:
    rest = sum(line.size for line in lines[SHOWN_LINES:])
    return [*map(str, lines[:SHOWN_LINES]), *([f"{format_bytes(rest):>10}  elsewhere"] if rest else [])]


def _count(count: int, tensor: dict[str, Any] | None) -> str:
    if tensor is None:
        return f"{count} buffer{'s' * (count != 1)}"
    text = f"[{','.join(map(str, tensor['shape']))}] {tensor['dtype'] or ''}".rstrip()
    return f"{count} x {text}" if count > 1 else text


def _tensors(holder: dict[str, Any]) -> str:
    largest: dict[str, Any] = (holder["tensors"] or [{"count": holder["count"], "tensor": None}])[0]
    rest = holder["count"] - largest["count"]
    return _count(largest["count"], largest["tensor"]) + (f" and {rest} more" if rest else "")
