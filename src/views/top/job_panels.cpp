#include "views/top/job_panels.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/layout.h"
#include "base/text.h"
#include "base/units.h"
#include "views/address_cells.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem::top {
namespace {

// Rows are made at every refresh. `ttmem buffers` lists any number.
constexpr size_t kMostRows = 5000;

// A row's key is this, and then its title.
constexpr size_t kIdLength = 17;
std::string RowId(Kind kind, const Site& site) {
  return fmt::format("{}{:016x}", static_cast<int>(kind), SiteKey(ShownFrame(site), site.scope, site.role));
}

// Tells which buffers of one pool belong to a row.
class Members {
 public:
  Members(const Job& job, PoolId pool, std::string_view key)
      : job_(job), kind_(job.pools[pool].kind), key_(key) {}

  bool Has(const Buffer& buffer) {
    const auto [known, is_new] = by_facts_.try_emplace(buffer.facts);
    if (is_new) known->second = key_.starts_with(RowId(kind_, job_.SiteOf(buffer.facts)));
    return known->second;
  }

 private:
  const Job& job_;
  Kind kind_;
  std::string_view key_;
  std::unordered_map<FactsId, bool> by_facts_;
};

std::vector<const Buffer*> BuffersOf(const Job& job, const std::vector<PoolId>& pools,
                                     const std::string& key) {
  std::vector<const Buffer*> buffers;
  for (const PoolId pool : pools) {
    Members members(job, pool, key);
    for (const Buffer& buffer : LiveBuffers(job, pool)) {
      if (members.Has(buffer)) buffers.push_back(&buffer);
    }
  }
  return buffers;
}

std::string Description(const Job& job, const Buffer& buffer) {
  const Facts& facts = job.facts[buffer.facts];
  std::vector<std::string> parts{TensorText(job, buffer, true), facts.label, ShortOp(*facts.op),
                                 *facts.module};
  std::erase(parts, "");
  return Join(parts, "  ");
}

Cell BytesCell(std::optional<Bytes> bytes) { return {FormatBytes(bytes), bytes}; }

}  // namespace

std::vector<PoolId> PoolsOn(const Job& job, const Chip& chip) {
  const auto is_it = [&](uint32_t index) { return ChipKey(job.id, job.chips[index]) == chip.key; };
  std::vector<PoolId> all, here;
  for (PoolId id = 0; id < job.pools.size(); ++id) {
    const Pool& pool = job.pools[id];
    if (pool.closed) continue;
    all.push_back(id);
    if (std::any_of(pool.chips.begin(), pool.chips.end(), is_it)) here.push_back(id);
  }
  return here.empty() ? all : here;  // A job that does not know its chips' ids is shown whole.
}

List SiteList(const Job& job, const std::vector<PoolId>& pools) {
  List list{.columns = {{"Used", 10, Column::kRight},
                        {"Share", 8},
                        {"Kind", 8},
                        {"Count", 7, Column::kRight},
                        {"Site", 16, Column::kStretch}},
            .if_empty = "It holds no buffer on this chip."};
  for (const Kind kind : kKinds) {
    Tally tally({});
    for (const PoolId pool : pools) {
      if (job.pools[pool].kind != kind) continue;
      for (const Buffer& buffer : LiveBuffers(job, pool)) tally.Add(job, buffer);
    }
    const std::vector<Holder> holders = tally.LargestFirst();
    const Bytes total = std::max<Bytes>(Total(holders).used_bytes, 1);
    for (const Holder& holder : std::span(holders).first(std::min(holders.size(), kMostRows))) {
      const double share = static_cast<double>(holder.used_bytes) / total;
      const std::string name = SiteName(*holder.site);
      list.rows.push_back({fmt::format("{}{} {}", RowId(kind, *holder.site), Title(kind), name),
                           {BytesCell(holder.used_bytes),
                            {.value = share, .bar = share, .colour = Colour::kBlue},
                            {std::string(Title(kind))},
                            {std::to_string(holder.count), holder.count},
                            {name + "  " + TensorsText(holder)}}});
    }
    if (holders.size() <= kMostRows) continue;
    const Holder rest = Total(std::span(holders).subspan(kMostRows));
    list.rows.push_back({std::string(Title(kind)),
                         {BytesCell(rest.used_bytes),
                          {},
                          {std::string(Title(kind))},
                          {std::to_string(rest.count), rest.count},
                          {Counted(holders.size() - kMostRows, "more site")}}});
  }
  std::stable_sort(list.rows.begin(), list.rows.end(),
                   [](const Row& a, const Row& b) { return a.cells[0].value > b.cells[0].value; });
  return list;
}

std::string SiteTitle(const std::string& site_key) {
  return site_key.substr(site_key.size() > kIdLength ? kIdLength : 0);
}

