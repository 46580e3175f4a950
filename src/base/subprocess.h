// Starts the programs that work for ttmem. A user's job is not one of them: it inherits everything.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ttmem {

struct SpawnOptions {
  std::string_view input{};              // Its standard input: a file, so that it need not be read.
  int output = -1;                       // Its standard output, or -1 to discard that.
  bool show_errors = false;              // Whether it shares our standard error.
  std::vector<std::string> variables{};  // NAME=value, in addition to our environment or in place of ours.
};

// Starts `command`, which is looked up in PATH, with none of our other descriptors or signal settings. It
// leads a session of its own: the terminal's signals miss it, and kill(-pid) reaches its children too. The
// caller must reap it. Throws an Error if it cannot be started.
pid_t Spawn(const std::vector<std::string>& command, const SpawnOptions& options = {});

// The last line that `program` prints; none if `python` cannot be run or the program fails. It imports
// nothing from the current folder.
std::optional<std::string> AskPython(const std::string& python, std::string_view program);

}  // namespace ttmem
