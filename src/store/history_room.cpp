#include "store/history_room.h"

#include <algorithm>
#include <map>

#include "model/job.h"
#include "store/history_format.h"

namespace ttmem {
namespace {

constexpr int64_t kNoUid = -1;

int64_t Owner(std::optional<uint32_t> uid) { return uid ? *uid : kNoUid; }

Bytes UsedBytes(const Database& database) {
  const int64_t pages = database.Integer("PRAGMA page_count") - database.Integer("PRAGMA freelist_count");
  return pages * database.Integer("PRAGMA page_size");
}

void AddLoss(const Database& database, Loss loss, int64_t uid, uint64_t count, Nanos unix_time) {
  Statement(database,
            "INSERT INTO losses VALUES(?1, ?2, coalesce((SELECT user FROM jobs JOIN shares USING(id) WHERE "
            "owner = ?2 LIMIT 1), ''), ?3, ?4) ON CONFLICT DO UPDATE SET count = count + ?3, time = ?4, "
            "user = iif(excluded.user = '', user, excluded.user)")
      .Run(static_cast<int>(loss), uid, count, unix_time);
}

// False if it was known.
bool Remember(const Database& database, const std::string& id, Loss loss) {
  Statement(database, "INSERT OR IGNORE INTO counted VALUES(?, ?)").Run(id, static_cast<int>(loss));
  return database.Integer("SELECT changes()") > 0;
}

// The names may take about a fiftieth of the file.
void ForgetOldNames(const Database& database, Bytes max_bytes) {
  Statement(database, "DELETE FROM counted WHERE rowid <= (SELECT max(rowid) FROM counted) - ?")
      .Run(max_bytes / 4096);
}

class JobEvictor {
 public:
  JobEvictor(const Database& database, const Arrival& arrival) : database_(database), spared_(arrival.id) {
    Statement rows(database, "SELECT owner, sum(bytes) FROM shares WHERE id != ? GROUP BY owner");
    for (rows.Bind(spared_); rows.Next();) weights_[rows.Integer(0)] = rows.Integer(1);
    weights_[Owner(arrival.uid)] += static_cast<int64_t>(arrival.bytes);
  }

  // The heaviest user's oldest job, in the order of saving, which no clock can spoil. False if none is left.
  bool EvictOne(Nanos now_unix) {
    while (!weights_.empty()) {
      const auto heaviest = std::max_element(weights_.begin(), weights_.end(),
                                             [](auto& a, auto& b) { return a.second < b.second; });
      Statement oldest(database_,
                       "SELECT id, bytes FROM shares WHERE owner = ? AND id != ? ORDER BY rowid LIMIT 1");
      if (!oldest.Bind(heaviest->first, spared_).Next()) {
        weights_.erase(heaviest);
        continue;
      }
      const std::string id(oldest.Text(0));
      heaviest->second -= oldest.Integer(1);
      if (Remember(database_, id, Loss::kEvicted))
        AddLoss(database_, Loss::kEvicted, heaviest->first, 1, now_unix);
      Statement(database_, "DELETE FROM jobs WHERE id = ?").Run(id);
      return true;
    }
    return false;
  }

 private:
  const Database& database_;
  std::string spared_;
  std::map<int64_t, int64_t> weights_;  // By user.
};

}  // namespace

void ExpireSamples(const Database& database, Nanos now_unix) {
  Statement expire(database,
                   "DELETE FROM samples WHERE seconds = ?1 AND start < (SELECT DISTINCT start FROM samples "
                   "WHERE seconds = ?1 AND start <= ?2 ORDER BY start DESC LIMIT 1 OFFSET ?3)");
  for (const Tier& tier : kTiers)
    expire.Run(tier.seconds, now_unix / kSecond, tier.kept_seconds / tier.seconds);
}

void MakeRoom(const Database& database, Bytes max_bytes, Nanos now_unix, const Arrival& arrival) {
  constexpr Bytes kSampleBytes = 64;      // An estimate, as SQLite does not tell the size of a table.
  const Bytes goal = max_bytes / 10 * 9;  // The rest is for what comes before the next call.
  std::optional<Bytes> samples;
  std::optional<JobEvictor> jobs;
  while (UsedBytes(database) + arrival.bytes > goal) {
    if (!samples) samples = database.Integer("SELECT count(*) FROM samples");
    if (*samples * kSampleBytes < goal / 2) {
      if (!jobs) jobs.emplace(database, arrival);
      if (jobs->EvictOne(now_unix)) continue;
    }
    if (*samples == 0) break;
    // From the tier with the most rows, so that each keeps its recent part. Those of the future go first.
    Statement(database,
              "DELETE FROM samples WHERE (seconds, start, chip) IN (SELECT seconds, start, chip FROM samples "
              "WHERE seconds = (SELECT seconds FROM samples GROUP BY 1 ORDER BY count(*) DESC) "
              "ORDER BY start <= ?, start LIMIT ?)")
        .Run((now_unix + kClockMargin) / kSecond, *samples / 20 + 1);
    samples.reset();
  }
  if (jobs) ForgetOldNames(database, max_bytes);
}

void CountRemoved(const Database& database, Bytes max_bytes, Nanos now_unix, uint32_t uid,
                  const std::vector<std::string>& names, uint64_t unnamed) {
  uint64_t count = std::min<uint64_t>(unnamed, UINT32_MAX);
  for (const std::string& name : names) {
    count += !IsSavedAsEnded(database, name) && Remember(database, name, Loss::kUnrecorded);
  }
  if (count > 0) AddLoss(database, Loss::kUnrecorded, uid, count, now_unix);
  ForgetOldNames(database, max_bytes);
}

void CountRecovered(const Database& database, const std::string& id, std::optional<uint32_t> uid) {
  Statement(database,
            "UPDATE losses SET count = count - 1 WHERE uid = ? AND count > 0 AND "
            "loss = (SELECT loss FROM counted WHERE id = ?)")
      .Run(Owner(uid), id);
  Statement(database, "DELETE FROM counted WHERE id = ?").Run(id);
}

bool IsSavedAsEnded(const Database& database, const std::string& id) {
  return Statement(database, "SELECT 1 FROM jobs WHERE id = ? AND state != ?")
      .Bind(id, static_cast<int>(JobState::kRunning))
      .Next();
}

}  // namespace ttmem
