// The text of --help. CLI11's own cannot be fitted to a terminal.
#pragma once

#include "cli/manual.h"

namespace ttmem {

// Ends the help of a flag or an argument that must be given.
constexpr std::string_view kRequiredNote = " (required)";

// The man page has these two as well: "PID|RUN", and "[OPTIONS] [PID|RUN]".
std::string ValueText(const FlagHelp& flag);
std::string ArgumentsText(const CommandHelp& command);

std::string OverviewText(size_t width);
std::string HelpText(const CommandHelp& command, size_t width);

}  // namespace ttmem
