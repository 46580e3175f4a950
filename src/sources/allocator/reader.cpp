#include "sources/allocator/reader.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace ttmem::allocator {
namespace {

constexpr size_t kMostSlots = 1 << 20;  // Of all pools together. Each takes about 100 bytes here.
constexpr size_t kMostContexts = 8;
constexpr int kLayoutAttempts = 3, kListAttempts = 4;
constexpr Nanos kFirstShare = 10, kLastShare = 50'000;
constexpr Nanos kLongestPauseUnread = 10 * kSecond, kLongestPause = 600 * kSecond;
constexpr uint32_t kNextRuntime = 1 << 16;

Nanos CpuTime() { return ReadClock(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

void Backoff::Note(Nanos cost, Nanos longest_pause) {
  share_ = std::clamp(2 * share_, kFirstShare, kLastShare);
  next_ = Now() + std::min(cost * share_, longest_pause);
}

void Reader::Hurry() {
  if (routes_.empty()) search_.Reset();
  scan_.Reset();
}

// The routes of earlier searches are kept: those of a context that is closed lead nowhere until it is back.
void Reader::Search() {
  const Nanos start = CpuTime();
  const size_t known = routes_.size();
  try {
    view_.Refresh();
    if (!module_ || !module_->IsLoaded(view_)) {
      routes_.clear();
      module_.emplace(view_);
    }
    std::vector<Route> found = FindRoutes(view_, *module_);
    // Routes to Devices that are known add nothing but reads.
    Witnesses unused;
    std::set<Address> reached;
    for (const Route& route : routes_) {
      for (const Address device : DevicesAlong(route, view_, *module_, unused)) reached.insert(device);
    }
    const bool news = std::ranges::any_of(found, [&](const Route& route) {
      return std::ranges::any_of(DevicesAlong(route, view_, *module_, unused),
                                 [&](Address device) { return !reached.contains(device); });
    });
    if (news && routes_.size() > kMostContexts * found.size()) routes_.clear();
    if (news) routes_.insert(routes_.end(), found.begin(), found.end());
    search_problem_ = Problem::kNoDevice;
  } catch (const Unreadable& stop) {
    search_problem_ = stop.problem;
  }
  if (routes_.size() != known) witnesses_.reset();
  searched_ = Now();
  search_.Note(CpuTime() - start, routes_.empty() ? kLongestPauseUnread : kLongestPause);
}

// A pointer into a part of the heap that is newer than the listing would pass for no pointer.
Layout Reader::ReadSettledLayout() {
  view_.Refresh();
  for (int attempt = 0; attempt < kLayoutAttempts; ++attempt) {
    if (!module_->IsLoaded(view_)) {  // It has called exec.
      routes_.clear();
      search_.Reset();
      search_problem_ = Problem::kNoRuntime;
      throw Unreadable(search_problem_);
    }
    Witnesses witnesses;
    Layout layout = ReadLayout(view_, *module_, routes_, hints_, witnesses);
    view_.Refresh();
    if (view_.MissedAny()) continue;
    witnesses_ = std::move(witnesses);
    return layout;
  }
  throw Unreadable(Problem::kBusy);
}

// Returns whether it has changed.
bool Reader::UpdateLayout() {
  witnesses_.reset();
  Layout layout = ReadSettledLayout();
  const auto lost = std::ranges::find(layout.devices, false, &Layout::Device::known);
  if (lost != layout.devices.end() && scan_.due()) {
    const Nanos start = CpuTime();
    std::ranges::copy(ScanAround(view_, *module_, lost->address, Class::kMesh), std::back_inserter(hints_));
    scan_.Note(CpuTime() - start, kLongestPause);
    layout = ReadSettledLayout();
  }
  if (std::ranges::all_of(layout.devices, &Layout::Device::known)) scan_.Reset();
  hints_ = layout.meshes;
  if (layout == layout_ && generation_ > 0) return false;
  try {
    Adopt(std::move(layout));
  } catch (const Unreadable&) {
    witnesses_.reset();
    throw;
  }
  return true;
}

void Reader::Adopt(Layout layout) {
  const auto same_chip = [](const Layout::Device& a, const Layout::Device& b) {
    return a.address == b.address && a.id == b.id && a.mock == b.mock;
  };
  if (!std::ranges::equal(layout.devices, layout_.devices, same_chip)) {
    std::map<Word, std::pair<uint32_t, Cluster>> contexts;
    std::vector<JobChip> chips;
    std::set<std::pair<uint32_t, int32_t>> distinct;
    for (const Layout::Device& device : layout.devices) {
      const bool own = device.context.size > 0;
      const auto [context, fresh] = contexts.try_emplace(own ? view_.At(device.context.begin) : 0);
      auto& [number, cluster] = context->second;
      if (contexts.size() > kMostContexts) throw Unreadable(Problem::kNotUnderstood);
      if (fresh)
        context->second = {contexts.size() - 1,
                           FindCluster(view_, own ? device.context : module_->variables())};
      if (!cluster.contains(device.id) || !distinct.emplace(number, device.id).second)
        throw Unreadable(Problem::kNotUnderstood);
      JobChip& chip = chips.emplace_back(cluster.at(device.id));
      chip.mock = device.mock;
      chip.id_offset = number * kNextRuntime;
    }
    chips_ = std::move(chips);
  }
  layout_ = std::move(layout);
  ++generation_;
  sight_.reset();
  lists_.clear();
  for (const Layout::Pool& pool : layout_.pools) lists_.emplace_back(pool.list, pool.vtable);
}

std::optional<Problem> Reader::ReadLists(Nanos deadline) {
  using enum FreeList::Outcome;
  size_t room = kMostSlots;
  bool refreshed = false;
  for (FreeList& list : lists_) {
    bool changed = false;
    for (int attempt = 1;; ++attempt) {
      const FreeList::Outcome outcome = list.Read(view_, room);
      if (outcome == kRead) break;
      changed = changed || outcome == kChanged;
      if (outcome == kUnmapped && !std::exchange(refreshed, true)) view_.Refresh();
      if (attempt >= kListAttempts && CpuTime() > deadline)
        return changed ? Problem::kBusy : Problem::kNotUnderstood;
      // The job may have been interrupted in the middle of a change, and be waiting for this core.
      if (outcome != kChanged) sched_yield();
      view_.BeginLook();  // The deadline bounds these.
    }
    room -= list.slots();
  }
  return std::nullopt;
}

std::shared_ptr<const Sight> Reader::MakeSight() {
  if (sight_ && std::ranges::equal(sight_->pools, lists_, {}, &Sight::Pool::blocks, &FreeList::blocks))
    return sight_;
  Sight sight{.chips = chips_, .hybrid = layout_.hybrid, .linked_statically = module_->linked_statically()};
  for (uint32_t chip = 0; chip < chips_.size(); ++chip) {
    if (!layout_.devices[chip].known) sight.unknown_chips.push_back(chip);
  }
  for (size_t place = 0; place < lists_.size(); ++place) {
    const Layout::Pool& pool = layout_.pools[place];
    sight.pools.push_back({pool.kind, pool.group, pool.banks, pool.devices, lists_[place].blocks()});
  }
  return sight_ = std::make_shared<const Sight>(std::move(sight));
}

std::shared_ptr<const Sight> Reader::Look(Nanos patience) {
  view_.BeginLook();
  if (settled_ && !routes_.empty() ? Now() - searched_ >= kLongestPause : search_.due()) Search();
  if (routes_.empty()) throw Unreadable(search_problem_);
  view_.BeginLook();
  const bool all_known = std::ranges::all_of(layout_.devices, &Layout::Device::known);
  if (!witnesses_ || (!all_known && scan_.due())) UpdateLayout();

  // The layout is checked afterwards, so no list of a mesh that has been closed meanwhile is believed.
  const Nanos deadline = CpuTime() + patience;
  for (int attempt = 0; attempt < kLayoutAttempts; ++attempt) {
    const std::optional<Problem> problem = ReadLists(deadline);
    if (!witnesses_->Hold(view_) && UpdateLayout()) continue;
    if (problem) throw Unreadable(*problem);
    if (!layout_.devices.empty() && layout_.pools.empty()) throw Unreadable(Problem::kNoDevice);
    return MakeSight();
  }
  throw Unreadable(Problem::kBusy);
}

bool Reader::IsCopyOf(Memory& other) {
  if (layout_.pools.empty()) return false;
  Reader original(other);
  original.module_ = module_;
  original.routes_ = routes_;
  original.hints_ = hints_;
  try {
    original.view_.BeginLook();
    original.UpdateLayout();
  } catch (const Unreadable&) {
    return false;
  }
  return std::ranges::any_of(layout_.pools, [&](const Layout::Pool& own) {
    const auto theirs = std::ranges::find(original.layout_.pools, own.list, &Layout::Pool::list);
    return theirs != original.layout_.pools.end() &&
           chips_[own.devices[0]].unique_id == original.chips_[theirs->devices[0]].unique_id;
  });
}

}  // namespace ttmem::allocator
