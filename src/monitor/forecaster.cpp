#include "monitor/forecaster.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "model/process_kind.h"

namespace ttmem {
namespace {

constexpr int64_t kKeptSteps = 600;
constexpr Nanos kEstimatePause = 500 * kMillisecond, kEstimatePauseAtRest = 10 * kSecond;
// A job's timeline is read no more often than this, nor for more than this share of the time.
constexpr Nanos kJudgementPause = 3 * kSecond;
constexpr Nanos kJudgementShare = 200;

// A chip starts afresh when its oldest holder leaves.
std::string TrendKey(const Chip& chip, const std::vector<const Process*>& holders) {
  const Process& oldest = **std::min_element(holders.begin(), holders.end(), [](auto* a, auto* b) {
    return a->started_unix.value_or(INT64_MAX) < b->started_unix.value_or(INT64_MAX);
  });
  return chip.key + "/" + oldest.job_id + "/" + std::to_string(oldest.identity.pid.value_or(0));
}

}  // namespace

void Forecaster::Samples::Add(Nanos now, Bytes before, Bytes low, Bytes high) {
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

void Forecaster::Trend::Add(Nanos now, const Usage& usage) {
  const Bytes level = usage.used_bytes.value_or(0);
  // A new peak is a high that came and went between two samples.
  const Bytes high = peak && usage.peak_bytes > peak ? usage.peak_bytes.value_or(0) : 0;
  for (Samples& each : samples) each.Add(now, used.value_or(level), level, std::max(level, high));
  if (used && (used != level || high > 0)) moved = now;
  used = level;
  peak = usage.peak_bytes;
}

bool Forecaster::Trend::Due(Nanos now) const {
  if (!moved) return false;
  return now >= estimated + (trending || *moved > estimated ? kEstimatePause : kEstimatePauseAtRest);
}

GrowthCause Forecaster::Judge(const Process& process, Kind kind, Nanos span) {
  if (Describe(process.source).source_class == SourceClass::kHolder) return GrowthCause::kNone;
  if (!IsTracked(process))
    return span < kLongestLoad ? GrowthCause::kUnclear : GrowthCause::kLeak;  // No sites.
  Judgement& judgement = judgements_[{process.job_id, kind, std::ilogb(Seconds(span))}];
  if (!judgement.next.valid() && Now() >= judgement.good_until) {
    judgement.next = Submit(worker_, [read = read_job_(process.job_id), kind, span] {
      const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
      try {
        const Job job = read();
        const GrowthCause cause = GrowthJudge(job).OfLatest(kind, span);
        return std::pair(cause, ReadClock(CLOCK_THREAD_CPUTIME_ID) - start);
      } catch (const Error&) {
        return std::pair(GrowthCause::kNone, Nanos{0});  // The next snapshot names the damaged ledger.
      }
    });
  }
  if (IsReady(judgement.next)) {
    const auto [cause, cost] = judgement.next.get();
    judgement = {cause, Now() + std::max(kJudgementPause, cost * kJudgementShare)};
  }
  return judgement.cause;
}

void Forecaster::Estimate(Trend& trend, Kind kind, Bytes capacity,
                          const std::vector<const Process*>& holders) {
  trend.trending = false;
  trend.exhausted_in_seconds.reset();
  const auto judge = [&](Nanos span) {
    trend.trending = true;
    GrowthCause worst = GrowthCause::kNone;
    for (const Process* holder : holders) worst = std::max(worst, Judge(*holder, kind, span));
    return worst;
  };
  for (const Samples& each : trend.samples) {
    if (const auto forecast = ForecastExhaustion(each.used, each.step, capacity, judge)) {
      trend.exhausted_in_seconds = forecast->exhausted_in_seconds;
      return;
    }
  }
}

void Forecaster::Update(Snapshot& snapshot) {
  const Nanos now = Now();
  const auto has_job = [&](const std::string& id) {
    return std::ranges::count(snapshot.processes, id, &Process::job_id) > 0;
  };
  std::erase_if(judgements_, [&](const auto& entry) {
    const Judgement& judgement = entry.second;
    return judgement.good_until + kJudgementPause < now &&
           (!judgement.next.valid() || !has_job(std::get<0>(entry.first)));
  });
  std::vector<std::vector<const Process*>> holders(snapshot.chips.size());
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) holders[holding.chip].push_back(&process);
  }

  std::map<std::string, PerKind<Trend>> present;
  for (size_t place = 0; place < snapshot.chips.size(); ++place) {
    if (holders[place].empty()) continue;
    Chip& chip = snapshot.chips[place];
    const std::string key = TrendKey(chip, holders[place]);
    present.insert(trends_.extract(key));
    PerKind<Trend>& trends = present[key];
    for (const Kind kind : kKinds) {
      const Usage& usage = chip.footprint.memory[kind];
      const Bytes capacity = usage.capacity_bytes.value_or(0);
      if (!usage.used_bytes || capacity == 0) continue;
      Trend& trend = trends[kind];
      trend.Add(now, usage);
      if (trend.Due(now)) {
        trend.estimated = now;
        Estimate(trend, kind, capacity, holders[place]);
      }
      chip.exhausted_in_seconds[kind] = trend.exhausted_in_seconds;
    }
  }
  trends_ = std::move(present);
}

}  // namespace ttmem
