#include "sources/allocator/process_reader.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "family/proc.h"
#include "ledger/records.h"
#include "sources/identity/identity.h"
#include "sources/ledger/footprints.h"

namespace ttmem::allocator {
namespace {

constexpr std::string_view kIdPrefix = "ttmem.read.";
constexpr Nanos kRoutinePatience = 2 * kMillisecond, kUsersPatience = 50 * kMillisecond;
constexpr size_t kLargestEnvironment = 1 << 20;

bool IsSet(std::string_view environment, std::string_view assignment) {
  return std::ranges::any_of(Split(environment, '\0'), [&](std::string_view entry) {
    return entry.starts_with(assignment) && entry != assignment;
  });
}

}  // namespace

std::string JobId(int32_t pid, uint64_t start_ticks) {
  return fmt::format("{}{}.{}", kIdPrefix, pid, start_ticks);
}

std::optional<int32_t> PidInJobId(std::string_view id) {
  if (!id.starts_with(kIdPrefix)) return std::nullopt;
  id.remove_prefix(kIdPrefix.size());
  return ParseNumber<int32_t>(id.substr(0, id.find('.')));
}

Job WholeJob(const Reading& reading) {
  Job job = *reading.outline;
  job.as_of = reading.time;
  for (PoolId pool = 0; pool < job.pools.size(); ++pool) {
    for (const Range& block : reading.sight->pools[pool].blocks->taken)
      job.buffers.push_back(
          {.pool = pool, .address = block.begin, .bytes_per_bank = block.size(), .time = job.as_of});
  }
  return job;
}

void ProcessReader::Recognize() {
  const std::optional<family::ProcessStat> stat = family::ReadStat(std::to_string(pid_));
  if (!stat || stat->ended) throw Unreadable(Problem::kGone);
  const std::pair image(stat->start_ticks, stat->stack);
  if (std::exchange(image_, image) != image || !reader_) Begin(stat->start_ticks);
  parent_ = stat->forked ? std::optional(stat->parent) : std::nullopt;
}

void ProcessReader::Begin(uint64_t start_ticks) {
  reader_.emplace(memory_);
  reading_ = {};
  checked_generation_ = 0;
  inherited_ = false;
  const Nanos age =
      ReadClock(CLOCK_BOOTTIME) - static_cast<Nanos>(start_ticks) * (kSecond / sysconf(_SC_CLK_TCK));
  blank_ = {.id = JobId(pid_, start_ticks),
            .identity = Identify(pid_),
            .started = Now() - age,
            .started_unix = UnixNow() - age,
            .knows_kernel_sizes = false,
            .source = SourceType::kAllocator};
  const std::string environment =
      ReadFile(fmt::format("/proc/{}/environ", pid_), kLargestEnvironment).value_or("");
  simulated_ = IsSet(environment, "TT_METAL_SIMULATOR=");
  mock_ = simulated_ || IsSet(environment, "TT_METAL_MOCK_CLUSTER_DESC_PATH=");
}

// The verdict stands until its meshes change, whatever becomes of the parent.
void ProcessReader::RefuseCopy(int32_t parent) {
  if (std::exchange(checked_generation_, reader_->generation()) != reader_->generation()) {
    ProcessMemory parents(parent);
    inherited_ = reader_->IsCopyOf(parents);
  }
  if (inherited_) throw Unreadable(Problem::kInherited);
}

Job ProcessReader::Outline(const Sight& sight) const {
  Job job = blank_;
  job.chips = sight.chips;
  for (JobChip& chip : job.chips) {
    chip.mock = chip.mock || mock_;
    chip.simulated = simulated_;
  }
  PoolContents contents;
  for (const auto& [kind, group, banks, chips, blocks] : sight.pools) {
    job.pools.push_back({.kind = kind,
                         .group = group,
                         .chips = chips,
                         .banks = std::max(banks, 1U),
                         .alignment = blocks->alignment,
                         .base = blocks->range.begin,
                         .capacity_bytes_per_bank = blocks->range.size(),
                         .opened = job.started,
                         .used_bytes = blocks->used * banks,
                         .peak_bytes = blocks->used * banks,  // At least.
                         .peak_time = job.started});
    contents.pools.push_back({blocks->used * banks, blocks->largest_free});
  }
  const uint32_t uncounted = sight.hybrid ? ledger::Uncounted(ledger::PoolKind::kL1) : 0;
  job.footprints =
      SumFootprints(job, contents, ledger::kMissingProgramBuffers | ledger::kMissingKernels | uncounted);
  for (Footprint& footprint : job.footprints) {
    for (Usage& usage : footprint.memory) usage.peak_bytes.reset();
  }
  for (const uint32_t chip : sight.unknown_chips)
    job.footprints[chip].memory.fill({.quality = Quality::kUntracked});

  std::vector<std::string> notices;
  if (sight.hybrid)
    notices.emplace_back("buffers placed on single cores by the hybrid allocator are not counted");
  if (!sight.unknown_chips.empty())
    notices.push_back(
        fmt::format("the pools of {} were not found", Counted(sight.unknown_chips.size(), "open chip")));
  job.losses.notice = Join(notices, "\n");
  return job;
}

const Reading& ProcessReader::Look(bool insist) {
  try {
    // Another process, or another program, would not pass for this one in a look.
    if (insist || reading_.problem || !reader_) Recognize();
    if (insist) reader_->Hurry();
    const std::shared_ptr<const Sight> sight = reader_->Look(insist ? kUsersPatience : kRoutinePatience);
    if (std::ranges::any_of(sight->chips, [&](const JobChip& chip) { return mock_ || !chip.mock; }))
      reader_->Settle();
    if (parent_) RefuseCopy(*parent_);
    if (sight != reading_.sight) reading_ = {sight, std::make_shared<const Job>(Outline(*sight))};
    reading_.time = Now();
    reading_.problem.reset();
  } catch (const Unreadable& stop) {
    const Problem problem = stop.problem;
    if (problem != Problem::kBusy && problem != Problem::kNotUnderstood) reading_ = {};
    reading_.problem = problem;
  } catch (const std::bad_alloc&) {
    reader_.reset();
    reading_ = {.problem = Problem::kNotUnderstood};
  }
  return reading_;
}

}  // namespace ttmem::allocator
