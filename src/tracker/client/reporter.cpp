#include "tracker/client/reporter.h"

#include <memory>
#include <string>

#include "tracker/guest/process.h"

namespace ttmem::tracker {

Reporter* Reporter::Current() {
  static std::atomic<Reporter*> current;
  ledger::Writer* writer = Ledger();
  if (writer == nullptr) return nullptr;
  Reporter* known = current.load(std::memory_order_acquire);
  if (known != nullptr && &known->writer_ == writer) return known;

  // The first call, or the first after a fork. The parent's is abandoned, since its locks may be held.
  std::unique_ptr<Reporter> made(new Reporter(*writer));
  return current.compare_exchange_strong(known, made.get()) ? made.release() : known;
}

ReportedDevice& Reporter::Device(ledger::ChipNumber number) {
  ReportedDevice* known = devices_[number].load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto made = std::make_unique<ReportedDevice>(writer_, number);
  return *(devices_[number].compare_exchange_strong(known, made.get()) ? made.release() : known);
}

ttmem_result ReportedDevice::Identify(uint64_t unique_id) {
  const std::lock_guard lock(mutex_);
  identified_ = true;
  writer_.SetChip({.number = number_, .unique_id = unique_id});
  return TTMEM_OK;
}

ledger::GroupId ReportedDevice::Group() {
  if (group_ != 0) return group_;
  if (!identified_) writer_.SetChip({.number = number_});
  return group_ = writer_.AddGroup({&number_, 1});
}

ledger::PoolId ReportedDevice::Pool(ledger::PoolKind kind) {
  std::atomic<ledger::PoolId>& pool = pools_[static_cast<size_t>(kind)];
  if (const ledger::PoolId open = pool.load(std::memory_order_acquire)) return open;
  const std::lock_guard lock(mutex_);
  if (pool == 0) pool = writer_.OpenPool({.group = Group(), .kind = kind, .opaque = true});
  return pool;
}

ledger::PoolId ReportedDevice::PoolHolding(uint64_t id) {
  ledger::Buffer latest;
  for (const ledger::PoolId pool : pools_) {
    const auto buffer = pool != 0 ? writer_.Find(pool, id) : std::nullopt;
    if (buffer && buffer->time >= latest.time) latest = *buffer;
  }
  return latest.pool;
}

ttmem_result ReportedDevice::Allocate(ledger::PoolKind kind, uint64_t id, uint64_t size,
                                      ledger::FactsId facts) {
  const ledger::PoolId pool = Pool(kind);
  writer_.Allocate(pool, id, size, size, facts);
  return pool != 0 ? TTMEM_OK : TTMEM_NO_ROOM;
}

ttmem_result ReportedDevice::Free(uint64_t id) {
  // An unknown id still goes to the ledger, which counts it.
  const ledger::PoolId pool = PoolHolding(id);
  return writer_.Free(pool != 0 ? pool : Pool(ledger::PoolKind::kDram), id) ? TTMEM_OK : TTMEM_NOT_FOUND;
}

ttmem_result ReportedDevice::SetLabel(uint64_t id, const char* label) {
  if (label == nullptr) return TTMEM_INVALID_ARGUMENT;
  return writer_.Describe(PoolHolding(id), id, ledger::NodeKind::kLabel, label) ? TTMEM_OK : TTMEM_NOT_FOUND;
}

ttmem_result ReportedDevice::GetLabel(uint64_t id, const char** label) {
  if (label == nullptr) return TTMEM_INVALID_ARGUMENT;
  const auto text = writer_.Label(PoolHolding(id), id);
  if (!text) return TTMEM_NOT_FOUND;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a ledger's strings end in a NUL.
  *label = text->empty() ? "" : text->data();
  return TTMEM_OK;
}

ttmem_result ReportedDevice::AddCircularBuffer(uint64_t id, uint64_t size, ledger::FactsId facts) {
  Pool(ledger::PoolKind::kL1);  // Readers place program buffers by the L1 pool of their group.
  const std::lock_guard lock(mutex_);
  uint64_t& known_size = circular_buffers_[id];
  circular_bytes_ += size - known_size;
  known_size = size;
  writer_.SetProgramBuffers(Group(), {.bytes = circular_bytes_, .facts = facts});
  return TTMEM_OK;
}

ttmem_result ReportedDevice::RemoveCircularBuffer(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto removed = circular_buffers_.extract(id);
  if (!removed) return TTMEM_NOT_FOUND;
  circular_bytes_ -= removed.mapped();
  writer_.SetProgramBuffers(Group(), {.bytes = circular_bytes_});
  return TTMEM_OK;
}

ttmem_result ReportedDevice::LoadKernel(ledger::KernelType type, uint64_t id, uint64_t size,
                                        ledger::FactsId facts) {
  const std::string name = "kernel " + std::to_string(id);
  const std::lock_guard lock(mutex_);
  Group();  // So that the chip is listed, even if it gets no buffer.
  ledger::KernelId& kernel = kernels_[id];
  if (kernel != 0) writer_.UnloadKernel(kernel);
  kernel =
      writer_.LoadKernel({.name = name, .bytes = size, .type = type, .chips = {&number_, 1}, .facts = facts});
  return kernel != 0 ? TTMEM_OK : TTMEM_NO_ROOM;
}

ttmem_result ReportedDevice::UnloadKernel(uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto removed = kernels_.extract(id);
  if (!removed) return TTMEM_NOT_FOUND;
  writer_.UnloadKernel(removed.mapped());
  return TTMEM_OK;
}

}  // namespace ttmem::tracker
