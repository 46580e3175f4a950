// Hooks that tell what a buffer is for.
//
// An op makes its outputs, asks for the program cache, builds its program if the cache lacks it, and loads
// that program's binaries. What it allocates after asking is therefore the cached program's.
#include <unwind.h>

#include <algorithm>

#include "tracker/guest/native_stack.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {

using ledger::Role;

struct SharedPointer {
  ~SharedPointer() {}  // NOLINT(modernize-use-equals-default): so that it is returned in place.
  void *object, *owner;
};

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

[[gnu::cold, gnu::noinline]] Role RoleOfNoTensor() noexcept {
  static const bool known = Lacks(Feature::kRoles).empty();
  return known ? Role::kOther : Role::kUnknown;
}

}  // namespace

Role RoleNow(Doing& now) noexcept {
  if (now.role == Role::kProgramCache || now.role == Role::kTrace) return now.role;
  if (now.builder != 0 && IsBuilding(now)) [[unlikely]] {
    return Role::kProgramCache;
  }
  return now.role == Role::kTensor ? now.role : RoleOfNoTensor();
}

TTMEM_HOT_HOOK(AllocateTensor, SharedPointer, (void* mesh, const void* spec)) {
  const Scoped role(doing.role, Role::kTensor);
  return TTMEM_REAL(AllocateTensor)(mesh, spec);
}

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
