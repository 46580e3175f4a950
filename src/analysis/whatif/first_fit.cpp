#include "analysis/whatif/first_fit.h"

#include <algorithm>

namespace ttmem {
namespace {

constexpr size_t kMostHoles = 128;  // Of a cluster.

// The place of the first or the last that passes; their number if none does.
size_t Search(const auto& all, bool from_the_end, const auto& test) {
  if (!from_the_end) return std::ranges::find_if(all, test) - all.begin();
  const auto found = std::find_if(all.rbegin(), all.rend(), test);
  return found != all.rend() ? all.rend() - found - 1 : all.size();
}

}  // namespace

FirstFit::FirstFit(Range range) : range_(range) {
  if (range.size() > 0) clusters_.push_back({{range}, range.size()});
}

std::optional<FirstFit::Placed> FirstFit::Allocate(Bytes size, bool top_down) {
  const size_t cluster =
      Search(clusters_, top_down, [&](const Cluster& each) { return each.largest >= size; });
  if (cluster == clusters_.size()) return std::nullopt;
  std::vector<Range>& holes = clusters_[cluster].holes;
  const auto hole = holes.begin() + static_cast<ptrdiff_t>(Search(
                                        holes, top_down, [&](Range each) { return each.size() >= size; }));
  const bool was_largest = hole->size() == clusters_[cluster].largest;
  const Placed placed{top_down ? hole->end - size : hole->begin, hole->size() - size};
  *hole = top_down ? Range{hole->begin, placed.address} : Range{hole->begin + size, hole->end};
  if (placed.left == 0) holes.erase(hole);
  if (was_largest) Tidy(cluster);
  return placed;
}

void FirstFit::Free(Range block) {
  if (clusters_.empty()) return clusters_.push_back({{block}, block.size()});
  const auto is_below = [&](const Cluster& each) { return each.holes.front().begin < block.begin; };
  const size_t cluster =
      std::partition_point(clusters_.begin() + 1, clusters_.end(), is_below) - clusters_.begin() - 1;
  if (const size_t next = cluster + 1;
      next < clusters_.size() && clusters_[next].holes.front().begin == block.end) {
    block.end = clusters_[next].holes.front().end;
    clusters_[next].holes.erase(clusters_[next].holes.begin());
    Tidy(next);
  }
  std::vector<Range>& holes = clusters_[cluster].holes;
  auto above = std::ranges::upper_bound(holes, block.begin, {}, &Range::begin);
  if (above != holes.end() && above->begin == block.end) {
    block.end = above->end;
    above = holes.erase(above);
  }
  if (above != holes.begin() && std::prev(above)->end == block.begin) {
    block.begin = std::prev(above)->begin;
    *std::prev(above) = block;
  } else {
    holes.insert(above, block);
  }
  clusters_[cluster].largest = std::max(clusters_[cluster].largest, block.size());
  if (holes.size() <= kMostHoles) return;
  Cluster upper{{holes.begin() + kMostHoles / 2, holes.end()}};
  holes.resize(kMostHoles / 2);
  clusters_.insert(clusters_.begin() + static_cast<ptrdiff_t>(cluster) + 1, std::move(upper));
  Tidy(cluster + 1);
  Tidy(cluster);
}

Bytes FirstFit::lowest_used() const {
  const bool bottom_is_free = !clusters_.empty() && clusters_.front().holes.front().begin == range_.begin;
  return bottom_is_free ? clusters_.front().holes.front().end : range_.begin;
}

void FirstFit::Tidy(size_t cluster) {
  if (const std::vector<Range>& holes = clusters_[cluster].holes; holes.empty()) {
    clusters_.erase(clusters_.begin() + static_cast<ptrdiff_t>(cluster));
  } else {
    clusters_[cluster].largest = std::ranges::max(holes, {}, [](Range hole) { return hole.size(); }).size();
  }
}

}  // namespace ttmem
