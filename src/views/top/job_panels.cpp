#include "views/top/job_panels.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/layout.h"
#include "base/text.h"
#include "base/units.h"
#include "views/address_cells.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem::top {
namespace {

// Rows are made at every refresh. `ttmem buffers` lists any number.
constexpr size_t kMostBufferRows = 5000;

std::string SiteKey(const Job& job, PoolId pool, const Site& site) {
  return fmt::format("{} {}", Title(job.pools[pool].kind), SiteName(site));
}

// By FactsId: whether its buffers in this pool belong to the row with this key.
std::vector<bool> SitesOf(const Job& job, PoolId pool, const std::string& key) {
  std::vector<bool> members;
  members.reserve(job.facts.size());
  for (const Facts& facts : job.facts) members.push_back(SiteKey(job, pool, facts.site) == key);
  return members;
}

std::vector<const Buffer*> BuffersOf(const Job& job, const std::vector<PoolId>& pools,
                                     const std::string& key) {
  std::vector<const Buffer*> buffers;
  for (const PoolId pool : pools) {
    const std::vector<bool> members = SitesOf(job, pool, key);
    for (const Buffer& buffer : LiveBuffers(job, pool)) {
      if (members[buffer.facts]) buffers.push_back(&buffer);
    }
  }
  return buffers;
}

Cell BytesCell(std::optional<Bytes> bytes) { return {FormatBytes(bytes), bytes}; }

}  // namespace

std::vector<PoolId> PoolsOn(const Job& job, const Chip& chip) {
  const auto is_it = [&](uint32_t index) { return IsChip(job.chips[index], chip); };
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
  struct Sum {
    Kind kind = Kind::kDram;
    Holder holder;
  };
  std::map<std::string, Sum> sums;
  PerKind<Bytes> totals;
  for (const PoolId pool : pools) {
    for (const Holder& holder : GroupBySite(job, LiveBuffers(job, pool))) {
      Sum& sum = sums[SiteKey(job, pool, *holder.site)];
      sum = {job.pools[pool].kind,
             {holder.site, sum.holder.count + holder.count, sum.holder.used_bytes + holder.used_bytes}};
      totals[sum.kind] += holder.used_bytes;
    }
  }
  List list{.columns = {{"Used", 10, Column::kRight},
                        {"Share", 8},
                        {"Kind", 8},
                        {"Count", 7, Column::kRight},
                        {"Site", 16, Column::kStretch}},
            .if_empty = "It holds no buffer on this chip."};
  for (const auto& [key, sum] : sums) {
    const Holder& holder = sum.holder;
    const double share = static_cast<double>(holder.used_bytes) / std::max<Bytes>(totals[sum.kind], 1);
    list.rows.push_back({key,
                         {BytesCell(holder.used_bytes),
                          {.value = share, .bar = share, .colour = Colour::kBlue},
                          {std::string(Title(sum.kind))},
                          {std::to_string(holder.count), holder.count},
                          {SiteName(*holder.site)}}});
  }
  std::stable_sort(list.rows.begin(), list.rows.end(),
                   [](const Row& a, const Row& b) { return a.cells[0].value > b.cells[0].value; });
  return list;
}

List BufferList(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key) {
  List list{.columns = {{"Address", 12},
                        {"Used", 10, Column::kRight},
                        {"Per bank", 10, Column::kRight},
                        {"Requested", 10, Column::kRight},
                        {"Age", 11, Column::kRight},
                        {"Label", 8, Column::kStretch}},
            .if_empty = "All its buffers have been freed."};
  const std::vector<const Buffer*> buffers = BuffersOf(job, pools, site_key);
  for (const Buffer* buffer : std::span(buffers).first(std::min(buffers.size(), kMostBufferRows))) {
    const Nanos age = job.as_of - buffer->time;
    list.rows.push_back(
        {fmt::format("{}/{}", buffer->pool, buffer->address),
         {{fmt::format("{:#x}", buffer->address), buffer->address},
          BytesCell(job.UsedBytes(*buffer)),
          BytesCell(buffer->bytes_per_bank),
          BytesCell(buffer->requested_bytes > 0 ? std::optional(buffer->requested_bytes) : std::nullopt),
          {FormatDuration(age), age},
          {job.facts[buffer->facts].label}}});
  }
  return list;
}

Lines SiteStack(const Job& job, const std::vector<PoolId>& pools, const std::string& site_key, int height) {
  const std::vector<const Buffer*> buffers = BuffersOf(job, pools, site_key);
  if (buffers.empty()) return {};
  Lines lines{{Bold(Counted(buffers.size(), "buffer")),
               Text(buffers.size() > kMostBufferRows
                        ? fmt::format(", of which the lowest {} are listed", kMostBufferRows)
                        : "")}};
  for (const Frame& frame : job.SiteOf(buffers.front()->facts).frames) {
    if (frame.runtime || static_cast<int>(lines.size()) >= height) continue;
    lines.push_back({Text(" " + SiteName({.frames = {frame}}) + "  "), Dim(Trim(frame.source))});
  }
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

    const std::vector<bool> chosen = SitesOf(job, id, site_key);
    const std::vector<const Buffer*> cells =
        AddressCells(range, buffers, width * (size.height / drawn.size() - 1));
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i % width == 0) lines.push_back({{" "}});
      const Span cell = cells[i] == nullptr      ? Dim("·")
                        : chosen[cells[i]->facts] ? Span{"█", Colour::kYellow}
                                                 : Span{"▄", Colour::kBlue};
      lines.back().push_back(cell);
    }
  }
  return lines;
}

}  // namespace ttmem::top
