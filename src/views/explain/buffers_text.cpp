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

std::string TotalText(Kind kind, const std::vector<Holder>& holders) {
  const Holder total = Total(holders);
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
                                   FormatDuration(std::max<Nanos>(0, live.age))};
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

std::vector<Stretch> Stretches(const PoolState& state, const Grouping& grouping) {
  SiteGroups groups(grouping);
  std::vector<Stretch> all;
  for (const Buffer& buffer : state.buffers) {
    const Site& site = state.job->SiteOf(buffer.facts);
    if (all.empty() || all.back().range.end != buffer.address ||
        groups.Of(*all.back().site) != groups.Of(site)) {
      all.push_back({AddressRange(buffer), &site});
    }
    all.back().range.end = AddressRange(buffer).end;
    ++all.back().count;
  }
  for (const Range& hole : Holes(AddressRange(state.pool()), state.buffers)) all.push_back({hole});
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

std::string PoolMap(const PoolState& state, const ExplainOptions& options) {
  const Job& job = *state.job;
  const Pool& pool = state.pool();
  const std::span<const Buffer> buffers = state.buffers;
  const FreeSpace space = MeasureFreeSpace(AddressRange(pool), buffers);
  std::string text =
      fmt::format("{}: {} of {}\n  On each, {} is free in {}; the largest is {}.\n", PoolName(job, pool),
                  Counted(pool.banks, "bank"), FormatBytes(pool.capacity_bytes_per_bank),
                  FormatBytes(space.total), Counted(space.holes, "hole"), FormatBytes(space.largest));
  const std::vector<Holder> holders = GroupBySite(job, buffers, options.grouping);
  Picture picture{.job = job, .pool = pool, .buffers = buffers, .holders = holders};
  if (state.programs != nullptr) picture.programs = DescribeL1(state).latest;
  text += '\n' + PictureText(picture, options, 2);
  if (!buffers.empty()) {
    text += '\n' + HoldersText(holders, options, 2, true) + '\n' +
            StretchesText(Stretches(state, options.grouping), options);
  }
  return state.programs != nullptr ? text + '\n' + HeadroomText(state, options, 2) : text;
}

}  // namespace

std::string BuffersText(const BufferSelection& selection, bool grouped, const ExplainOptions& options) {
  if (selection.buffers.empty()) return "";
  std::vector<std::string> totals;
  for (const Kind kind : kKinds) {
    const std::vector<Holder>& holders = selection.holders[kind];
    if (!holders.empty())
      totals.push_back(TotalText(kind, holders) + (grouped ? HoldersText(holders, options, 2) : ""));
  }
  return grouped ? Join(totals, "\n") : BufferList(selection.buffers, options) + '\n' + Join(totals, "");
}

std::string MapText(const Moment& moment, std::optional<Kind> kind, const ExplainOptions& options) {
  std::vector<std::string> maps;
  for (const PoolState& state : PoolsToMap(moment, kind)) maps.push_back(PoolMap(state, options));
  return Join(maps, "\n");
}

}  // namespace ttmem
