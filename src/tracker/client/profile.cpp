// The functions of ttmem/profile.h.
#include "ttmem/profile.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"

using namespace ttmem;
using namespace ttmem::tracker;

struct ttmem_window {
  ledger::Writer* writer;
  int number;
  std::vector<uint64_t> start;  // Bytes per bank, by pool. Pools that open later start at 0.
};

namespace {

ttmem_measured& Of(ttmem_measurement& measurement, ledger::PoolKind kind) {
  if (kind == ledger::PoolKind::kDram) return measurement.dram;
  if (kind == ledger::PoolKind::kL1) return measurement.l1;
  return kind == ledger::PoolKind::kL1Small ? measurement.l1_small : measurement.trace;
}

ttmem_measurement Read(const ttmem_window& window) {
  ledger::Writer& writer = *window.writer;
  ttmem_measurement measurement{};
  for (ledger::PoolId pool = 1; pool <= writer.pool_count(); ++pool) {
    const auto shape = writer.Shape(pool);
    if (!shape) continue;
    const uint64_t start = pool < window.start.size() ? window.start[pool] : 0;
    const uint64_t end = std::max(writer.Used(pool), start);
    const uint64_t peak = std::max(writer.WindowPeak(window.number, pool), end);
    ttmem_measured& measured = Of(measurement, shape->kind);
    measured.start_bytes = std::max(measured.start_bytes, start * shape->banks);
    measured.peak_bytes = std::max(measured.peak_bytes, peak * shape->banks);
    measured.left_bytes = std::max(measured.left_bytes, (end - start) * shape->banks);
  }
  return measurement;
}

}  // namespace

const char* ttmem_job_id() {
  const ledger::Writer* writer = Ledger();
  return writer != nullptr ? writer->path().c_str() + (writer->path().rfind('/') + 1) : nullptr;
}

uint32_t ttmem_scope_enter(const char* name) {
  ledger::Writer* writer = Ledger();
  return writer != nullptr ? EnterScope(*writer, writer->Intern(name != nullptr ? name : "")) : 0;
}

void ttmem_scope_leave(uint32_t token) {
  if (ledger::Writer* writer = ledger::Writer::Existing()) LeaveScope(*writer, token);
}

ttmem_window* ttmem_measure_begin() {
  ledger::Writer* writer = Ledger();
  if (writer == nullptr) return nullptr;
  ttmem_window* opened = nullptr;
  Quietly([&] {
    auto window = std::make_unique<ttmem_window>();
    window->writer = writer;
    window->start.resize(writer->pool_count() + 1);
    const auto number = writer->OpenWindow();
    if (!number) return;
    window->number = *number;
    for (ledger::PoolId pool = 1; pool < window->start.size(); ++pool)
      window->start[pool] = writer->Used(pool);
    opened = window.release();
  });
  return opened;
}

int ttmem_measure_end(ttmem_window* window, ttmem_measurement* result) {
  const std::unique_ptr<ttmem_window> owned(window);
  if (window == nullptr || window->writer != ledger::Writer::Existing()) return 0;
  if (result != nullptr) *result = Read(*window);
  window->writer->CloseWindow(window->number);
  return 1;
}
