// A statement that is added after a line runs each time that the line does. So a tensor may go there only if
// at every run the tensor in its place is done with, which rules out whatever a loop reads again.
#include <algorithm>
#include <set>

#include "analysis/whatif/proposals.h"

namespace ttmem {
namespace {

// The tensors in one place of the code: an op's first input, say, or its second output.
struct Place {
  PathId path;
  uint32_t op, event, position;
  auto operator<=>(const Place&) const = default;
};

struct Visit {
  LifeId life;
  StepId step;
};

struct Visitors {
  std::vector<Visit> done;  // Those that can go once they have been there. Empty unless all can.
  bool all_done = true;
  bool matters = false;
};

class Places {
 public:
  explicit Places(const Prospect& prospect) : prospect_(prospect), lines_(prospect.lines) {}

  void Add(StepId step, uint32_t position, bool done) {
    const RunStep each = prospect_.schedule.steps[step];
    const PathId path = lines_.OfFacts(each.facts);
    if (path == 0) return;
    Visitors& visitors = all_[{path, lines_.OpOf(each.facts), each.event, position}];
    visitors.all_done = visitors.all_done && done;
    if (!visitors.all_done) {
      visitors.done = {};
      return;
    }
    visitors.done.push_back({each.subject, step});
    visitors.matters = visitors.matters || prospect_.Matters(prospect_.schedule.lives[each.subject]);
  }

  // The places that one statement would serve, if it stood `level` callers out of them.
  struct Family {
    uint32_t level = 0, position = 0;
    std::vector<const Visitors*> members;
    bool all_done = true;
    bool offered = false;
  };

  // Calls visit(the families that a place could be served in, innermost first) for each place that matters.
  void ForEachChoice(const std::function<void(const std::vector<Family*>&)>& visit) {
    std::map<Place, Family> families;
    const auto family_of = [&](Place place, uint32_t level) -> Family& {
      place.path = lines_.Tail(place.path, level);
      return families.try_emplace(place, Family{level, place.position}).first->second;
    };
    for (const auto& [place, visitors] : all_) {
      for (uint32_t level = 0; level < lines_[place.path].depth; ++level) {
        Family& family = family_of(place, level);
        family.members.push_back(&visitors);
        family.all_done = family.all_done && visitors.all_done;
      }
    }
    for (const auto& [place, visitors] : all_) {
      std::vector<Family*> choice;
      for (uint32_t level = 0; visitors.matters && level < lines_[place.path].depth; ++level) {
        if (Family& family = family_of(place, level); family.all_done) choice.push_back(&family);
      }
      if (!choice.empty() && std::ranges::none_of(choice, &Family::offered)) visit(choice);
    }
  }

  PathId LineOf(const Family& family) const {
    return lines_.Outer(lines_.OfStep(family.members.front()->done.front().step), family.level);
  }

  // Frees each as soon as the line has run.
  Edits FreeAfter(const Family& family) const {
    constexpr ptrdiff_t kAhead = 8;
    Edits edits;
    for (const Visitors* visitors : family.members) {
      for (const Visit& visit : visitors->done) {
        // One place's visits lie far apart in a long run.
        const Visit& later = (&visit)[std::min(kAhead, &visitors->done.back() - &visit)];
        __builtin_prefetch(&prospect_.schedule.lives[later.life]);
        __builtin_prefetch(&prospect_.schedule.steps[later.step]);
        const auto [id, step] = visit;
        Life life = prospect_.schedule.lives[id];
        const StepId end = lines_.EndOfRun(lines_.Outer(lines_.OfStep(step), family.level), step);
        if (end >= life.end) continue;
        life.end = end;
        edits.push_back({id, life});
      }
    }
    return edits;
  }

