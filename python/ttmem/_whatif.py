"""What to change, and what fits."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ttmem._command import run
from ttmem._installation import Error
from ttmem._queries import Site, _site, _word
from ttmem._schema import Kind


@dataclass(frozen=True, repr=False)
class Advice:
    """One change. It prints as its sentence."""

    type: str
    kind: Kind
    site: Site | None
    free_after: Site | None
    saves_bytes: int
    text: str
    data: dict[str, Any]  # All that `ttmem advise --json` says of it.

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Fit:
    """One board. With `vary`, the figures are those of `largest`."""

    board: str
    fits: bool
    peak_bytes: dict[Kind, int | None]
    capacity_bytes: dict[Kind, int | None]
    largest: int | None
    runs: int
    data: dict[str, Any]  # All that `ttmem fit --json` says of it.


def advise(run_file: str | os.PathLike[str]) -> list[Advice]:
    """The largest saving first."""
    return [
        Advice(
            each["type"],
            each["kind"],
            _site(each["site"]),
            _site(each["free_after"]),
            each["saves_bytes"],
            each["text"],
            each,
        )
        for each in json.loads(run("advise", "--json", _word(run_file)))["advice"]
    ]


def fit(
    command: Sequence[str | os.PathLike[str]],
    mock: str | Sequence[str],
    vary: str | Mapping[str, range] | None = None,
    timeout: float | None = None,
) -> list[Fit]:
    """Runs the command on each mock board. `vary` is "CONTEXT=1024..8192:1024", or a name with a range.

    Raises an Error if the job fails for another reason than memory, or takes over `timeout` seconds.
    """
    if isinstance(command, str):
        raise TypeError("give the command as a list of words")
    flags = [f"--mock={mock if isinstance(mock, str) else ','.join(mock)}", "--json=-"]
    if isinstance(vary, Mapping):
        ((name, values),) = vary.items()
        vary = f"{name}={values.start}..{values.stop - 1}:{values.step}"
    flags += [
        f"--{flag}={value}" for flag, value in (("vary", vary), ("timeout", timeout)) if value is not None
    ]
    words = [os.fspath(word) for word in command]
    result = json.loads(run("fit", *flags, "--", *words, answers_always=True))
    for board in result["boards"]:
        if board["problem"]:
            raise Error(f"{board['board']}: {board['problem']}; its output is in {result['log']}")
    return [
        Fit(
            each["board"],
            each["fits"],
            each["peak_bytes"],
            each["capacity_bytes"],
            each["largest"],
            each["runs"],
            each,
        )
        for each in result["boards"]
    ]
