#include "views/export/address_grid.h"

#include <algorithm>

#include "analysis/layout.h"
#include "analysis/replay.h"

namespace ttmem {
namespace {

// Finds the addresses that each pool used, from its bottom and from its top.
class Survey {
 public:
  explicit Survey(const Job& job) : job_(job), pools_(job.pools.size()) {}

  void Add(const Event& buffer) {
    const Pool& pool = job_.pools[buffer.pool];
    const bool upper = buffer.address >= pool.base + pool.capacity_bytes_per_bank / 2;
    Range& used = upper ? pools_[buffer.pool].top : pools_[buffer.pool].bottom;
    used.begin = std::min(used.begin, buffer.address);
    used.end = std::max(used.end, buffer.address + buffer.bytes_per_bank);
  }

  std::optional<AddressGrid> EmptyGrid(PoolId pool, uint32_t columns, uint32_t rows) const {
    const auto& [bottom, top] = pools_[pool];
    const Range all{std::min(bottom.begin, top.begin), std::max(bottom.end, top.end)};
    if (all.size() == 0 || job_.pools[pool].opaque) return std::nullopt;
    AddressGrid grid{.columns = columns, .rows = rows, .low = all.begin};
    const Range middle{bottom.end, top.begin};
    if (bottom.size() > 0 && top.size() > 0 && middle.size() > all.size() / 2) {
      grid.fold = middle.begin;
      grid.skipped = middle.size();
    }
    grid.bytes_per_row = (all.size() - grid.skipped - 1) / rows + 1;
    grid.cells.assign(size_t{columns} * rows, kFreeCell);
    return grid;
  }

 private:
  struct Ends {
    Range bottom{~Bytes{0}, 0}, top{~Bytes{0}, 0};
  };

  const Job& job_;
  std::vector<Ends> pools_;
};

class Painter final : public ReplayListener {
 public:
  Painter(const Job& job, std::map<PoolId, AddressGrid>& grids) : job_(job), grids_(grids) {}

  void Freed(const Buffer& buffer, const Event& cause, Bytes /*pool_bytes*/) override {
    Paint(buffer, cause.time);
  }
  void Kept(const Buffer& buffer) override { Paint(buffer, job_.as_of); }

 private:
  void Paint(const Buffer& buffer, Nanos until) {
    const auto found = grids_.find(buffer.pool);
    if (found == grids_.end() || buffer.bytes_per_bank == 0) return;
    AddressGrid& grid = found->second;
    const TimeSpan span = LifeOf(job_, job_.pools[buffer.pool]);
    const auto column_of = [&](Nanos time) {
      const double share =
          Seconds(std::clamp(time, span.from, span.to) - span.from) / Seconds(span.to - span.from);
      return std::min<size_t>(share * grid.columns, grid.columns - 1);
    };
    const auto row_of = [&](Bytes address) {
      const Bytes offset = address - grid.low - (address >= grid.fold ? grid.skipped : 0);
      return std::min<size_t>(offset / grid.bytes_per_row, grid.rows - 1);
    };
    const size_t first_row = row_of(buffer.address);
    const size_t last_row = std::max(first_row, row_of(buffer.address + buffer.bytes_per_bank - 1));
    for (size_t column = column_of(buffer.time), last = column_of(until); column <= last; ++column) {
      std::fill_n(&grid.cells[column * grid.rows + first_row], last_row - first_row + 1, buffer.facts);
    }
  }

  const Job& job_;
  std::map<PoolId, AddressGrid>& grids_;
};

}  // namespace

TimeSpan LifeOf(const Job& job, const Pool& pool) {
  return {pool.opened, std::max(pool.closed.value_or(job.as_of), pool.opened + 1)};
}

std::map<PoolId, AddressGrid> DrawAddressGrids(const Run& run, size_t job, const std::vector<PoolId>& pools,
                                               uint32_t columns, uint32_t rows,
                                               const ExportOptions& options) {
  std::map<PoolId, AddressGrid> grids;
  if (pools.empty()) return grids;
  Survey survey(run.jobs[job]);
  VisitEvents(run, job, [&](const Event& event) {
    if (event.type == EventType::kAllocate) survey.Add(event);
  });
  for (const PoolId pool : pools) {
    if (auto grid = survey.EmptyGrid(pool, columns, rows)) grids[pool] = std::move(*grid);
  }
  Painter painter(run.jobs[job], grids);
  Replay(run, job, painter, options.kind);
  return grids;
}

}  // namespace ttmem
