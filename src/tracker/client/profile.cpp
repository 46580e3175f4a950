// The functions of ttmem/profile.h.
#include "ttmem/profile.h"

#include <memory>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"

using namespace ttmem;
using namespace ttmem::tracker;

struct ttmem_window {
  ledger::Writer* writer;
  int number;
};

namespace {

ttmem_measurement Read(const ttmem_window& window) {
  const ledger::WindowFigures figures = window.writer->ReadWindow(window.number);
  const auto of = [&](ledger::PoolKind kind) {
    return ttmem_measured{figures[kind].start_bytes, figures[kind].peak_bytes, figures[kind].left_bytes};
  };
  using enum ledger::PoolKind;
  return {of(kDram), of(kL1), of(kL1Small), of(kTrace)};
}

}  // namespace

const char* ttmem_job_id() {
  const ledger::Writer* writer = Ledger();
  return writer != nullptr ? writer->path().c_str() + (writer->path().rfind('/') + 1) : nullptr;
}

uint32_t ttmem_scope_enter(const char* name) {
  ledger::Writer* writer = Ledger();
  return writer != nullptr ? EnterScope(*writer, writer->InternFactText(name != nullptr ? name : "")) : 0;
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
    const auto number = writer->OpenWindow();
    if (!number) return;
    window->number = *number;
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
