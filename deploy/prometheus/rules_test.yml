# In each case, "bad" must fire after its hold time and not before, and "good" never.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ttmem",instance="bad"}', values: 0+0x10}
      - {series: 'up{job="ttmem",instance="good"}', values: 1 0 1x8}
      - {series: 'up{job="other",instance="good"}', values: 0+0x10}
    alert_rule_test:
      - {alertname: TtmemDaemonDown, eval_time: 1m}
      - alertname: TtmemDaemonDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: ttmem, instance: bad}
            exp_annotations: {summary: bad cannot be scraped}

  - interval: 1m
    input_series:
      - {series: 'ttmem_memory_used_bytes{chip="bad",kind="dram"}', values: 96x10}
      - {series: 'ttmem_memory_used_bytes{chip="good",kind="dram"}', values: 95x10}
      - {series: 'ttmem_memory_capacity_bytes{chip="bad",kind="dram"}', values: 100x10}
      - {series: 'ttmem_memory_capacity_bytes{chip="good",kind="dram"}', values: 100x10}
    alert_rule_test:
      - {alertname: TtmemMemoryNearlyFull, eval_time: 4m}
      - alertname: TtmemMemoryNearlyFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, chip: bad, kind: dram}
            exp_annotations: {summary: DRAM of bad is 96% full}

  - interval: 1m
    input_series:
      - {series: 'ttmem_memory_exhausted_in_seconds{chip="bad",kind="l1"}', values: 600-60x5}
      - {series: 'ttmem_memory_exhausted_in_seconds{chip="good",kind="l1"}', values: 86400-60x5}
    alert_rule_test:
      - {alertname: TtmemMemoryRunningOut, eval_time: 0m}
      - alertname: TtmemMemoryRunningOut
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, chip: bad, kind: l1}
            exp_annotations: {summary: l1 of bad runs out in 9m 0s}

  - interval: 1m
    input_series:
      - {series: 'ttmem_memory_largest_free_per_bank_bytes{chip="bad",kind="dram"}', values: 10x10}
      - {series: 'ttmem_memory_largest_free_per_bank_bytes{chip="good",kind="dram"}', values: 40x10}
      - {series: 'ttmem_memory_banks{chip="bad",kind="dram"}', values: 12x10}
      - {series: 'ttmem_memory_banks{chip="good",kind="dram"}', values: 12x10}
      - {series: 'ttmem_memory_used_bytes{chip="bad",kind="dram"}', values: 600x10}
      - {series: 'ttmem_memory_used_bytes{chip="good",kind="dram"}', values: 600x10}
      - {series: 'ttmem_memory_capacity_bytes{chip="bad",kind="dram"}', values: 1200x10}
      - {series: 'ttmem_memory_capacity_bytes{chip="good",kind="dram"}', values: 1200x10}
    alert_rule_test:
      - {alertname: TtmemMemoryFragmented, eval_time: 9m}
      - alertname: TtmemMemoryFragmented
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info, chip: bad, kind: dram}
            exp_annotations: {summary: The free DRAM of bad is in small pieces}

  - interval: 1m
    input_series:
      - {series: 'ttmem_failures_total{instance="bad",verdict="full"}', values: 0 0 1x10}
      - {series: 'ttmem_failures_total{instance="good",verdict="full"}', values: 7 7 0+0x10} # A restart.
    alert_rule_test:
      - {alertname: TtmemAllocationFailed, eval_time: 1m}
      - alertname: TtmemAllocationFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, verdict: full}
            exp_annotations: {summary: "A job on bad was refused memory: full"}
      - {alertname: TtmemAllocationFailed, eval_time: 8m}

  - interval: 1m
    input_series:
      - {series: 'ttmem_hazards_total{instance="bad",type="trace_overwrite"}', values: 0 0 3x10}
      - {series: 'ttmem_hazards_total{instance="bad",type="mesh_overlap"}', values: 0x12}
    alert_rule_test:
      - {alertname: TtmemHazard, eval_time: 1m}
      - alertname: TtmemHazard
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, type: trace_overwrite}
            exp_annotations: {summary: "A job on bad may be corrupting its own data: trace_overwrite"}

  - interval: 1m
    input_series:
      - {series: 'ttmem_temperature_celsius{chip="bad"}', values: 80x5}
      - {series: 'ttmem_temperature_celsius{chip="good"}', values: 74x5}
      - {series: 'ttmem_temperature_limit_celsius{chip="bad"}', values: 75x5}
      - {series: 'ttmem_temperature_limit_celsius{chip="good"}', values: 75x5}
    alert_rule_test:
      - {alertname: TtmemChipHot, eval_time: 1m}
      - alertname: TtmemChipHot
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, chip: bad}
            exp_annotations: {summary: bad is at 80 °C}

  - interval: 1m
    input_series:
      - {series: 'ttmem_telemetry_state{chip="bad",state="stale"}', values: 1 stale}
      - {series: 'ttmem_telemetry_state{chip="bad",state="offline"}', values: _ 1x5}
      - {series: 'ttmem_telemetry_state{chip="good",state="unavailable"}', values: 1x5}
    alert_rule_test:
      - {alertname: TtmemChipSilent, eval_time: 1m}
      - alertname: TtmemChipSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, chip: bad}
            exp_annotations: {summary: bad does not answer}

  - interval: 1m
    input_series:
      - {series: 'ttmem_losses{instance="bad",reason="ledgers_damaged"}', values: 1x10}
      - {series: 'ttmem_losses{instance="good",reason="events_missed"}', values: 9x10}
    alert_rule_test:
      - {alertname: TtmemFiguresIncomplete, eval_time: 9m}
      - alertname: TtmemFiguresIncomplete
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info, instance: bad, reason: ledgers_damaged}
            exp_annotations: {summary: "The figures of bad are incomplete: ledgers_damaged"}

  - interval: 1m
    input_series:
      - {series: 'ttmem_processes_with_hazards{instance="bad"}', values: 1x20 0}
      - {series: 'ttmem_processes_with_hazards{instance="good"}', values: 0x21}
    alert_rule_test:
      - alertname: TtmemJobWithHazard
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: A job that has had a hazard is still running on bad}
      - {alertname: TtmemJobWithHazard, eval_time: 21m}

  - interval: 1m
    input_series:
      - {series: 'ttmem_l1_margin_per_core_bytes{chip="bad"}', values: 4064x5}
      - {series: 'ttmem_l1_margin_per_core_bytes{chip="good"}', values: 4096x5}
    alert_rule_test:
      - {alertname: TtmemL1MarginSmall, eval_time: 0m}
      - alertname: TtmemL1MarginSmall
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: info, chip: bad}
            exp_annotations: {summary: A launch on bad left 4064 bytes of L1 on each core}

  - interval: 15s
    input_series:
      - {series: 'ttmem_memory_age_seconds{chip="bad"}', values: 5+15x3 stale}
      - {series: 'ttmem_memory_age_seconds{chip="good"}', values: 5x40}
    alert_rule_test:
      - {alertname: TtmemFiguresStale, eval_time: 0m}
      - alertname: TtmemFiguresStale
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, chip: bad}
            exp_annotations: {summary: A job on bad went unread for 50s}
      - {alertname: TtmemFiguresStale, eval_time: 7m}

  - interval: 1m
    input_series:
      - {series: 'ttmem_processes{instance="bad",source="driver"}', values: 1x10 0x20}
      - {series: 'ttmem_processes{instance="bad",source="counters"}', values: 0x10 1x20}
      - {series: 'ttmem_processes{instance="good",source="driver"}', values: 0x30}
      - {series: 'ttmem_processes{instance="good",source="allocator"}', values: 2x30}
    alert_rule_test:
      - {alertname: TtmemJobUnread, eval_time: 29m}
      - alertname: TtmemJobUnread
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: bad}
            exp_annotations: {summary: A job on bad can be neither tracked nor read; see ttmem doctor}
