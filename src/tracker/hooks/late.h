// Starts tracking in a process that has loaded tt-metal already, and may have devices open.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

namespace ttmem::tracker {

namespace internal {
enum class Start : uint8_t { kWithTheJob, kAdopting, kLate };
inline constinit std::atomic<Start> start{Start::kWithTheJob};
}  // namespace internal

// Whether the job ran without the tracker at first. A call that was under way then has passed some hooks by.
inline bool CameLate() { return internal::start.load() != internal::Start::kWithTheJob; }
// The hooks are in place, but a list that they do not know may be about to be adopted.
inline bool Adopting() { return internal::start.load() == internal::Start::kAdopting; }

// For a hook that is about to open or close something: waits until no other thread is adopting.
void AwaitAdoption() noexcept;

// For what only a tracker that was there from the start could know. It is expected, so nothing is printed.
[[gnu::cold, gnu::noinline]] void NoteFromBefore(uint32_t missing) noexcept;
// The job has launched a program that was laid out before the hooks went in.
[[gnu::cold, gnu::noinline]] void NoteOlderProgram() noexcept;

struct LateStart {
  std::string ledger;   // Its path, if the process is tracked now.
  std::string problem;  // Otherwise, why not.
};

// Any thread may call it, any number of times. It first waits for a safe moment, and then changes nothing
// unless `still_wanted`. Python may end the thread while it waits, so no caller may be noexcept.
LateStart StartLate(const std::function<bool()>& still_wanted);

}  // namespace ttmem::tracker
