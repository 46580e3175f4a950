#include "tracker/guest/ops.h"

#include <array>
#include <atomic>

#include "tracker/guest/native_stack.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {
namespace {

// Naming an address scans a symbol table of many thousand entries, so each is named once. Entries are only
// ever added, which needs no lock, and a name lies in its library for good.
std::string_view OpAt(uintptr_t address) {
  struct Entry {
    uintptr_t address;
    std::string_view op;
    const Entry* next;
  };
  static std::array<std::atomic<const Entry*>, 509> buckets;
  std::atomic<const Entry*>& bucket = buckets[address % buckets.size()];
  for (const Entry* entry = bucket; entry != nullptr; entry = entry->next) {
    if (entry->address == address) return entry->op;
  }
  auto* const fresh = new Entry{address, OpInSymbol(TtnnSymbolAt(address - 1)), bucket};
  while (!bucket.compare_exchange_weak(fresh->next, fresh)) {
  }
  return fresh->op;
}

}  // namespace

std::string_view RunningOp() {
  const NativeStack stack;
  for (const uintptr_t address : stack.addresses()) {
    if (const std::string_view op = OpAt(address); !op.empty()) return op;
  }
  return {};
}

}  // namespace ttmem::tracker
