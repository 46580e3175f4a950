#include <set>

#include "analysis/whatif/hindsight.h"
#include "analysis/whatif/schedule.h"

namespace ttmem {
namespace {

// A buffer that has had a hazard.
struct Victim {
  uint32_t facts = 0;              // As its hazard has them.
  std::set<uint32_t> overwriters;  // Traces. None if it is another mesh, which may write at any time.
  bool spoilt = true;
  std::optional<uint32_t> read_at;  // The facts of the first read while it was spoilt.
};

struct Fates {
  std::map<LifeId, Victim> victims;
  std::set<LifeId> exposed;
};

Fates FollowVictims(const Schedule& schedule, const Schedule::Part& part) {
  Fates fates;
  std::vector<LifeId> fresh;  // A replay's hazards come just before it.
  std::set<uint32_t> capturing;
  std::map<uint32_t, std::set<LifeId>> read_by_trace;
  std::set<LifeId> watched;
  const auto read = [&](LifeId life, uint32_t facts) {
    Victim* const victim = watched.contains(life) ? &fates.victims[life] : nullptr;
    if (victim == nullptr || !victim->spoilt) return;
    victim->read_at = facts;
    watched.erase(life);
  };
  for (StepId id = part.begin; id < part.end; ++id) {
    using enum EventType;
    const RunStep step = schedule.steps[id];
    const uint32_t subject = step.subject;
    if (step.type() == kHazard) {
      if (fates.victims.try_emplace(subject, Victim{step.facts}).second) watched.insert(subject);
      fresh.push_back(subject);
      continue;
    }
    if (step.type() == kTraceBegin) capturing.insert(subject);
    if (step.type() == kTraceEnd) capturing.erase(subject);
    if (step.type() == kExpose) fates.exposed.insert(subject);
    if (step.type() == kFree) watched.erase(subject);
    if (step.type() == kFromHost && watched.contains(subject))
      fates.victims[subject].spoilt = fates.victims[subject].overwriters.empty();
    if (step.type() == kInput) {
      for (const uint32_t trace : capturing) read_by_trace[trace].insert(subject);
    }
    if ((step.type() == kInput && capturing.empty()) || step.type() == kToHost) read(subject, step.facts);
    if (step.type() == kTraceReplay) {
      for (const LifeId life : fresh) fates.victims[life].overwriters.insert(subject);
      for (const LifeId life : std::vector(watched.begin(), watched.end())) {
        if (read_by_trace[subject].contains(life)) read(life, step.facts);
        if (Victim& victim = fates.victims[life]; victim.overwriters.contains(subject)) victim.spoilt = true;
      }
    }
    fresh.clear();
  }
  return fates;
}

}  // namespace

void FindLaterReads(const Run& run, std::span<FoldedHazard> hazards) {
  if (!run.read_events || hazards.empty()) return;
  const Schedule schedule(run);
  SiteGroups groups({.by_stack = true});
  for (const Schedule::Part& part : schedule.parts) {
    if (part.job->hazards.empty()) continue;
    const Fates fates = FollowVictims(schedule, part);
    // By kind and stack: the first read of any, and whether every use of all of them was seen.
    std::map<std::pair<Kind, size_t>, std::pair<const Site*, bool>> by_site;
    for (const auto& [id, victim] : fates.victims) {
      const Life& life = schedule.lives[id];
      const std::pair key(schedule.PoolOf(life).kind, groups.Of(schedule.facts[victim.facts]->site));
      auto& [read_at, all_seen] = by_site.try_emplace(key, nullptr, true).first->second;
      if (read_at == nullptr && victim.read_at) read_at = &schedule.facts[*victim.read_at]->site;
      const Role role = schedule.RoleOf(life);
      all_seen =
          all_seen && (role == Role::kTensor || role == Role::kTemporary) && !fates.exposed.contains(id);
    }
    for (FoldedHazard& hazard : hazards) {
      const auto found = by_site.find({hazard.pool().kind, groups.Of(hazard.site())});
      if (hazard.job != part.job || found == by_site.end()) continue;
      hazard.read_at = found->second.first;
      const bool certain =
          found->second.second && part.job->knows_uses && schedule.whole && run.unseen.empty();
      if (hazard.read_at != nullptr || certain) hazard.read = hazard.read_at != nullptr;
    }
  }
}

}  // namespace ttmem
