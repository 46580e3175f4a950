#include "monitor/forecaster.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace ttmem {
namespace {

constexpr int64_t kKeptSteps = 600;
constexpr Nanos kEstimatePause = 500 * kMillisecond, kEstimatePauseAtRest = 10 * kSecond;
// A job's timeline is read no more often than this, nor for more than this share of the time.
constexpr Nanos kJudgementPause = 3 * kSecond;
constexpr Nanos kJudgementShare = 200;

// A chip starts afresh when its oldest holder leaves. That also keeps the mock chips of two jobs apart.
std::string TrailKey(const Chip& chip, const std::vector<const Process*>& holders) {
  const Process& oldest = **std::min_element(holders.begin(), holders.end(), [](auto* a, auto* b) {
    return a->started_unix.value_or(INT64_MAX) < b->started_unix.value_or(INT64_MAX);
  });
  return chip.id + "/" + oldest.job_id + "/" + std::to_string(oldest.identity.pid.value_or(0));
}

}  // namespace

void Forecaster::Track::Add(Nanos now, Bytes before, Bytes low, Bytes high) {
  const int64_t passed = used.low.empty() ? 1 : std::min(now / step - last_step, kKeptSteps);
  last_step = now / step;
  if (passed == 0) {
    used.low.back() = std::min(used.low.back(), low);
    used.high.back() = std::max(used.high.back(), high);
    return;
  }
  for (auto [steps, value] : {std::pair(&used.low, low), std::pair(&used.high, high)}) {
    steps->insert(steps->end(), passed - 1, before);
    steps->push_back(value);
    if (std::ssize(*steps) > kKeptSteps) steps->erase(steps->begin(), steps->end() - kKeptSteps);
  }
}

void Forecaster::Trail::Add(Nanos now, const Usage& usage) {
  const Bytes level = usage.used_bytes.value_or(0);
  // A new peak is a crest that came and went between two samples.
  const Bytes crest = peak && usage.peak_bytes > peak ? usage.peak_bytes.value_or(0) : 0;
  for (Track& track : tracks) track.Add(now, used.value_or(level), level, std::max(level, crest));
  if (used && (used != level || crest > 0)) moved = now;
  used = level;
  peak = usage.peak_bytes;
}

bool Forecaster::Trail::Due(Nanos now) const {
  if (!moved) return false;
  return now >= estimated + (trending || *moved > estimated ? kEstimatePause : kEstimatePauseAtRest);
}

GrowthCause Forecaster::Judge(const Process& process, Kind kind, Nanos span, LedgerSource& ledgers) {
  if (process.source == "driver") return GrowthCause::kNone;
  if (process.source != "ledger")
    return span < kLongestLoad ? GrowthCause::kUnclear : GrowthCause::kLeak;  // No sites.
  const auto [entry, is_new] = judgements_.try_emplace({process.job_id, kind, std::ilogb(Seconds(span))});
  Judgement& judgement = entry->second;
  if (!is_new) return judgement.climb;
  const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  try {
    const Job job = ledgers.Read(process.job_id);
    judgement.climb = GrowthJudge(job).OfLatest(kind, span);
  } catch (const Error&) {
    judgement.climb = GrowthCause::kNone;  // The next snapshot names the damaged ledger.
  }
  const Nanos cost = ReadClock(CLOCK_THREAD_CPUTIME_ID) - start;
  judgement.good_until = Now() + std::max(kJudgementPause, cost * kJudgementShare);
  return judgement.climb;
}

void Forecaster::Estimate(Trail& trail, Kind kind, Bytes capacity, const std::vector<const Process*>& holders,
                          LedgerSource& ledgers) {
  trail.trending = false;
  trail.exhausted_in_seconds.reset();
  const auto judge = [&](Nanos span) {
    trail.trending = true;
    GrowthCause worst = GrowthCause::kNone;
    for (const Process* holder : holders) worst = std::max(worst, Judge(*holder, kind, span, ledgers));
    return worst;
  };
  for (const Track& track : trail.tracks) {
    if (const auto forecast = ForecastExhaustion(track.used, track.step, capacity, judge)) {
      trail.exhausted_in_seconds = forecast->exhausted_in_seconds;
      return;
    }
  }
}

void Forecaster::Update(Snapshot& snapshot, LedgerSource& ledgers) {
  const Nanos now = Now();
  std::erase_if(judgements_, [&](const auto& entry) { return entry.second.good_until < now; });
  std::vector<std::vector<const Process*>> holders(snapshot.chips.size());
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) holders[holding.chip].push_back(&process);
  }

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
      if (trail.Due(now)) {
        trail.estimated = now;
        Estimate(trail, kind, capacity, holders[place], ledgers);
      }
      chip.exhausted_in_seconds[kind] = trail.exhausted_in_seconds;
    }
  }
  trails_ = std::move(present);
}

}  // namespace ttmem
