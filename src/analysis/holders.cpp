#include "analysis/holders.h"

#include <algorithm>

namespace ttmem {
namespace {

constexpr size_t kMostCallers = 4;

auto Place(const Frame& frame) {
  return std::tuple<std::string_view, uint32_t, std::string_view>(frame.file, frame.line, frame.function);
}

// Takes frames off a stack up to the next that a site could be shown by. Null if none of the user's is left.
const Frame* TakeUserFrame(Stack& stack, const Grouping& grouping) {
  const Frame* frame = UserFrame({stack}, grouping.skip_frames);
  if (frame == nullptr || frame->runtime) return nullptr;
  for (bool taken = false; !taken; stack = Stack(stack.callers())) taken = &stack.front() == frame;
  return frame;
}

template <typename Item>
std::vector<Holder> Group(const Job& job, std::span<const Item> items, const Grouping& grouping) {
  Tally tally(grouping);
  for (const Item& item : items) tally.Add(job, item);
  return tally.LargestFirst();
}

}  // namespace

const Frame& ShownFrame(const Site& site, const Grouping& grouping) {
  static const Frame unknown;
  const Frame* frame = UserFrame(site, grouping.skip_frames);
  return frame != nullptr ? *frame : unknown;
}

// FNV-1a, since std::hash may change with the compiler.
uint64_t SiteKey(const Frame& frame, std::string_view scope, Role role) {
  uint64_t key = 0xcbf29ce484222325;
  const auto mix = [&](uint64_t value) { key = (key ^ value) * 0x100000001b3; };
  for (const std::string_view text :
       {std::string_view(frame.file), std::string_view(frame.function), scope}) {
    for (const unsigned char byte : text) mix(byte);
    mix(0);
  }
  mix(frame.line);
  if (!Qualifier(role).empty()) mix(static_cast<uint64_t>(role));
  return key;
}

size_t SiteGroups::PathOf(const Stack& stack) {
  if (stack.empty()) return 0;
  if (const auto known = by_stack_.find(stack.identity()); known != by_stack_.end()) return known->second;
  const Frame& frame = grouping_.by_stack ? stack.front() : ShownFrame({stack}, grouping_);
  const size_t callers = grouping_.by_stack ? PathOf(stack.callers()) : 0;
  const size_t path =
      paths_.try_emplace({callers, frame.line, frame.function, frame.file}, paths_.size() + 1).first->second;
  return by_stack_[stack.identity()] = path;
}

size_t SiteGroups::Of(const Site& site) {
  return groups_
      .try_emplace(
          {PathOf(site.frames), site.scope.empty() ? std::string_view() : site.scope, Qualifier(site.role)},
          groups_.size())
      .first->second;
}

Holder& Tally::Add(const Site& site, uint64_t count, Bytes used_bytes) {
  const size_t group = groups_.Of(site);
  if (group == holders_.size()) holders_.push_back({.site = &site});
  Holder& holder = holders_[group];
  holder.count += count;
  holder.used_bytes += used_bytes;
  if (!grouping_.by_stack && site.frames.identity() != holder.site->frames.identity()) {
    Branch& branch = branches_[group].try_emplace(site.frames.identity(), Branch{site.frames}).first->second;
    branch.caller.count += count;
    branch.caller.used_bytes += used_bytes;
  }
  return holder;
}

void Tally::Add(const Job& job, const Buffer& buffer) {
  const Bytes used = job.UsedBytes(buffer);
  Holder& holder = Add(job.SiteOf(buffer.facts), 1, used);
  if (buffer.requested_bytes != 0 && buffer.requested_bytes < used)
    holder.padding_bytes += used - buffer.requested_bytes;
}

void Tally::Add(const Job& job, const Share& share) {
  if (share.count != 0 || share.used_bytes != 0) Add(job.SiteOf(share.facts), share.count, share.used_bytes);
}

// Goes outwards along all the stacks together, until they part.
std::vector<Caller> Tally::Callers(std::vector<Branch> branches) const {
  for (;;) {
    std::map<decltype(Place({})), Caller> by_place;
    size_t ended = 0;
    for (auto& [rest, share] : branches) {
      const Frame* frame = TakeUserFrame(rest, grouping_);
      if (frame == nullptr) {
        ++ended;
        continue;
      }
      Caller& caller = by_place[Place(*frame)];
      caller = {frame, caller.count + share.count, caller.used_bytes + share.used_bytes};
    }
    if (by_place.size() == 1 && ended == 0) continue;
    std::vector<Caller> callers;
    callers.reserve(by_place.size());
    for (const auto& [place, caller] : by_place) callers.push_back(caller);
    std::ranges::stable_sort(callers, std::greater(), &Caller::used_bytes);
    callers.resize(std::min(callers.size(), kMostCallers));
    return callers;
  }
}

std::vector<Holder> Tally::LargestFirst() const {
  std::vector<Holder> sorted = holders_;
  for (const auto& [group, others] : branches_) {
    Holder& holder = sorted[group];
    std::vector<Branch> all{{holder.site->frames, {nullptr, holder.count, holder.used_bytes}}};
    for (const auto& [identity, branch] : others) {
      all.push_back(branch);
      all[0].caller.count -= branch.caller.count;
      all[0].caller.used_bytes -= branch.caller.used_bytes;
    }
    holder.callers = Callers(std::move(all));
  }
  std::ranges::stable_sort(sorted, std::greater(), &Holder::used_bytes);
  return sorted;
}

std::vector<Holder> GroupBySite(const Job& job, std::span<const Buffer> buffers, const Grouping& grouping) {
  return Group(job, buffers, grouping);
}

std::vector<Holder> GroupBySite(const Job& job, std::span<const Share> shares, const Grouping& grouping) {
  return Group(job, shares, grouping);
}

Holder Total(std::span<const Holder> holders) {
  Holder total;
  for (const Holder& holder : holders) {
    total.count += holder.count;
    total.used_bytes += holder.used_bytes;
  }
  return total;
}

}  // namespace ttmem
