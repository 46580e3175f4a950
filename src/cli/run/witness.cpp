#include "cli/run/witness.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "base/files.h"

namespace ttmem {
namespace {

void End(pid_t pid) {
  if (pid == 0) return;
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
}

}  // namespace

uint64_t PendingSignals(pid_t pid) {
  constexpr std::string_view kField = "\nShdPnd:";
  const std::string status = ReadFile("/proc/" + std::to_string(pid) + "/status").value_or("");
  const size_t field = status.find(kField);
  return field == std::string::npos ? 0 : std::strtoull(&status[field + kField.size()], nullptr, 16);
}

Witness::~Witness() { End(pid_); }

// A pending signal cannot be cleared from outside, so a new witness takes over before the old one is read.
uint64_t Witness::TakeSignals() {
  const pid_t old = std::exchange(pid_, 0);
  const Fd old_input = std::move(input_);
  Start();
  const uint64_t signals = old != 0 ? PendingSignals(old) : 0;
  End(old);
  return signals;
}

// Unlike the programs of Spawn(), it must keep our process group and our blocked signals.
void Witness::Start() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return;
  const Fd read_end(ends[0]);
  input_.Reset(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, read_end.get(), STDIN_FILENO);
  char name[] = "cat";
  char* const arguments[] = {name, nullptr};
  char* const no_variables[] = {nullptr};
  if (posix_spawnp(&pid_, name, &actions, nullptr, arguments, no_variables) != 0) pid_ = 0;
  posix_spawn_file_actions_destroy(&actions);
}

}  // namespace ttmem
