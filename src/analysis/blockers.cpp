#include "analysis/blockers.h"

#include <algorithm>

namespace ttmem {
namespace {

bool IsTheRuntimes(const Explanation& e, const Buffer& buffer) {
  const Role role = e.job->SiteOf(buffer.facts).role;
  return role == Role::kProgramCache || role == Role::kTrace;
}

bool IsTheJobs(const Explanation& e, const Buffer& buffer) {
  return !IsTheRuntimes(e, buffer) && !IsTheCalls(e, buffer);
}

Bytes Sum(std::span<const Buffer> buffers) {
  Bytes bytes = 0;
  for (const Buffer& buffer : buffers) bytes += buffer.bytes_per_bank;
  return bytes;
}

// The best clearing in any stretch between the buffers that must stay.
std::optional<Clearing> FindClearingAmong(const Explanation& e, const auto& may_go) {
  const std::span<const Buffer> all = e.failure->buffers;
  const Range usable = UsableRange(e);
  const auto cost = [](const Clearing& of) { return std::pair(of.buffers.size(), Sum(of.buffers)); };
  std::optional<Clearing> best;
  Bytes begin = usable.begin;
  for (auto first = all.begin();;) {
    const auto last = std::find_if_not(first, all.end(), may_go);
    const Range stretch{begin, last != all.end() ? std::min(last->address, usable.end) : usable.end};
    const std::optional<Clearing> found = FindClearing(stretch, {first, last}, *e.requested);
    if (found && (!best || cost(*found) < cost(*best))) best = found;
    if (last == all.end()) return best;
    begin = std::max(begin, AddressRange(*last).end);
    first = last + 1;
  }
}

// Buffers are placed one after the other from one end, so without an older one that lies nearer to that end,
// `pinned` would have lain that much nearer too. Gives the fewest of the job's that move them all by `bytes`.
std::vector<Buffer> FindOlder(const Explanation& e, std::span<const Buffer> pinned, Bytes bytes) {
  std::vector<Buffer> older;
  for (const Buffer& buffer : e.failure->buffers) {
    const auto comes_before = [&](const Buffer& other) {
      const bool top_down = e.job->facts[other.facts].top_down;
      return buffer.time < other.time && (buffer.address > other.address) == top_down;
    };
    if (IsTheJobs(e, buffer) && std::ranges::all_of(pinned, comes_before)) older.push_back(buffer);
  }
  std::ranges::stable_sort(older, std::greater(), &Buffer::bytes_per_bank);
  std::vector<Buffer> chosen;
  for (auto next = older.begin(); next != older.end(); bytes -= (next++)->bytes_per_bank) {
    if (next->bytes_per_bank < bytes) {
      chosen.push_back(*next);
      continue;
    }
    const auto suffices = [&](const Buffer& buffer) { return buffer.bytes_per_bank >= bytes; };
    chosen.push_back(*(std::partition_point(next, older.end(), suffices) - 1));
    return chosen;
  }
  return {};
}

std::vector<Buffer> Those(std::span<const Buffer> buffers, const auto& test) {
  std::vector<Buffer> those;
  std::ranges::copy_if(buffers, std::back_inserter(those), test);
  return those;
}

}  // namespace

void FindBlockersOfRequest(Explanation& e) {
  const auto take = [&](const std::optional<Clearing>& clearing) {
    if (!clearing) return false;
    e.blockers.assign(clearing->buffers.begin(), clearing->buffers.end());
    e.wanted = clearing->range;
    return true;
  };
  if (take(FindClearingAmong(e, [&](const Buffer& buffer) { return IsTheJobs(e, buffer); }))) return;
  if (!e.own.empty() && e.requested > e.largest_free) {
    e.blockers = FindOlder(e, e.own, *e.requested - e.largest_free.value_or(0));
    e.blockers_make_way = !e.blockers.empty();
  }
  if (e.blockers_make_way || take(FindClearingAmong(e, [&](const Buffer& b) { return !IsTheCalls(e, b); })))
    return;
  e.op_needs_too_much = !e.own.empty();
}

void FindBlockersOfProgram(Explanation& e, Bytes program_end) {
  const std::vector<Buffer> below =
      Those(e.failure->buffers, [&](const Buffer& buffer) { return buffer.address < program_end; });
  const std::vector<Buffer> pinned =
      Those(below, [&](const Buffer& buffer) { return !IsTheJobs(e, buffer); });
  if (!pinned.empty()) e.blockers = FindOlder(e, pinned, program_end - pinned.front().address);
  e.blockers_make_way = !e.blockers.empty();
  if (e.blockers_make_way) {
    for (const Buffer& buffer : below) {
      if (IsTheJobs(e, buffer) && std::ranges::count(e.blockers, buffer.address, &Buffer::address) == 0)
        e.blockers.push_back(buffer);
    }
    return;
  }
  e.op_needs_too_much =
      std::ranges::any_of(pinned, [&](const Buffer& buffer) { return IsTheCalls(e, buffer); });
  if (!e.op_needs_too_much) e.blockers = below;
}

}  // namespace ttmem
