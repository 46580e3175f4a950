// A command's flags as plain data, from which the man page and the completions are made.
#pragma once

#include <algorithm>

#include "cli/command.h"

namespace ttmem {

struct FlagHelp {
  std::vector<std::string> names;  // With their dashes. A positional argument has one name, without.
  std::string placeholder;         // Empty for a switch.
  std::vector<std::string> choices;
  std::string help;

  bool positional() const { return !names.front().starts_with('-'); }
};

struct CommandHelp {
  std::string name, summary, examples;
  std::vector<FlagHelp> flags;

  // Whether its arguments are another program's command line: see Flags::Rest.
  bool takes_job() const {
    return std::any_of(flags.begin(), flags.end(), [](auto& flag) { return flag.placeholder == "..."; });
  }
};

// Defined beside the parser, in main.cpp.
CommandHelp Describe(const CommandEntry& entry);

}  // namespace ttmem
