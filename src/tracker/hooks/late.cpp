#include "tracker/hooks/late.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <mutex>

#include "ledger/write/guest.h"
#include "tracker/guest/process.h"
#include "tracker/hooks/adoption.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/libraries.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

using internal::Start;

// Held while the hooks go in and the pools are adopted. An opening, a close, a fork and an exit wait for it.
constinit std::mutex gate;
constinit thread_local bool holds_gate = false;

// The first definition among the libraries that all code sees.
template <typename Function = void>
Function* Global(const char* name) {
  static void* const program = dlopen(nullptr, RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(program, name));
}

// ttnn opens devices with the GIL held, and Python cannot begin to exit without it. So while we have it,
// neither is half done. A close lets go of it, and so waits at our hooks instead.
class GilIfAny {
 public:
  GilIfAny() {
    auto* const is_running = Global<int()>("Py_IsInitialized");
    if (is_running != nullptr && is_running() != 0) state_ = Global<int()>("PyGILState_Ensure")();
    // Python says that it is not running from the moment when it begins to exit.
    exiting_ = is_running != nullptr && !state_ && Global<void*()>("PyInterpreterState_Main")() != nullptr;
    dlerror();
  }
  GilIfAny(const GilIfAny&) = delete;
  ~GilIfAny() {
    if (state_) Global<void(int)>("PyGILState_Release")(*state_);
  }

  bool exiting() const { return exiting_; }

 private:
  std::optional<int> state_;
  bool exiting_ = false;
};

// Libraries that load from now on find the hooks first, and Python finds the functions of ttmem/profile.h.
void* MakeGlobal() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&MakeGlobal), &self);
  return dlopen(self.dli_fname, RTLD_NOLOAD | RTLD_NOW | RTLD_GLOBAL);
}

// Another library's hook stays, since to pass it by would change the job.
bool InstallHooks(void* self) {
  std::vector<Binding> lists, all;
  for (size_t i = 0; i < kSymbols.size(); ++i) {
    const char* const name = kSymbols[i].mangled;
    void* const hook = kSymbols[i].use == Use::kHooked ? dlsym(self, name) : nullptr;
    void* const real = hook ? reinterpret_cast<void*>(Real<void()>(static_cast<Symbol>(i))) : nullptr;
    if (real == nullptr || (Global(name) != hook && Global(name) != real)) continue;
    all.push_back({name, hook});
    if (std::string_view(name).find("FreeListOpt") != std::string_view::npos) lists.push_back({name, hook});
  }
  // The hooks around a list's count on having those of the list within them.
  return RebindEverywhere(lists) && RebindEverywhere(all);
}

// A child is forked, and the runtime's objects are destroyed, before or after an adoption. These handlers run
// before those that were registered earlier, whose locks an adoption takes.
void GuardForkAndExit() {
  (void)LockRegistry();
  pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { gate.unlock(); });
  std::atexit(AwaitAdoption);
}

LateStart Tracked() {
  const ledger::Writer* const writer = Ledger();
  if (writer != nullptr) return {writer->path(), ""};
  return {"",
          "its ledger could not be made in the folder that its TTMEM_DIR names, or in /dev/shm; its "
          "standard error has the cause"};
}

// Two copies of the tracker would each count every buffer.
LateStart AskOtherCopy() {
  auto* const attach = Global<const char*()>("ttmem_attach_self");
  if (const char* const problem = attach ? attach() : nullptr) return {"", problem};
  const char* const id = Global<const char*()>("ttmem_job_id")();
  return id ? LateStart{id, ""} : LateStart{"", "it has another copy of the tracker, which has no ledger"};
}

LateStart Adopt() {
  const ledger::Discreet discreet;
  if (const std::string_view lacking = Lacks(Feature::kBuffers); !lacking.empty())
    return {"", "its tt-metal release lacks " + std::string(lacking)};
  if (const std::string_view lacking = Lacks(Feature::kLateStart); !lacking.empty())
    return {"", "its tt-metal release lacks " + std::string(lacking) + ", so it must start with the tracker"};
  if (Ledger() == nullptr || !Tracking()) return Tracked();
  static std::once_flag guarded;
  std::call_once(guarded, GuardForkAndExit);

  const std::lock_guard closed(gate);
  if (CameLate()) return Tracked();
  holds_gate = true;
  internal::start = Start::kAdopting;
  bool adopted = false;
  Quietly([&] {
    if (!InstallHooks(MakeGlobal())) return;
    AdoptOpenDevices();
    adopted = true;
  });
  internal::start = Start::kLate;
  holds_gate = false;
  dlerror();
  if (!adopted)
    Doubt(ledger::kAllUncounted | ledger::kMissingStart, "the pools that were open could not all be adopted");
  return Tracked();
}

}  // namespace

void AwaitAdoption() noexcept {
  if (Adopting() && !holds_gate) const std::lock_guard passing(gate);
}

[[gnu::noinline]] void NoteFromBefore(uint32_t missing) noexcept {
  if (ledger::Writer* const writer = Ledger()) writer->AddNotice(missing, "");
}

// A trace that takes it in will write where we cannot tell.
[[gnu::noinline]] void NoteOlderProgram() noexcept {
  NoteFromBefore(ledger::kMissingLaunches | ledger::kMissingProgramBuffers |
                 (Capturing() ? ledger::kMissingTraces : 0U));
}

LateStart StartLate(const std::function<bool()>& still_wanted) {
  if (!GetSettings().enabled) return {"", "it has switched tracking off, with TT_ALLOC_TRACKING_ENABLED=0"};
  const GilIfAny gil;
  if (gil.exiting()) return {"", "it is exiting"};
  if (!still_wanted()) return {"", "the request was withdrawn"};
  if (void* const first = Global("ttmem_job_id"); first != nullptr && !IsOurs(first)) return AskOtherCopy();
  const bool hooked = !CameLate() && RuntimeCallsUs();
  return hooked ? Tracked() : Adopt();
}

}  // namespace ttmem::tracker
