#include "monitor/forecaster.h"

#include <algorithm>

#include "analysis/forecast.h"
#include "base/error.h"

namespace ttmem {
namespace {

constexpr int64_t kKeptSteps = 600;
constexpr Nanos kEstimatePause = 500 * kMillisecond;
// A job's timeline is read no more often than this, nor for more than this share of the time.
constexpr Nanos kCheckPause = 3 * kSecond;
constexpr Nanos kCheckShare = 200;

// A chip starts afresh when its oldest holder leaves. That also keeps the mock chips of two jobs apart.
std::string TrailKey(const Chip& chip, const std::vector<const Process*>& holders) {
  const Process& oldest = **std::min_element(holders.begin(), holders.end(), [](auto* a, auto* b) {
    return a->started_unix.value_or(INT64_MAX) < b->started_unix.value_or(INT64_MAX);
  });
  return chip.id + "/" + oldest.job_id + "/" + std::to_string(oldest.identity.pid.value_or(0));
}

}  // namespace

void Forecaster::Track::Add(Nanos now, Bytes low, Bytes high) {
  const int64_t passed = used.low.empty() ? 1 : std::min(now / step - last_step, kKeptSteps);
  last_step = now / step;
  if (passed == 0) {
    used.low.back() = std::min(used.low.back(), low);
    used.high.back() = std::max(used.high.back(), high);
    return;
  }
  for (auto [steps, value] : {std::pair(&used.low, low), std::pair(&used.high, high)}) {
    steps->insert(steps->end(), passed, value);  // It also stands for the steps that had no sample.
    if (std::ssize(*steps) > kKeptSteps) steps->erase(steps->begin(), steps->end() - kKeptSteps);
  }
}

void Forecaster::Trail::Add(Nanos now, const Usage& usage) {
  const Bytes used = usage.used_bytes.value_or(0);
  // A new peak is a crest that came and went between two samples.
  const Bytes crest = peak && usage.peak_bytes > peak ? usage.peak_bytes.value_or(0) : 0;
  peak = usage.peak_bytes;
  for (Track& track : tracks) track.Add(now, used, std::max(used, crest));
}

bool Forecaster::Confirm(const Process& process, Kind kind, Nanos span, LedgerSource& ledgers) {
  if (process.source != "ledger") return process.source != "driver";  // Samples are all there is.
  const auto [entry, is_new] = checks_.try_emplace({process.job_id, kind});
  Check& check = entry->second;
  if (!is_new) return check.climbs;
  const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  try {
    check.climbs = Climbs(ledgers.Read(process.job_id), kind, span);
  } catch (const Error&) {
    check.climbs = false;  // The next snapshot names the damaged ledger.
  }
  check.good_until =
      Now() + std::max(kCheckPause, (ReadClock(CLOCK_THREAD_CPUTIME_ID) - start) * kCheckShare);
  return check.climbs;
}

void Forecaster::Update(Snapshot& snapshot, LedgerSource& ledgers) {
  const Nanos now = Now();
  std::erase_if(checks_, [&](const auto& entry) { return entry.second.good_until < now; });
  std::vector<std::vector<const Process*>> holders(snapshot.chips.size());
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) holders[holding.chip].push_back(&process);
  }
  const auto estimate = [&](const Trail& trail, size_t chip, Kind kind,
                            Bytes capacity) -> std::optional<double> {
    for (const Track& track : trail.tracks) {
      const auto forecast = ForecastExhaustion(track.used, track.step, capacity);
      if (!forecast) continue;
      for (const Process* holder : holders[chip]) {
        if (Confirm(*holder, kind, forecast->span, ledgers)) return forecast->exhausted_in_seconds;
      }
    }
    return std::nullopt;
  };

  std::map<std::string, PerKind<Trail>> present;
  for (size_t place = 0; place < snapshot.chips.size(); ++place) {
    if (holders[place].empty()) continue;
    Chip& chip = snapshot.chips[place];
    const std::string key = TrailKey(chip, holders[place]);
    present.insert(trails_.extract(key));
    PerKind<Trail>& trails = present[key];
    for (const Kind kind : kKinds) {
      const Usage& usage = chip.footprint.memory[kind];
      const Bytes capacity = usage.capacity_bytes.value_or(0);
      if (!usage.used_bytes || capacity == 0) continue;
      Trail& trail = trails[kind];
      trail.Add(now, usage);
      if (now >= trail.next_estimate) {
        trail.next_estimate = now + kEstimatePause;
        trail.exhausted_in_seconds = estimate(trail, place, kind, capacity);
      }
      chip.exhausted_in_seconds[kind] = trail.exhausted_in_seconds;
    }
  }
  trails_ = std::move(present);
}

}  // namespace ttmem
