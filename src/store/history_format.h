// What the history's writer and reader agree on.
#pragma once

#include <array>

#include "base/clock.h"
#include "store/database.h"

namespace ttmem {

inline constexpr FileFormat kHistoryFormat = {.noun = "history",
                                              .application_id = 0x54544d48,  // "TTMH"
                                              .version = 2,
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

// The schema above is that of version 1, and this takes a file, old or new, on to version 2. What it adds to
// a job has a table of its own, since a column after `record` could only be read by passing through all of
// that.
inline constexpr const char* kHistoryUpgrade = R"(
CREATE TABLE shares(id TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, owner INTEGER NOT NULL,
                    bytes INTEGER NOT NULL, program TEXT NOT NULL, peak_quality INTEGER, hazards INTEGER);
CREATE INDEX shares_by_owner ON shares(owner);
CREATE TABLE losses(loss INTEGER NOT NULL, uid INTEGER NOT NULL, user TEXT NOT NULL, count INTEGER NOT NULL,
                    time INTEGER NOT NULL, PRIMARY KEY(loss, uid));
CREATE TABLE counted(id TEXT PRIMARY KEY, loss INTEGER NOT NULL);
ALTER TABLE failures ADD COLUMN first_time INTEGER;
ALTER TABLE failures ADD COLUMN verdict TEXT;
CREATE TABLE remote_chips(id TEXT PRIMARY KEY);
INSERT INTO shares SELECT id, coalesce(uid, -1), length(CAST(record AS BLOB)), '', NULL, NULL
  FROM jobs ORDER BY ended;
UPDATE jobs SET failure_count = failure_count + json_extract(record, '$.losses.dropped_failures')
  WHERE failure_count > 0 AND iif(json_valid(record), json_extract(record, '$.losses.dropped_failures'), 0) > 0;
PRAGMA user_version = 2)";

// Why the history lacks a job. The numbers are stored.
enum class Loss : uint8_t { kEvicted = 0, kUnrecorded = 1 };

// What is dated later than this after now was recorded by a wrong clock.
inline constexpr Nanos kClockMargin = 5 * kSecond;

// Every reading goes into each tier at once, so old samples never need merging: the finer just expire.
struct Tier {
  int64_t seconds, kept_seconds;  // It keeps that many seconds of recorded time.
};

inline constexpr int64_t kHourSeconds = 3600, kDaySeconds = 24 * kHourSeconds;
inline constexpr std::array<Tier, 4> kTiers = {{{1, kHourSeconds},
                                                {30, 2 * kDaySeconds},
                                                {900, 60 * kDaySeconds},
                                                {12 * kHourSeconds, 730 * kDaySeconds}}};

}  // namespace ttmem
