openapi: 3.1.0
info:
  title: ttmem
  version: "1"
  description: |
    All of ttmem's JSON: what the daemon answers, what the commands print with `--json` (see `x-commands`), and
    what an alert sends. Sizes are bytes on one chip unless the name says per bank or per core, addresses are
    absolute, and times are Unix seconds. Every field is always present unless it is marked `x-optional`; what is
    unknown is null. Later versions may add fields.

    The paths are served on the daemon's Unix socket, and on TCP with `--listen`. Operations tagged `detail` show
    only the jobs that the caller may see: on the Unix socket their own, or all for root and the administrators'
    group. Over TCP they need the token.
servers:
  - url: http://localhost
security:
  - {}
  - token: []
  - queryToken: []

x-commands:
  status: {$ref: "#/components/schemas/Status"}
  run: {$ref: "#/components/schemas/Report"}
  report: {$ref: "#/components/schemas/Report"}
  why: {$ref: "#/components/schemas/Failures"}
  buffers: {$ref: "#/components/schemas/Buffers"}
  map: {$ref: "#/components/schemas/Map"}
  ops: {$ref: "#/components/schemas/Ops"}
  leaks: {$ref: "#/components/schemas/Leaks"}
  diff: {$ref: "#/components/schemas/Diff"}
  advise: {$ref: "#/components/schemas/Savings"}
  fit: {$ref: "#/components/schemas/Fits"}
  events: {$ref: "#/components/schemas/Allocation"}
  history: {$ref: "#/components/schemas/History"}
  fleet: {$ref: "#/components/schemas/Fleet"}

webhooks:
  alert:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Alert"}}}}

