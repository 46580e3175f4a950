// What the history's writer and reader agree on.
#pragma once

#include <array>

#include "base/clock.h"
#include "store/database.h"

namespace ttmem {

inline constexpr FileFormat kHistoryFormat = {.noun = "history",
                                              .application_id = 0x54544d48,  // "TTMH"
                                              .version = 1,
                                              .schema = R"(
CREATE TABLE samples(seconds INTEGER NOT NULL, start INTEGER NOT NULL, chip TEXT NOT NULL,
                     dram INTEGER, l1 INTEGER, l1_small INTEGER, trace INTEGER,
                     temperature_celsius REAL, power_watts REAL, aiclk_mhz INTEGER,
                     PRIMARY KEY(seconds, start, chip)) WITHOUT ROWID;
CREATE TABLE jobs(id TEXT PRIMARY KEY, pid INTEGER, namespace_pid INTEGER, uid INTEGER, user TEXT, command TEXT,
                  container TEXT, pod TEXT, pod_namespace TEXT, slurm_job TEXT,
                  state INTEGER NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL, chips INTEGER NOT NULL,
                  dram INTEGER, l1 INTEGER, l1_small INTEGER, trace INTEGER,
                  failure_count INTEGER NOT NULL, checksum INTEGER NOT NULL, record TEXT NOT NULL);
CREATE INDEX jobs_by_end ON jobs(ended);
CREATE INDEX jobs_by_pid ON jobs(pid);
CREATE TABLE failures(job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, time INTEGER NOT NULL,
                      cause INTEGER NOT NULL, kind INTEGER NOT NULL, requested_bytes_per_bank INTEGER NOT NULL,
                      count INTEGER NOT NULL, survived INTEGER NOT NULL, file TEXT, line INTEGER, function TEXT,
                      scope TEXT NOT NULL);
CREATE INDEX failures_by_job ON failures(job);
CREATE INDEX failures_by_time ON failures(time))"};

// Every reading goes into each tier at once, so old samples never need merging: the finer just expire.
struct Tier {
  int64_t seconds, kept_seconds;
};

inline constexpr int64_t kHourSeconds = 3600, kDaySeconds = 24 * kHourSeconds;
inline constexpr std::array<Tier, 4> kTiers = {{{1, kHourSeconds},
                                                {30, 2 * kDaySeconds},
                                                {900, 60 * kDaySeconds},
                                                {12 * kHourSeconds, 730 * kDaySeconds}}};

}  // namespace ttmem
