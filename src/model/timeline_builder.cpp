#include "model/timeline_builder.h"

#include <utility>

namespace ttmem {
namespace {

constexpr Nanos kLongestRun = Nanos{1} << 60;
constexpr uint64_t kMostStrides = 128;
// Beyond this many movements, the steps are made fewer, down to an eighth.
constexpr size_t kMostMovements = 500'000, kCoarsest = 8;
// What came and went within one step is no leak, and a chart shows only the largest.
constexpr size_t kMostPassing = 128;
// Letting go of many buffers at once is a clean-up, even if the job goes on.
constexpr uint64_t kMostFreesInARow = 8;

auto KeyOf(const Movement& moved) { return std::pair(moved.pool, moved.facts); }
bool InOrder(const Movement& a, const Movement& b) { return KeyOf(a) < KeyOf(b); }

void DropSmallPassing(std::vector<Movement>& sites) {
  const auto lasting = [](const Movement& moved) { return moved.before != 0 || moved.after != 0; };
  if (sites.size() - std::ranges::count_if(sites, lasting) <= kMostPassing) return;
  const auto passing = std::partition(sites.begin(), sites.end(), lasting);
  std::nth_element(passing, passing + kMostPassing, sites.end(),
                   [](const Movement& a, const Movement& b) { return a.high > b.high; });
  sites.erase(passing + kMostPassing, sites.end());
  sites.shrink_to_fit();
  std::sort(sites.begin(), sites.end(), InOrder);
}

std::vector<Movement> Joined(const std::vector<Movement>& earlier, const std::vector<Movement>& later) {
  std::vector<Movement> both(earlier.size() + later.size()), joined;
  std::merge(earlier.begin(), earlier.end(), later.begin(), later.end(), both.begin(), InOrder);
  for (const Movement& moved : both) {
    if (joined.empty() || KeyOf(joined.back()) != KeyOf(moved)) {
      joined.push_back(moved);
      continue;
    }
    Movement& whole = joined.back();
    whole.after = moved.after;
    whole.low = std::min(whole.low, moved.low);
    whole.high = std::max(whole.high, moved.high);
    whole.count_change += moved.count_change;
  }
  joined.shrink_to_fit();
  return joined;
}

}  // namespace

void TimelineBuilder::Describe(Nanos time, PoolId pool, FactsId former, FactsId facts, Bytes bytes) {
  Reach(time);
  Move(*Touch(pool, former).site, -static_cast<int64_t>(bytes), -1);
  Move(*Touch(pool, facts).site, static_cast<int64_t>(bytes), +1);
}

void TimelineBuilder::Add(Nanos time, const Effort& effort) {
  Reach(time);
  CountFrees();
  open_.effort = open_.effort + effort;
}

void TimelineBuilder::Restate(Nanos time, const std::vector<Held>& live) {
  Reach(time);
  Levels sites, pools;
  for (const Held& held : live) {
    for (Level* sum : {&sites[Key(held.pool, held.facts)], &pools[Key(held.pool, 0)]})
      Move(*sum, static_cast<int64_t>(held.bytes), static_cast<int64_t>(held.count));
    Touch(held.pool, held.facts);
  }
  for (auto& [key, level] : sites_) Touch(level.moved.pool, level.moved.facts);
  for (const auto& [levels, sums] : {std::pair(&sites_, &sites), std::pair(&pools_, &pools)}) {
    for (auto& [key, level] : *levels) {
      const Level& sum = (*sums)[key];
      Move(level, static_cast<int64_t>(sum.moved.after - level.moved.after),
           static_cast<int64_t>(sum.count - level.count));
    }
  }
}

Held TimelineBuilder::Now(PoolId pool, FactsId facts) const {
  const auto found = sites_.find(Key(pool, facts));
  if (found == sites_.end()) return {pool, facts};
  return {pool, facts, found->second.count, found->second.moved.after};
}

void TimelineBuilder::Save(Level& site) const {
  site.saved_at = allocations_;
  site.saved = {site.moved.pool, site.moved.facts, site.count, site.moved.after};
}

void TimelineBuilder::CountFrees() {
  const uint64_t frees = std::exchange(idle_frees_, 0);
  const Bytes bytes = std::exchange(idle_freed_bytes_, 0);
  open_.effort.frees += std::min(frees, kMostFreesInARow);
  open_.effort.freed_bytes += frees <= kMostFreesInARow ? bytes : bytes / frees * kMostFreesInARow;
}

TimelineBuilder::Recent TimelineBuilder::Touch(PoolId pool, FactsId facts) {
  const auto touch = [&](Levels& levels, FactsId id, std::vector<Level*>& touched) {
    Level& level = levels[Key(pool, id)];
    if (!std::exchange(level.touched, true)) {
      const Bytes now = level.moved.after;
      level.moved = {pool, id, now, now, now, now};
      touched.push_back(&level);
    }
    return &level;
  };
  return {Key(pool, facts), touch(pools_, 0, touched_pools_), touch(sites_, facts, touched_sites_)};
}

Step TimelineBuilder::OpenStep() const {
  Step step = open_;
  for (const auto& [touched, moved] :
       {std::pair(&touched_pools_, &step.pools), std::pair(&touched_sites_, &step.sites)}) {
    moved->reserve(touched->size());
    for (const Level* level : *touched) moved->push_back(level->moved);
    std::sort(moved->begin(), moved->end(), InOrder);
  }
  DropSmallPassing(step.sites);
  return step;
}

void TimelineBuilder::NextStep(Nanos time) {
  if (open_until_ != INT64_MIN) {
    movements_ += timeline_.steps.emplace_back(OpenStep()).sites.size();
    effort_ += open_.effort.total();
  }
  for (Level* pool : std::exchange(touched_pools_, {})) pool->touched = false;
  for (Level* site : std::exchange(touched_sites_, {})) {
    site->touched = false;
    if (site->moved.after == 0 && site->saved_at != allocations_)
      sites_.erase(Key(site->moved.pool, site->moved.facts));
  }
  recent_ = {};

  // The start is the ledger's word, so the difference may be anything.
  time = std::max({time, open_.last, timeline_.start});
  const auto elapsed =
      static_cast<Nanos>(std::min<uint64_t>(static_cast<uint64_t>(time) - timeline_.start, kLongestRun));
  if (movements_ > kMostMovements * coarseness_ && coarseness_ < kCoarsest) coarseness_ *= 2;
  const auto before = std::pair(timeline_.interval, stride_);
  while (elapsed / timeline_.interval >= static_cast<Nanos>(Timeline::kMostIntervals / coarseness_))
    timeline_.interval *= 2;
  while (effort_ / stride_ >= kMostStrides / coarseness_) stride_ *= 2;
  if (before != std::pair(timeline_.interval, stride_)) JoinSteps();

  open_ = {.first = time, .last = time};
  open_effort_ = stride_ - effort_ % stride_;
  const Nanos rest = timeline_.interval - elapsed % timeline_.interval;
  open_until_ = time < INT64_MAX - rest ? time + rest : INT64_MAX;
}

// Those that now begin in the same interval and the same stride.
void TimelineBuilder::JoinSteps() {
  std::pair<uint64_t, uint64_t> last_place;
  uint64_t effort = 0;
  for (Step& step : std::exchange(timeline_.steps, {})) {
    const std::pair place((static_cast<uint64_t>(step.first) - timeline_.start) / timeline_.interval,
                          effort / stride_);
    effort += step.effort.total();
    if (std::exchange(last_place, place) != place || timeline_.steps.empty()) {
      timeline_.steps.push_back(std::move(step));
      continue;
    }
    Step& whole = timeline_.steps.back();
    whole = {whole.first, step.last, whole.effort + step.effort, Joined(whole.pools, step.pools),
             Joined(whole.sites, step.sites)};
    DropSmallPassing(whole.sites);
  }
  movements_ = 0;
  for (const Step& step : timeline_.steps) movements_ += step.sites.size();
}

Timeline TimelineBuilder::Build() {
  Timeline timeline = timeline_;
  if (open_until_ != INT64_MIN) timeline.steps.push_back(OpenStep());
  for (const auto& [key, site] : sites_) {
    const Held held = site.saved_at == allocations_
                          ? site.saved
                          : Held{site.moved.pool, site.moved.facts, site.count, site.moved.after};
    if (held.bytes > 0) timeline.at_last_allocation.push_back(held);
  }
  std::sort(timeline.at_last_allocation.begin(), timeline.at_last_allocation.end(),
            [](const Held& a, const Held& b) { return Key(a.pool, a.facts) < Key(b.pool, b.facts); });
  return timeline;
}

}  // namespace ttmem
