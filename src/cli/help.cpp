#include "cli/help.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kCommandColumn = 12, kFlagColumn = 28;

// `term`, and `text` as a paragraph that begins in `column`.
std::string Entry(const std::string& term, size_t column, std::string_view text, size_t width) {
  const std::string margin(column, ' ');
  std::string lines, line = term;
  if (!term.empty() && term.size() + 2 > column) lines = std::exchange(line, "") + '\n';
  line.resize(column, ' ');
  for (const std::string_view word : Split(text, ' ')) {
    if (line.size() > column && line.size() + 1 + word.size() > width)
      lines += std::exchange(line, margin) + '\n';
    line.append(line.size() > column ? " " : "").append(word);
  }
  return lines + line + '\n';
}

std::string Paragraph(std::string_view text, size_t width) { return Entry("", 0, text, width); }

}  // namespace

std::string ValueText(const FlagHelp& flag) {
  if (flag.placeholder == "...") return "-- COMMAND...";
  return flag.choices.empty() ? flag.placeholder : Join(flag.choices, "|");
}

std::string ArgumentsText(const CommandHelp& command) {
  std::string text = "[OPTIONS]";
  for (const FlagHelp& flag : command.flags) {
    if (!flag.positional()) continue;
    text += flag.help.ends_with(kRequiredNote) ? ' ' + ValueText(flag) : " [" + ValueText(flag) + ']';
  }
  return text;
}

std::string OverviewText(size_t width) {
  std::string text = Paragraph(
      "ttmem shows who holds the memory of Tenstorrent accelerators, which line allocated it, and why it ran "
      "out.",
      width);
  text += "\nUsage: ttmem [--host URL] [COMMAND] [OPTIONS]\n\nCommands (the default is status):\n";
  std::vector<CommandEntry> commands = Commands();
  std::sort(commands.begin(), commands.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  for (const CommandEntry& entry : commands)
    text += Entry("  " + entry.name, kCommandColumn, entry.summary, width);
  return text + '\n' +
         Paragraph(
             "Start with 'ttmem run -- python model.py'. 'ttmem COMMAND --help' gives a command's options, "
             "with examples, and 'ttmem --version' the version.",
             width);
}

std::string HelpText(const CommandHelp& command, size_t width) {
  const std::string usage = "Usage: ttmem " + command.name + ' ' + ArgumentsText(command);
  std::string arguments, options;
  for (const FlagHelp& flag : command.flags) {
    const std::string value = ValueText(flag);
    if (flag.positional()) {
      arguments += Entry("  " + value, kFlagColumn, flag.help, width);
    } else {
      const std::string term = "  " + Join(flag.names, ", ") + (value.empty() ? "" : ' ' + value);
      options += Entry(term, kFlagColumn, flag.help, width);
    }
  }
  return Paragraph(command.summary, width) + '\n' + usage + '\n' +
         (arguments.empty() ? "" : "\nArguments:\n" + arguments) + "\nOptions:\n" + options + '\n' +
         command.examples;
}

}  // namespace ttmem
