#include "tracker/hooks/audit.h"

#include <algorithm>
#include <cstdio>
#include <new>
#include <optional>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

constexpr uint64_t kStepsAllChecked = 64;
constexpr uint64_t kLeastLaterGap = 1024;

}  // namespace

std::optional<Totals> AskTotals(Symbol function, const void* object, const int* buffer_type) {
  auto* const ask = Real<Statistics(const void*, const int*)>(function);
  if (!ask) return std::nullopt;
  alignas(Statistics) std::array<std::byte, sizeof(Statistics)> room{};
  asm volatile(""
               :
               : "r"(room.data())
               : "memory");  // The zeros must be there: they show what is not returned.
  const Statistics& said = *new (room.data()) Statistics(ask(object, buffer_type));
  const bool has_vector = said.begin != 0 && said.begin % alignof(void*) == 0 && said.begin <= said.end &&
                          said.end <= said.limit && said.limit - said.begin <= UINT32_MAX;
  if (Delete* const release = RuntimeDelete(); has_vector && release)
    release(reinterpret_cast<void*>(said.begin));
  return Totals{said.capacity, said.allocated};
}

[[gnu::noinline]] void Doubt(uint32_t missing, std::string_view why) noexcept {
  if (Tracking()) Warn(missing, why);
}

Audit Audit::OfInheritedList() {
  Audit audit;
  audit.AddStranger(UINT64_MAX / 2);
  audit.RemoveStranger();
  return audit;
}

[[gnu::noinline]] void Audit::Fail(const FreeList& list) noexcept {
  if (std::exchange(stopped_, true)) return;
  constexpr std::array<const char*, ledger::kPoolKinds> kNames = {"DRAM", "L1", "L1_SMALL", "TRACE"};
  std::array<char, 160> text;
  std::snprintf(text.data(), text.size(),
                "the allocator's %s differs from what our hooks saw of it, so those figures are not exact",
                kNames[static_cast<size_t>(list.shape.kind)]);
  Doubt(ledger::Uncounted(list.shape.kind), text.data());
}

[[gnu::noinline]] void Audit::Check(const FreeList& list) noexcept {
  if (stopped_) return;
  std::optional<uint64_t> theirs;
  Quietly([&] {
    if (const auto totals = AskTotals(Symbol::kListStatistics, list.object)) theirs = totals->allocated;
  });
  const uint64_t ours = list.writer->Used(list.pool);
  if (!theirs || list.group->closed) return;  // Another thread may just have emptied the pool.
  const bool fewer = std::exchange(fewer_strangers_, false);
  if (fewer && *theirs >= ours) strangers_ = std::min(strangers_, *theirs - ours);
  if (*theirs != ours + strangers_) Fail(list);
}

// The allocator walks all its blocks to answer. A step for each nanosecond of that keeps the cost level.
[[gnu::noinline]] void Audit::CheckAndPlan(const FreeList& list) noexcept {
  const Nanos start = Now();
  Check(list);
  const auto cost = static_cast<uint64_t>(Now() - start);
  // The bound keeps checks frequent at first, and after one during which the thread was put to sleep.
  const uint64_t gap = steps_ < kStepsAllChecked ? 1 : std::min(std::max(cost, kLeastLaterGap), 4 * steps_);
  steps_to_go_ = std::min<uint64_t>(gap, UINT32_MAX);
  steps_ += steps_to_go_;
}

}  // namespace ttmem::tracker
