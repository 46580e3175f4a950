// The live buffers, as a list and as a map.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/traces.h"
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
  const bool tensors = std::ranges::any_of(
      shown, [](const LiveBuffer& live) { return live.job->facts[live.buffer->facts].tensor != nullptr; });
  if (tensors) headings.insert(headings.end(), {"?~TENSOR", "?OP"});
  SiteTable table(std::move(headings), options);
  for (const LiveBuffer& live : shown) {
    const Buffer& buffer = *live.buffer;
    std::vector<std::string> cells{
        PidText(live.job->identity),
        std::string(Title(live.pool().kind)),
        Address(buffer.address),
        FormatBytes(live.used_bytes()),
        buffer.requested_bytes != 0 ? FormatBytes(buffer.requested_bytes) : "N/A",
        FormatBytes(buffer.bytes_per_bank),
        live.job->source == SourceType::kLedger ? FormatDuration(std::max<Nanos>(0, live.age)) : "N/A"};
    if (labels) cells.push_back(live.job->facts[buffer.facts].label);
    if (tensors)
      cells.insert(cells.end(),
                   {TensorText(*live.job, buffer, true), ShortOp(*live.job->facts[buffer.facts].op)});
    table.Add(std::move(cells), &live.site());
  }
  const size_t rest = all.size() - shown.size();
  return table.Render(0) + (rest > 0 ? fmt::format("and {}\n", Counted(rest, "more buffer")) : "");
}

// Those whose highest is below `least` are left out, and a part that is all of its group shares that one's
// row.
void AddGroups(std::span<const Group> groups, size_t depth, Bytes least, const ExplainOptions& options,
               Table& table) {
  const std::string indent(2 * depth, ' ');
  size_t shown = 0;
  for (const Group& group : groups) {
    if (shown == options.rows || group.highest_bytes * group.instances < least) continue;
    ++shown;
    std::string name = indent + (group.name.empty() ? "(none)" : group.name);
    const Group* last = &group;
    while (last->parts.size() == 1 && last->parts[0].instances == 1 && last->parts[0].count == group.count &&
           last->parts[0].highest_bytes == group.highest_bytes) {
      last = last->parts.data();
      name += '/' + last->name;
    }
    if (group.instances > 1) name += fmt::format(", each of {}", group.instances);
    table.Add(
        {FormatBytes(group.used_bytes), std::to_string(group.count), FormatBytes(group.highest_bytes), name});
    AddGroups(last->parts, depth + 1, least, options, table);
  }
  if (shown < groups.size())
    table.Add({"", "", "", fmt::format("{}and {} smaller", indent, groups.size() - shown)});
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
  SiteTable table({">FROM", "?>TO", ">PER BANK", ">BUFFERS"}, options);
  for (const Stretch& stretch : all) {
    table.Add({Address(stretch.range.begin), Address(stretch.range.end), FormatBytes(stretch.range.size()),
               stretch.site != nullptr ? std::to_string(stretch.count) : "free"},
              stretch.site);
  }
  return table.Render(2) +
         (rest > 0 ? fmt::format("  and {} between these\n", Counted(rest, "smaller range")) : "");
}

// Adjoining ranges of one trace are one row.
std::string TracedText(const Job& job, const std::vector<TracedRange>& traced,
                       const ExplainOptions& options) {
  if (traced.empty()) return "";
  std::vector<std::pair<Range, const Trace*>> rows;
  std::map<const Trace*, size_t> last_rows;
  for (const TracedRange& each : traced) {
    const auto [last, fresh] = last_rows.try_emplace(each.trace);
    if (fresh || rows[last->second].first.end != each.written->begin) {
      last->second = rows.size();
      rows.push_back({{each.written->begin}, each.trace});
    }
    rows[last->second].first.end = each.written->end;
  }
  SiteTable table({">FROM", "?>TO", ">PER BANK", ">TRACE"}, options);
  const size_t shown = std::min(rows.size(), options.rows);
  for (const auto& [range, trace] : std::span(rows).first(shown)) {
    table.Add(
        {Address(range.begin), Address(range.end), FormatBytes(range.size()), std::to_string(trace->id)},
        &job.SiteOf(trace->facts));
  }
  return "\n  Each replay writes to these addresses, even where they look free:\n" + table.Render(2) +
         (shown < rows.size() ? fmt::format("  and {}\n", Counted(rows.size() - shown, "higher range")) : "");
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
  Picture picture{.job = job, .range = AddressRange(pool), .buffers = buffers, .holders = holders};
  if (state.programs != nullptr) picture.programs = DescribeL1(state).latest;
  const std::vector<TracedRange> traced = TracedRanges(state);
  for (const TracedRange& range : traced)
    picture.traced.push_back({range.written->begin, range.written->end});
  text += '\n' + PictureText(picture, options, 2);
  if (!buffers.empty()) {
    text += '\n' + HoldersText(holders, options, 2, true) + '\n' +
            StretchesText(Stretches(state, options.grouping), options);
  }
  text += TracedText(job, traced, options);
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

std::string GroupsText(const Groups& groups, std::string_view key, const ExplainOptions& options) {
  std::vector<std::string> kinds;
  for (const Kind kind : kKinds) {
    if (groups.of_kind[kind].empty()) continue;
    std::string heading(key);
    std::ranges::transform(heading, heading.begin(), toupper);
    Table table(
        {">KEEPS", ">BUFFERS", groups.knows_highest ? ">HIGHEST" : ">HIGHEST, AT LEAST", "~" + heading});
    constexpr Bytes kNotableFraction = 100;
    const Bytes most = std::ranges::max(groups.of_kind[kind], {}, &Group::highest_bytes).highest_bytes;
    AddGroups(groups.of_kind[kind], 0, options.rows == kAllRows ? 0 : most / kNotableFraction, options,
              table);
    kinds.push_back(fmt::format("{}:\n", Title(kind)) + table.Render(2, options.width));
  }
  return Join(kinds, "\n");
}

std::string MapText(const Moment& moment, std::optional<Kind> kind, const ExplainOptions& options) {
  std::vector<std::string> maps;
  for (const PoolState& state : PoolsToMap(moment, kind)) maps.push_back(PoolMap(state, options));
  return Join(maps, "\n");
}

}  // namespace ttmem
