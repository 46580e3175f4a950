// The two ways into a job that has loaded tt-metal already. Only ttmem's own command and package use them.
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracker/hooks/late.h"
#include "tracker/mailbox.h"

using namespace ttmem::tracker;

// For ttmem.enable(). Null if the process is tracked now; otherwise why not, until this thread's next call.
extern "C" __attribute__((visibility("default"))) const char* ttmem_attach_self() try {
  static thread_local std::array<char, 256> problem;
  problem = {};
  const size_t size = StartLate([] { return true; }).problem.copy(problem.data(), problem.size() - 1);
  return size != 0 ? problem.data() : nullptr;
} catch (const std::bad_alloc&) {
  return "it has run out of host memory";
}

// For the thread that `ttmem attach` has started.
extern "C" __attribute__((visibility("default"))) void ttmem_attach_serve(int fd) try {
  const LateStart result = StartLate([fd] {
    struct stat status{};
    return flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 && status.st_size != 0;
  });
  const std::string answer = result.problem.empty() ? mailbox::kAccepted + result.ledger : result.problem;
  // If it cannot be written, the command gives up at its timeout.
  [[maybe_unused]] const ssize_t written =
      pwrite(fd, answer.c_str(), answer.size() + 1, sizeof(mailbox::Request));
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): likewise.
}
