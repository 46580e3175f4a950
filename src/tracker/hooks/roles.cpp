// Hooks that tell what a buffer is for, and which op makes it.
//
// An op makes its outputs, asks for the program cache, builds its program if the cache lacks it, and loads
// that program's binaries. What it allocates after asking is therefore the cached program's.
#include <unwind.h>

#include <algorithm>

#include "tracker/guest/native_stack.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {

using ledger::Role;

namespace {

// Not all who ask for the cache go on to launch, so the stack must show that the asker is still running.
[[gnu::cold, gnu::noinline]] bool IsBuilding(Doing& now) noexcept {
  const auto function_of = [](uintptr_t address) {
    return _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(address));
  };
  const NativeStack stack;
  const void* const builder = function_of(now.builder);
  if (builder != nullptr && std::ranges::count(stack.addresses(), builder, function_of) > 0) return true;
  now.builder = 0;
  return false;
}

}  // namespace

Role RoleNow(Doing& now) noexcept {
  if (now.role == Role::kProgramCache || now.role == Role::kTrace) return now.role;
  if (now.builder != 0 && IsBuilding(now)) [[unlikely]] {
    return Role::kProgramCache;
  }
  if (now.role == Role::kTensor) return now.role;
  // Until a thread has been seen to begin an op, it may be in one that began before the hooks went in.
  if (now.device == nullptr && CameLate()) return Role::kUnknown;
  return Has<Feature::kRoles>() ? Role::kOther : Role::kUnknown;
}

TTMEM_HOT_HOOK(AllocateTensor, InPlace, (void* mesh, const void* spec)) {
  Doing& now = doing;
  const Scoped role(now.role, Role::kTensor);
  const Scoped tensor(now.spec, spec);
  return TTMEM_REAL(AllocateTensor)(mesh, spec);
}

#define TTMEM_HOOK_OUTPUTS(name)                                                              \
  TTMEM_HOT_HOOK(name, InPlace, (const void* spec, void* mesh, void* topology)) {             \
    const Scoped op(doing.op_mark, reinterpret_cast<uintptr_t>(__builtin_return_address(0))); \
    return TTMEM_REAL(name)(spec, mesh, topology);                                            \
  }
TTMEM_HOOK_OUTPUTS(MakeOutput)
TTMEM_HOOK_OUTPUTS(MakeOutput75)
TTMEM_HOOK_OUTPUTS(MakeOutput66)

TTMEM_HOT_HOOK(ProgramCache, void*, (void* mesh)) {
  Doing& now = doing;
  now.builder = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  now.device = mesh;
  return TTMEM_REAL(ProgramCache)(mesh);
}

TTMEM_HOT_HOOK(LoadBinaries, void, (void* workload, void* queue)) {
  Doing& now = doing;
  now.builder = 0;
  const Scoped role(now.role, Role::kProgramCache);
  TTMEM_REAL(LoadBinaries)(workload, queue);
}

}  // namespace ttmem::tracker