 private:
  const Prospect& prospect_;
  Lines& lines_;
  std::map<Place, Visitors> all_;
};

// `line_of` gives the line to name for a buffer.
void Offer(const Prospect& prospect, const LastUses& uses, Proposal proposal,
           const std::function<PathId(const Life&)>& line_of) {
  constexpr size_t kMostOtherSites = 3;
  const Schedule& schedule = prospect.schedule;
  Saving& saving = proposal.saving;
  std::map<uint32_t, std::pair<Bytes, const Life*>> by_line;
  for (const Edit& edit : proposal.edits) {
    const Life& life = schedule.lives[edit.life];
    if (schedule.RoleOf(life) != Role::kTensor) continue;
    auto& [bytes, largest] = by_line[prospect.lines[line_of(life)].line];
    bytes += life.bytes_per_bank;
    if (largest == nullptr || life.bytes_per_bank > largest->bytes_per_bank) largest = &life;
    saving.garbage = saving.garbage || uses.garbage[edit.life];
    ++saving.count;
  }
  std::vector<std::pair<Bytes, const Life*>> makers;
  makers.reserve(by_line.size());
  for (const auto& [line, maker] : by_line) makers.push_back(maker);
  if (makers.empty()) return;
  std::ranges::stable_sort(makers, std::greater(), [](const auto& maker) { return maker.first; });
  const auto site_of = [&](const Life& life) {
    return Site{prospect.lines[line_of(life)].stack, schedule.FactsOf(life).site.scope, Role::kTensor};
  };
  saving.site = site_of(*makers.front().second);
  saving.tensor = schedule.FactsOf(*makers.front().second).tensor.get();
  for (size_t rank = 1; rank < makers.size() && rank <= kMostOtherSites; ++rank)
    saving.other_sites.push_back(site_of(*makers[rank].second));
  prospect.weigh(std::move(proposal));
}

// Leaves out all that the family's lines allocate. None if they do more than make those tensors, or if
// another line may share a program with them, whose binaries would then stay.
std::optional<Edits> RemoveLines(const Prospect& prospect, const LastUses& uses,
                                 const Places::Family& family) {
  const Schedule& schedule = prospect.schedule;
  std::set<PathId> paths;
  for (const Visitors* visitors : family.members)
    paths.insert(prospect.lines.OfStep(visitors->done.front().step));
  const uint32_t op = prospect.lines.OpOf(schedule.steps[family.members.front()->done.front().step].facts);
  Edits edits;
  bool caches = false;
  std::set<uint32_t> own_programs;
  for (const RunStep& step : schedule.steps) {
    const bool own = paths.contains(prospect.lines.OfFacts(step.facts));
    if (step.type() == EventType::kLaunch) {
      if (own ? prospect.lines.OpOf(step.facts) != op : caches && own_programs.contains(step.subject))
        return std::nullopt;
      if (own) own_programs.insert(step.subject);
    } else if (own && step.type() == EventType::kAllocate) {
      const Role role = schedule.RoleOf(schedule.lives[step.subject]);
      if (role == Role::kTensor && (uses.unknown[step.subject] || uses.step[step.subject] != kNone))
        return std::nullopt;
      caches = caches || role == Role::kProgramCache;
      edits.push_back({step.subject, {}});
    }
  }
  return edits;
}

}  // namespace

void ProposeEarlierFrees(const Prospect& prospect, const LastUses& uses) {
  const Schedule& schedule = prospect.schedule;
  Lines& lines = prospect.lines;
  Places places(prospect);
  uint32_t position = 0;
  for (StepId id = 0; id < schedule.size(); ++id) {
    const RunStep step = schedule.steps[id];
    position =
        id > 0 && schedule.steps[id - 1].event == step.event && schedule.steps[id - 1].facts == step.facts
            ? position + 1
            : 0;
    if (step.type() == EventType::kInput || step.type() == EventType::kToHost)
      places.Add(id, position, !uses.unknown[step.subject] && uses.step[step.subject] == id);
  }
  places.ForEachChoice([&](const std::vector<Places::Family*>& choice) {
    // The innermost line frees soonest. One further out that saves as much is easier to write, as far as the
    // function in which the tensor was made.
    Places::Family* chosen = nullptr;
    Proposal proposal{{Saving::Type::kLateFree}};
    for (Places::Family* family : choice) {
      const auto [life, step] = family->members.front()->done.front();
      if (!CanBeFollowed(lines[places.LineOf(*family)].stack.front())) continue;
      if (chosen != nullptr &&
          family->level > lines.SharedLevel(lines.OfStep(step), lines.OfStep(schedule.lives[life].begin)))
        break;
      Edits edits = places.FreeAfter(*family);
      const auto ends_alike = [](const Edit& a, const Edit& b) {
        return a.life == b.life && a.becomes.end == b.becomes.end;
      };
      if (chosen != nullptr && !std::ranges::equal(edits, proposal.edits, ends_alike) &&
          prospect.peak_with(edits) > prospect.peak_with(proposal.edits))
        break;
      chosen = family;
      proposal.edits = std::move(edits);
    }
    if (chosen == nullptr) return;
    chosen->offered = true;
    const PathId line = places.LineOf(*chosen);
    proposal.saving.free_after = Site{lines[line].stack};
    proposal.saving.input = chosen->position;
    Offer(prospect, uses, std::move(proposal),
          [&](const Life& life) { return lines.Owner(lines.OfFacts(life.facts)); });
  });
}

void ProposeForUnused(const Prospect& prospect, const LastUses& uses) {
  const Schedule& schedule = prospect.schedule;
  Lines& lines = prospect.lines;
  Places places(prospect);
  uint32_t outputs = 0;  // Since the last launch.
  for (StepId id = 0; id < schedule.size(); ++id) {
    const RunStep step = schedule.steps[id];
    if (step.type() == EventType::kLaunch) outputs = 0;
    if (step.type() != EventType::kAllocate || schedule.facts[step.facts]->site.role != Role::kTensor)
      continue;
    places.Add(id, lines.OpOf(step.facts) != 0 ? outputs++ : 0,
               !uses.unknown[step.subject] && uses.step[step.subject] == kNone);
  }
  // Removing a line takes a pass over the run, so the longest runs get that for a few only.
  uint64_t steps_to_spend = 100'000'000;
  places.ForEachChoice([&](const std::vector<Places::Family*>& choice) {
    const auto can_be_followed = [&](const Places::Family* family) {
      return CanBeFollowed(lines[places.LineOf(*family)].stack.front());
    };
    const auto found = std::ranges::find_if(choice, can_be_followed);
    if (found == choice.end()) return;
    Places::Family& family = **found;
    family.offered = true;
    Proposal proposal{{Saving::Type::kUnused}};
    std::optional<Edits> removal;
    if (steps_to_spend >= schedule.size()) {
      steps_to_spend -= schedule.size();
      removal = RemoveLines(prospect, uses, family);
    }
    proposal.edits = removal ? std::move(*removal) : places.FreeAfter(family);
    if (!removal) proposal.saving.free_after = Site{lines[places.LineOf(family)].stack};
    Offer(prospect, uses, std::move(proposal),
          [&](const Life& life) { return lines.Outer(lines.OfFacts(life.facts), family.level); });
  });
}

}  // namespace ttmem
