#include "tracker/hooks/corruptible.h"

#include <dlfcn.h>

#include <atomic>

#include "ledger/write/guest.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

// The job may have imported both by name already, so the wrappers go behind those names.
constexpr const char* kWrap = R"(
import sys

def wrap_scope(cell):
    scope = cell.cell_contents
    def noted(*arguments, **keywords):
        note("enter")
        try:
            yield from scope(*arguments, **keywords)
        finally:
            note("leave")
    cell.cell_contents = noted

def wrap_mark(owner, name):
    mark = getattr(owner, name)
    def noted(tensor):
        try:
            note(tensor.memory_config().buffer_type.name, tensor.buffer_address())
        except Exception:
            pass  # It has no buffer on a device, and ttnn decides whether that is an error.
        return mark(tensor)
    setattr(owner, name, staticmethod(noted) if isinstance(owner, type) else noted)

if tools := sys.modules.get("ttnn.tools.trace_allocation_tracker"):
    wrap_scope(tools.corruptible_allocation_scope.__closure__[0])
    wrap_mark(tools.TraceAllocationTracker, "acknowledge_corruptible")
elif ttnn := sys.modules.get("ttnn"):
    wrap_scope(ttnn.corruptible_allocation_scope.__closure__[0])
    wrap_mark(ttnn, "mark_corruptible")
)";

// Each of these is in CPython's stable interface, or has not changed since 3.10.
template <typename Function>
Function* Python(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

void* Note(void* /*self*/, void* arguments) {
  const char* text = nullptr;
  unsigned long long address = 0;
  if (Python<int(void*, const char*, ...)>("PyArg_ParseTuple")(arguments, "s|K", &text, &address) == 0)
    return nullptr;
  const std::string_view word = text;
  if (word == "enter") {
    ++doing.corruptible;
  } else if (word == "leave") {
    if (doing.corruptible > 0) --doing.corruptible;
  } else {
    AcceptCorruption(word == "DRAM" || word == "TRACE", address);
  }
  return Python<void*(const char*, ...)>("Py_BuildValue")("");
}

int Wrap(void* /*unused*/) {
  constexpr int kTakesTuple = 1, kModule = 257;
  static constexpr struct {
    const char* name;
    void* (*function)(void*, void*);
    int flags;
    const char* help;
  } kNote = {"note", Note, kTakesTuple, nullptr};
  auto* const release = Python<void(void*)>("Py_DecRef");
  void* const note = Python<void*(const void*, void*, void*)>("PyCFunction_NewEx")(&kNote, nullptr, nullptr);
  void* const names = Python<void*(const char*, ...)>("Py_BuildValue")("{sN}", "note", note);
  auto* const run = Python<void*(const char*, int, void*, void*, void*)>("PyRun_StringFlags");
  release(names != nullptr ? run(kWrap, kModule, names, names, nullptr) : nullptr);
  release(names);
  Python<void()>("PyErr_Clear")();  // A ttnn that is built otherwise stays as it is.
  return 0;
}

}  // namespace

void HearOfCorruptibleBuffers() noexcept {
  static std::atomic<bool> asked;
  if (!Real<void()>(Symbol::kEnterCorruptible) || asked.exchange(true)) return;
  const ledger::Discreet discreet;
  auto* const is_running = Python<int()>("Py_IsInitialized");
  if (is_running != nullptr && is_running() != 0)
    Python<int(int (*)(void*), void*)>("Py_AddPendingCall")(Wrap, nullptr);
  dlerror();
}

}  // namespace ttmem::tracker
