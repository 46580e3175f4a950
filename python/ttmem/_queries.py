"""Questions that the ttmem command answers."""

import html
import json
import os
from dataclasses import dataclass
from typing import Any, cast

from ttmem import _notebook, _tracker
from ttmem._command import run
from ttmem._schema import History, Kind, Role, Status

# A pid, a job's id or a run file. None is this process.
Target = int | str | os.PathLike[str] | None


def status() -> Status:
    """The chips and processes of this host, as `ttmem status --json` gives them."""
    return cast(Status, json.loads(run("status", "--json")))


def history(since: str | None = None) -> History:
    """What the daemon has recorded, as `ttmem history --json` gives it. `since` is an age, such as 2h."""
    return cast(History, json.loads(run("history", "--json", *([f"--since={since}"] if since else []))))


@dataclass(frozen=True)
class Site:
    file: str | None
    line: int | None
    function: str | None
    scope: str | None


@dataclass(frozen=True)
class Holder:
    site: Site | None
    count: int
    used_bytes: int
    role: Role = None


@dataclass(frozen=True, repr=False)
class Failure:
    """An allocation or a program that the runtime refused. It prints as its explanation."""

    verdict: str
    kind: Kind
    site: Site | None
    requested_bytes_per_bank: int | None
    free_bytes_per_bank: int | None
    largest_free_bytes_per_bank: int | None
    short_by_bytes_per_bank: int | None
    holders: list[Holder]
    message: str | None  # The runtime's own.
    data: dict[str, Any]  # All that `ttmem why --json` says of it.
    explanation: str

    def __repr__(self) -> str:
        return self.explanation


@dataclass(frozen=True, repr=False)
class Report:
    """A job's summary. It prints as text, and a notebook shows it as the interactive page."""

    data: dict[str, Any]  # As `ttmem report --json` gives it.
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def report(target: Target = None) -> Report:
    word = _word(target)
    return Report(
        data=json.loads(run("report", "--json", word)),
        text=run("report", word),
        html=run("export", "--format", "html", "-o", "-", word),
    )


def last_failure(target: Target = None) -> Failure | None:
    word = _word(target)
    failures = json.loads(run("why", "--last", "--json", word))["failures"]
    if not failures:
        return None
    (last,) = failures
    return Failure(
        verdict=last["verdict"],
        kind=last["kind"],
        site=_site(last["site"]),
        requested_bytes_per_bank=last["requested_bytes_per_bank"],
        free_bytes_per_bank=last["free_bytes_per_bank"],
        largest_free_bytes_per_bank=last["largest_free_bytes_per_bank"],
        short_by_bytes_per_bank=last["short_by_bytes_per_bank"],
        holders=[
            Holder(_site(each["site"]), each["count"], each["used_bytes"], each["role"])
            for each in last["holders"]
        ],
        message=last["message"],
        data=last,
        explanation=run("why", "--last", word),
    )


def _word(target: Target) -> str:
    if target is None:
        _notebook.save_cells()
        return _tracker.job_id()
    word = str(target) if isinstance(target, int) else os.fspath(target)
    # A path must not be taken for a flag or a pid.
    return os.path.abspath(word) if word.startswith("-") or isinstance(target, os.PathLike) else word


def _site(site: dict[str, Any] | None) -> Site | None:
    return Site(site["file"], site["line"], site["function"], site.get("scope")) if site else None