List BufferList(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key) {
  List list{.columns = {{"Address", 12},
                        {"Used", 10, Column::kRight},
                        {"Per bank", 10, Column::kRight},
                        {"Requested", 10, Column::kRight},
                        {"Age", 11, Column::kRight},
                        {"Tensor or label", 15, Column::kStretch}},
            .if_empty = "All its buffers have been freed."};
  const std::vector<const Buffer*> buffers = BuffersOf(job, pools, site_key);
  for (const Buffer* buffer : std::span(buffers).first(std::min(buffers.size(), kMostRows))) {
    const Nanos age = job.as_of - buffer->time;
    list.rows.push_back(
        {fmt::format("{}/{}", buffer->pool, buffer->address),
         {{fmt::format("{:#x}", buffer->address), buffer->address},
          BytesCell(job.UsedBytes(*buffer)),
          BytesCell(buffer->bytes_per_bank),
          BytesCell(buffer->requested_bytes > 0 ? std::optional(buffer->requested_bytes) : std::nullopt),
          job.source == SourceType::kLedger ? Cell{FormatDuration(age), age} : Cell{"N/A"},
          {Description(job, *buffer)}}});
  }
  return list;
}

Lines SiteStack(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key, int height) {
  const std::vector<const Buffer*> buffers = BuffersOf(job, pools, site_key);
  if (buffers.empty()) return {};
  Lines lines{{Bold(Counted(buffers.size(), "buffer")),
               Text(buffers.size() > kMostRows ? fmt::format(", of which the lowest {} are listed", kMostRows)
                                               : "")}};
  const auto add = [&](const std::string& before, const Frame& frame) {
    if (std::ssize(lines) < height)
      lines.push_back({Text(before + FrameName(frame) + "  "), Dim(SourceText(frame))});
  };
  Tally tally({});
  for (const Buffer* buffer : buffers) tally.Add(job, *buffer);
  const Holder holder = tally.LargestFirst().front();
  for (const Frame& frame : holder.site->frames) {
    if (frame.runtime) continue;
    add(" ", frame);
    if (!holder.callers.empty()) break;  // From here on, no one stack is that of them all.
  }
  for (const Caller& caller : holder.callers)
    add(fmt::format(" {:>9} from ", FormatBytes(caller.used_bytes)), *caller.frame);
  return lines;
}

Lines AddressMaps(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key, Size size) {
  std::vector<PoolId> drawn = pools;
  std::erase_if(drawn, [&](PoolId id) { return job.pools[id].opaque || LiveBuffers(job, id).empty(); });
  drawn.resize(std::min<size_t>(drawn.size(), std::max(size.height / 2, 0)));
  const size_t width = std::max(size.width - 2, 1);

  Lines lines;
  for (const PoolId id : drawn) {
    const Range range = AddressRange(job.pools[id]);
    const std::span<const Buffer> buffers = LiveBuffers(job, id);
    const FreeSpace space = MeasureFreeSpace(range, buffers);
    lines.push_back({Bold(Title(job.pools[id].kind)),
                     Dim(fmt::format(" {:#x} to {:#x}; {}, the largest {} per bank", range.begin, range.end,
                                     Counted(space.holes, "hole"), FormatBytes(space.largest)))});

    Members chosen(job, id, site_key);
    const std::vector<const Buffer*> cells =
        AddressCells(range, buffers, width * (size.height / drawn.size() - 1));
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i % width == 0) lines.push_back({{" "}});
      const Span cell = cells[i] == nullptr     ? Dim("·")
                        : chosen.Has(*cells[i]) ? Span{"█", Colour::kYellow}
                                                : Span{"▄", Colour::kBlue};
      lines.back().push_back(cell);
    }
  }
  return lines;
}

Lines MarginLine(const Job& job) {
  const Margin* const least = LeastMarginOf(job);
  if (least == nullptr) return {};
  const Facts& facts = job.facts[least->facts];
  return {{Bold("L1 margin"),
           Dim(fmt::format(" {} per core at least, at {} {}", MarginText(least->bytes_per_core),
                           SiteName(facts.site), ShortOp(*facts.op)))}};
}

Lines TracesLine(const Job& job) {
  if (job.traces.empty()) return {};
  uint64_t live = 0, replays = 0;
  Bytes bytes = 0;
  for (const Trace& trace : job.traces) {
    replays += trace.replays;
    if (trace.state != TraceState::kReady) continue;
    ++live;
    bytes += trace.bytes().value_or(0);
  }
  return {{Bold("Traces"),
           Dim(fmt::format(" {} live, in {}; {}", live, FormatBytes(bytes), Counted(replays, "replay")))}};
}

std::string TracesSheet(const Job& job, int width) {
  if (job.traces.empty()) {
    if (job.knows_traces) return "It has captured no trace.";
    return job.attached ? "Its traces from before the attach are unknown." : "Its tracker cannot see traces.";
  }
  return TracesText(job, {.rows = kMostRows, .width = static_cast<size_t>(width)});
}

std::string OpsSheet(const Job& job, int width) {
  if (job.ops.empty()) return job.knows_launches ? "It has launched no op." : "Its launches cannot be seen.";
  const Run run{.jobs = {job}};
  return OpsText(SelectOps(run, {.fold_layers = true}),
                 {.rows = kMostRows, .width = static_cast<size_t>(width)});
}

std::string ModulesSheet(const Job& job, int width) {
  const Run run{.jobs = {job}};
  const Groups groups = GroupBuffers(run, SelectBuffers(AtEnd(run)), {}, GroupKey::kModule);
  const std::string text =
      GroupsText(groups, "module", {.rows = kMostRows, .width = static_cast<size_t>(width)});
  return text.empty() ? "It holds no buffer." : text;
}

}  // namespace ttmem::top
