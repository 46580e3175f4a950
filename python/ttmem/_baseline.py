"""The file of `pytest --ttmem-baseline`, and how a test is held to it. docs/advice.md gives the format."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ttmem._lines import SHOWN_LINES, Line, describe, printable
from ttmem._profile import KINDS
from ttmem._sizes import format_bytes, parse_bytes

HEADER = "# Device memory of each test, in bytes on one chip. `pytest --ttmem-update` writes this file.\n"
MARGIN = "l1_margin"
NOTABLE_SHARE = 0.02  # Of a peak: smaller lines would only add noise to a review.
MOST_HOLDERS = 10

_FIGURE = rf"(?:{'|'.join(KINDS)}|{MARGIN})=-?[0-9]{{1,20}}"
_TEST = re.compile(rf"(\S.*?) +(\S+)((?: +{_FIGURE})+)")
_HOLDER = re.compile(rf"\s+({'|'.join(KINDS)})=([0-9]{{1,20}}) +(.+?)  +(.+)")


@dataclass
class Entry:
    """One test on one board."""

    figures: dict[str, int]
    # By kind and label: the bytes and the tensors.
    holders: dict[tuple[str, str], tuple[int, str]] = field(default_factory=dict)


Entries = dict[tuple[str, str], Entry]  # By test and board.


@dataclass(frozen=True)
class Tolerance:
    share: float = 0
    size: int = 0

    @staticmethod
    def parse(text: str) -> "Tolerance":
        if not text.strip().endswith("%"):
            return Tolerance(size=parse_bytes(text))
        if not re.fullmatch(r"\s*(\d+\.?\d*|\.\d+) *%\s*", text):
            raise ValueError(f"{text!r} is not a share; write it like 2% or 0.5%")
        return Tolerance(share=float(text.strip()[:-1]) / 100)

    def worse(self, stored: dict[str, int], now: dict[str, int]) -> list[str]:
        """The names of the figures that are, beyond the tolerance."""
        rises = {kind: now.get(kind, 0) - stored.get(kind, 0) for kind in KINDS}
        if MARGIN in stored and MARGIN in now:
            rises[MARGIN] = stored[MARGIN] - now[MARGIN]
        return [
            name for name, rise in rises.items() if rise > self.size + abs(stored.get(name, 0)) * self.share
        ]


def label(line: Line) -> str:
    """It names a line through edits to its arguments, and to the lines above it."""
    site = line.site
    start = (site["source"] or "").partition("(")[0].strip()
    place = f"{os.path.basename(site['file'] or '?')} in {site['function'] or '?'}"
    return printable(
        place + (f": {start}" if start else "") + (f" ({site['qualifier']})" if "qualifier" in site else "")
    )


def add_up(lines: list[Line]) -> dict[tuple[str, str], tuple[int, str]]:
    holders: dict[tuple[str, str], tuple[int, str]] = {}
    for line in lines:
        size, tensors = holders.get((line.kind, label(line)), (0, line.tensors))
        holders[line.kind, label(line)] = size + line.size, tensors
    return holders


def make_entry(figures: dict[str, int], lines: list[Line]) -> Entry:
    notable = {
        key: held for key, held in add_up(lines).items() if held[0] >= figures.get(key[0], 0) * NOTABLE_SHARE
    }
    return Entry(figures, dict(sorted(notable.items(), key=lambda item: -item[1][0])[:MOST_HOLDERS]))


def change(name: str, stored: Entry, figures: dict[str, int]) -> str:
    before, after = stored.figures.get(name, 0), figures.get(name, 0)
    what = "the least L1 margin" if name == MARGIN else f"the {name.upper()} peak"
    return f"{what} went from {format_bytes(before)} to {format_bytes(after)} ({after - before:+} bytes)"


def lines_that_grew(stored: Entry, lines: list[Line], kinds: list[str]) -> list[str]:
    sites = {(line.kind, label(line)): line.site for line in reversed(lines)}
    grown: list[tuple[int, str]] = []
    unclear: list[tuple[int, str]] = []
    for key, (size, tensors) in add_up(lines).items():
        size_before, tensors_before = stored.holders.get(key, (0, "not listed"))
        if key[0] in kinds and size > size_before:
            rise = "+" + format_bytes(size - size_before)
            text = f"{rise:>10}  {key[0].upper()}  {tensors_before} -> {tensors}  {describe(sites[key])}"
            sure = key in stored.holders or size > _largest_unlisted(stored, key[0])
            (grown if sure else unclear).append((size - size_before, text))
    return [text for _, text in sorted(grown or unclear, reverse=True)[:SHOWN_LINES]]


def _largest_unlisted(stored: Entry, kind: str) -> float:
    sizes = [size for size, _ in stored.holders.values()]
    return max(stored.figures.get(kind, 0) * NOTABLE_SHARE, min(sizes) if len(sizes) >= MOST_HOLDERS else 0)


def read(path: Path) -> Entries:
    """Raises a ValueError that names the line, or an OSError."""
    try:
        rows = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text, at byte {error.start}") from None
    entries: Entries = {}
    entry = None
    for number, row in enumerate(map(str.rstrip, rows), 1):
        if row.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
            raise ValueError(
                f"{path}:{number} has a merge conflict; keep either side, and run with --ttmem-update"
            )
        if not row or row.lstrip().startswith("#"):
            continue
        if test := _TEST.fullmatch(row):
            if (test[1], test[2]) in entries:
                raise ValueError(f"{path}:{number} lists {test[1]} on {test[2]} a second time; remove one")
            figures = {name: int(size) for name, size in (each.split("=") for each in test[3].split())}
            entry = entries[test[1], test[2]] = Entry(figures)
        elif entry is not None and (holder := _HOLDER.fullmatch(row)):
            entry.holders[holder[1], holder[4]] = int(holder[2]), holder[3]
        else:
            raise ValueError(
                f"{path}:{number} is damaged: it is neither a test with its figures nor one of its lines"
            )
    return entries


def write(path: Path, entries: Entries) -> None:
    rows = []
    for (test, board), entry in sorted(entries.items()):
        rows.append(f"{test}  {board}  {' '.join(f'{name}={size}' for name, size in entry.figures.items())}")
        rows += [
            f"    {kind}={size}  {tensors}  {name}"
            for (kind, name), (size, tensors) in sorted(entry.holders.items())
        ]
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(HEADER + "".join(row + "\n" for row in rows), encoding="utf-8")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
