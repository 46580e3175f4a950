#include "analysis/whatif/lines.h"

#include <algorithm>

#include "base/text.h"

namespace ttmem {
namespace {

// The length of the shortest part of which it is whole repeats.
size_t Period(const std::vector<uint32_t>& signs) {
  std::vector<uint32_t> border(signs.size());  // As in the search of Knuth, Morris and Pratt.
  for (size_t next = 1, matched = 0; next < signs.size(); border[next++] = matched) {
    while (matched > 0 && signs[next] != signs[matched]) matched = border[matched - 1];
    if (signs[next] == signs[matched]) ++matched;
  }
  const size_t period = signs.size() - border.back();
  return signs.size() % period == 0 ? period : signs.size();
}

// It does the same several times in one run: it has a comprehension, or calls one function twice.
bool RepeatsItself(std::string_view source) {
  std::vector<std::string_view> called;
  for (size_t open = source.find('('); open != source.npos; open = source.find('(', open + 1)) {
    const size_t start = open == 0 ? 0 : source.find_last_of(" ,([{=", open - 1) + 1;
    const std::string_view name = source.substr(start, open - start);
    if (!name.empty() && std::ranges::count(called, name) > 0) return true;
    called.push_back(name);
  }
  return Trim(source).find(" for ") != source.npos;
}

}  // namespace

Lines::Lines(const Schedule& schedule, const Grouping& grouping) : schedule_(schedule), grouping_(grouping) {
  std::map<std::string_view, uint32_t> ops{{"", 0}};
  for (const Facts* facts : schedule.facts) {
    of_facts_.push_back(Intern(facts->site.frames));
    ops_.push_back(ops.try_emplace(*facts->op, ops.size()).first->second);
  }
}

PathId Lines::Intern(const Stack& stack) {
  if (stack.empty()) return 0;
  if (const auto known = by_stack_.find(stack.identity()); known != by_stack_.end()) return known->second;
  PathId path = Intern(stack.callers());
  if (const Frame& frame = stack.front(); !frame.runtime && &ShownFrame({stack}, grouping_) == &frame) {
    const uint32_t line =
        lines_.try_emplace({frame.line, frame.function, frame.file}, lines_.size() + 1).first->second;
    const auto [known, fresh] = by_caller_.try_emplace({path, line}, paths_.size());
    if (fresh) paths_.push_back({path, line, paths_[path].depth + 1, stack});
    path = known->second;
  }
  return by_stack_[stack.identity()] = path;
}

PathId Lines::Outer(PathId path, uint32_t level) const {
  for (; level > 0; --level) path = paths_[path].caller;
  return path;
}

uint32_t Lines::SharedLevel(PathId path, PathId other) const {
  const uint32_t depth = paths_[path].depth, least = std::min(depth, paths_[other].depth);
  path = Outer(path, depth - least);
  other = Outer(other, paths_[other].depth - least);
  while (paths_[path].caller != paths_[other].caller) {
    path = paths_[path].caller;
    other = paths_[other].caller;
  }
  return depth - paths_[path].depth;
}

uint32_t Lines::OwnerLevel(PathId path) const {
  uint32_t level = 0;
  for (; paths_[path].caller != 0 && Returns(paths_[path].stack.front()); path = paths_[path].caller) ++level;
  return level;
}

uint32_t Lines::Tail(PathId path, uint32_t level) {
  uint32_t tail = 0;
  for (uint32_t taken = 0; taken <= level; ++taken, path = paths_[path].caller)
    tail = tails_.try_emplace({tail, paths_[path].line}, tails_.size() + 1).first->second;
  return tail;
}

bool Lines::IsLocated(StepId step) const {
  const EventType type = schedule_.steps[step].type();
  return type != EventType::kFree && type != EventType::kCollect && type != EventType::kHazard;
}

bool Lines::IsUnder(StepId step, PathId line) const {
  const PathId path = OfStep(step);
  return paths_[path].depth >= paths_[line].depth &&
         Outer(path, paths_[path].depth - paths_[line].depth) == line;
}

// Nothing comes between the runs of a loop's only line, so they are told apart by doing the same again.
void Lines::FindRuns(PathId line, StepId step, std::vector<StepId>& bounds) const {
  constexpr uint32_t kOddNumber = 0x9e3779b1;
  const auto belongs = [&](StepId each) { return !IsLocated(each) || IsUnder(each, line); };
  StepId begin = step, end = step + 1;
  while (begin > 0 && belongs(begin - 1)) --begin;
  while (end < schedule_.size() && belongs(end)) ++end;

  const auto for_each_sign = [&](const auto& visit) {
    for (StepId id = begin; id < end; ++id) {
      const RunStep each = schedule_.steps[id];
      const bool first_time_only = each.type() == EventType::kFromHost ||
                                   schedule_.facts[each.facts]->site.role == Role::kProgramCache;
      if (IsLocated(id) && !first_time_only)
        visit(id, (OfStep(id) * kOddNumber + ops_[each.facts]) * kOddNumber + each.event);
    }
  };
  bounds.assign(1, begin);
  std::optional<uint32_t> first;
  size_t starts = 0;
  for_each_sign([&](StepId, uint32_t sign) {
    if (!first) first = sign;
    if (sign == first) ++starts;
  });
  if (starts > 1 && !RepeatsItself(paths_[line].stack.front().source)) {
    std::vector<StepId> steps;
    std::vector<uint32_t> signs;
    for_each_sign([&](StepId id, uint32_t sign) {
      steps.push_back(id);
      signs.push_back(sign);
    });
    for (size_t period = Period(signs), next = period; next < steps.size(); next += period)
      bounds.push_back(steps[next]);
  }
  bounds.push_back(end);
}

StepId Lines::EndOfRun(PathId line, StepId step) {
  std::vector<StepId>& bounds = runs_[line];
  if (bounds.empty() || step < bounds.front() || step >= bounds.back()) FindRuns(line, step, bounds);
  return *std::ranges::upper_bound(bounds, step);
}

bool CanBeFollowed(const Frame& frame) { return !Returns(frame) && !frame.continues; }

}  // namespace ttmem
