#include "sources/allocator/allocator_source.h"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "family/descendants.h"
#include "sources/allocator/rights.h"
#include "sources/allocator/watch.h"
#include "sources/driver/sampler.h"
#include "sources/identity/identity.h"
#include "sources/ledger/ledger_source.h"

namespace ttmem {
namespace {

using allocator::Problem;
using allocator::Reading;
using allocator::Watch;

constexpr Nanos kFirstPatience = 2 * kSecond;
// Figures are those of now for the first of these times, and are shown with their age until the second.
constexpr Nanos kCurrentFor = kSecond, kShownFor = 60 * kSecond;
constexpr Nanos kKeptIdle = 30 * kSecond;
constexpr size_t kMostWatches = 256;

// Why an allocator cannot be read, and the remedy if there is one.
std::string Explain(Problem problem) {
  switch (problem) {
    case Problem::kDenied:
    case Problem::kNotTraceable: {
      const std::string obstacle = allocator::OwnRights().obstacle;
      return obstacle.empty() ? "permission denied; see whether AppArmor or SELinux confines ttmem"
                              : obstacle;
    }
    case Problem::kGone:
      return "it has ended";
    case Problem::kNoRuntime:
      return "it has not loaded tt-metal";
    case Problem::kNoDevice:
      return "it has no open device";
    case Problem::kNotUnderstood:
      return "it is damaged, or of an unknown layout; start the job with `ttmem run`";
    case Problem::kBusy:
      return "it changed during every read; `ttmem attach PID` follows it from inside";
    case Problem::kInherited:
      return "it is a forked child, and has only a copy of its parent's";
    case Problem::kBlocked:
      return "the read is waiting for the job's memory";
  }
  return "";
}

std::string CannotRead(const std::vector<int32_t>& pids, Problem problem) {
  return fmt::format("cannot read the allocator of {} {}: {}", pids.size() == 1 ? "pid" : "pids",
                     NumberRanges(pids), Explain(problem));
}

std::string WhatIsUnknown(int32_t pid, const allocator::Sight& sight) {
  if (family::MapsLedger(pid))
    return "it has a tracker, but its ledger is not in our folder; set TTMEM_DIR to the job's";
  return "it has no tracker, so its lines, ages, peaks and failures are unknown; " +
         (sight.linked_statically ? "'ttmem attach' cannot add one, since its tt-metal is linked statically"
                                  : fmt::format("'ttmem attach {}' adds one", pid));
}

// None while the figures are those of now.
std::optional<Nanos> AgeOf(const Reading& reading) {
  const Nanos age = Now() - reading.time;
  return reading.problem || age > kCurrentFor ? std::optional(age) : std::nullopt;
}

bool MayBeShown(const Reading& reading) { return reading.outline && Now() - reading.time < kShownFor; }

void MarkAsOld(Footprint& footprint) {
  for (Usage& usage : footprint.memory) usage.quality = std::max(usage.quality, Quality::kApproximate);
}

// The driver has the last word: a chip that it says the process holds is real, unless another runtime in the
// process has real chips open.
void SettleMocks(const Process& holder, size_t first_chip, Observation& seen) {
  const std::span<ChipSighting> chips = std::span(seen.chips).subspan(first_chip);
  if (chips.empty() || !std::ranges::all_of(chips, &ChipSighting::mock)) return;
  const auto is_held = [&](const ChipSighting& chip) {
    return std::ranges::any_of(holder.chips, [&](const Holding& held) {
      const ChipSighting& real = seen.chips[held.chip];
      return real.unique_id == chip.unique_id ||
             (!chip.pci_address.empty() && real.pci_address == chip.pci_address);
    });
  };
  if (std::ranges::all_of(chips, is_held)) {
    for (ChipSighting& chip : chips) chip.mock = chip.simulated = false;
  } else {  // Its real chips may be under a context that has yet to be found.
    std::vector<Holding>& holdings = seen.processes.back().chips;
    holdings.insert(holdings.end(), holder.chips.begin(), holder.chips.end());
  }
}

void AddProcess(const Process& holder, const Reading& reading, Observation& seen) {
  const size_t first_chip = seen.chips.size();
  ObserveJob(*reading.outline, seen);
  Process& process = seen.processes.back();
  process.identity = holder.identity;
  process.source = SourceType::kAllocator;
  const std::optional<Nanos> age = AgeOf(reading);
  if (age) process.age_seconds = Seconds(*age);
  for (Holding& holding : process.chips) {
    for (Usage& usage : holding.footprint.memory) usage.peak_is_lower_bound = true;
    if (age) MarkAsOld(holding.footprint);
  }
  SettleMocks(holder, first_chip, seen);
}

std::vector<Process> HoldersWithoutLedger(const std::vector<Process>& processes) {
  std::set<std::optional<int32_t>> skipped{std::nullopt};
  for (const Process& process : processes) {
    if (process.source == SourceType::kLedger) skipped.insert(process.identity.pid);
  }
  std::vector<Process> holders;
  std::ranges::copy_if(processes, std::back_inserter(holders), [&](const Process& process) {
    return process.source == SourceType::kDriver && !skipped.contains(process.identity.pid);
  });
  return holders;
}

}  // namespace

// One for each process, so that however often it is asked about, a process that blocks holds one thread.
class AllocatorSource::Watches {
 public:
  // Null if there are too many.
  std::shared_ptr<Watch> Of(int32_t pid) {
    const std::lock_guard lock(mutex_);
    if (const auto known = watches_.find(pid); known != watches_.end()) return known->second;
    if (watches_.size() == kMostWatches) return nullptr;
    return watches_[pid] = std::make_shared<Watch>([reader = std::make_shared<allocator::ProcessReader>(pid)](
                                                       bool insist) { return reader->Look(insist); });
  }

