# Alerts for hosts that run `ttmem daemon`. `promtool test rules rules_test.yml` tests them.
groups:
  - name: ttmem
    rules:
      - alert: TtmemDaemonDown
        expr: up{job="ttmem"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped"}

      - alert: TtmemMemoryNearlyFull
        expr: ttmem_memory_used_bytes{kind="dram"} / ttmem_memory_capacity_bytes > 0.95
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "DRAM of {{ $labels.chip }} is {{ $value | humanizePercentage }} full"}

      - alert: TtmemMemoryRunningOut
        expr: ttmem_memory_exhausted_in_seconds < 1800
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.kind }} of {{ $labels.chip }} runs out in {{ $value | humanizeDuration }}"}

      # A tenth or more is free, yet no buffer of a quarter of that would fit.
      - alert: TtmemMemoryFragmented
        expr: |
          ttmem_memory_largest_free_per_bank_bytes{kind="dram"} * ttmem_memory_banks
            / (ttmem_memory_capacity_bytes - ttmem_memory_used_bytes) < 0.25
          and ttmem_memory_used_bytes / ttmem_memory_capacity_bytes <= 0.9
        for: 10m
        labels: {severity: info}
        annotations: {summary: "The free DRAM of {{ $labels.chip }} is in small pieces"}

      - alert: TtmemAllocationFailed
        expr: increase(ttmem_failures_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A job on {{ $labels.instance }} was refused memory: {{ $labels.verdict }}"}

      - alert: TtmemHazard
        expr: increase(ttmem_hazards_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "A job on {{ $labels.instance }} may be corrupting its own data: {{ $labels.type }}"}

      # The one above tells of each new hazard. This one lasts as long as the job, and needs no scrape from before it.
      - alert: TtmemJobWithHazard
        expr: ttmem_processes_with_hazards > 0
        labels: {severity: warning}
        annotations: {summary: "A job that has had a hazard is still running on {{ $labels.instance }}"}

      # Less than two tiles of bfloat16, so the next small change to the model will not fit.
      - alert: TtmemL1MarginSmall
        expr: ttmem_l1_margin_per_core_bytes < 4096
        for: 1m
        labels: {severity: info}
        annotations: {summary: "A launch on {{ $labels.chip }} left {{ $value }} bytes of L1 on each core"}

      - alert: TtmemChipHot
        expr: ttmem_temperature_celsius >= ttmem_temperature_limit_celsius
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.chip }} is at {{ $value }} °C"}

      - alert: TtmemChipSilent
        expr: max without (state) (ttmem_telemetry_state{state=~"offline|stale"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.chip }} does not answer"}

      - alert: TtmemFiguresIncomplete
        expr: ttmem_losses{reason=~"events_unrecorded|ledgers_.*"} > 0
        for: 10m
        labels: {severity: info}
        annotations: {summary: "The figures of {{ $labels.instance }} are incomplete: {{ $labels.reason }}"}

      # A job that is read from outside keeps its last good figures for a minute, and then TtmemJobUnread has it.
      - alert: TtmemFiguresStale
        expr: max_over_time(ttmem_memory_age_seconds[5m]) > 30
        labels: {severity: warning}
        annotations: {summary: "A job on {{ $labels.chip }} went unread for {{ $value | humanizeDuration }}"}

      # Neither the tracker nor a read from outside gives its buffers, so the rules for memory may miss it.
      - alert: TtmemJobUnread
        expr: sum without (source) (ttmem_processes{source=~"counters|driver"}) > 0
        for: 30m
        labels: {severity: info}
        annotations: {summary: "A job on {{ $labels.instance }} can be neither tracked nor read; see ttmem doctor"}
