// The few instructions that `ttmem attach` has one of a job's threads run. Like a signal handler, they save
// all that they change and go back by themselves, so gdb has left before they begin, and nobody needs to
// stay.
//
// All that they do is start a thread. That one waits for a request (tracker/mailbox.h) and loads the tracker,
// so it can wait for the loader's lock while the job runs on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/attach/running_job.h"

namespace ttmem::attach {

struct Starter {
  std::vector<uint64_t> words;
  // Offsets in bytes: where the thread is sent, and the word that must hold the address that it came from.
  size_t entry = 0, came_from = 0;
};

// The names of the thread's two files begin so, and end in the id that it was given.
inline constexpr const char* kMailboxName = "ttmem-mailbox-";
inline constexpr const char* kCopyName = "libtt_alloc_tracker.so-";

// `id` is a RandomId(). Throws an Error.
Starter MakeStarter(const RunningJob& job, const std::string& id);

}  // namespace ttmem::attach
