#include "cli/manual.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "store/output_file.h"

namespace ttmem {
namespace {

using Help = std::vector<CommandHelp>;

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\'') {
      escaped += "\\(aq";  // Else it is set as a curly quote, which no shell takes.
    } else {
      if (c == '\\' || c == '-') escaped += '\\';
      escaped += c;
    }
  }
  return escaped;
}

// The zero-width \& keeps a line that starts with a dot from being a request.
std::string Roff(std::string_view text) {
  std::string roff;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) roff += "\\&" + Escaped(Trim(line)) + "\n";
  }
  return roff;
}

std::string Section(const CommandHelp& command) {
  std::string flags;
  for (const FlagHelp& flag : command.flags) {
    if (flag.names.back() == "--help") continue;
    const std::string names = flag.positional() ? "" : Escaped(Join(flag.names, ", ")) + ' ';
    flags += fmt::format(".TP\n\\fB{}\\fI{}\\fR\n{}", names, Escaped(ValueText(flag)), Roff(flag.help));
  }
  const std::string examples =
      command.examples.empty() ? "" : ".PP\n.EX\n" + Roff(command.examples) + ".EE\n";
  return fmt::format(".SS ttmem {} \\fR{}\n{}{}{}", command.name, Escaped(ArgumentsText(command)),
                     Roff(command.summary + "."), flags, examples);
}

std::string ManPage(const Help& commands) {
  std::string page = ".TH TTMEM 1 \"\" \"ttmem " TTMEM_VERSION R"("
.nr HY 0
.nh
.ad l
.SH NAME
ttmem \- memory monitor and profiler for Tenstorrent accelerators
.SH SYNOPSIS
.B ttmem
.RI [ COMMAND "] [" OPTIONS ]
.br
.B ttmem
.RI [ COMMAND ]
.B \-\-help
.br
.B ttmem \-\-version
.SH DESCRIPTION
ttmem shows who holds device memory, which line of code put it there, and why it ran out.
The default command is
.BR status .
.PP
A size is bytes, or takes a unit, as in 64M or 1.5GiB; every unit is a power of 1024.
An age or a duration is seconds, or takes a unit, as in 500ms, 10min, 2h or 1d.
Only \-\-refresh reads a bare number as milliseconds.
.SH COMMANDS
)";
  for (const CommandHelp& command : commands) page += Section(command);
  return page + R"(.SH ENVIRONMENT
.TP
.BR TT_ALLOC_TRACKING_ENABLED ", " TT_TRACK_ALLOCATIONS
1 tracks a Python that has the package ttmem, and its subprocesses.
0 in the first switches all tracking off.
.TP
.B TTMEM_CLUSTER
The default of --cluster, for ttmem wait.
.TP
.B TTMEM_CONFIG
The default of --config, for ttmem daemon.
.TP
.B TTMEM_DIR
Where jobs keep their ledgers; by default /dev/shm.
.TP
.B TTMEM_SOCKET
The daemon's socket; by default ttmem.sock in $XDG_RUNTIME_DIR, and then in /run/ttmem.
.TP
.B TTMEM_STATE_DIR
Where the history is kept; by default the XDG state folder, or /var/lib/ttmem.
.SH FILES
.TP
.I /etc/ttmem/ttmem.toml
The settings of ttmem.service.
.SH EXIT STATUS
0 when done, 1 on failure, 2 for wrong usage, and 3 when a job is over its budget.
.B ttmem run
passes on the status of its job.
)";
}

Help DescribeAll() {
  Help commands;
  for (const CommandEntry& entry : Commands()) commands.push_back(Describe(entry));
  std::sort(commands.begin(), commands.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return commands;
}

class Manual : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Choice("format", format_, {"man", "bash", "zsh", "fish"}, "The man page, or a shell's completions");
    flags.Text("-o,--output", "FILE", output_, "Write to this file, not to standard output");
    flags.Text("--complete", "LINE", line_, "For the shells: list what may end this command line");
    flags.Examples("  ttmem manual | man -l -\n  source <(ttmem manual bash)");
  }

  int Execute(Host& /*host*/) override {
    if (!line_.empty()) {
      WriteOutput(output_, Completions(DescribeAll(), line_));
    } else if (format_ == "man") {
      WriteOutput(output_, ManPage(DescribeAll()));
    } else {
      WriteOutput(output_, CompletionScript(format_));
    }
    return 0;
  }

 private:
  std::string format_ = "man";
  std::string output_ = "-";
  std::string line_;
};

const Register<Manual> registered("manual", "Print the man page, or completions for a shell");

}  // namespace
}  // namespace ttmem
