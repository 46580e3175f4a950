#include "analysis/whatif/last_uses.h"

#include <algorithm>

namespace ttmem {
namespace {

// The last step that shows the job at work.
StepId LastWork(const Schedule& schedule, const Schedule::Part& part) {
  StepId step = part.end;
  while (step > part.begin && (schedule.steps[step - 1].type() == EventType::kFree ||
                               schedule.steps[step - 1].type() == EventType::kCollect))
    --step;
  return step - 1;
}

// Where a job stopped short, if it did: nobody knows what it would have gone on to use.
StepId CutOff(const Schedule& schedule, const Schedule::Part& part, const Run& run) {
  if (run.exit_status == 0 && run.unseen.empty() && part.job->state == JobState::kExited) return kNone;
  const bool died_of_it =
      std::ranges::any_of(part.job->failures, [](const Failure& each) { return !each.survived; });
  return died_of_it && !part.failures.empty() ? part.failures.back().second : LastWork(schedule, part);
}

}  // namespace

LastUses::LastUses(const Schedule& schedule, const Run& run)
    : step(schedule.lives.size(), kNone), unknown(step.size()), garbage(step.size()) {
  for (const Schedule::Part& part : schedule.parts) {
    const StepId cut_off = CutOff(schedule, part, run);
    int captures = 0;
    std::vector<LifeId> captured;
    for (StepId id = part.begin; id < part.end; ++id) {
      const RunStep each = schedule.steps[id];
      const EventType type = each.type();
      if (type == EventType::kTraceBegin) ++captures;
      if (type == EventType::kTraceEnd) {
        // Each replay uses what its capture did, and nothing that outlives the capture may go before the
        // last.
        for (const LifeId life : captured) unknown[life] = unknown[life] || schedule.lives[life].end > id;
        if (--captures <= 0) captured.clear();
      }
      if (type != EventType::kAllocate && !each.is_use()) continue;
      const Life& life = schedule.lives[each.subject];
      if (captures > 0) captured.push_back(each.subject);
      if (type == EventType::kAllocate) {
        unknown[each.subject] = !part.job->knows_uses || schedule.RoleOf(life) != Role::kTensor;
      } else if (type == EventType::kExpose) {
        unknown[each.subject] = true;
      } else if (type == EventType::kCollect) {
        garbage[each.subject] = true;
      } else if (type != EventType::kFromHost || step[each.subject] != kNone ||
                 schedule.facts[each.facts]->site.frames.identity() !=
                     schedule.FactsOf(life).site.frames.identity()) {
        step[each.subject] = id;
      }
    }
    for (LifeId life = 0; cut_off != kNone && life < step.size(); ++life)
      unknown[life] = unknown[life] || (schedule.lives[life].Spans(cut_off) && !garbage[life]);
  }
}

}  // namespace ttmem
