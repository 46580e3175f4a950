#include "sources/ledger/timeline_builder.h"

#include <tuple>
#include <utility>

namespace ttmem {
namespace {

constexpr Nanos kLongestRun = Nanos{1} << 60;

template <typename Pick>
void Halve(std::vector<Bytes>& values, Pick pick) {
  for (size_t i = 0; i < values.size(); i += 2)
    values[i / 2] = pick(values[i], values[std::min(i + 1, values.size() - 1)]);
  values.resize((values.size() + 1) / 2);
}

}  // namespace

void TimelineBuilder::Reach(Nanos time) {
  if (time <= start_) return;
  const auto elapsed =
      static_cast<Nanos>(std::min<uint64_t>(static_cast<uint64_t>(time) - start_, kLongestRun));
  while (elapsed / step_ >= static_cast<Nanos>(kMostSteps)) {
    step_ *= 2;
    step_number_ = kMostSteps / 2;
    for (auto* tracks : {&pools_, &sites_}) {
      for (auto& [key, track] : *tracks) {
        CloseSteps(track, kMostSteps);
        Halve(track.series.low, [](Bytes a, Bytes b) { return std::min(a, b); });
        Halve(track.series.high, [](Bytes a, Bytes b) { return std::max(a, b); });
        track.steps = step_number_;
      }
    }
  }
  step_number_ = std::max<size_t>(step_number_, elapsed / step_);
  // The start is the ledger's word, and the sum may wrap. That only brings us here more often.
  step_end_ = static_cast<Nanos>(start_ + step_ * (step_number_ + 1));
}

// Puts the first `count` steps in the series, which has fewer.
void TimelineBuilder::CloseSteps(Track& track, size_t count) {
  track.series.low.push_back(std::exchange(track.low, track.now));
  track.series.high.push_back(std::exchange(track.high, track.now));
  track.series.low.resize(count, track.now);
  track.series.high.resize(count, track.now);
  track.steps = count;
}

TimelineBuilder::Recent TimelineBuilder::Find(PoolId pool, SiteId site) {
  const uint64_t key = Key(pool, site);
  if (sites_.size() >= kMostSites && !sites_.contains(key)) site = 0;
  return {key, &pools_.try_emplace(pool, Track{.series = {.pool = pool}}).first->second,
          &sites_.try_emplace(Key(pool, site), Track{.series = {.pool = pool, .site = site}}).first->second};
}

void TimelineBuilder::Restate(Nanos time, const std::vector<std::pair<PoolId, SiteBytes>>& live) {
  Reach(time);
  std::unordered_map<const Track*, Bytes> values;
  for (const auto& [pool, share] : live) {
    const Recent tracks = Find(pool, share.site);
    values[tracks.pool] += share.used_bytes;
    values[tracks.site] += share.used_bytes;
  }
  for (auto* tracks : {&pools_, &sites_}) {
    for (auto& [key, track] : *tracks) Set(track, values[&track]);
  }
}

Timeline TimelineBuilder::Build(Nanos end) {
  Reach(end);
  const auto collect = [&](const std::unordered_map<uint64_t, Track>& tracks) {
    std::vector<Series> all;
    for (auto [key, track] : tracks) {  // A copy, since the present step goes on.
      CloseSteps(track, step_number_ + 1);
      all.push_back(std::move(track.series));
    }
    std::sort(all.begin(), all.end(),
              [](auto& a, auto& b) { return std::tie(a.pool, a.site) < std::tie(b.pool, b.site); });
    return all;
  };
  return {start_, step_, collect(pools_), collect(sites_)};
}

}  // namespace ttmem
