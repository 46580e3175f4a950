openapi: 3.1.0
info:
  title: ttmem daemon
  version: "1"
  description: |
    Served on the daemon's Unix socket, and on TCP with `--listen`. Sizes are bytes on one chip unless the name
    says per bank or per core, and times are Unix seconds. Every field is always present unless it is marked
    `x-optional`; what is unknown is null. Later versions may add fields.

    Operations tagged `detail` show only the jobs that the caller may see: on the Unix socket their own, or all
    for root and the administrators' group. Over TCP they need the token.
servers:
  - url: http://localhost
security:
  - {}
  - token: []
  - queryToken: []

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
                  processes: &processes {type: array, items: {$ref: "#/components/schemas/Process"}}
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
                  device_id: &integer {type: integer}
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
    stacks: {name: stacks, in: query, description: Give each site its whole stack., schema: {type: boolean}}
  responses:
    Refusal:
      description: |
        400 a wrong request; 401 no token, or a wrong one; 403 another user's job, or a foreign Host header;
        404 no such job, chip or path; 429 too many queries; 431 too large a request; 503 too many feeds.
      content:
        application/json:
          schema: {type: object, properties: {error: &text {type: string}}}

  schemas:
    Kind: {enum: [dram, l1, l1_small, trace]}
    Quality: {enum: [exact, approximate, lossy, untracked]}
    Usage:
      type: object
      properties:
        used_bytes: *integer_or_null
        peak_bytes: *integer_or_null
        capacity_bytes: *integer_or_null
        largest_free_bytes_per_bank: *integer_or_null
        banks: *integer_or_null
        exhausted_in_seconds:
          description: The forecast; null unless use keeps growing.
          type: [number, "null"]
          x-optional: true
        quality: &quality {$ref: "#/components/schemas/Quality"}
    Holding:
      description: What one process has on one chip.
      type: object
      properties:
        id: *text
        index: *integer
        memory: &memory
          type: object
          properties: {dram: &usage {$ref: "#/components/schemas/Usage"}, l1: *usage, l1_small: *usage, trace: *usage}
        program_buffers: &program_buffers
          type: object
          properties: {bytes_per_core: *integer_or_null, peak_bytes_per_core: *integer_or_null}
        kernels: &kernels
          type: object
          properties:
            application_bytes: *integer_or_null
            dispatch_bytes: *integer_or_null
            fabric_bytes: *integer_or_null
        mappings:
          type: [object, "null"]
          properties:
            pinned_bytes: *integer
            dma_buffer_bytes: *integer
            tlb_windows: *integer
            complete: &boolean {type: boolean}
    Telemetry:
      type: object
      properties:
        state: {enum: [ok, suspect, stale, eth_busy, offline, unavailable]}
        age_seconds: &number_or_null {type: [number, "null"]}
        temperature_celsius: *number_or_null
        temperature_limit_celsius: *number_or_null
        power_watts: *number_or_null
        power_limit_watts: *number_or_null
        voltage_volts: *number_or_null
        current_amperes: *number_or_null
        aiclk_mhz: *integer_or_null
        axiclk_mhz: *integer_or_null
        arcclk_mhz: *integer_or_null
        fan_rpm: *integer_or_null
        heartbeat: *integer_or_null
        pcie_generation: *integer_or_null
        pcie_lanes: *integer_or_null
        pcie_to_chip_bytes_per_second: *number_or_null
        pcie_from_chip_bytes_per_second: *number_or_null
        firmware: &text_or_null {type: [string, "null"]}
    Chip:
      type: object
      properties:
        id: *text
        name: *text
        index: *integer
        device: *integer_or_null
        remote: *boolean
        gateway: *text_or_null
        arch: *text_or_null
        board: *text_or_null
        pci_address: *text_or_null
        mock: *boolean
        memory: *memory
        program_buffers: *program_buffers
        kernels: *kernels
        telemetry: {$ref: "#/components/schemas/Telemetry"}
    Identity:
      type: object
      properties: &identity
        pid: *integer_or_null
        namespace_pid: *integer_or_null
        uid: *integer_or_null
        user: *text_or_null
        command: *text_or_null
        container: *text_or_null
        pod: *text_or_null
        pod_namespace: *text_or_null
        slurm_job: *text_or_null
    Process:
      type: object
      properties:
        <<: *identity
        source: {enum: [ledger, legacy, counters, driver]}
        job: *text_or_null
        started: *number_or_null
        failure_count: *integer
        chips: {type: array, items: {$ref: "#/components/schemas/Holding"}}
    Gpu:
      type: object
      properties:
        index: *integer
        id: *text_or_null
        name: *text_or_null
        used_bytes: *integer_or_null
        capacity_bytes: *integer_or_null
        temperature_celsius: *number_or_null
        power_watts: *number_or_null
        processes: {type: array, items: {type: object, properties: {<<: *identity, used_bytes: *integer_or_null}}}
    Status:
      type: object
      properties: &status
        schema: *version
        time: &number {type: number}
        host: *text_or_null
        driver_version: *text_or_null
        chips: {type: array, items: {$ref: "#/components/schemas/Chip"}}
        processes: *processes
        gpus: {type: array, items: {$ref: "#/components/schemas/Gpu"}}
        failures: &failures {type: array, items: {$ref: "#/components/schemas/Failure"}}
        notices: {type: array, items: *text}
        counters: {type: object, additionalProperties: *integer}
    JobStarted:
      type: object
      properties: {<<: *identity, job: *text}
    JobEnded:
      type: object
      properties: &job_ended {<<: *identity, job: *text, state: {enum: [exited, killed]}}

    Frame:
      type: object
      properties: &frame {file: *text_or_null, line: *integer_or_null, function: *text_or_null, source: *text_or_null}
    Site:
      type: object
      properties:
        <<: *frame
        scope: {type: [string, "null"], x-optional: true}
        stack: {type: array, items: {$ref: "#/components/schemas/Frame"}, x-optional: true}
    Allocation:
      type: object
      properties:
        seconds: {type: number, description: Since the job started.}
        pid: *integer_or_null
        event: {enum: [allocate, free, pool_empty, kernel_load, kernel_unload, failure, gap]}
        kind: {$ref: "#/components/schemas/Kind", x-optional: true}
        address: &integer_or_absent {type: integer, x-optional: true}
        bytes_per_bank: *integer_or_absent
        used_bytes: *integer_or_absent
        kernel: {type: [string, "null"], x-optional: true}
        kernel_type: {enum: [application, dispatch, fabric, null], x-optional: true}
        site: {$ref: "#/components/schemas/Site"}
    Holder:
      type: object
      properties: &holder {site: &site {$ref: "#/components/schemas/Site"}, count: *integer, used_bytes: *integer}
    Placement:
      type: object
      properties: &placement
        site: *site
        address: *integer
        bytes_per_bank: *integer
        used_bytes: *integer
        requested_bytes: *integer_or_null
        label: *text_or_null
    Buffer:
      type: object
      properties:
        <<: *placement
        kind: &kind_name {$ref: "#/components/schemas/Kind"}
        pid: *integer_or_null
        pool: *integer
        age_seconds: *number
    Buffers:
      type: object
      properties:
        schema: *version
        count: *integer
        sites: {type: array, items: {type: object, properties: {<<: *holder, kind: *kind_name}}}
        buffers: {type: array, items: {$ref: "#/components/schemas/Buffer"}}
    Leaks:
      type: object
      properties:
        schema: *version
        leaks:
          type: array
          items:
            type: object
            properties:
              <<: *holder
              reason: {enum: [growing, old]}
              kind: *kind_name
              pid: *integer_or_null
              bytes_per_second: *number_or_null
              oldest_age_seconds: *number_or_null
    Failure:
      type: object
      properties:
        verdict: {enum: [too_large, full, fragmented, l1_clash, program_too_large, trace_region, other]}
        kind: *kind_name
        pid: *integer_or_null
        pool: *integer_or_null
        site: *site
        op: *text_or_null
        time: *number
        last_time: *number
        count: *integer
        survived: *boolean
        banks: *integer_or_null
        requested_bytes_per_bank: *integer_or_null
        capacity_bytes_per_bank: *integer_or_null
        free_bytes_per_bank: *integer_or_null
        largest_free_bytes_per_bank: *integer_or_null
        short_by_bytes_per_bank: *integer_or_null
        program_end: *integer_or_null
        complete: *boolean
        holders: &holders {type: array, items: {$ref: "#/components/schemas/Holder"}}
        blockers: {type: array, items: {$ref: "#/components/schemas/Placement"}}
        advice:
          type: array
          items:
            type: object
            properties: {type: {enum: [padding, idle_region]}, bytes_per_bank: *integer, text: *text}
        message: *text_or_null
    Failures:
      type: object
      properties: {schema: *version, failures: *failures, dropped_failures: *integer}
    Pool:
      type: object
      properties: &pool
        kind: *kind_name
        pid: *integer_or_null
        pool: *integer
        logical_chips: &integers {type: array, items: *integer}
        banks: *integer
        base: *integer_or_null
        capacity_bytes_per_bank: *integer_or_null
        program_buffers:
          type: [object, "null"]
          properties:
            bytes_per_core: *integer
            site: *site
            headroom_bytes_per_core: *integer_or_null
            peak_bytes_per_core: *integer
            peak_site: *site
            peak_headroom_bytes_per_core: *integer_or_null
    Map:
      type: object
      properties:
        schema: *version
        pools:
          type: array
          items:
            type: object
            properties:
              <<: *pool
              free_bytes_per_bank: *integer
              largest_free_bytes_per_bank: *integer
              holders: *holders
              holes: {type: array, items: {type: object, properties: {address: *integer, bytes_per_bank: *integer}}}
    Report:
      type: object
      properties:
        <<: *status
        command: *text_or_null
        exit_status: *integer_or_null
        complete: *boolean
        peaks:
          type: array
          items:
            type: object
            properties:
              kind: *kind_name
              peak_bytes: *integer_or_null
              capacity_bytes: *integer_or_null
              quality: *quality
              pid: *integer_or_null
              time: *number_or_null
              simultaneous: *boolean
              holders: *holders
        pools:
          type: array
          items:
            type: object
            properties: {<<: *pool, open: *boolean, used_bytes: *integer, peak_bytes: *integer, at_peak: *holders}
        kernels:
          type: array
          items:
            type: object
            properties:
              name: *text
              type: {enum: [application, dispatch, fabric]}
              baseline: *boolean
              loaded: *boolean
              bytes: *integer
              pid: *integer_or_null
              logical_chips: *integers
              site: *site

    BytesByKind:
      type: object
      properties: {dram: *integer_or_null, l1: *integer_or_null, l1_small: *integer_or_null, trace: *integer_or_null}
    Sample:
      description: The highest readings in one interval.
      type: object
      properties:
        time: *integer
        used_bytes: {$ref: "#/components/schemas/BytesByKind"}
        temperature_celsius: *number_or_null
        power_watts: *number_or_null
        aiclk_mhz: *integer_or_null
    PastJob:
      type: object
      properties:
        <<: *job_ended
        started: *number
        ended: *number
        chip_count: *integer
        peak_bytes: {$ref: "#/components/schemas/BytesByKind"}
        failure_count: *integer
        unlisted_failures: *integer
    PastFailure:
      type: object
      properties:
        <<: *identity
        job: *text
        time: *number
        cause: {enum: [out_of_memory, l1_clash, program_too_large, trace_region, other]}
        kind: *kind_name
        requested_bytes_per_bank: *integer
        count: *integer
        survived: *boolean
        site: {type: object, properties: {file: *text_or_null, line: *integer_or_null, function: *text_or_null}}
    History:
      type: object
      properties:
        schema: *version
        since: *number
        until: *number
        interval_seconds: *integer
        chips:
          type: array
          items:
            type: object
            properties:
              id: *text
              key: *text
              samples: {type: array, items: {$ref: "#/components/schemas/Sample"}}
        jobs: {type: array, items: {$ref: "#/components/schemas/PastJob"}}
        failures: {type: array, items: {$ref: "#/components/schemas/PastFailure"}}
        more_jobs: *boolean
        more_failures: *boolean
        notices: {type: array, items: *text}
