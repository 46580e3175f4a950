#include "host/untracked.h"

#include <fmt/core.h>

#include "base/text.h"
#include "host/viewer.h"

namespace ttmem {

void RequireTracker(const Job& job) {
  if (job.source == SourceType::kLedger) return;
  // The source's last notice says what is unknown, and whether a tracker can be added.
  const std::string_view notice = job.losses.notice;
  throw Refusal(Refusal::Why::kNotFound, fmt::format("pid {}: {}", job.identity.pid.value_or(0),
                                                     Printable(notice.substr(notice.rfind('\n') + 1))));
}

}  // namespace ttmem
