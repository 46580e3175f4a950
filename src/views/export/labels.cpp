#include "views/export/labels.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/ranks.h"
#include "base/text.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {

std::string JobLabel(const Job& job) {
  const std::string command = Shorten(Printable(CommandWithoutFolder(job.identity.command)), 80);
  if (const auto rank = RankOf(job.identity))
    return fmt::format("rank {}: {} {}", *rank, PidText(job.identity), command);
  return job.identity.pid ? fmt::format("{} {}", *job.identity.pid, command) : command;
}

std::string ChipsLabel(const Job& job, PoolId id) {
  const Pool& pool = job.pools[id];
  std::vector<int32_t> numbers;
  numbers.reserve(pool.chips.size());
  for (const uint32_t chip : pool.chips) numbers.push_back(job.chips[chip].logical_id);
  const auto earlier = std::count_if(job.pools.begin(), job.pools.begin() + id, [&](const Pool& other) {
    return other.kind == pool.kind && other.chips == pool.chips && other.peak_bytes > 0;
  });
  return ChipRanges(numbers) + (earlier > 0 ? fmt::format(" #{}", earlier + 1) : "");
}

std::string PoolLabel(const Job& job, PoolId id) {
  return fmt::format("{} on {}", Title(job.pools[id].kind), ChipsLabel(job, id));
}

std::string PlaceLabel(const Frame& frame) {
  const std::string name(frame.ShortFile());
  return frame.line > 0 ? fmt::format("{}:{}", name, frame.line) : name;
}

std::vector<std::string> ExportCaveats(const Run& run) {
  std::vector<std::string> caveats = Caveats(run);
  if (!run.read_events) {
    caveats.emplace_back(
        "no events were recorded, so buffers that have been freed are missing; 'ttmem run -o FILE' keeps "
        "them");
  }
  return caveats;
}

}  // namespace ttmem
