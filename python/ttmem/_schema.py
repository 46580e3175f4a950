"""The types of `ttmem status --json` and `ttmem history --json`.

Sizes are bytes on one chip, times are seconds since 1970, and unknown is None.
"""

from typing import Any, Literal, TypedDict

Kind = Literal["dram", "l1", "l1_small", "trace"]


class Usage(TypedDict):
    used_bytes: int | None
    peak_bytes: int | None
    capacity_bytes: int | None
    largest_free_bytes_per_bank: int | None
    banks: int | None
    quality: Literal["exact", "approximate", "lossy", "untracked"]


class ChipUsage(Usage):
    exhausted_in_seconds: float | None


class Telemetry(TypedDict):
    state: Literal["ok", "suspect", "stale", "eth_busy", "offline", "unavailable"]
    age_seconds: float | None
    temperature_celsius: float | None
    temperature_limit_celsius: float | None
    power_watts: float | None
    power_limit_watts: float | None
    voltage_volts: float | None
    current_amperes: float | None
    aiclk_mhz: int | None
    axiclk_mhz: int | None
    arcclk_mhz: int | None
    fan_rpm: int | None
    heartbeat: int | None
    pcie_generation: int | None
    pcie_lanes: int | None
    pcie_to_chip_bytes_per_second: float | None
    pcie_from_chip_bytes_per_second: float | None
    firmware: str | None


class Chip(TypedDict):
    id: str
    name: str
    index: int
    device: int | None
    remote: bool
    gateway: str | None
    arch: str | None
    board: str | None
    pci_address: str | None
    mock: bool
    memory: dict[Kind, ChipUsage]
    program_buffers: dict[str, int | None]
    kernels: dict[str, int | None]
    telemetry: Telemetry


class Holding(TypedDict):
    """What one process has on one chip."""

    id: str
    index: int
    memory: dict[Kind, Usage]
    program_buffers: dict[str, int | None]
    kernels: dict[str, int | None]
    mappings: dict[str, int] | None


class Identity(TypedDict):
    pid: int | None
    namespace_pid: int | None
    uid: int | None
    user: str | None
    command: str | None
    container: str | None
    pod: str | None
    pod_namespace: str | None
    slurm_job: str | None


class Process(Identity):
    source: Literal["ledger", "legacy", "counters", "driver"]
    job: str | None
    started: float | None
    failure_count: int
    chips: list[Holding]


class Status(TypedDict):
    schema: int
    time: float
    host: str | None
    driver_version: str | None
    chips: list[Chip]
    processes: list[Process]
    gpus: list[dict[str, Any]]
    failures: list[dict[str, Any]]
    notices: list[str]
    counters: dict[str, int]


class Sample(TypedDict):
    """The highest readings in one interval."""

    time: int
    used_bytes: dict[Kind, int | None]
    temperature_celsius: float | None
    power_watts: float | None
    aiclk_mhz: int | None


class PastChip(TypedDict):
    id: str
    samples: list[Sample]


class PastJob(Identity):
    job: str
    state: Literal["exited", "killed"]
    started: float
    ended: float
    chip_count: int
    peak_bytes: dict[Kind, int | None]
    failure_count: int


class PastFailure(Identity):
    job: str
    time: float
    cause: Literal["out_of_memory", "l1_clash", "program_too_large", "trace_region", "other"]
    kind: Kind
    requested_bytes_per_bank: int
    count: int
    survived: bool
    site: dict[str, Any]


class History(TypedDict):
    schema: int
    since: float
    until: float
    interval_seconds: int
    chips: list[PastChip]
    jobs: list[PastJob]
    failures: list[PastFailure]
    more_jobs: bool
    more_failures: bool
