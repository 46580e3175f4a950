#include "analysis/scene/ruler.h"

#include <algorithm>

namespace ttmem {

Ruler::Ruler(const Schedule& schedule, const Schedule::Part& part)
    : steps_(schedule.steps), times_(*schedule.times), part_(part), ticks_{int64_t{part.begin} - 1} {
  for (StepId step = part.begin; step < part.kept; ++step) {
    const EventType type = schedule.steps[step].type();
    if (type == EventType::kLaunch || type == EventType::kTraceReplay) ticks_.push_back(step);
  }
  ticks_.push_back(part.kept);
}

double Ruler::Op(StepId step) const {
  if (!has_ops()) return step - part_.begin + 1;
  const auto next = std::lower_bound(ticks_.begin() + 1, ticks_.end() - 1, int64_t{step});
  const int64_t previous = *(next - 1);
  return static_cast<double>(next - 1 - ticks_.begin()) +
         static_cast<double>(step - previous) / static_cast<double>(*next - previous);
}

Nanos Ruler::Time(StepId step) const {
  if (step < part_.kept) return times_[step];
  return std::max(part_.job->as_of, part_.kept > part_.begin ? times_[part_.kept - 1] : part_.job->started);
}

StepId Ruler::AtOp(double op) const {
  auto step = static_cast<int64_t>(op) + ticks_.front();
  if (has_ops()) {
    const size_t whole = std::min(static_cast<size_t>(op), ticks_.size() - 2);
    step = ticks_[whole] + static_cast<int64_t>((op - static_cast<double>(whole)) *
                                                static_cast<double>(ticks_[whole + 1] - ticks_[whole]));
  }
  return std::clamp<int64_t>(step, part_.begin, part_.kept);
}

StepId Ruler::AtTime(Nanos time) const {
  const auto first = times_.begin() + part_.begin;
  const auto later = std::upper_bound(first, times_.begin() + part_.kept, time);
  StepId step = part_.begin + std::max<ptrdiff_t>(later - first - 1, 0);
  while (step > part_.begin && steps_[step].is_use()) --step;  // A launch's inputs have its time.
  return step;
}

}  // namespace ttmem