  void Drop(int32_t pid) {
    const std::lock_guard lock(mutex_);
    watches_.erase(pid);
  }

  void DropIdle() {
    const std::lock_guard lock(mutex_);
    std::erase_if(watches_, [](const auto& entry) { return entry.second->idle() > kKeptIdle; });
  }

 private:
  std::mutex mutex_;
  std::map<int32_t, std::shared_ptr<Watch>> watches_;
};

AllocatorSource::AllocatorSource() : watches_(std::make_shared<Watches>()) {}

void AllocatorSource::Observe(Observation& seen) {
  const bool first = !std::exchange(observed_, true);
  const std::vector<Process> holders = HoldersWithoutLedger(seen.processes);
  std::vector<std::shared_ptr<Watch>> watches;
  for (const Process& holder : holders) {
    if (watches.emplace_back(watches_->Of(*holder.identity.pid))) watches.back()->Ask(first);
  }
  watches_->DropIdle();

  const Nanos deadline = Now() + (first ? kFirstPatience : kReadingPatience);
  std::map<Problem, std::vector<int32_t>> unread;
  // The last that was asked tends to answer last, and each wait costs a wake.
  for (size_t place = holders.size(); place-- > 0;) {
    if (!watches[place]) continue;
    const Reading reading = watches[place]->Await(deadline, first);
    failures_ += watches[place]->TakeFailures();
    if (MayBeShown(reading)) {
      AddProcess(holders[place], reading, seen);
    } else if (reading.problem) {
      unread[*reading.problem].push_back(*holders[place].identity.pid);
    }
  }
  // The rest are what any holder may be for a while, and need no remedy.
  for (const Problem problem :
       {Problem::kDenied, Problem::kNotTraceable, Problem::kNotUnderstood, Problem::kBusy}) {
    if (unread.contains(problem)) seen.notices.push_back(CannotRead(unread[problem], problem));
  }
  if (const auto left_out = std::ranges::count(watches, nullptr); left_out > 0)
    seen.notices.push_back(fmt::format("the allocators of {} were not read, since ttmem reads {} at most",
                                       Counted(left_out, "holder"), kMostWatches));
  if (failures_ > 0) seen.counters[Counter::kAllocatorReadsFailed] = failures_;
}

AllocatorSource::Answer AllocatorSource::Read(const std::string& name, const Permit& permit) const {
  const std::optional<int32_t> by_id = allocator::PidInJobId(name);
  const int32_t pid = by_id ? *by_id : ParseNumber<int32_t>(name).value_or(0);
  const std::optional<uint64_t> start = pid > 0 ? StartTicks(pid) : std::nullopt;
  if (!start || (by_id && name != allocator::JobId(pid, *start))) return {};
  permit(Identify(pid));

  watches_->DropIdle();
  const std::shared_ptr<Watch> watch = watches_->Of(pid);
  if (!watch) return {.problem = fmt::format("ttmem reads {} processes at most", kMostWatches)};
  watch->Ask(/*insist=*/true);
  const Reading reading = watch->Await(Now() + kFirstPatience, /*insist=*/true);
  if (!MayBeShown(reading)) {
    const Problem problem = reading.problem.value_or(Problem::kBusy);
    if (problem == Problem::kGone || problem == Problem::kNoRuntime) watches_->Drop(pid);
    if (problem == Problem::kGone) return {};
    return {.problem = Explain(problem),
            .has_runtime = problem != Problem::kNoRuntime && problem != Problem::kDenied};
  }
  permit(reading.outline->identity);  // The pid may have passed to another process meanwhile.

  Job job = allocator::WholeJob(reading);
  std::string& notice = job.losses.notice;
  if (!notice.empty()) notice += '\n';
  if (const std::optional<Nanos> age = AgeOf(reading)) {
    job.quality = Quality::kApproximate;
    std::ranges::for_each(job.footprints, MarkAsOld);
    notice += fmt::format("these figures are {} old, since no later read was good\n", FormatDuration(*age));
  }
  notice += WhatIsUnknown(pid, *reading.sight);
  return {.job = std::move(job), .has_runtime = true};
}

}  // namespace ttmem
