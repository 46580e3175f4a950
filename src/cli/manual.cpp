#include "cli/manual.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace ttmem {
namespace {

using Help = std::vector<CommandHelp>;

// Puts `escape` before each of `special`.
std::string Escaped(std::string_view text, std::string_view special, std::string_view escape = "\\") {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += escape;
    escaped += c;
  }
  return escaped;
}

// The zero-width \& keeps a line that starts with a dot from being a request.
std::string Roff(std::string_view text) {
  std::string roff;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) roff += "\\&" + Escaped(line, "\\-") + "\n";
  }
  return roff;
}

std::string ManPage(const Help& commands) {
  std::string page = ".TH TTMEM 1 \"\" \"ttmem " TTMEM_VERSION R"("
.SH NAME
ttmem \- memory monitor and profiler for Tenstorrent accelerators
.SH SYNOPSIS
.B ttmem
.RI [ command "] [" options ]
.SH DESCRIPTION
ttmem shows who holds device memory, which line of code put it there, and why it ran out.
The default command is
.BR status .
.SH COMMANDS
)";
  for (const CommandHelp& command : commands) {
    page += ".SS ttmem " + command.name + "\n" + Roff(command.summary);
    for (const FlagHelp& flag : command.flags) {
      const std::string value = flag.choices.empty() ? flag.placeholder : Join(flag.choices, "|");
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}", Escaped(Join(flag.names, ", "), "-"),
                          Escaped(value, "\\-"), Roff(flag.help));
    }
    if (!command.examples.empty()) page += ".PP\n.EX\n" + Roff(command.examples) + ".EE\n";
  }
  return page + R"(.SH EXIT STATUS
0 when done, 1 on failure, 2 for wrong usage, and 3 when a job is over its budget.
.B ttmem run
passes on the status of its job.
)";
}

// Where the function offers nothing, bash completes file names.
std::string Bash(const Help& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> options;
    for (const FlagHelp& flag : command.flags) {
      if (flag.positional()) continue;
      options.insert(options.end(), flag.names.begin(), flag.names.end());
      if (flag.placeholder.empty()) continue;
      for (const std::string& name : flag.names) {
        cases += fmt::format("    {}:{}:*) words='{}' ;;\n", command.name, name, Join(flag.choices, " "));
      }
    }
    cases += fmt::format("    {}:*:-*) words='{}' ;;\n", command.name, Join(options, " "));
    for (const FlagHelp& flag : command.flags) {
      if (!flag.positional() || flag.choices.empty()) continue;
      cases += fmt::format("    {}:*) words='{}' ;;\n", command.name, Join(flag.choices, " "));
    }
  }
  return fmt::format(R"sh(_ttmem() {{
  local words='' command=${{COMP_WORDS[1]}}
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *" -- "* ]] && return
  [[ $command == -* ]] && command=status
  case "$command:$3:$2" in
{}  esac
  [[ $COMP_CWORD == 1 && $2 != -* ]] && words='{}'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _ttmem ttmem
)sh",
                     cases, Join(names, " "));
}

std::string Zsh(const Help& commands) {
  const auto quoted = [](const std::string& text) { return "'" + Escaped(text, "'", "'\\'") + "'"; };
  std::string summaries;
  std::string cases;
  for (const CommandHelp& command : commands) {
    summaries += "\n    " + quoted(command.name + ":" + command.summary);
    cases += "  " + command.name + ") _arguments -S";
    std::string rest = "_files";
    for (const FlagHelp& flag : command.flags) {
      const std::string values = flag.choices.empty() ? "_files" : "(" + Join(flag.choices, " ") + ")";
      if (flag.positional()) {
        rest = values;
        continue;
      }
      const std::string value =
          flag.placeholder.empty() ? "" : ":" + Escaped(flag.placeholder, ":") + ":" + values;
      for (const std::string& name : flag.names) {
        cases += " \\\n    " + quoted("*" + name + "[" + Escaped(flag.help, "\\[]") + "]" + value);
      }
    }
    cases += " \\\n    '*:argument:" + rest + "' ;;\n";
  }
  return fmt::format(R"sh(#compdef ttmem
if ((CURRENT == 2)); then
  local -a subcommands=({})
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     summaries, cases);
}

std::string Fish(const Help& commands) {
  std::string script;
  for (const CommandHelp& command : commands) {
    script += fmt::format("complete -c ttmem -f -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                          Escaped(command.summary, "\\'"));
    for (const FlagHelp& flag : command.flags) {
      if (flag.positional() && flag.choices.empty()) continue;
      script += fmt::format("complete -c ttmem -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : flag.names) {
        if (name.starts_with('-'))
          script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      if (!flag.positional() && !flag.placeholder.empty()) script += " -r";
      if (!flag.choices.empty()) script += " -f -a '" + Join(flag.choices, " ") + "'";
      script += " -d '" + Escaped(flag.help, "\\'") + "'\n";
    }
  }
  return script;
}

class Manual : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Choice("format", format_, {"man", "bash", "zsh", "fish"}, "The man page, or a shell's completions");
    flags.Text("-o,--output", "FILE", output_, "Write to this file, not to standard output");
    flags.Examples("  ttmem manual | man -l -\n  source <(ttmem manual bash)\n");
  }

  int Execute() override {
    Help commands;
    for (const CommandEntry& entry : Commands()) commands.push_back(Describe(entry));
    std::sort(commands.begin(), commands.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    const auto write = format_ == "man" ? ManPage : format_ == "bash" ? Bash : format_ == "zsh" ? Zsh : Fish;
    WriteFile(output_, write(commands));
    return 0;
  }

 private:
  std::string format_ = "man";
  std::string output_ = "-";
};

const Register<Manual> registered("manual", "Print the man page, or completions for a shell");

}  // namespace
}  // namespace ttmem
