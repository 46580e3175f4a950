#include "tracker/hooks/overfill.h"

#include <algorithm>

#include "tracker/guest/process.h"

namespace ttmem::tracker {

bool MayOverfill(const Group& group, ledger::PoolKind kind) noexcept {
  const auto is_mock = [](const ledger::Chip& chip) { return chip.mock && !chip.simulated; };
  return GetSettings().past_capacity && kind != ledger::PoolKind::kL1 &&
         std::ranges::all_of(group.chips(), is_mock);
}

std::optional<uint64_t> MakeUpAddress(FreeList& list, bool bottom_up) noexcept {
  constexpr uint32_t kPlaces = 1 << 22;
  if (list.stand_ins == 0) {
    list.audit.Check(list);
    list.audit.Stop();
    list.writer->MarkOverfull(list.pool);
  }
  const ledger::PoolShape& shape = list.shape;
  // The runtime refuses a trace in DRAM that lies below what its capture used.
  const bool from_top = !bottom_up && shape.kind == ledger::PoolKind::kDram;
  for (uint32_t tries = 0; tries < kPlaces; ++tries) {
    list.stand_ins = list.stand_ins % kPlaces + 1;
    const uint64_t offset = uint64_t{list.stand_ins} * shape.alignment;
    const uint64_t address = shape.base + (from_top ? *shape.capacity_per_bank - offset : offset);
    if (!list.writer->Find(list.pool, address)) return address;
  }
  return std::nullopt;
}

void WarnOfSelfSizing(const FreeList* list) noexcept {
  if (list != nullptr && list->group && MayOverfill(*list->group, list->shape.kind))
    Warn(0,
         "the job asks how much memory is free; if it sizes itself by that, what it needs depends on the "
         "board");
}

}  // namespace ttmem::tracker
