// The functions of ttmem/profile.h.
#include "ttmem/profile.h"

#include <memory>

#include "tracker/guest/process.h"
#include "tracker/guest/scopes.h"

using namespace ttmem;
using namespace ttmem::tracker;

struct ttmem_window {
  ledger::Writer* writer;
  int number;
};

namespace {

// Both public structs have a field for each kind, in this order.
template <typename Result>
Result ForEachKind(const ledger::WindowFigures& figures, auto convert) {
  using enum ledger::PoolKind;
  return {convert(figures[kDram]), convert(figures[kL1]), convert(figures[kL1Small]),
          convert(figures[kTrace])};
}

ttmem_measured Measured(const ledger::WindowUse& use) {
  return {use.start_bytes, use.peak_bytes, use.left_bytes};
}
ttmem_checked Checked(const ledger::WindowUse& use) {
  return {use.kept_bytes, use.risen_bytes, use.exact ? 1 : 0};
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

int ttmem_scope_follow(const void* variable) { return FollowScopeVariable(variable) ? 1 : 0; }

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
  return ttmem_measure_end_checked(window, result, nullptr);
}

int ttmem_measure_end_checked(ttmem_window* window, ttmem_measurement* result, ttmem_check* check) {
  const std::unique_ptr<ttmem_window> owned(window);
  if (window == nullptr || window->writer != ledger::Writer::Existing()) return 0;
  const ledger::WindowFigures figures = window->writer->ReadWindow(window->number);
  if (result != nullptr) *result = ForEachKind<ttmem_measurement>(figures, Measured);
  if (check != nullptr) {
    *check = ForEachKind<ttmem_check>(figures, Checked);
    check->hazards = figures.hazards ? static_cast<int64_t>(*figures.hazards) : -1;
    check->l1_margin_bytes_per_core = figures.least_margin;
    check->l1_margin_exact = figures.margin_exact ? 1 : 0;
  }
  window->writer->CloseWindow(window->number);
  return 1;
}
