#include <algorithm>

#include "analysis/whatif/hindsight.h"
#include "analysis/whatif/placement.h"

namespace ttmem {
namespace {

// How many steps the allocator's model may replay for all the failures of a run.
constexpr uint64_t kMostStepsPlaced = 30'000'000;

class FailureReplay {
 public:
  FailureReplay(const Schedule& schedule, Explanation& e, StepId step, uint64_t& steps_placed)
      : schedule_(schedule),
        e_(e),
        step_(step),
        pool_(schedule.PartOf(*e.job).pools + *e.failure->pool),
        steps_placed_(steps_placed) {
    for (LifeId id = 0; id < schedule.lives.size() && schedule.lives[id].begin < step; ++id) {
      if (const Life& life = schedule.lives[id]; life.pool == pool_ && life.Spans(step))
        live_[life.address] = id;
    }
  }

  void CheckBlockers() {
    const auto is_live = [&](const Buffer& buffer) { return live_.contains(buffer.address); };
    if (e_.blockers.empty() || !std::ranges::all_of(e_.failure->buffers, is_live) || !CanAfford()) return;
    if (!IsFaithful(schedule_, PlaceWith({}))) return;
    e_.blockers_checked = IsCure(e_.blockers);
    if (e_.blockers_checked == false) FindOthers();
  }

  void FindGarbage(const std::vector<bool>& collected) {
    std::vector<Buffer> garbage;
    for (const Buffer& buffer : e_.failure->buffers) {
      if (const auto life = live_.find(buffer.address); life != live_.end() && collected[life->second])
        garbage.push_back(buffer);
    }
    const std::vector<Holder> holders = GroupBySite(*e_.job, garbage);
    const Holder total = Total(holders);
    if (holders.empty() || !e_.short_by) return;
    const Bytes per_bank = total.used_bytes / e_.pool->banks;
    e_.advice.insert(e_.advice.begin(), {.type = Advice::Type::kGarbage,
                                         .bytes_per_bank = per_bank,
                                         .enough = per_bank >= *e_.short_by,
                                         .site = holders.front().site,
                                         .count = total.count});
  }

 private:
  bool CanAfford() const { return steps_placed_ + step_ <= kMostStepsPlaced; }

  Placement PlaceWith(const Edits& edits) {
    steps_placed_ += step_;
    return Place(schedule_, {.kinds = {e_.pool->kind}, .until = step_}, edits);
  }

  // Frees them before the call makes its temporaries. Those that only pushed other buffers into the way have
  // to go before those were made.
  bool IsCure(std::span<const Buffer> blockers) {
    Edits edits;
    for (const Buffer& blocker : blockers) {
      Life life = schedule_.lives[live_[blocker.address]];
      life.end = step_;
      for (const Buffer& other : e_.failure->buffers) {
        const Role role = e_.job->SiteOf(other.facts).role;
        const bool moves = role == Role::kTemporary ||
                           (e_.blockers_make_way && (IsInput(e_, other) || role == Role::kProgramCache));
        if (const StepId made = schedule_.lives[live_[other.address]].begin; moves && made > life.begin)
          life.end = std::min(life.end, made);
      }
      edits.push_back({live_[blocker.address], life});
    }
    Placement placement = PlaceWith(edits);
    if (placement.refused()) return false;
    FirstFit& allocator = *placement.pools[pool_].allocator;
    if (e_.failure->cause != FailureCause::kOutOfMemory)
      return e_.wanted && allocator.lowest_used() >= e_.wanted->end;
    const auto placed = allocator.Allocate(*e_.requested, /*top_down=*/e_.pool->kind != Kind::kDram);
    return placed && placed->address >= e_.failure->address_limit;
  }

  // Takes all of the job's tensors, and then gives back each that is not needed, the smallest first.
  void FindOthers() {
    std::vector<Buffer> chosen;
    std::ranges::copy_if(e_.failure->buffers, std::back_inserter(chosen), [&](const Buffer& buffer) {
      return e_.job->SiteOf(buffer.facts).role == Role::kTensor && !IsInput(e_, buffer);
    });
    if (steps_placed_ + (chosen.size() + 1) * step_ > kMostStepsPlaced || !IsCure(chosen)) return;
    std::ranges::stable_sort(chosen, std::greater(), &Buffer::bytes_per_bank);
    for (auto place = std::ssize(chosen); place-- > 0;) {
      std::vector<Buffer> fewer = chosen;
      fewer.erase(fewer.begin() + place);
      if (IsCure(fewer)) chosen = std::move(fewer);
    }
    e_.blockers = std::move(chosen);
    e_.blockers_checked = true;
  }

  const Schedule& schedule_;
  Explanation& e_;
  const StepId step_;
  const uint32_t pool_;
  uint64_t& steps_placed_;
  std::map<Bytes, LifeId> live_;
};

}  // namespace

void ReplayFailures(const Run& run, std::span<Explanation> explanations) {
  const auto can_gain = [](const Explanation& e) { return e.pool != nullptr && !e.failure->buffers.empty(); };
  if (!run.read_events || std::ranges::none_of(explanations, can_gain)) return;
  const Schedule schedule(run);
  std::vector<bool> collected(schedule.lives.size());
  for (const RunStep& step : schedule.steps) {
    if (step.type() == EventType::kCollect) collected[step.subject] = true;
  }
  uint64_t steps_placed = 0;
  for (size_t place = explanations.size(); place-- > 0;) {  // The latest matters most.
    Explanation* const e = &explanations[place];
    const auto& failures = schedule.PartOf(*e->job).failures;
    const auto event = std::ranges::lower_bound(failures, std::pair(LatestTime(*e->failure), StepId{0}));
    if (!can_gain(*e) || event == failures.end()) continue;
    FailureReplay replay(schedule, *e, event->second, steps_placed);
    replay.CheckBlockers();
    replay.FindGarbage(collected);
  }
}

}  // namespace ttmem
