#include "sources/ledger/timeline_builder.h"

#include <algorithm>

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
  if (elapsed < step_ * static_cast<Nanos>(steps_)) return;
  while (elapsed / step_ >= static_cast<Nanos>(kMostSteps)) {
    step_ *= 2;
    for (auto* tracks : {&pools_, &sites_}) {
      for (auto& [key, track] : *tracks) {
        Halve(track.series.low, [](Bytes a, Bytes b) { return std::min(a, b); });
        Halve(track.series.high, [](Bytes a, Bytes b) { return std::max(a, b); });
      }
    }
  }
  steps_ = elapsed / step_ + 1;
}

void TimelineBuilder::Extend(Track& track) const {
  if (track.series.low.size() == steps_) return;
  track.series.low.resize(steps_, track.now);
  track.series.high.resize(steps_, track.now);
}

void TimelineBuilder::Set(Track& track, Bytes value) const {
  Extend(track);
  track.now = value;
  track.series.low.back() = std::min(track.series.low.back(), value);
  track.series.high.back() = std::max(track.series.high.back(), value);
}

TimelineBuilder::Track& TimelineBuilder::SiteTrack(PoolId pool, SiteId site) {
  const uint64_t key = uint64_t{pool} << 32;
  if (const auto found = sites_.find(key | site); found != sites_.end()) return found->second;
  if (sites_.size() >= kMostSites) site = 0;
  return sites_.try_emplace(key | site, Track{{.pool = pool, .site = site}}).first->second;
}

void TimelineBuilder::Change(Nanos time, PoolId pool, SiteId site, int64_t bytes) {
  Reach(time);
  if (last_site_ == nullptr || last_site_->series.pool != pool || last_site_->series.site != site) {
    last_pool_ = &pools_[pool];
    last_pool_->series.pool = pool;
    last_site_ = &SiteTrack(pool, site);
  }
  for (Track* track : {last_pool_, last_site_}) {
    Set(*track, std::max<int64_t>(static_cast<int64_t>(track->now + bytes), 0));
  }
}

void TimelineBuilder::Restate(Nanos time, const std::vector<std::pair<PoolId, SiteBytes>>& live) {
  Reach(time);
  std::unordered_map<const Track*, Bytes> values;
  for (const auto& [pool, share] : live) {
    pools_[pool].series.pool = pool;
    values[&pools_[pool]] += share.used_bytes;
    values[&SiteTrack(pool, share.site)] += share.used_bytes;
  }
  for (auto* tracks : {&pools_, &sites_}) {
    for (auto& [key, track] : *tracks) Set(track, values[&track]);
  }
}

Timeline TimelineBuilder::Build(Nanos end) {
  Reach(end);
  const auto collect = [&](std::unordered_map<uint64_t, Track>& tracks) {
    std::vector<Series> all;
    for (auto& [key, track] : tracks) {
      Extend(track);
      all.push_back(track.series);
    }
    std::sort(all.begin(), all.end(),
              [](auto& a, auto& b) { return std::tie(a.pool, a.site) < std::tie(b.pool, b.site); });
    return all;
  };
  return {start_, step_, collect(pools_), collect(sites_)};
}

}  // namespace ttmem
