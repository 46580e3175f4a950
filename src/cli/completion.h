// Completion in shells. A shell's script only passes the line to `ttmem manual --complete`, so all shells
// behave alike, and none falls behind the command that is installed.
#pragma once

#include "cli/manual.h"

namespace ttmem {

// `shell` is bash, zsh or fish.
std::string_view CompletionScript(std::string_view shell);

// What may stand in place of the last word of `line`, which ends at the cursor. The first line of the answer
// is what the shell should add of its own: "files", "programs" or "nothing". Each further line is a word, and
// after a tab its help, if it has any. The shell picks those that match.
std::string Completions(const std::vector<CommandHelp>& commands, std::string_view line);

}  // namespace ttmem
