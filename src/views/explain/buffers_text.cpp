// The live buffers, as a list and as a map.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string Total(Kind kind, const std::vector<Holder>& holders) {
  Holder total;
  for (const Holder& holder : holders) {
    total.count += holder.count;
    total.used_bytes += holder.used_bytes;
  }
  return fmt::format("{}: {} in {} from {}\n", Title(kind), FormatBytes(total.used_bytes),
                     Counted(total.count, "buffer"), Counted(holders.size(), "site"));
}

std::string BufferList(std::span<const LiveBuffer> all, const ExplainOptions& options) {
  const std::span<const LiveBuffer> shown = all.first(std::min(all.size(), options.rows));
  const bool labels = std::any_of(shown.begin(), shown.end(), [](const LiveBuffer& live) {
    return !live.job->facts[live.buffer->facts].label.empty();
  });
  std::vector<std::string> headings{"?>PID",       "KIND",       ">ADDRESS", ">USED",
                                    "?>REQUESTED", "?>PER BANK", ">AGE"};
  if (labels) headings.emplace_back("~LABEL");
  SiteTable table(std::move(headings), options);
  for (const LiveBuffer& live : shown) {
    const Buffer& buffer = *live.buffer;
    std::vector<std::string> cells{PidText(live.job->identity),
                                   std::string(Title(live.pool().kind)),
                                   Address(buffer.address),
                                   FormatBytes(live.used_bytes()),
                                   buffer.requested_bytes != 0 ? FormatBytes(buffer.requested_bytes) : "N/A",
                                   FormatBytes(buffer.bytes_per_bank),
                                   FormatDuration(std::max<Nanos>(0, live.age()))};
    if (labels) cells.push_back(live.job->facts[buffer.facts].label);
    table.Add(std::move(cells), &live.site());
  }
  const size_t rest = all.size() - shown.size();
  return table.Render(0) + (rest > 0 ? fmt::format("and {}\n", Counted(rest, "more buffer")) : "");
}

// A hole, or adjoining buffers of one site.
struct Stretch {
  Range range;
  const Site* site = nullptr;
  uint64_t count = 0;
};

std::vector<Stretch> Stretches(const Job& job, PoolId pool, const Grouping& grouping) {
  const std::span<const Buffer> buffers = LiveBuffers(job, pool);
  SiteGroups groups(grouping);
  std::vector<Stretch> all;
  for (const Buffer& buffer : buffers) {
    const Site& site = job.SiteOf(buffer.facts);
    if (all.empty() || all.back().range.end != buffer.address ||
        groups.Of(*all.back().site) != groups.Of(site)) {
      all.push_back({AddressRange(buffer), &site});
    }
    all.back().range.end = AddressRange(buffer).end;
    ++all.back().count;
  }
  for (const Range& hole : Holes(AddressRange(job.pools[pool]), buffers)) all.push_back({hole});
  return all;
}

// The largest ones, in address order.
std::string StretchesText(std::vector<Stretch> all, const ExplainOptions& options) {
  const size_t rest = all.size() - std::min(all.size(), options.rows);
  std::stable_sort(all.begin(), all.end(),
                   [](const Stretch& a, const Stretch& b) { return a.range.size() > b.range.size(); });
  all.resize(all.size() - rest);
  std::sort(all.begin(), all.end(),
            [](const Stretch& a, const Stretch& b) { return a.range.begin < b.range.begin; });
  SiteTable table({">FROM", ">TO", ">PER BANK", ">BUFFERS"}, options);
  for (const Stretch& stretch : all) {
    table.Add({Address(stretch.range.begin), Address(stretch.range.end), FormatBytes(stretch.range.size()),
               stretch.site != nullptr ? std::to_string(stretch.count) : "free"},
              stretch.site);
  }
  return table.Render(2) +
         (rest > 0 ? fmt::format("  and {} between these\n", Counted(rest, "smaller range")) : "");
}

std::string PoolMap(const Job& job, PoolId id, const ExplainOptions& options) {
  const Pool& pool = job.pools[id];
  const std::span<const Buffer> buffers = LiveBuffers(job, id);
  const FreeSpace space = MeasureFreeSpace(AddressRange(pool), buffers);
  std::string text =
      fmt::format("{}: {} of {}\n  On each, {} is free in {}; the largest is {}.\n", PoolName(job, pool),
                  Counted(pool.banks, "bank"), FormatBytes(pool.capacity_bytes_per_bank),
                  FormatBytes(space.total), Counted(space.holes, "hole"), FormatBytes(space.largest));
  const std::vector<Holder> holders = GroupBySite(job, buffers, options.grouping);
  Picture picture{.job = job, .pool = pool, .buffers = buffers, .holders = holders};
  const L1Layout l1 = pool.kind == Kind::kL1 ? DescribeL1(job, id) : L1Layout{};
  picture.programs = l1.latest;
  text += '\n' + PictureText(picture, options, 2);
  if (!buffers.empty()) {
    text += '\n' + HoldersText(holders, options, 2, true) + '\n' +
            StretchesText(Stretches(job, id, options.grouping), options);
  }
  return l1.programs != nullptr ? text + '\n' + HeadroomText(job, id, options, 2) : text;
}

}  // namespace

std::string BuffersText(const BufferSelection& selection, bool grouped, const ExplainOptions& options) {
  if (selection.buffers.empty()) return "";
  std::vector<std::string> totals;
  for (const Kind kind : kKinds) {
    const std::vector<Holder>& holders = selection.holders[kind];
    if (!holders.empty())
      totals.push_back(Total(kind, holders) + (grouped ? HoldersText(holders, options, 2) : ""));
  }
  return grouped ? Join(totals, "\n") : BufferList(selection.buffers, options) + '\n' + Join(totals, "");
}

std::string MapText(const Run& run, std::optional<Kind> kind, const ExplainOptions& options) {
  std::vector<std::string> maps;
  for (const Job& job : run.jobs) {
    for (const PoolId pool : PoolsToMap(job, kind)) maps.push_back(PoolMap(job, pool, options));
  }
  return Join(maps, "\n");
}

}  // namespace ttmem
