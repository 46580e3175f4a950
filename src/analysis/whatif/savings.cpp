#include "analysis/whatif/savings.h"

#include <algorithm>
#include <utility>

#include "analysis/peaks.h"
#include "analysis/settings.h"
#include "analysis/whatif/levels.h"
#include "analysis/whatif/placement.h"
#include "analysis/whatif/proposals.h"
#include "base/error.h"

namespace ttmem {
namespace {

// How many steps the allocator's model may replay in all, to place the buffers of single pieces.
constexpr uint64_t kMostStepsPlaced = 30'000'000;

// All the pieces at once. A buffer goes at the earliest of their frees, and has all their other changes.
class Together {
 public:
  explicit Together(const Schedule& schedule) : schedule_(schedule) {}

  void Add(const Proposal& proposal) {
    // The cache can be cleared after one line or another, but two such changes do not add up.
    if (proposal.saving.type == Saving::Type::kProgramCache && std::exchange(clears_cache_, true)) return;
    places_.resize(schedule_.lives.size(), kNone);
    edits.reserve(places_.size());  // Growing would need twice the room.
    std::map<uint32_t, std::optional<Tensor>> reshaped;
    for (const Edit& edit : proposal.edits) {
      if (edit.life == kNone) {
        edits.push_back(edit);
        continue;
      }
      const Life& original = schedule_.lives[edit.life];
      if (places_[edit.life] == kNone) {
        places_[edit.life] = edits.size();
        edits.push_back({edit.life, original});
      }
      Life& life = edits[places_[edit.life]].becomes;
      life.end = std::min(life.end, edit.becomes.end);
      if (proposal.reshape == nullptr) continue;
      const uint32_t facts = original.facts;
      const Tensor& tensor = *schedule_.facts[facts]->tensor;
      const auto [then, fresh] = reshaped.try_emplace(facts);
      if (fresh)
        then->second =
            proposal.reshape(tensors_.try_emplace(facts, tensor).first->second, schedule_.PoolOf(life));
      if (then->second)
        life.bytes_per_bank =
            BytesAfter(tensor, *then->second, original, schedule_.PoolOf(life)).value_or(life.bytes_per_bank);
    }
    for (const auto& [facts, tensor] : reshaped) {
      if (tensor) tensors_[facts] = *tensor;
    }
  }

  Edits edits;

 private:
  const Schedule& schedule_;
  std::vector<uint32_t> places_;        // By life.
  std::map<uint32_t, Tensor> tensors_;  // By facts: what they have become so far.
  bool clears_cache_ = false;
};

class Adviser {
 public:
  Adviser(const Run& run, const Schedule& schedule, const Grouping& grouping, bool keeps_edits)
      : run_(run),
        grouping_(grouping),
        schedule_(schedule),
        lines_(schedule_, grouping),
        uses_(schedule_, run),
        together_(schedule_),
        keeps_edits_(keeps_edits) {
    if (!schedule_.whole)
      throw Error("some of this run's events were missed, so it cannot be replayed; record it again");
  }

  Savings Advise() {
    std::vector<Memory> memories;
    memories.reserve(kKinds.size());
    for (const Kind kind : {Kind::kDram, Kind::kL1, Kind::kL1Small}) {
      const Peak peak = FindPeak(run_, kind);
      if (peak.bytes.value_or(0) == 0) continue;
      Levels levels(schedule_, kind);
      if (peak.quality != Quality::kExact || levels.peak() != peak.bytes) {
        Note(kind, "is not judged: its peak is not exact, or processes shared a chip");
        result_.faithful = false;
        continue;
      }
      Search(memories.emplace_back(Memory{kind, std::move(levels), peak.capacity_bytes.value_or(0)}));
    }
    for (const Memory& memory : memories) Sum(memory);
    for (const Kind region : kRegions) ShrinkRegion(region);
    std::ranges::stable_sort(result_.pieces, std::greater(),
                             [](const Saving& each) { return std::pair(each.bytes, each.margin_gain); });
    NoteWhatIsUnknown();
    if (keeps_edits_) result_.edits = std::move(together_.edits);
    return std::move(result_);
  }

 private:
  struct Memory {
    Kind kind;
    Levels levels;
    Bytes capacity = 0;
    bool faithful = false, overfull = false;
    std::optional<int64_t> margin;  // Only if the replay gives the recorded one.

    // Other holes can make a pool that is so full refuse what it took before.
    bool is_tight() const { return faithful && !overfull && levels.peak() > capacity / 2; }
  };

  void Note(Kind kind, const char* text) { result_.notices.push_back(std::string(Title(kind)) + ' ' + text); }

