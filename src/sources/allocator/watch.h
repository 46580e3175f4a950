#pragma once

#include <functional>

#include "sources/allocator/process_reader.h"

namespace ttmem::allocator {

// Looks at one process on a thread of its own. A job can make a read wait for ever, so the thread is never
// joined, and a process that is dear to read is read less often. Any thread may use it.
class Watch {
 public:
  using Look = std::function<Reading(bool insist)>;  // It must own all that it uses.

  explicit Watch(Look look);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Has it look once more, unless the process has had its share of our time.
  void Ask(bool insist);
  // The latest reading, once the look has ended or at the deadline. Its problem is kBlocked if it has not;
  // one that has missed a deadline is not waited for again without `insist`.
  Reading Await(Nanos deadline, bool insist);
  // How long nobody has asked; 0 while it looks.
  Nanos idle() const;
  // How many looks have failed on a process that has the runtime's pools, since the last call.
  uint64_t TakeFailures();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace ttmem::allocator