paths:
  /healthz:
    get:
      summary: Whether the daemon answers. Never needs a token.
      security: []
      responses:
        "200":
          description: It does.
          content: {text/plain: {schema: {const: "ok\n"}}}
  /metrics:
    get:
      summary: The status in Prometheus's text format. metrics.md lists the series.
      parameters:
        - {name: processes, in: query, description: Add series for each pid., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: The host at this moment.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/v1/status:
    get:
      summary: Chips and live processes, as `ttmem --json` prints them.
      responses:
        "200":
          description: The host at this moment.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        4XX: &refusal {$ref: "#/components/responses/Refusal"}
  /api/v1/processes:
    get:
      summary: Live processes.
      responses:
        "200":
          description: The same list as the status has.
          content:
            application/json:
              schema:
                type: object
                properties:
                  schema: &version {const: 1}
                  processes: {type: array, items: {$ref: "#/components/schemas/Process"}}
        4XX: *refusal
  /api/v1/processes/{job}:
    get:
      summary: One job, running or past, as `ttmem report --json` prints it.
      tags: [detail]
      parameters:
        - {name: job, in: path, required: true, description: A pid or a job's id., schema: {type: string}}
        - &stacks {$ref: "#/components/parameters/stacks"}
      responses:
        "200":
          description: Its report.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        4XX: *refusal
  /api/v1/buffers:
    get:
      summary: The live buffers of one job, or of all running jobs.
      tags: [detail]
      parameters:
        - &job {$ref: "#/components/parameters/job"}
        - &pid {$ref: "#/components/parameters/pid"}
        - &kind {$ref: "#/components/parameters/kind"}
        - *stacks
        - {name: sort, in: query, schema: {enum: [size, age, address], default: size}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 100000, default: 1000}}
        - {name: min_size, in: query, example: 2M, schema: {type: string}}
        - {name: min_age, in: query, example: 5min, schema: {type: string}}
        - {name: match, in: query, description: Text or a glob in the label or the stack., schema: {type: string}}
      responses:
        "200":
          description: "`count` and `sites` cover all that match, and `buffers` the first `limit`."
          content: {application/json: {schema: {$ref: "#/components/schemas/Buffers"}}}
        4XX: *refusal
  /api/v1/map:
    get:
      summary: The holders and holes of each pool of one job, or of all running jobs.
      tags: [detail]
      parameters: [*job, *pid, *kind, *stacks]
      responses:
        "200":
          description: The pools.
          content: {application/json: {schema: {$ref: "#/components/schemas/Map"}}}
        4XX: *refusal
  /api/v1/leaks:
    get:
      summary: The sites that keep growing in one job, or in all running jobs.
      tags: [detail]
      parameters:
        - *job
        - *pid
        - *stacks
        - {name: older_than, in: query, description: Also list buffers this old., example: 1h, schema: {type: string}}
      responses:
        "200":
          description: Growing sites first, then old ones.
          content: {application/json: {schema: {$ref: "#/components/schemas/Leaks"}}}
        4XX: *refusal
  /api/v1/failures:
    get:
      summary: The explained failures of one job, or of the running jobs and of those behind the last hour's latest 20.
      tags: [detail]
      parameters: [*job, *pid, *stacks]
      responses:
        "200":
          description: Oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Failures"}}}
        4XX: *refusal
  /api/v1/allocations:
    get:
      summary: The allocations, frees and kernel loads of one job or of all, as `ttmem events` prints them.
      description: |
        A request without `feed` opens one. It has a named job from as far back as its ledger goes, and otherwise
        what is new. Ask for each further page with `feed` alone: at once if `more`, or else within 100 ms to keep up
        with the busiest job. A reader that is late gets a `gap`, and then what is live. A feed is closed after a
        minute without a request, or when its user opens a ninth.
      tags: [detail]
      parameters:
        - *job
        - *pid
        - *kind
        - {name: skip_frames, in: query, description: "Globs to look past for a site, one a line.", schema: {type: string}}
        - {name: format, in: query, description: Objects or lines of text., schema: {enum: [json, text], default: json}}
        - {name: feed, in: query, description: From the page before., schema: {type: string}}
      responses:
        "200":
          description: Up to 4,096 events. Those of one job are in order of time.
          content:
            application/json:
              schema:
                type: object
                properties:
                  schema: *version
                  feed: {type: [string, "null"], description: Null after the last event of a job that has ended.}
                  more: {type: boolean}
                  events: {type: array, items: {oneOf: [{$ref: "#/components/schemas/Allocation"}, {type: string}]}}
        4XX: *refusal
        "503": *refusal
  /api/v1/history:
    get:
      summary: Usage over time, ended jobs, and the failures that the caller may see.
      parameters:
        - {name: since, in: query, description: The length of the period., schema: {type: string, default: 1h}}
        - {name: before, in: query, description: How long ago the period ends., schema: {type: string, default: 0s}}
        - {name: chip, in: query, description: "A chip's id, or gpu0 for the first GPU.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 10000, default: 100}}
      responses:
        "200":
          description: Samples oldest first; jobs and failures newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        4XX: *refusal
  /api/v1/events:
    get:
      summary: Server-sent events. `x-events` gives the data of each.
      x-events:
        status: {$ref: "#/components/schemas/Status"}
        job_started: {$ref: "#/components/schemas/JobStarted"}
        failure: {$ref: "#/components/schemas/Failures"}
        job_ended: {$ref: "#/components/schemas/JobEnded"}
      responses:
        "200":
          description: A status at once and then each second. A failure goes only to those who may see the job.
          content: {text/event-stream: {schema: {type: string}}}
        4XX: *refusal
  /api/device/{index}/stats:
    get:
      summary: One chip's used bytes, for monitors of the prototype allocation server.
      parameters:
        - {name: index, in: path, required: true, description: The chip's `index`., schema: {type: integer}}
      responses:
        "200":
          description: The totals of all processes.
          content:
            application/json:
              schema:
                type: object
                properties:
                  device_id: {type: integer}
                  dram_allocated: &integer_or_null {type: [integer, "null"]}
                  l1_allocated: *integer_or_null
                  l1_small_allocated: *integer_or_null
                  trace_allocated: *integer_or_null
        4XX: *refusal

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    queryToken: {type: apiKey, in: query, name: token}
  parameters:
    job: {name: job, in: query, description: A pid or a job's id; the job may have ended., schema: {type: string}}
    pid: {name: pid, in: query, description: Another name for `job`., schema: {type: integer}}
    kind: {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
    stacks: {name: stacks, in: query, description: "Give each site its whole stack, and each stack its own holder.", schema: {type: boolean}}
  responses:
    Refusal:
      description: |
        400 a wrong request; 401 no token, or a wrong one; 403 another user's job, or a foreign Host header;
        404 no such job, chip or path; 429 too many queries; 431 too large a request; 503 too many feeds.
      content:
        application/json:
          schema: {type: object, properties: {error: {type: string}}}

  schemas:
    Kind: {enum: [dram, l1, l1_small, trace]}
    Quality:
      description: From a ledger; from counters or a legacy client; with a counted loss; or of a holder that reports nothing.
      enum: [exact, approximate, lossy, untracked]
    Verdict:
      description: explaining.md says what each means.
      enum: [too_large, full, fragmented, l1_clash, program_too_large, trace_region, trace_overlap, l1_refused, other]
    Role:
      description: What a buffer is for, or null if that is unknown. tensors.md describes each.
      enum: [tensor, temporary, program_cache, trace, other, null]
    HazardType: {enum: [trace_overwrite, mesh_overlap]}
    Usage:
      description: One kind of memory on one chip.
      type: object
      properties:
        used_bytes: {type: [integer, "null"], description: Each buffer counts as its bytes per bank times the banks.}
        peak_bytes: {type: [integer, "null"], description: The highest that `used_bytes` has been.}
        capacity_bytes: {type: [integer, "null"], description: The board's physical size until a job reports its own.}
        largest_free_bytes_per_bank: {type: [integer, "null"], description: The largest request that would fit.}
        banks: {type: [integer, "null"], description: How many banks a buffer is spread over.}
        exhausted_in_seconds:
          type: [number, "null"]
          x-optional: true
          description: The forecast, of a chip only. Null unless use keeps growing.
        quality: {$ref: "#/components/schemas/Quality"}
        peak_quality: {$ref: "#/components/schemas/Quality", description: "Worse than `quality` if a sum over processes or meshes may have been missed, or the job has no tracker."}
    Memory:
      type: object
      properties:
        dram: {$ref: "#/components/schemas/Usage"}
        l1: {$ref: "#/components/schemas/Usage"}
        l1_small: {$ref: "#/components/schemas/Usage"}
        trace: {$ref: "#/components/schemas/Usage"}
    ProgramBuffers:
      description: Circular and dataflow buffers. Programs reuse the same addresses, so these are no sums.
      type: object
      properties:
        bytes_per_core: {type: [integer, "null"], description: Of the latest program.}
        peak_bytes_per_core: {type: [integer, "null"], description: Of the largest program.}
        least_margin_bytes_per_core: {type: [integer, "null"], description: The least L1 margin of any launch so far. It is an upper bound unless the L1 peak is exact.}
    KernelBytes:
      description: Loaded binaries. They are not part of L1's figures.
      type: object
      properties:
        application_bytes: {type: [integer, "null"]}
        dispatch_bytes: {type: [integer, "null"]}
        fabric_bytes: {type: [integer, "null"]}
    Footprint:
      type: object
      properties:
        memory: {$ref: "#/components/schemas/Memory"}
        program_buffers: {$ref: "#/components/schemas/ProgramBuffers"}
        kernels: {$ref: "#/components/schemas/KernelBytes"}
    Mappings:
      description: What a process holds of the host for one chip. Only root can see it.
      type: object
      properties:
        pinned_bytes: {type: integer}
        dma_buffer_bytes: {type: integer}
        tlb_windows: {type: integer}
        complete: {type: boolean, description: False if the driver's list could not be read whole.}
    Holding:
      description: What one process has on one chip.
      allOf: [{$ref: "#/components/schemas/Footprint"}]
      type: object
      properties:
        id: {type: string, description: The chip's.}
        index: {type: integer, description: The chip's. It is unique within one status.}
        mappings: {oneOf: [{$ref: "#/components/schemas/Mappings"}, {type: "null"}]}
    Telemetry:
      description: monitoring.md says when each state applies.
      type: object
      properties:
        state: {enum: [ok, suspect, stale, eth_busy, offline, unavailable]}
        current: {type: boolean, description: Whether the values can be taken as those of this moment.}
        age_seconds: {type: [number, "null"], description: Since the values were read.}
        temperature_celsius: {type: [number, "null"]}
        temperature_limit_celsius: {type: [number, "null"]}
        power_watts: {type: [number, "null"], description: "Of the chip's core, not of the board."}
        power_limit_watts: {type: [number, "null"]}
        voltage_volts: {type: [number, "null"]}
        current_amperes: {type: [number, "null"]}
        aiclk_mhz: {type: [integer, "null"]}
        axiclk_mhz: {type: [integer, "null"]}
        arcclk_mhz: {type: [integer, "null"]}
        fan_rpm: {type: [integer, "null"]}
        heartbeat: {type: [integer, "null"], description: A count that the firmware raises while it runs.}
        pcie_generation: {type: [integer, "null"]}
        pcie_lanes: {type: [integer, "null"]}
        pcie_to_chip_bytes_per_second: {type: [number, "null"]}
        pcie_from_chip_bytes_per_second: {type: [number, "null"]}
        firmware: {type: [string, "null"], description: Its version.}
    Chip:
      allOf: [{$ref: "#/components/schemas/Footprint"}]
      type: object
      properties:
        id: {type: string, description: "UMD's unique id in hex, or else the PCI address or `device-N`."}
        key: {type: string, description: "The id, or `ID@JOB` for a mock chip. Join by this."}
        free: {type: [boolean, "null"], description: Whether a new job could have it to itself.}
        name: {type: string, description: "The id, with an R after that of a remote chip."}
        index: {type: integer, description: "Its place in UMD's order: PCIe chips by address, then remote chips, then mock ones."}
        device: {type: [integer, "null"], description: N of /dev/tenstorrent/N.}
        remote: {type: boolean, description: "Whether it is reached over Ethernet, through another chip."}
        gateway: {type: [string, "null"], description: The id of that other chip.}
        gateway_key: {type: [string, "null"], description: Its key.}
        arch: {type: [string, "null"]}
        board: {type: [string, "null"]}
        pci_address: {type: [string, "null"]}
        mock: {type: boolean, description: "Whether it exists only in one job: it is a mock, or simulated."}
        simulated: {type: boolean, description: Whether it is a chip of Tenstorrent's simulator.}
        telemetry: {$ref: "#/components/schemas/Telemetry"}
    Identity:
      description: Who a process is.
      type: object
      properties:
        pid: {type: [integer, "null"], description: As this host sees it.}
        namespace_pid: {type: [integer, "null"], description: "Inside its container, if that differs."}
        uid: {type: [integer, "null"]}
        user: {type: [string, "null"]}
        command: {type: [string, "null"], description: security.md says who sees its arguments.}
        container: {type: [string, "null"]}
        pod: {type: [string, "null"]}
        pod_namespace: {type: [string, "null"]}
        slurm_job: {type: [string, "null"]}
        rank: {type: [integer, "null"], description: "As mpirun, tt-run or srun numbers it."}
        ranks: {type: [integer, "null"], description: How many were started together.}
    Process:
      allOf: [{$ref: "#/components/schemas/Identity"}]
      type: object
      properties:
        source: {enum: [ledger, allocator, legacy, counters, driver], description: The best source that sees it.}
        job: {type: [string, "null"], description: "The job's id, if its buffers are known. Unlike a pid, it is never reused."}
        started: {type: [number, "null"]}
        age_seconds: {type: [number, "null"], description: "Set if its allocator could not be read just now, so these are its last good figures."}
        failure_count: {type: [integer, "null"], description: Null if its source is its allocator.}
        hazard_count: {type: [integer, "null"], description: Of buffers whose addresses had a second owner.}
        chips: {type: array, items: {$ref: "#/components/schemas/Holding"}}
    GpuProcess:
      allOf: [{$ref: "#/components/schemas/Identity"}]
      type: object
      properties:
        used_bytes: {type: [integer, "null"]}
    Gpu:
      description: An NVIDIA GPU, as NVML tells it.
      type: object
      properties:
        index: {type: integer}
        id: {type: [string, "null"]}
        name: {type: [string, "null"]}
        used_bytes: {type: [integer, "null"]}
        capacity_bytes: {type: [integer, "null"]}
        temperature_celsius: {type: [number, "null"]}
        power_watts: {type: [number, "null"]}
        processes: {type: array, items: {$ref: "#/components/schemas/GpuProcess"}}
    CounterType:
      type: object
      properties:
        class: {enum: [missing, loss, refusal, activity, failure, hazard], description: "What it counts. Go by this, not by the name."}
        help: {type: string}
    Status:
      description: A host at one moment, with its live processes.
      type: object
      properties:
        schema: {type: integer, const: 1}
        time: {type: number}
        host: {type: [string, "null"]}
        driver_version: {type: [string, "null"]}
        chips: {type: array, items: {$ref: "#/components/schemas/Chip"}, description: By index.}
        processes: {type: array, items: {$ref: "#/components/schemas/Process"}}
        gpus: {type: array, items: {$ref: "#/components/schemas/Gpu"}}
        failures: {type: array, items: {$ref: "#/components/schemas/Failure"}, description: "Empty, except in a report."}
        notices: {type: array, items: {type: string}, description: What could not be seen.}
        counters: {type: object, additionalProperties: {type: integer}, description: By name. metrics.md describes them.}
        counter_types: {type: object, additionalProperties: {$ref: "#/components/schemas/CounterType"}, description: Of the same names.}
    JobStarted:
      allOf: [{$ref: "#/components/schemas/Identity"}]
      type: object
      properties:
        job: {type: string}
    JobEnded:
      allOf: [{$ref: "#/components/schemas/JobStarted"}]
      type: object
      properties:
        state: {enum: [exited, killed]}

    Frame:
      description: A line of code.
      type: object
      properties:
        file: {type: [string, "null"], description: "Of native code without line information, its module."}
        short_file:
          type: [string, "null"]
          description: The shortest end of that path which tells it from the run's other files.
        line: {type: [integer, "null"]}
        function: {type: [string, "null"]}
        source: {type: [string, "null"], description: The text of the line.}
        source_changed:
          type: boolean
          description: Whether the file has changed since the job ran it. There is then no `source`.
        runtime: {type: boolean, description: "Whether it is inside ttnn, tt-metal, the interpreter or the C library."}
    Site:
      description: Where memory was allocated, as the innermost frame outside the runtime.
      allOf: [{$ref: "#/components/schemas/Frame"}]
      type: object
      properties:
        key: {type: string, description: "Equal for the same file, line, function, scope and qualifier, in any answer and any run."}
        scope: {type: string, x-optional: true, description: "The name that the job gave to what it was doing, if it gave one."}
        qualifier: {type: string, x-optional: true, description: "What to add to its name if the memory is no tensor, such as `program cache`."}
        stack:
          type: array
          items: {$ref: "#/components/schemas/Frame"}
          x-optional: true
          description: With `stacks`, innermost first.
    Tensor:
      description: The names are ttnn's, in lower case. What this release of ttnn does not tell is null.
      type: object
      properties:
        shape: {type: array, items: {type: integer}, description: "Logical, on one chip, as it was allocated."}
        padded_shape: {type: [array, "null"], items: {type: integer}}
        dtype: {type: [string, "null"]}
        layout: {type: [string, "null"]}
        memory_layout: {type: [string, "null"]}
        cores: {type: [integer, "null"], description: Of a tensor that is sharded in its memory.}
        placement: {enum: [replicated, sharded, null], description: Over the mesh. Null on one chip.}
        data_bytes: {type: [integer, "null"], description: With no padding.}
    TensorShare:
      type: object
      properties:
        tensor: {$ref: "#/components/schemas/Tensor"}
        count: {type: integer}
        used_bytes: {type: integer}
    Share:
      type: object
      properties:
        site: {$ref: "#/components/schemas/Site"}
        count: {type: integer, description: Of buffers.}
        used_bytes: {type: integer}
    Holder:
      description: What one site holds in one role. With `stacks`, each stack is a holder of its own.
      allOf: [{$ref: "#/components/schemas/Share"}]
      type: object
      properties:
        role: {$ref: "#/components/schemas/Role"}
        op: {type: [string, "null"], description: Null unless all its buffers have the same.}
        module: {type: [string, "null"], description: The same.}
        tensors: {type: array, items: {$ref: "#/components/schemas/TensorShare"}, description: The eight sorts that hold most.}
        through: {oneOf: [{$ref: "#/components/schemas/Site"}, {type: "null"}], description: "The helper that holds most of the memory, if `site` is one of its callers."}
        wrappers: {type: array, items: {$ref: "#/components/schemas/Site"}, description: "The lines between `through` and `site`, from the innermost."}
        callers:
          type: array
          items: {$ref: "#/components/schemas/Share"}
          description: If the site is reached from several callers, the four that hold most. Each is the first frame at which their stacks differ.
    Placement:
      description: A buffer.
      type: object
      properties:
        site: {$ref: "#/components/schemas/Site"}
        role: {$ref: "#/components/schemas/Role"}
        op: {type: [string, "null"], description: The device operation that made it.}
        module: {type: [string, "null"], description: "Such as `Llama/Layer[3]/Attention`."}
        tensor: {oneOf: [{$ref: "#/components/schemas/Tensor"}, {type: "null"}]}
        address: {type: integer, description: The same in every bank.}
        bytes_per_bank: {type: integer}
        used_bytes: {type: integer}
        requested_bytes: {type: [integer, "null"], description: Before padding.}
        label: {type: [string, "null"], description: Given through the client API.}
        top_down: {type: [boolean, "null"], description: Whether the allocator was asked to place it from the top of its pool.}
    Buffer:
      allOf: [{$ref: "#/components/schemas/Placement"}]
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        pid: {type: [integer, "null"]}
        pool: {type: integer, description: The pool's number in that process.}
        age_seconds: {type: [number, "null"], description: At the moment that was asked for; null without a tracker.}
    KindHolder:
      allOf: [{$ref: "#/components/schemas/Holder"}]
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
    Group:
      description: A module, scope, op or role. Its figures include its parts', and are those of each of its instances.
      type: object
      properties:
        name: {type: [string, "null"], description: "Such as `Layer[1-15]`. Null for the buffers that have none."}
        kind: {$ref: "#/components/schemas/Kind"}
        instances: {type: integer}
        count: {type: integer, description: Of the buffers that it keeps.}
        used_bytes: {type: integer}
        highest_bytes: {type: integer, description: "At any moment, in one process."}
        parts: {type: array, items: {$ref: "#/components/schemas/Group"}}
    Margin:
      description: How close one launch's program buffers came to the lowest live L1 buffer.
      type: object
      properties:
        bytes_per_core: {type: integer, description: Below 0 if a replay wrote over the buffer.}
        op: {type: [string, "null"]}
        module: {type: [string, "null"]}
        site: {$ref: "#/components/schemas/Site"}
        pid: {type: [integer, "null"]}
        time: {type: number}
        program_end: {type: integer, description: An address.}
        replayed: {type: boolean}
        against: {oneOf: [{$ref: "#/components/schemas/Buffer"}, {type: "null"}], description: Null if L1 was empty.}
    Op:
      description: The launches of one op at one site in one module. Each size is the highest at any of them.
      type: object
      properties:
        op: {type: [string, "null"]}
        module: {type: [string, "null"]}
        site: {$ref: "#/components/schemas/Site"}
        pid: {type: [integer, "null"]}
        logical_chips: {type: array, items: {type: integer}, description: Those that ran its largest program.}
        launches: {type: integer, description: With those of replays.}
        replayed_launches: {type: integer}
        program_bytes_per_core: {type: integer}
        cores: {type: [integer, "null"], description: Those of each chip that have its program buffers.}
        l1_bytes: {type: integer, description: All that was live.}
        dram_bytes: {type: integer}
        temporary_l1_bytes: {type: integer, description: The part of that which never left its call.}
        temporary_dram_bytes: {type: integer}
        l1_margin: {oneOf: [{$ref: "#/components/schemas/Margin"}, {type: "null"}], description: Its least. Null if it has no program buffers.}
    Ops:
      type: object
      properties:
        schema: {type: integer, const: 1}
        l1_margin: {oneOf: [{$ref: "#/components/schemas/Margin"}, {type: "null"}], description: The least of the run.}
        notices: {type: array, items: {type: string}}
        ops: {type: [array, "null"], items: {$ref: "#/components/schemas/Op"}, description: Null if the tracker could not see launches.}
        buffers:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Buffer"}
          x-optional: true
          description: With `--show`, those that were live at that op's least margin. Null without a run file.
    MarginLimit:
      type: object
      properties:
        limit_bytes_per_core: {type: integer}
        under: {type: [boolean, "null"], description: Null if it could not be checked.}
    Buffers:
      type: object
      properties:
        schema: {type: integer, const: 1}
        count: {type: integer, description: Of all that match.}
        sites:
          type: array
          items: {$ref: "#/components/schemas/KindHolder"}
          description: The same buffers by kind, then largest first.
        buffers: {type: array, items: {$ref: "#/components/schemas/Buffer"}, description: Empty with `--group`.}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}, x-optional: true, description: "With `--group` of module, scope, op or role."}
        highest_is_lower_bound: {type: boolean, x-optional: true, description: True unless a run file has all the events.}
    Allocation:
      description: One event of a job.
      type: object
      properties:
        seconds: {type: number, description: Since the job started.}
        pid: {type: [integer, "null"]}
        event:
          enum:
            [allocate, free, describe, kernel_load, kernel_unload, failure, gap, trace_begin, trace_end, trace_replay,
             trace_release, hazard, launch, input, to_host, from_host, expose, collect]
        op: {type: [string, "null"], x-optional: true}
        module: {type: [string, "null"], x-optional: true}
        tensor: {oneOf: [{$ref: "#/components/schemas/Tensor"}, {type: "null"}], x-optional: true}
        program_bytes_per_core: {type: integer, x-optional: true, description: Of a launch.}
        margin_bytes_per_core: {type: [integer, "null"], x-optional: true, description: Of a launch.}
        role: {$ref: "#/components/schemas/Role", x-optional: true}
        trace: {type: integer, x-optional: true, description: The runtime's id for it.}
        kind: {$ref: "#/components/schemas/Kind", x-optional: true}
        address: {type: integer, x-optional: true}
        bytes_per_bank: {type: integer, x-optional: true}
        requested_bytes: {type: [integer, "null"], x-optional: true}
        label: {type: [string, "null"], x-optional: true}
        top_down: {type: [boolean, "null"], x-optional: true}
        used_bytes: {type: [integer, "null"], x-optional: true, description: "The size of the buffer, the kernel or the trace."}
        kernel: {type: [string, "null"], x-optional: true}
        kernel_type: {enum: [application, dispatch, fabric, null], x-optional: true}
        site: {$ref: "#/components/schemas/Site", description: "Of a `free`, where the buffer was allocated."}
    Leak:
      allOf: [{$ref: "#/components/schemas/KindHolder"}]
      type: object
      properties:
        reason: {enum: [growing, old]}
        advice: {type: [string, "null"], description: "The cures, if the program cache holds the buffers."}
        may_be_load: {type: boolean, description: Whether the job did next to no other work while it grew.}
        pid: {type: [integer, "null"]}
        bytes_per_second: {type: [number, "null"], description: Of a growing site.}
        oldest_age_seconds: {type: [number, "null"], description: If an age was asked for.}
    Leaks:
      type: object
      properties:
        schema: {type: integer, const: 1}
        certain: {type: boolean, description: False if a leak could have been missed.}
        notices: {type: array, items: {type: string}, description: Why it could.}
        leaks: {type: array, items: {$ref: "#/components/schemas/Leak"}, description: "Growing sites first, then old ones."}
    Refused:
      description: What every form of a failure tells.
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        site: {$ref: "#/components/schemas/Site"}
        requested_bytes_per_bank: {type: [integer, "null"]}
        last_time: {type: number, description: Of its latest repeat.}
        count: {type: integer, description: Repeats are folded into one failure.}
        survived: {type: boolean, description: "Whether the job allocated again afterwards, or ended well."}
    Advice:
      description: Something to change, other than freeing the blockers.
      type: object
      properties:
        type: {enum: [padding, idle_region, program_cache, region, worker_l1, garbage, few_cores]}
        bytes_per_bank: {type: integer, description: "What the change gives back, or adds to the region."}
        size: {type: [integer, "null"], description: "Of `region`, the value to open the device with."}
        tensor: {oneOf: [{$ref: "#/components/schemas/Tensor"}, {type: "null"}], description: The padded one.}
        text: {type: string}
    Trace:
      type: object
      properties:
        id: {type: integer, description: The runtime's.}
        pid: {type: [integer, "null"]}
        site: {$ref: "#/components/schemas/Site", description: Where its capture began.}
        bytes: {type: [integer, "null"], description: Null while it is being captured.}
        counted_bytes: {type: [integer, "null"], description: "What the runtime holds against `trace_region_size`, before it is spread over the banks."}
        launches: {type: [integer, "null"], description: How many ops each replay runs.}
        replays: {type: integer}
        state: {enum: [capturing, ready, released, failed]}
        released: {type: boolean}
    Hazard:
      description: A live buffer whose addresses have a second owner. Those with the same two sites are folded into the first.
      type: object
      properties:
        type: {$ref: "#/components/schemas/HazardType"}
        kind: {$ref: "#/components/schemas/Kind"}
        pid: {type: [integer, "null"]}
        logical_chips: {type: array, items: {type: integer}}
        buffer: {$ref: "#/components/schemas/Buffer"}
        site: {$ref: "#/components/schemas/Site", description: "Of the other owner: the line in the capture that writes there, or the other mesh's buffer."}
        trace: {oneOf: [{$ref: "#/components/schemas/Trace"}, {type: "null"}]}
        address: {type: integer, description: The first that the two share.}
        bytes_per_bank: {type: integer, description: How many they share from there.}
        count: {type: integer, description: "Each buffer counts once for each trace, or for each other mesh."}
        time: {type: number}
        last_time: {type: number}
        read_afterwards: {type: [boolean, "null"], description: "Whether one was read while it was overwritten. Null without a run file, or if a use may have been missed."}
        read_at: {oneOf: [{$ref: "#/components/schemas/Site"}, {type: "null"}], description: The first such read.}
        advice: {type: string}
    Setting:
      description: The size of a region, as `open_device` takes it.
      type: object
      properties:
        given: {type: [integer, "null"]}
        needed: {type: [integer, "null"]}
        at_least: {type: boolean, description: "Whether a whole run may need more, since this one failed or was not seen whole."}
    Settings:
      description: Each is of the mesh that needed most.
      type: object
      properties:
        l1_small_size: {$ref: "#/components/schemas/Setting"}
        trace_region_size: {$ref: "#/components/schemas/Setting"}
    Failure:
      description: A request that the runtime refused. Its figures are those of its latest repeat.
      allOf: [{$ref: "#/components/schemas/Refused"}]
      type: object
      properties:
        verdict: {$ref: "#/components/schemas/Verdict"}
        pid: {type: [integer, "null"]}
        rank: {type: [integer, "null"]}
        pool: {type: [integer, "null"], description: The pool's number in that process.}
        role: {$ref: "#/components/schemas/Role", description: Of the buffer that was refused.}
        op: {type: [string, "null"]}
        module: {type: [string, "null"]}
        tensor: {oneOf: [{$ref: "#/components/schemas/Tensor"}, {type: "null"}], description: The one that was refused.}
        requested_bytes: {type: [integer, "null"], description: What the runtime asked for on one chip.}
        needed_bytes: {type: [integer, "null"], description: What that would have taken of all the banks.}
        time: {type: number, description: When it first happened.}
        banks: {type: [integer, "null"]}
        capacity_bytes_per_bank: {type: [integer, "null"]}
        free_bytes_per_bank: {type: [integer, "null"]}
        largest_free_bytes_per_bank: {type: [integer, "null"]}
        short_by_bytes_per_bank: {type: [integer, "null"]}
        program_end: {type: [integer, "null"], description: The address at which a refused program's buffers end.}
        complete:
          type: boolean
          description: False if not all live buffers could be recorded, so that holders and blockers are missing.
        holders:
          type: array
          items: {$ref: "#/components/schemas/Holder"}
          description: What was live in the pool, largest first.
        blockers:
          type: array
          items: {$ref: "#/components/schemas/Placement"}
          description: The fewest buffers without which the request fits. They are the job's own tensors if those will do.
        blockers_checked: {type: [boolean, "null"], description: Whether a replay without them gets past the failure. Null if none was made.}
        own: {type: array, items: {$ref: "#/components/schemas/Placement"}, description: The failing call's inputs and temporaries.}
        op_needs_too_much: {type: boolean, description: "Those are in the way, whatever else is freed."}
        traces: {type: array, items: {$ref: "#/components/schemas/Trace"}, description: "If a trace was refused, the live ones and then that one."}
        advice: {type: array, items: {$ref: "#/components/schemas/Advice"}}
        message: {type: [string, "null"], description: The runtime's own.}
    Failures:
      type: object
      properties:
        schema: {type: integer, const: 1}
        failures: {type: array, items: {$ref: "#/components/schemas/Failure"}, description: Oldest first.}
        hazards: {type: [array, "null"], items: {$ref: "#/components/schemas/Hazard"}, description: Oldest first.}
        dropped_failures: {type: integer, description: Those that could not be kept.}
        ranks: {oneOf: [{$ref: "#/components/schemas/Ranks"}, {type: "null"}], description: Null unless a launcher started several.}
        notices: {type: array, items: {type: string}, description: What is missing from the job's figures.}
    Programs:
      description: "The program buffers in an L1 pool: those of the latest program, and with `peak_` of the largest."
      type: object
      properties:
        bytes_per_core: {type: integer}
        site: {$ref: "#/components/schemas/Site"}
        headroom_bytes_per_core:
          type: [integer, "null"]
          description: Up to the lowest live buffer, or the top. Negative if the program would now clash.
        peak_bytes_per_core: {type: integer}
        peak_site: {$ref: "#/components/schemas/Site"}
        peak_headroom_bytes_per_core: {type: [integer, "null"]}
    Pool:
      description: One allocator's memory of one kind. That of the client API has no addresses.
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        pid: {type: [integer, "null"]}
        pool: {type: integer, description: Its number in that process.}
        logical_chips: {type: array, items: {type: integer}, description: By the job's own numbers.}
        banks: {type: integer}
        base: {type: [integer, "null"], description: Its lowest address.}
        capacity_bytes_per_bank: {type: [integer, "null"]}
        alignment: {type: [integer, "null"], description: What the allocator rounds addresses and sizes to.}
        program_buffers: {oneOf: [{$ref: "#/components/schemas/Programs"}, {type: "null"}]}
    Hole:
      type: object
      properties:
        address: {type: integer}
        bytes_per_bank: {type: integer}
    Traced:
      description: Addresses that each replay of a live trace writes to.
      allOf: [{$ref: "#/components/schemas/Hole"}]
      type: object
      properties:
        trace: {type: integer, description: Its id.}
        site: {$ref: "#/components/schemas/Site", description: The line in the capture that had them last.}
    PoolMap:
      allOf: [{$ref: "#/components/schemas/Pool"}]
      type: object
      properties:
        free_bytes_per_bank: {type: integer}
        largest_free_bytes_per_bank: {type: integer}
        holders: {type: array, items: {$ref: "#/components/schemas/Holder"}}
        traced: {type: array, items: {$ref: "#/components/schemas/Traced"}, description: By address.}
        holes: {type: array, items: {$ref: "#/components/schemas/Hole"}, description: By address.}
    Map:
      type: object
      properties:
        schema: {type: integer, const: 1}
        pools: {type: array, items: {$ref: "#/components/schemas/PoolMap"}}
    Peak:
      description: The highest use of one kind on any chip.
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        peak_bytes: {type: [integer, "null"]}
        capacity_bytes: {type: [integer, "null"]}
        quality: {$ref: "#/components/schemas/Quality"}
        pid: {type: [integer, "null"], description: Of the process whose pool held the most.}
        rank: {type: [integer, "null"], description: Of the same process.}
        time: {type: [number, "null"]}
        simultaneous:
          type: boolean
          description: False if several pools shared the chip. Each one's holders are then those of its own peak.
        holders: {type: array, items: {$ref: "#/components/schemas/Holder"}}
    Budget:
      allOf: [{$ref: "#/components/schemas/Peak"}]
      type: object
      properties:
        limit_bytes: {type: integer}
        over: {type: [boolean, "null"], description: Null if it could not be checked.}
    Rank:
      type: object
      properties:
        rank: {type: integer}
        host: {type: [string, "null"]}
        jobs: {type: array, items: {type: string}, description: The ids of its processes.}
        state: {enum: [running, exited, killed]}
        quality: {$ref: "#/components/schemas/Quality"}
        peak_bytes: {$ref: "#/components/schemas/BytesByKind", description: The highest of any of its processes on any chip.}
        l1_margin_bytes_per_core: {type: [integer, "null"]}
        failure_count: {type: integer}
    Spread:
      description: The ranks that held the most and the least. Of equal ones, the lowest is named.
      type: object
      properties:
        most_rank: {type: integer}
        most_bytes: {type: integer}
        least_rank: {type: integer}
        least_bytes: {type: integer}
    SiteSpread:
      allOf: [{$ref: "#/components/schemas/Spread"}]
      type: object
      properties:
        site: {$ref: "#/components/schemas/Site"}
    PeakSpread:
      allOf: [{$ref: "#/components/schemas/Spread"}]
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        sites: {type: array, items: {$ref: "#/components/schemas/SiteSpread"}, description: Those that differ between the ranks' peaks.}
    Ranks:
      type: object
      properties:
        tracked: {type: array, items: {$ref: "#/components/schemas/Rank"}}
        missing: {type: array, items: {type: integer}, description: The ranks of which this run has no process.}
        first_to_fail: {type: [integer, "null"], description: A failure that was survived counts only if all were.}
        peaks: {type: array, items: {$ref: "#/components/schemas/PeakSpread"}, description: One for each kind that was used.}
    PoolUse:
      allOf: [{$ref: "#/components/schemas/Pool"}]
      type: object
      properties:
        open: {type: boolean}
        used_bytes: {type: integer, description: "Now, or at the job's end."}
        peak_bytes: {type: integer}
        at_peak: {type: array, items: {$ref: "#/components/schemas/Holder"}}
        at_measured_peak: {type: array, items: {$ref: "#/components/schemas/Holder"}, description: At the peak of the latest block that the job measured.}
        board: {type: [string, "null"], description: "What its chips make up, such as `t3000`, or `n300x1` for half an n300."}
    Kernel:
      description: One binary.
      type: object
      properties:
        name: {type: string}
        type: {enum: [application, dispatch, fabric]}
        baseline: {type: boolean, description: Whether it is the system's own.}
        bytes: {type: [integer, "null"], description: Null if the mock's stand-in compiled it.}
        loaded: {type: boolean, description: False if it has been unloaded.}
        pid: {type: [integer, "null"]}
        logical_chips: {type: array, items: {type: integer}}
        site: {$ref: "#/components/schemas/Site"}
    Report:
      description: A run's last figures and its peaks.
      allOf: [{$ref: "#/components/schemas/Status"}]
      type: object
      properties:
        command: {type: [string, "null"]}
        exit_status: {type: [integer, "null"]}
        complete: {type: boolean, description: False if anything may have been missed. `notices` says what.}
        peaks: {type: array, items: {$ref: "#/components/schemas/Peak"}, description: One for each kind.}
        ranks: {oneOf: [{$ref: "#/components/schemas/Ranks"}, {type: "null"}], description: Null unless a launcher started several.}
        pools: {type: array, items: {$ref: "#/components/schemas/PoolUse"}, description: Those that were used.}
        kernels: {type: array, items: {$ref: "#/components/schemas/Kernel"}}
        traces: {type: [array, "null"], items: {$ref: "#/components/schemas/Trace"}, description: Null if the tracker could not see any.}
        hazards: {type: [array, "null"], items: {$ref: "#/components/schemas/Hazard"}, description: The same.}
        l1_margin: {oneOf: [{$ref: "#/components/schemas/Margin"}, {type: "null"}], description: The least of the run.}
        l1_margin_exact: {type: boolean, description: False if a launch or an L1 buffer may have been missed.}
        min_l1_margin: {$ref: "#/components/schemas/MarginLimit", x-optional: true, description: With that option.}
        settings: {$ref: "#/components/schemas/Settings"}
        budgets:
          type: array
          items: {$ref: "#/components/schemas/Budget"}
          x-optional: true
          description: From the commands, one for each `--budget`.
    SiteChange:
      type: object
      properties:
        site: {$ref: "#/components/schemas/Site"}
        change_bytes: {type: integer}
        tensors_changed: {type: boolean, description: In their shapes or dtypes.}
        before: {oneOf: [{$ref: "#/components/schemas/Holder"}, {type: "null"}]}
        after: {oneOf: [{$ref: "#/components/schemas/Holder"}, {type: "null"}]}
    PeakChange:
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        before_bytes: {type: [integer, "null"]}
        after_bytes: {type: [integer, "null"]}
        before_rank: {type: [integer, "null"], description: That of the fullest process.}
        after_rank: {type: [integer, "null"]}
        change_bytes: {type: [integer, "null"]}
        sites: {type: array, items: {$ref: "#/components/schemas/SiteChange"}, description: "The largest change first, and with `--all` the unchanged too."}
        unchanged_sites: {type: integer}
        over: {type: [boolean, "null"], x-optional: true, description: "With `--fail-above`. Null if it could not be checked."}
    Diff:
      type: object
      properties:
        schema: {type: integer, const: 1}
        peaks: {type: array, items: {$ref: "#/components/schemas/PeakChange"}}
    Saving:
      description: One change, and what a replay with it gives.
      type: object
      properties:
        type: {enum: [late_free, unused, padding, replicated, dtype, program_cache, region]}
        kind: {$ref: "#/components/schemas/Kind"}
        site: {$ref: "#/components/schemas/Site", description: "The line that makes the buffers, or that opens the device."}
        other_sites: {type: array, items: {$ref: "#/components/schemas/Site"}, description: Further lines whose tensors the same statement frees.}
        free_after: {oneOf: [{$ref: "#/components/schemas/Site"}, {type: "null"}], description: "The line after which to free them, or to clear the cache."}
        saves_bytes: {type: integer, description: "How far that kind's peak falls. Of a `region`, how far that shrinks. 0 if only the margin gains."}
        l1_margin_gain_bytes_per_core: {type: [integer, "null"]}
        count: {type: integer, description: Of the buffers that it changes.}
        tensor: {oneOf: [{$ref: "#/components/schemas/Tensor"}, {type: "null"}], description: The largest of them.}
        becomes: {oneOf: [{$ref: "#/components/schemas/Tensor"}, {type: "null"}], description: That one after the change.}
        size: {type: [integer, "null"], description: "Of a `region`, the value to open the device with."}
        garbage: {type: boolean, description: Whether they waited for Python's collector of cycles.}
        text: {type: string}
    Together:
      description: The run with all the changes but those to regions.
      type: object
      properties:
        peak_bytes: {$ref: "#/components/schemas/BytesByKind"}
        l1_margin_bytes_per_core: {type: [integer, "null"]}
        fits: {type: [boolean, "null"], description: Null unless the run went past the capacity of DRAM.}
    Savings:
      type: object
      properties:
        schema: {type: integer, const: 1}
        advice: {type: array, items: {$ref: "#/components/schemas/Saving"}, description: The largest saving first.}
        peak_bytes: {$ref: "#/components/schemas/BytesByKind", description: As recorded. Null for a kind that was not judged.}
        together: {$ref: "#/components/schemas/Together"}
        replays_exactly: {type: boolean, description: Whether the model of the allocator gave every recorded address.}
        notices: {type: array, items: {type: string}, description: What could not be judged.}
    Trial:
      type: object
      properties:
        value: {type: [integer, "null"]}
        outcome: {enum: [fits, over, refused], description: "`refused` is a failure that cannot be run past, such as one in L1."}
        needed_bytes: {$ref: "#/components/schemas/BytesByKind"}
    SiteCost:
      type: object
      properties:
        site: {$ref: "#/components/schemas/Site"}
        bytes_per_unit: {type: number}
    Cost:
      description: How a peak grows with the varied value, on average from the lowest to the largest that fits.
      type: object
      properties:
        kind: {$ref: "#/components/schemas/Kind"}
        bytes_per_unit: {type: number}
        sites: {type: array, items: {$ref: "#/components/schemas/SiteCost"}}
    Fit:
      description: One board. With `--vary`, the figures are those of `largest`, or else of the lowest value.
      type: object
      properties:
        board: {type: string}
        fits: {type: [boolean, "null"], description: Null if there was a `problem`.}
        problem: {type: [string, "null"]}
        peak_bytes: {$ref: "#/components/schemas/BytesByKind"}
        needed_bytes: {$ref: "#/components/schemas/BytesByKind", description: "The capacity that it takes, holes included. Null for L1."}
        capacity_bytes: {$ref: "#/components/schemas/BytesByKind"}
        whole: {type: boolean, description: "False if the job did not get to its end, and so may need more."}
        largest: {type: [integer, "null"]}
        runs: {type: integer, description: How often the command was started.}
        trials: {type: array, items: {$ref: "#/components/schemas/Trial"}}
        cost: {oneOf: [{$ref: "#/components/schemas/Cost"}, {type: "null"}], description: Null without `--vary`.}
        peaks: {type: array, items: {$ref: "#/components/schemas/Peak"}}
        settings: {$ref: "#/components/schemas/Settings"}
        failures: {type: array, items: {$ref: "#/components/schemas/Failure"}, description: Those of the lowest value that did not fit.}
        notices: {type: array, items: {type: string}}
    Fits:
      type: object
      properties:
        schema: {type: integer, const: 1}
        boards: {type: array, items: {$ref: "#/components/schemas/Fit"}}
        log: {type: string, description: The file with the job's output.}

    BytesByKind:
      type: object
      properties:
        dram: {type: [integer, "null"]}
        l1: {type: [integer, "null"]}
        l1_small: {type: [integer, "null"]}
        trace: {type: [integer, "null"]}
    Sample:
      description: The highest readings in one interval.
      type: object
      properties:
        time: {type: integer, description: Its start.}
        used_bytes: {$ref: "#/components/schemas/BytesByKind"}
        temperature_celsius: {type: [number, "null"]}
        power_watts: {type: [number, "null"]}
        aiclk_mhz: {type: [integer, "null"]}
    PastChip:
      type: object
      properties:
        id: {type: string}
        key: {type: string, description: "The id, or `ID@JOB` for a mock chip. Join by this."}
        name: {type: string, description: "The id, with R for a remote chip."}
        samples:
          type: array
          items: {$ref: "#/components/schemas/Sample"}
          description: Oldest first. An interval in which nobody looked has none.
    PastJob:
      allOf: [{$ref: "#/components/schemas/JobEnded"}]
      type: object
      properties:
        started: {type: number}
        ended: {type: number}
        chip_count: {type: integer}
        peak_bytes: {$ref: "#/components/schemas/BytesByKind", description: On its fullest chip.}
        peak_quality:
          description: The worst of those peaks. Null if version 0.1.0 recorded it.
          oneOf: [{$ref: "#/components/schemas/Quality"}, {type: "null"}]
        failure_count: {type: integer}
        hazard_count: {type: [integer, "null"], description: Null if its traces could not be seen.}
        unlisted_failures: {type: integer, description: Those of them that its ledger dropped before they could be saved.}
    PastFailure:
      description: A failure in brief. `ttmem why JOB` has the rest.
      allOf: [{$ref: "#/components/schemas/Identity"}, {$ref: "#/components/schemas/Refused"}]
      type: object
      properties:
        job: {type: string}
        time: {type: number, description: The same as `last_time`.}
        verdict:
          description: Null if version 0.1.0 recorded it.
          oneOf: [{$ref: "#/components/schemas/Verdict"}, {type: "null"}]
        cause:
          description: What the runtime refused.
          enum: [out_of_memory, l1_clash, program_too_large, trace_region, trace_overlap, kernel_config, l1_refused, other]
    History:
      type: object
      properties:
        schema: {type: integer, const: 1}
        since: {type: number}
        until: {type: number}
        interval_seconds: {type: integer, description: The length of each sample.}
        chips: {type: array, items: {$ref: "#/components/schemas/PastChip"}}
        jobs: {type: array, items: {$ref: "#/components/schemas/PastJob"}, description: "Those that ended, newest first."}
        failures: {type: array, items: {$ref: "#/components/schemas/PastFailure"}, description: Newest first.}
        more_jobs: {type: boolean, description: Whether the limit left older ones out.}
        more_failures: {type: boolean, description: The same.}
        notices: {type: array, items: {type: string}, description: "Which jobs are missing, and why."}

    Alert:
      description: What a webhook or a command is given. alerts.md describes the rules.
      type: object
      properties:
        schema: {type: integer, const: 1}
        alert: {type: string, description: The rule's name.}
        state: {enum: [firing, resolved]}
        when: {type: string, description: The rule's condition.}
        key: {type: string, description: "Names the subject. With `alert`, it is the same in both states."}
        text: {type: string, description: One line for people.}
        host: {type: string}
        time: {type: number}
        value: {type: [number, "null"], description: In the condition's own unit.}
        threshold: {type: number}
        kind: {oneOf: [{$ref: "#/components/schemas/Kind"}, {type: "null"}]}
        chip: {oneOf: [{$ref: "#/components/schemas/Chip"}, {type: "null"}], description: "Null for a leak, a failure or a hazard."}
        job: {type: [string, "null"]}
        verdict: {oneOf: [{$ref: "#/components/schemas/Verdict"}, {type: "null"}]}
        hazard: {oneOf: [{$ref: "#/components/schemas/HazardType"}, {type: "null"}]}
        site: {oneOf: [{$ref: "#/components/schemas/Site"}, {type: "null"}]}
        processes: {type: array, items: {$ref: "#/components/schemas/Identity"}, description: "The chip's holders, or the job."}
    FleetHost:
      type: object
      properties:
        instance: {type: string, description: As Prometheus names it.}
        host: {type: [string, "null"]}
        up: {type: boolean, description: Whether its last scrape succeeded.}
        chips: {type: [integer, "null"]}
        free_chips: {type: [array, "null"], items: {type: string}, description: Their ids.}
        dram_used_bytes: {type: [integer, "null"]}
        dram_capacity_bytes: {type: [integer, "null"]}
    FleetUser:
      type: object
      properties:
        user: {type: string}
        chips: {type: integer}
        dram_used_bytes: {type: [integer, "null"]}
    FleetFailure:
      description: The failures of one host that have the same verdict.
      type: object
      properties:
        instance: {type: string}
        verdict: {$ref: "#/components/schemas/Verdict"}
        count: {type: integer}
        last_time: {type: number}
    Fleet:
      type: object
      properties:
        schema: {type: integer, const: 1}
        time: {type: number}
        hosts: {type: array, items: {$ref: "#/components/schemas/FleetHost"}}
        users: {type: array, items: {$ref: "#/components/schemas/FleetUser"}, description: Those who hold most.}
        failures: {type: array, items: {$ref: "#/components/schemas/FleetFailure"}, description: The latest first.}
        more_users: {type: boolean, description: Whether `--rows` left some out.}
        more_failures: {type: boolean, description: The same.}