  void Search(Memory& memory) {
    Prospect prospect{schedule_, lines_, grouping_, memory.kind, {memory.levels.peak_step()}};
    const Placement unchanged = Place(schedule_, {{memory.kind}});
    memory.faithful = IsFaithful(schedule_, unchanged);
    memory.overfull = unchanged.refused();
    result_.faithful = result_.faithful && memory.faithful;
    if (!memory.faithful)
      Note(memory.kind,
           "does not replay to its recorded addresses, so its peaks hold, but nothing is said of holes or "
           "margins");
    const LeastMargin least = FindLeastMargin(run_);
    if (memory.faithful && least.exact && least.margin != nullptr &&
        least.margin->bytes_per_core == unchanged.least_margin) {
      memory.margin = unchanged.least_margin;
      prospect.moments.push_back(unchanged.tightest);
    }
    prospect.peak_with = [&](const Edits& edits) { return memory.levels.PeakWith(edits); };
    prospect.weigh = [&](Proposal proposal) { Weigh(memory, std::move(proposal)); };
    ProposeOtherTensors(prospect);
    ProposeEarlierFrees(prospect, uses_);
    ProposeForUnused(prospect, uses_);
    ProposeClearedCache(prospect);
  }

  void Weigh(const Memory& memory, Proposal proposal) {
    Saving& saving = proposal.saving;
    saving.kind = memory.kind;
    saving.bytes =
        memory.levels.peak() - std::min(memory.levels.peak(), memory.levels.PeakWith(proposal.edits));
    if ((memory.margin || (saving.bytes > 0 && memory.is_tight())) &&
        steps_placed_ + schedule_.size() <= kMostStepsPlaced) {
      steps_placed_ += schedule_.size();
      const Placement placement = Place(schedule_, {{memory.kind}}, proposal.edits);
      if (placement.refused() || placement.least_margin.value_or(0) < 0) return;
      if (memory.margin) saving.margin_gain = *placement.least_margin - *memory.margin;
    }
    if (saving.bytes == 0 && saving.margin_gain.value_or(0) <= 0) return;
    together_.Add(proposal);
    if (keeps_edits_) saving.edits = std::move(proposal.edits);
    result_.pieces.push_back(std::move(saving));
  }

  void Sum(const Memory& memory) {
    result_.peaks[memory.kind] = {memory.levels.peak(), memory.levels.PeakWith(together_.edits)};
    if (!memory.margin && !memory.is_tight() && !(memory.faithful && memory.overfull)) return;
    const Placement placement = Place(schedule_, {{memory.kind}}, together_.edits);
    if (memory.margin && !placement.refused()) result_.margin = {*memory.margin, *placement.least_margin};
    if (memory.overfull && memory.kind == Kind::kDram && run_.exit_status == 0)
      result_.would_fit = !placement.refused();
    if (!memory.overfull && placement.refused())
      Note(memory.kind, "would be too fragmented with all of these changes at once; make them one by one");
  }

  void ShrinkRegion(Kind region) {
    const Setting setting = FindSetting(run_, region);
    // Some room to spare is prudent.
    if (setting.at_least || run_.exit_status != 0 || !setting.needed ||
        *setting.needed >= *setting.given / 4 * 3)
      return;
    for (const auto& [job, pool] : schedule_.pools) {
      if (pool->kind != region || pool->given_size != setting.given) continue;
      const Bytes per_bank =
          pool->capacity_bytes_per_bank -
          std::min(pool->capacity_bytes_per_bank, RegionBytesPerBank(*pool, *setting.needed));
      if (per_bank == 0) continue;
      Saving saving{.type = Saving::Type::kRegion,
                    .kind = region,
                    .site = job->SiteOf(pool->facts),
                    .bytes = per_bank * pool->banks,
                    .given_size = *setting.given,
                    .size = *setting.needed};
      if (region == Kind::kL1Small && FindLeastMargin(run_).margin != nullptr) saving.margin_gain = per_bank;
      return result_.pieces.push_back(std::move(saving));
    }
  }

  void NoteWhatIsUnknown() {
    if (!std::ranges::all_of(run_.jobs, &Job::knows_uses)) {
      result_.notices.emplace_back(
          "this run was recorded without uses, so no tensor is called unused or kept too long; record it "
          "again with 'ttmem run -o'");
    } else if (run_.exit_status != 0) {
      result_.notices.emplace_back(
          "the job did not run to its end, so what it still held is not called unused or kept too long; past "
          "a full pool, 'ttmem fit -o' records the rest");
    }
  }

  const Run& run_;
  const Grouping& grouping_;
  const Schedule& schedule_;
  Lines lines_;
  const LastUses uses_;
  Together together_;
  const bool keeps_edits_;
  uint64_t steps_placed_ = 0;
  Savings result_;
};

}  // namespace

std::string_view Name(Saving::Type type) {
  constexpr std::array<std::string_view, 7> kNames = {"late_free", "unused",        "padding", "replicated",
                                                      "dtype",     "program_cache", "region"};
  return kNames[static_cast<size_t>(type)];
}

Savings FindSavings(const Run& run, const Grouping& grouping) {
  if (!run.read_events)
    throw Error("advice needs a run's events and uses: record one with 'ttmem run -o RUN -- COMMAND'");
  return Adviser(run, Schedule(run), grouping, /*keeps_edits=*/false).Advise();
}

Savings FindSavings(const Run& run, const Schedule& schedule, const Grouping& grouping) {
  return Adviser(run, schedule, grouping, /*keeps_edits=*/true).Advise();
}

}  // namespace ttmem
