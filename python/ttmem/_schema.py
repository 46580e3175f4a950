"""The types of `ttmem status --json`. Sizes are bytes on one chip, and unknown is None."""

from typing import Any, Literal, TypedDict

Kind = Literal["dram", "l1", "l1_small", "trace"]


class Usage(TypedDict):
    used_bytes: int | None
    peak_bytes: int | None
    capacity_bytes: int | None
    largest_free_bytes_per_bank: int | None
    banks: int | None
    quality: Literal["exact", "approximate", "lossy", "untracked"]


class Chip(TypedDict):
    id: str
    name: str
    index: int
    device: int | None
    remote: bool
    gateway: str | None
    arch: str | None
    board: str | None
    mock: bool
    memory: dict[Kind, Usage]
    program_buffers: dict[str, int | None]
    kernels: dict[str, int | None]
    telemetry: dict[str, Any]


class Holding(TypedDict):
    id: str
    memory: dict[Kind, Usage]


class Process(TypedDict):
    pid: int | None
    user: str | None
    command: str | None
    chips: list[Holding]


class Status(TypedDict):
    schema: int
    chips: list[Chip]
    processes: list[Process]
