// Follows one call of a ttnn function from the job's code, to tell its temporaries and its inputs.
#pragma once

#include <array>

#include "tracker/guest/sites.h"

namespace ttmem::tracker {

// Each thread has one. ttnn lets go of the GIL for the length of most calls, which tells where they begin and
// end. One that keeps the GIL has ended once the Python stack has changed, or ttnn has made a Python object,
// as it must to hand a tensor back.
class Call {
 public:
  static Call& OfThisThread() noexcept;

  // Costs nothing after the first time in a call that has let go of the GIL.
  const Place& PlaceNow(ledger::Writer& writer) noexcept;

  // These three follow PlaceNow().
  void NoteTensor(ledger::PoolId pool, ledger::PoolKind kind, uint64_t address, uint64_t bytes) noexcept;
  void NoteLaunch(ledger::OpId op) noexcept;
  // A call that fails hands nothing back, so this makes all its live tensors temporaries. Gives the addresses
  // of its inputs in that kind of memory.
  std::vector<uint64_t> NoteFailure(ledger::PoolKind kind);

  // Before the ledger hears of the free.
  void NoteFree(const ledger::Writer& writer, ledger::PoolId pool, uint64_t address) noexcept {
    if (made_count_ != 0 && writer_ == &writer) Release(pool, address);
  }
  bool HasTensors() const { return made_count_ != 0; }
  // If the call made the buffer at this address, it is this tensor from now on. False if it did not.
  bool NoteView(bool in_dram, uint64_t address, const TensorFacts& tensor);
  // Ops ask about each input several times.
  bool IsNewInput(const void* tensor) noexcept;
  void NoteInput(bool in_dram, uint64_t address) noexcept;

  void NoteGil(bool released) noexcept;
  void NoteNewObject() noexcept;
  // The call runs Python code again, so its place must be looked at anew.
  void NoteCallback() noexcept { sealed_ = placed_ = false; }

 private:
  static constexpr uint32_t kRoom = 64;  // Beyond it, the oldest of each list are forgotten.

  struct Made {
    uint64_t address, bytes;
    ledger::PoolId pool;
    uint32_t first_launch;
    ledger::PoolKind kind;
    bool temporary;
  };
  struct Launch {
    ledger::OpId op;
    std::array<uint64_t, 2> temporaries;  // In DRAM and L1.
  };

  [[gnu::noinline]] void Release(ledger::PoolId pool, uint64_t address) noexcept;
  [[gnu::noinline]] void SetRole(Made& made, bool temporary) noexcept;
  void Finish() noexcept;
  void ForgetInputs() noexcept;

  ledger::Writer* writer_ = nullptr;
  Place place_;
  bool sealed_ = false, placed_ = false, failed_ = false;
  bool sees_objects_ = false;
  uint32_t made_count_ = 0, launch_count_ = 0, input_count_ = 0;
  std::array<const void*, 2> last_inputs_{};
  std::array<uint64_t, kRoom> inputs_{};  // Twice the address, and 1 more in DRAM.
  std::array<Made, kRoom> made_{};
  std::array<Launch, kRoom> launches_{};
};

// From now on the tracker sees ttnn let go of the GIL, take it again, and make objects.
[[gnu::cold, gnu::noinline]] void HearOfCalls() noexcept;

}  // namespace ttmem::tracker
