// Turns where the calling thread is, and what a hook knows, into facts of the ledger.
#pragma once

#include "ledger/writer.h"

namespace ttmem::tracker {

// Where the job's own code is. None of it can change while a thread is in a call that has let go of the GIL.
struct Place {
  uint64_t stack = 0;  // A hash of the Python stack and of the writer.
  ledger::StringId module = 0, scope = 0;
  bool python = false;  // It has Python frames, and they are to be recorded.
  bool operator==(const Place&) const = default;
};
// One that was seen before costs a walk over its frames and a few look-ups, with no lock.
Place FindPlace(ledger::Writer& writer) noexcept;

struct TensorFacts {
  std::span<const uint32_t> shape, padded_shape;
  ledger::TensorTraits traits;
  ledger::Placement placement = ledger::Placement::kUnknown;
};

// The text of its kTensor node; 0 if there is no room.
ledger::StringId InternShapes(ledger::Writer& writer, const TensorFacts& tensor);

// What a hook knows of a buffer, a launch or a failure.
struct Details {
  ledger::Role role = ledger::Role::kUnknown;
  bool top_down = false;
  // Not 0 if an op may be running. It stands for the op in the cache, so it must differ between ops.
  uintptr_t op_mark = 0;
  const TensorFacts* tensor = nullptr;
  bool operator==(const Details&) const = default;
};

// The stack is Python's; the native one if there is none; both with TTMEM_NATIVE=1; and neither with
// TTMEM_SITES=0.
ledger::FactsId CaptureFacts(ledger::Writer& writer, const Place& place, const Details& details) noexcept;
inline ledger::FactsId CaptureFacts(ledger::Writer& writer) noexcept {
  return CaptureFacts(writer, FindPlace(writer), {});
}

}  // namespace ttmem::tracker
