// Clearing the program cache after the last line that launched something before the peak.
#include <algorithm>
#include <utility>

#include "analysis/whatif/proposals.h"

namespace ttmem {
namespace {

// The line to clear it after: the last one that has launched and ended, in a function that `moment` is in
// too.
PathId FindLine(const Prospect& prospect, StepId moment) {
  Lines& lines = prospect.lines;
  for (StepId step = moment; step-- > 0;) {
    const PathId path = lines.OfStep(step);
    if (prospect.schedule.steps[step].type() != EventType::kLaunch || path == 0) continue;
    for (PathId line = lines.Outer(path, lines.SharedLevel(path, lines.OfStep(moment))); line != 0;
         line = lines[line].caller) {
      if (CanBeFollowed(lines[line].stack.front()) && lines.EndOfRun(line, step) <= moment) return line;
    }
  }
  return 0;
}

// A program's buffers go at each clearing, and come back at its next launch.
Edits ClearAfter(const Prospect& prospect, uint32_t line) {
  const Schedule& schedule = prospect.schedule;
  Lines& lines = prospect.lines;
  std::vector<LifeId> building;
  std::map<uint32_t, std::vector<LifeId>> of_program;
  std::map<uint32_t, std::vector<size_t>> cached;  // Their places among the edits.
  Edits edits;
  StepId clearing = kNone;
  for (StepId id = 0; id < schedule.size(); ++id) {
    if (id == clearing) {
      for (const auto& [program, places] : std::exchange(cached, {})) {
        for (const size_t place : places) edits[place].becomes.end = std::min(edits[place].becomes.end, id);
      }
    }
    for (PathId path = lines.IsLocated(id) ? lines.OfStep(id) : 0; path != 0; path = lines[path].caller) {
      if (lines[path].line == line) clearing = lines.EndOfRun(path, id);
    }
    const RunStep step = schedule.steps[id];
    if (step.type() == EventType::kAllocate && schedule.facts[step.facts]->site.role == Role::kProgramCache)
      building.push_back(step.subject);
    if (step.type() != EventType::kLaunch) continue;
    const bool first = !building.empty();
    if (first) of_program[step.subject] = std::exchange(building, {});
    const auto [places, fresh] = cached.try_emplace(step.subject);
    for (const LifeId life : fresh ? of_program[step.subject] : std::vector<LifeId>()) {
      places->second.push_back(edits.size());
      edits.push_back({first ? life : kNone, schedule.lives[life]});
      if (!first) edits.back().becomes.begin = id;
    }
  }
  return edits;
}

}  // namespace

void ProposeClearedCache(const Prospect& prospect) {
  constexpr Bytes kNotableFraction = 100;  // Of what is live, since programs then have to be built again.
  const Schedule& schedule = prospect.schedule;
  // A trace runs the cached programs, and a launch that does not tell its program cannot be followed.
  const auto has_traces = [](const Schedule::Part& part) {
    return !part.job->traces.empty() || !part.job->knows_uses;
  };
  if (std::ranges::any_of(schedule.parts, has_traces)) return;
  Tally tally(prospect.grouping);
  Bytes total = 0;
  for (const Life& life : schedule.lives) {
    if (!prospect.Matters(life)) continue;
    total += schedule.UsedBytes(life);
    const Job& job = *schedule.pools[life.pool].job;
    if (schedule.RoleOf(life) == Role::kProgramCache)
      tally.Add(job, Share{life.facts - schedule.PartOf(job).facts, 1, schedule.UsedBytes(life)});
  }
  const std::vector<Holder> holders = tally.LargestFirst();
  const PathId line =
      Total(holders).used_bytes > total / kNotableFraction ? FindLine(prospect, prospect.moments.front()) : 0;
  if (line == 0) return;
  Edits edits = ClearAfter(prospect, prospect.lines[line].line);
  // A job that goes on using its programs would only trade a little memory for much time.
  if (3 * std::ranges::count(edits, kNone, &Edit::life) > std::ssize(edits)) return;
  prospect.weigh({{.type = Saving::Type::kProgramCache,
                   .site = *holders.front().site,
                   .free_after = Site{prospect.lines[line].stack},
                   .count = Total(holders).count},
                  std::move(edits)});
}

}  // namespace ttmem
