#include "sources/umd/helper_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "sources/driver/sampler.h"

namespace ttmem {
namespace {

constexpr const char* kHelperSource =
#include "helper_source.inc"
    ;
constexpr size_t kPipeBytes = 64 << 10, kLongestLine = 4096;

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentFor(const Gateway& gateway) {
  std::vector<std::string> variables = {"TT_VISIBLE_DEVICES=" + gateway.pci_address};
  for (char** variable = environ; *variable; ++variable) {
    if (!std::string_view(*variable).starts_with("TT_VISIBLE_DEVICES=")) variables.emplace_back(*variable);
  }
  return variables;
}

}  // namespace

HelperProcess::HelperProcess(const std::string& python, const Gateway& gateway, Nanos interval) {
  const Fd source(memfd_create("helper.py", MFD_CLOEXEC));
  int ends[2];
  if (!source || !WriteAll(source.get(), kHelperSource) || lseek(source.get(), 0, SEEK_SET) != 0 ||
      pipe2(ends, O_CLOEXEC) != 0) {
    throw SystemError("cannot prepare the telemetry helper");
  }
  replies_.Reset(ends[0]);
  const Fd write_end(ends[1]);
  fcntl(replies_.get(), F_SETFL, O_NONBLOCK);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, source.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, write_end.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // A session of its own: Ctrl-Z must not stop it while it holds the lock that jobs need for remote I/O.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = {python, "-", std::string(kHelperMark),
                                        fmt::format("{:x}", gateway.remote_unique_id),
                                        fmt::format("{}", Seconds(interval))};
  std::vector<std::string> environment = EnvironmentFor(gateway);
  const int error = posix_spawnp(&pid_, python.c_str(), &actions, &attributes, Pointers(arguments).data(),
                                 Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    errno = error;
    throw SystemError("cannot run " + python);
  }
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
