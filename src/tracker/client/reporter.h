// What the client API keeps for one ledger.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "ledger/writer.h"
#include "ttmem/client.h"

namespace ttmem::tracker {

// The memory that a program reports for one device. Buffers take no lock here once their pool exists.
class ReportedDevice {
 public:
  ReportedDevice(ledger::Writer& writer, ledger::ChipNumber number) : writer_(writer), number_(number) {}

  ttmem_result Identify(uint64_t unique_id);

  ttmem_result Allocate(ledger::PoolKind kind, uint64_t id, uint64_t size, ledger::FactsId facts);
  ttmem_result Free(uint64_t id);
  ttmem_result SetLabel(uint64_t id, const char* label);
  ttmem_result GetLabel(uint64_t id, const char** label);

  ttmem_result AddCircularBuffer(uint64_t id, uint64_t size, ledger::FactsId facts);
  ttmem_result RemoveCircularBuffer(uint64_t id);

  ttmem_result LoadKernel(ledger::KernelType type, uint64_t id, uint64_t size, ledger::FactsId facts);
  ttmem_result UnloadKernel(uint64_t id);

 private:
  ledger::GroupId Group();  // Needs the lock.
  ledger::PoolId Pool(ledger::PoolKind kind);
  // The pool of the latest live buffer with this id; 0 if there is none.
  ledger::PoolId PoolHolding(uint64_t id);

  ledger::Writer& writer_;
  const ledger::ChipNumber number_;
  std::array<std::atomic<ledger::PoolId>, 4> pools_{};  // By kind; 0 until first used.

  std::mutex mutex_;  // Guards what follows, and the opening of pools.
  bool identified_ = false;
  ledger::GroupId group_ = 0;
  std::unordered_map<uint64_t, uint64_t> circular_buffers_;  // Their sizes, by id.
  uint64_t circular_bytes_ = 0;
  std::unordered_map<uint64_t, ledger::KernelId> kernels_;
};

class Reporter {
 public:
  // The one of this process; null if it can have no ledger. Never destroyed: threads may report during
  // exit().
  static Reporter* Current();

  ledger::Writer& writer() const { return writer_; }
  ReportedDevice& Device(ledger::ChipNumber number);

 private:
  explicit Reporter(ledger::Writer& writer) : writer_(writer) {}

  ledger::Writer& writer_;
  std::array<std::atomic<ReportedDevice*>, TTMEM_MAX_DEVICES> devices_{};
};

}  // namespace ttmem::tracker
