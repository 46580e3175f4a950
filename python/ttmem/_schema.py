"""The types of status() and history(). `./dev format` generates them from docs/openapi.yaml."""

from __future__ import annotations

import sys
from typing import Literal, TypeAlias, TypedDict

if sys.version_info >= (3, 11):  # noqa: UP036
    from typing import NotRequired
else:
    from typing import Optional as NotRequired


Kind: TypeAlias = Literal["dram", "l1", "l1_small", "trace"]


Quality: TypeAlias = Literal["exact", "approximate", "lossy", "untracked"]


Verdict: TypeAlias = Literal[
    "too_large",
    "full",
    "fragmented",
    "l1_clash",
    "program_too_large",
    "trace_region",
    "trace_overlap",
    "l1_refused",
    "other",
]


Role: TypeAlias = Literal["tensor", "temporary", "program_cache", "trace", "other"] | None


class Usage(TypedDict):
    used_bytes: int | None
    peak_bytes: int | None
    capacity_bytes: int | None
    largest_free_bytes_per_bank: int | None
    banks: int | None
    exhausted_in_seconds: NotRequired[float | None]
    quality: Quality
    peak_quality: Quality


class Memory(TypedDict):
    dram: Usage
    l1: Usage
    l1_small: Usage
    trace: Usage


class ProgramBuffers(TypedDict):
    bytes_per_core: int | None
    peak_bytes_per_core: int | None
    least_margin_bytes_per_core: int | None


class KernelBytes(TypedDict):
    application_bytes: int | None
    dispatch_bytes: int | None
    fabric_bytes: int | None


class Footprint(TypedDict):
    memory: Memory
    program_buffers: ProgramBuffers
    kernels: KernelBytes


class Mappings(TypedDict):
    pinned_bytes: int
    dma_buffer_bytes: int
    tlb_windows: int
    complete: bool


class Holding(Footprint):
    id: str
    index: int
    mappings: Mappings | None


class Telemetry(TypedDict):
    state: Literal["ok", "suspect", "stale", "eth_busy", "offline", "unavailable"]
    current: bool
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


class Chip(Footprint):
    id: str
    key: str
    free: bool | None
    name: str
    index: int
    device: int | None
    remote: bool
    gateway: str | None
    gateway_key: str | None
    arch: str | None
    board: str | None
    pci_address: str | None
    mock: bool
    simulated: bool
    telemetry: Telemetry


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
    rank: int | None
    ranks: int | None


class Process(Identity):
    source: Literal["ledger", "allocator", "legacy", "counters", "driver"]
    job: str | None
    started: float | None
    age_seconds: float | None
    failure_count: int | None
    hazard_count: int | None
    chips: list[Holding]


class GpuProcess(Identity):
    used_bytes: int | None


class Gpu(TypedDict):
    index: int
    id: str | None
    name: str | None
    used_bytes: int | None
    capacity_bytes: int | None
    temperature_celsius: float | None
    power_watts: float | None
    processes: list[GpuProcess]


CounterType = TypedDict(
    "CounterType",
    {
        "class": Literal["missing", "loss", "refusal", "activity", "failure", "hazard"],
        "help": str,
    },
)


class JobStarted(Identity):
    job: str


class JobEnded(JobStarted):
    state: Literal["exited", "killed"]


class Frame(TypedDict):
    file: str | None
    short_file: str | None
    line: int | None
    function: str | None
    source: str | None
    source_changed: bool
    runtime: bool


class Site(Frame):
    key: str
    scope: NotRequired[str]
    qualifier: NotRequired[str]
    stack: NotRequired[list[Frame]]


class Tensor(TypedDict):
    shape: list[int]
    padded_shape: list[int] | None
    dtype: str | None
    layout: str | None
    memory_layout: str | None
    cores: int | None
    placement: Literal["replicated", "sharded"] | None
    data_bytes: int | None


class TensorShare(TypedDict):
    tensor: Tensor
    count: int
    used_bytes: int


class Share(TypedDict):
    site: Site
    count: int
    used_bytes: int


class Holder(Share):
    role: Role
    op: str | None
    module: str | None
    tensors: list[TensorShare]
    through: Site | None
    wrappers: list[Site]
    callers: list[Share]


class Placement(TypedDict):
    site: Site
    role: Role
    op: str | None
    module: str | None
    tensor: Tensor | None
    address: int
    bytes_per_bank: int
    used_bytes: int
    requested_bytes: int | None
    label: str | None
    top_down: bool | None


class Refused(TypedDict):
    kind: Kind
    site: Site
    requested_bytes_per_bank: int | None
    last_time: float
    count: int
    survived: bool


class Advice(TypedDict):
    type: Literal["padding", "idle_region", "program_cache", "region", "worker_l1", "garbage", "few_cores"]
    bytes_per_bank: int
    size: int | None
    tensor: Tensor | None
    text: str


class Trace(TypedDict):
    id: int
    pid: int | None
    site: Site
    bytes: int | None
    counted_bytes: int | None
    launches: int | None
    replays: int
    state: Literal["capturing", "ready", "released", "failed"]
    released: bool


class Failure(Refused):
    verdict: Verdict
    pid: int | None
    rank: int | None
    pool: int | None
    role: Role
    op: str | None
    module: str | None
    tensor: Tensor | None
    requested_bytes: int | None
    needed_bytes: int | None
    time: float
    banks: int | None
    capacity_bytes_per_bank: int | None
    free_bytes_per_bank: int | None
    largest_free_bytes_per_bank: int | None
    short_by_bytes_per_bank: int | None
    program_end: int | None
    complete: bool
    holders: list[Holder]
    blockers: list[Placement]
    blockers_checked: bool | None
    own: list[Placement]
    op_needs_too_much: bool
    traces: list[Trace]
    advice: list[Advice]
    message: str | None


class BytesByKind(TypedDict):
    dram: int | None
    l1: int | None
    l1_small: int | None
    trace: int | None


class Sample(TypedDict):
    time: int
    used_bytes: BytesByKind
    temperature_celsius: float | None
    power_watts: float | None
    aiclk_mhz: int | None


class PastChip(TypedDict):
    id: str
    key: str
    name: str
    samples: list[Sample]


class PastJob(JobEnded):
    started: float
    ended: float
    chip_count: int
    peak_bytes: BytesByKind
    peak_quality: Quality | None
    failure_count: int
    hazard_count: int | None
    unlisted_failures: int


class PastFailure(Identity, Refused):
    job: str
    time: float
    verdict: Verdict | None
    cause: Literal[
        "out_of_memory",
        "l1_clash",
        "program_too_large",
        "trace_region",
        "trace_overlap",
        "kernel_config",
        "l1_refused",
        "other",
    ]


class History(TypedDict):
    schema: Literal[1]
    since: float
    until: float
    interval_seconds: int
    chips: list[PastChip]
    jobs: list[PastJob]
    failures: list[PastFailure]
    more_jobs: bool
    more_failures: bool
    notices: list[str]


class Status(TypedDict):
    schema: Literal[1]
    time: float
    host: str | None
    driver_version: str | None
    chips: list[Chip]
    processes: list[Process]
    gpus: list[Gpu]
    failures: list[Failure]
    notices: list[str]
    counters: dict[str, int]
    counter_types: dict[str, CounterType]
