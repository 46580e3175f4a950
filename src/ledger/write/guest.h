// Manners for code that runs in someone else's process.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <initializer_list>
#include <string_view>

#include "base/clock.h"

namespace ttmem::ledger {

// Around system calls: keeps the job's errno, and puts off a pthread_cancel, which could not unwind through
// noexcept.
class Discreet {
 public:
  Discreet() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Discreet(const Discreet&) = delete;
  ~Discreet() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// Where and when this code was loaded. A forked child has its parent's answers.
std::string_view FirstFolder();
Nanos LoadedUnix();

// Writes "ttmem: " and the parts as one line on stderr, and survives a closed pipe there.
void Warn(std::initializer_list<std::string_view> parts) noexcept;

}  // namespace ttmem::ledger
