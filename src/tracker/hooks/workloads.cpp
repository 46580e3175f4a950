#include "tracker/hooks/workloads.h"

#include <list>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

struct Left {
  const void* mesh;
  Errand errand;
  std::function<void()> work;
};

// The meshes for which a thread waits. Every launch comes this way, so it takes no lock: if two meshes meet
// in a place, a record gets the stack of the pool's thread.
constinit std::array<std::atomic<const void*>, 256> awaited{};
constinit std::atomic<size_t> left_count{0};

std::atomic<const void*>& PlaceOf(const void* mesh) { return awaited[HashOf(mesh) % awaited.size()]; }

std::list<Left>& AllLeft() {  // Needs the lock.
  static auto* const left = new std::list<Left>;
  return *left;
}

[[gnu::cold, gnu::noinline]] void RunErrands(const void* mesh) noexcept {
  std::list<Left> own;
  {
    const auto lock = LockRegistry();
    std::list<Left>& all = AllLeft();
    for (auto next = all.begin(); next != all.end();) {
      if (const auto each = next++; each->mesh == mesh) own.splice(own.end(), all, each);
    }
    left_count = all.size();
  }
  bool failed = false;
  for (const Left& left : own) {
    if (left.errand != Errand::kFailure || !std::exchange(failed, true)) Quietly(left.work);
  }
}

class Waiting {
 public:
  explicit Waiting(const void* mesh) : mesh_(mesh) {
    now_.in_workload = true;
    PlaceOf(mesh).store(mesh, std::memory_order_relaxed);
  }
  Waiting(const Waiting&) = delete;
  ~Waiting() {
    PlaceOf(mesh_).store(nullptr, std::memory_order_relaxed);
    now_.in_workload = false;
    if (left_count.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      RunErrands(mesh_);
    }
  }

 private:
  Doing& now_ = doing;
  const void* mesh_;
};

}  // namespace

bool IsAwaited(const void* mesh) noexcept { return PlaceOf(mesh).load(std::memory_order_relaxed) == mesh; }

void OnCallingThread(const void* mesh, Errand errand, std::function<void()> work) {
  if (!IsAwaited(mesh) || (doing.in_workload && errand != Errand::kFailure)) return work();
  const auto lock = LockRegistry();
  AllLeft().push_back({mesh, errand, std::move(work)});
  left_count = AllLeft().size();
}

TTMEM_HOT_HOOK(CompileWorkload, void, (void* workload, void* mesh)) {
  const Waiting waiting(mesh);
  TTMEM_REAL(CompileWorkload)(workload, mesh);
}

}  // namespace ttmem::tracker
