#include "base/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"

namespace ttmem {
namespace {

constexpr size_t kLongestAnswer = 16 << 20;

std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(const std::vector<std::string>& changes) {
  std::vector<std::string> variables = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto replaces = [variable](std::string_view change) {
      return variable.starts_with(change.substr(0, change.find('=') + 1));
    };
    if (std::none_of(changes.begin(), changes.end(), replaces)) variables.emplace_back(variable);
  }
  return variables;
}

}  // namespace

pid_t Spawn(const std::vector<std::string>& command, const SpawnOptions& options) {
  const std::string& program = command.at(0);
  const std::vector<std::string> environment = EnvironmentWith(options.variables);
  const Fd input(memfd_create("input", MFD_CLOEXEC));
  if (!input || !WriteAll(input.get(), options.input) || lseek(input.get(), 0, SEEK_SET) != 0) {
    throw SystemError("cannot prepare the input of " + program);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  if (options.output >= 0) {
    posix_spawn_file_actions_adddup2(&actions, options.output, STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  }
  if (!options.show_errors)
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, &attributes, Pointers(command).data(),
                                 Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw SystemError("cannot run " + program);
  return child;
}

std::optional<std::string> AskPython(const std::string& python, std::string_view program) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw SystemError("cannot make a pipe");
  Fd answer(ends[0]), output(ends[1]);
  // The empty line ends whatever a site's start-up files have printed.
  const std::string code =
      "import sys; sys.path[:] = filter(None, sys.path); print()\n" + std::string(program);
  pid_t child = 0;
  try {
    child = Spawn({python, "-c", code}, {.output = output.get()});
  } catch (const Error&) {
    return std::nullopt;
  }
  output.Reset();
  std::string text = ReadAll(answer.get(), kLongestAnswer).value_or("");
  answer.Reset();  // One that has more to say would wait for us for ever.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (text.ends_with('\n')) text.pop_back();
  if (status != 0 || text.empty()) return std::nullopt;
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace ttmem
