#include "cli/completion.h"

#include <algorithm>

#include "base/text.h"
#include "mock/sandbox.h"
#include "model/memory.h"

namespace ttmem {
namespace {

constexpr std::string_view kBash = R"sh(_ttmem() {
  local answer
  mapfile -t answer < <("${1/#\~/$HOME}" manual --complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
  local words=("${answer[@]:1}")
  mapfile -t COMPREPLY < <(compgen -W "${words[*]%%$'\t'*}" -- "$2")
  case ${answer[0]-} in
    files) compopt -o default ;;
    programs) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
  esac
}
complete -F _ttmem ttmem
)sh";

constexpr std::string_view kZsh = R"sh(#compdef ttmem
_ttmem() {
  local -a answer offers
  local result=1
  answer=(${(f)"$(${(Q)~words[1]} manual --complete "$words[1,CURRENT-1] $PREFIX" 2>/dev/null)"})
  offers=(${answer[2,-1]/$'\t'/:})
  compset -P 1 '--[^=]#='
  _describe -t words word offers && result=0
  case $answer[1] in
    files) _files && result=0 ;;
    programs) _command_names -e && result=0 ;;
  esac
  return result
}
# This file is either loaded from $fpath, as the function itself, or sourced.
if [[ $funcstack[1] == _ttmem ]]; then _ttmem; else compdef _ttmem ttmem; fi
)sh";

constexpr std::string_view kFish = R"sh(function __ttmem_complete
    set -l program (string replace -r '^~' $HOME -- (commandline -opc)[1])
    set -l answer ($program manual --complete (commandline -pc | string collect) 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' (commandline -tc))
    set -l word (string replace -r -- '^--[^=]*=' '' (commandline -tc))
    set -l offers $answer[2..]
    switch "$answer[1]"
        case files
            set -a offers (__fish_complete_path $word)
        case programs
            set -a offers (complete -C "$word")
    end
    printf '%s\n' "$flag"$offers
end
complete -c ttmem -f -a '(__ttmem_complete)'
)sh";

const std::string kNothing = "nothing\n";

// The words of a line as it was typed. The last is empty if the line ends in a space.
std::vector<std::string> Words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  bool escaped = false;
  for (const char c : line) {
    if (quote == 0 && !escaped && (c == ' ' || c == '\t')) {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    words.back() += c;
    if (!escaped && quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (!escaped && c == quote) {
      quote = 0;
    }
    escaped = !escaped && c == '\\' && quote != '\'';
  }
  return words;
}

const FlagHelp* FindFlag(const CommandHelp& command, std::string_view name) {
  for (const FlagHelp& flag : command.flags) {
    if (std::find(flag.names.begin(), flag.names.end(), name) != flag.names.end()) return &flag;
  }
  return nullptr;
}

const CommandHelp* FindCommand(const std::vector<CommandHelp>& commands, std::string_view name) {
  const auto found = std::find_if(commands.begin(), commands.end(), [&](auto& c) { return c.name == name; });
  return found != commands.end() ? &*found : nullptr;
}

// A placeholder such as BOARD|FILE says what a value is.
std::string Values(const FlagHelp& flag) {
  std::string source = kNothing;
  std::vector<std::string> values = flag.choices;
  for (const std::string_view sort : Split(flag.placeholder, '|')) {
    if (sort == "FILE" || sort == "PATH" || sort == "RUN") source = "files\n";
    if (sort == "BOARD") values = mock::BoardNames();
    if (sort == "KIND" && values.empty()) {
      for (const Kind kind : kKinds) values.emplace_back(Name(kind));
    }
  }
  for (const std::string& value : values) source += value + "\n";
  return source;
}

std::string Options(const CommandHelp& command) {
  std::string options;
  for (const FlagHelp& flag : command.flags) {
    if (flag.positional()) continue;
    for (const std::string& name : flag.names) options += name + "\t" + flag.help + "\n";
  }
  return options;
}

std::string Summaries(const std::vector<CommandHelp>& commands) {
  std::string summaries;
  for (const CommandHelp& command : commands) summaries += command.name + "\t" + command.summary + "\n";
  return summaries;
}

}  // namespace

std::string_view CompletionScript(std::string_view shell) {
  return shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish;
}

std::string Completions(const std::vector<CommandHelp>& commands, std::string_view line) {
  const std::vector<std::string> words = Words(line);
  const size_t last = words.size() - 1;
  const CommandHelp* command = FindCommand(commands, "status");
  bool named = false;
  for (size_t i = 1; i < last; ++i) {
    if (words[i].starts_with('-') && words[i] != "--") {
      const FlagHelp* flag = FindFlag(*command, words[i]);
      if (flag != nullptr && !flag->placeholder.empty() && ++i == last) return Values(*flag);
    } else if (!named) {
      command = FindCommand(commands, words[i]);
      if (command == nullptr) return kNothing;
      named = true;
    } else if (command->takes_job()) {
      return words[i] == "--" && i + 1 == last ? "programs\n" : "files\n";
    }
  }

  const std::string& word = words[last];
  if (const size_t equals = word.find('='); word.starts_with("--") && equals != std::string::npos) {
    const FlagHelp* flag = FindFlag(*command, word.substr(0, equals));
    return flag != nullptr ? Values(*flag) : kNothing;
  }
  if (word.starts_with('-')) {
    return kNothing + Options(*command) + (last == 1 ? "--version\tPrint the version\n" : "");
  }
  if (!named) return kNothing + Summaries(commands);
  if (command->takes_job()) return "programs\n";
  for (const FlagHelp& flag : command->flags) {
    if (flag.positional()) return Values(flag);
  }
  return kNothing + Options(*command);
}

}  // namespace ttmem
