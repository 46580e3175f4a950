#include "analysis/holders.h"

#include <algorithm>

namespace ttmem {
namespace {

std::string NameOf(const Frame& frame) {
  return frame.file + '\0' + std::to_string(frame.line) + '\0' + frame.function + '\0';
}

template <typename Item>
std::vector<Holder> Group(const Job& job, std::span<const Item> items, const Grouping& grouping) {
  Tally tally(grouping);
  for (const Item& item : items) tally.Add(job, item);
  return tally.LargestFirst();
}

}  // namespace

size_t SiteGroups::Of(const Site& site) {
  const auto [known, is_new] = by_site_.try_emplace(&site);
  if (!is_new) return known->second;
  std::string name = site.scope + '\0';
  if (grouping_.by_stack) {
    for (const Frame& frame : site.frames) name += NameOf(frame);
  } else if (const Frame* frame = UserFrame(site, grouping_.skip_frames)) {
    name += NameOf(*frame);
  }
  return known->second = by_name_.try_emplace(std::move(name), by_name_.size()).first->second;
}

Holder& Tally::HolderOf(const Site& site) {
  const size_t group = groups_.Of(site);
  if (group == holders_.size()) holders_.push_back({.site = &site});
  return holders_[group];
}

void Tally::Add(const Job& job, const Buffer& buffer) {
  Holder& holder = HolderOf(job.SiteOf(buffer.facts));
  const Bytes used = job.UsedBytes(buffer);
  ++holder.count;
  holder.used_bytes += used;
  if (buffer.requested_bytes != 0 && buffer.requested_bytes < used)
    holder.padding_bytes += used - buffer.requested_bytes;
}

void Tally::Add(const Job& job, const Share& share) {
  if (share.count == 0 && share.used_bytes == 0) return;
  Holder& holder = HolderOf(job.SiteOf(share.facts));
  holder.count += share.count;
  holder.used_bytes += share.used_bytes;
}

std::vector<Holder> Tally::LargestFirst() const {
  std::vector<Holder> sorted = holders_;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const Holder& a, const Holder& b) { return a.used_bytes > b.used_bytes; });
  return sorted;
}

std::vector<Holder> GroupBySite(const Job& job, std::span<const Buffer> buffers, const Grouping& grouping) {
  return Group(job, buffers, grouping);
}

std::vector<Holder> GroupBySite(const Job& job, std::span<const Share> shares, const Grouping& grouping) {
  return Group(job, shares, grouping);
}

}  // namespace ttmem
