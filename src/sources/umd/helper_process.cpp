#include "sources/umd/helper_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.h"
#include "base/subprocess.h"
#include "sources/driver/sampler.h"

namespace ttmem {
namespace {

constexpr const char* kHelperSource =
#include "helper_source.inc"
    ;
constexpr size_t kPipeBytes = 64 << 10, kLongestLine = 4096;

}  // namespace

HelperProcess::HelperProcess(const std::string& python, const Gateway& gateway, Nanos interval) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw SystemError("cannot make a pipe for the telemetry helper");
  replies_.Reset(ends[0]);
  const Fd write_end(ends[1]);
  fcntl(replies_.get(), F_SETFL, O_NONBLOCK);
  // Its own session matters: Ctrl-Z must not stop it while it holds the lock that jobs need for remote I/O.
  pid_ = Spawn({python, "-", std::string(kHelperMark), fmt::format("{:x}", gateway.remote_unique_id),
                fmt::format("{}", Seconds(interval))},
               {.input = kHelperSource,
                .output = write_end.get(),
                .variables = {"TT_VISIBLE_DEVICES=" + gateway.pci_address}});
}

HelperProcess::~HelperProcess() {
  kill(-pid_, SIGKILL);
  // A process inside the driver can outlast SIGKILL for as long as a reset takes.
  StartDetached([pid = pid_] { waitpid(pid, nullptr, 0); });
}

std::vector<std::string> HelperProcess::ReadLines() {
  std::vector<std::string> lines;
  char buffer[4096];
  for (size_t total = 0; total <= kPipeBytes;) {
    const ssize_t size = read(replies_.get(), buffer, sizeof buffer);
    ended_ = size == 0;
    if (size <= 0) break;
    total += size;
    for (const char c : std::string_view(buffer, size)) {
      if (c == '\n') {
        lines.push_back(std::exchange(partial_line_, {}));
      } else if (partial_line_.size() < kLongestLine) {
        partial_line_ += c;
      }
    }
  }
  return lines;
}

}  // namespace ttmem
