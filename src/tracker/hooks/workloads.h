// A workload whose programs differ between chips is prepared by a pool of threads, while the job's thread
// waits. Only that one has the stack of the call, so the pool's threads leave their records to it.
#pragma once

#include <functional>

namespace ttmem::tracker {

enum class Errand {
  kRecord,
  kFailure,  // The job gets one exception however many chips refuse, so only the first of these is run.
};

// Whether a thread waits for programs to be prepared for this mesh.
bool IsAwaited(const void* mesh) noexcept;

// Runs `work` now, or on the thread that waits for this one to prepare a program for `mesh`.
[[gnu::cold, gnu::noinline]] void OnCallingThread(const void* mesh, Errand errand,
                                                  std::function<void()> work);

}  // namespace ttmem::tracker
