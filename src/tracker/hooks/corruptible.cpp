#include "tracker/hooks/corruptible.h"

#include <atomic>

#include "tracker/guest/python_script.h"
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

void Note(std::string_view word, uint64_t address) {
  if (word == "enter") {
    ++doing.corruptible;
  } else if (word == "leave") {
    if (doing.corruptible > 0) --doing.corruptible;
  } else {
    AcceptCorruption(word == "DRAM" || word == "TRACE", address);
  }
}

}  // namespace

void HearOfCorruptibleBuffers() noexcept {
  static constexpr PythonScript kScript{kWrap, Note};  // A ttnn that is built otherwise stays as it is.
  static std::atomic<bool> asked;
  if (Real<void()>(Symbol::kEnterCorruptible) && !asked.exchange(true)) RunSoon(kScript);
}

}  // namespace ttmem::tracker
