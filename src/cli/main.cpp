// Parses the command line, and runs the command that it names.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/endpoint_flags.h"
#include "cli/help.h"

namespace ttmem {
namespace {

void Declare(Command& command, EndpointFlags& host, Flags& flags) {
  command.Declare(flags);
  if (command.takes_host())
    host.Declare(flags, "--host", "Ask the daemon at this URL, not this host", /*required=*/false);
}

// How many words at the start are --host and its companions, which may come before the command.
size_t LeadingHostFlags(const std::vector<std::string>& words) {
  size_t count = 0;
  while (count < words.size()) {
    const std::string flag = words[count].substr(0, words[count].find('='));
    if (flag != "--host" && !EndpointFlags::IsCompanion(flag)) break;
    count += flag == words[count] ? 2 : 1;
  }
  return std::min(count, words.size());
}

const CommandEntry* FindCommand(const std::string& name) {
  const auto entry =
      std::find_if(Commands().begin(), Commands().end(), [&](auto& each) { return each.name == name; });
  return entry != Commands().end() ? &*entry : nullptr;
}

// The option in `word` that takes the next word as its value, as in "--output" and "-qo". Null if none does.
const CLI::Option* OptionAwaitingValue(const CLI::App& app, const std::string& word) {
  const auto with_value = [&](const std::string& name) {
    const CLI::Option* option = app.get_option_no_throw(name);
    return option != nullptr && option->get_items_expected_min() > 0 ? option : nullptr;
  };
  if (word.starts_with("--")) return with_value(word);
  for (size_t i = 1; i < word.size(); ++i) {
    if (const CLI::Option* option = with_value({'-', word[i]}))
      return i + 1 == word.size() ? option : nullptr;
  }
  return nullptr;
}

// How the name of a Choice's type begins. Its values follow, between bars.
constexpr std::string_view kChoiceMark = "one of ";

}  // namespace

void Flags::Switch(const std::string& names, bool& value, const std::string& help) {
  app_.add_flag(names, value, help);
}

void Flags::Text(const std::string& names, const std::string& placeholder, std::string& value,
                 const std::string& help, bool required) {
  app_.add_option(names, value, required ? help + std::string(kRequiredNote) : help)
      ->type_name(placeholder)
      ->required(required);
}

void Flags::Number(const std::string& names, int64_t& value, int64_t lowest, int64_t highest,
                   const std::string& help) {
  const auto check = [lowest, highest](const std::string& text) {
    const std::optional<int64_t> number = ParseNumber<int64_t>(text);
    if (number && lowest <= *number && *number <= highest) return std::string();
    return fmt::format("'{}' is not a whole number from {} to {}", text, lowest, highest);
  };
  app_.add_option(names, value, help)->type_name("N")->check(check);
}

void Flags::Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                   const std::string& help) {
  const auto check = [choices](const std::string& text) {
    if (std::find(choices.begin(), choices.end(), text) != choices.end()) return std::string();
    return fmt::format("'{}' is not one of {}", text, Join(choices, ", "));
  };
  app_.add_option(names, value, help)->type_name(std::string(kChoiceMark) + Join(choices, "|"))->check(check);
}

void Flags::List(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                 const std::string& help) {
  app_.add_option(names, values, help)->type_name(placeholder)->allow_extra_args(!names.starts_with('-'));
}

void Flags::Rest(std::vector<std::string>& words, const std::string& help) {
  // The option serves the help alone: CLI11 would take words such as "[a,b]" apart.
  app_.add_option("command", help)->type_name("...");
  rest_ = &words;
}

void Flags::Examples(const std::string& text) {
  std::string footer = "Examples:\n";
  for (const std::string_view line : Split(Trim(text), '\n')) footer += fmt::format("  {}\n", Trim(line));
  app_.footer(footer);
}

void Flags::TakeRest(std::vector<std::string>& words) const {
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    const CLI::Option* option = OptionAwaitingValue(app_, *word);
    if (option == nullptr) continue;
    // Otherwise "--json -- python" would write a file called "--".
    ++word;
    if (word == words.end() || word->starts_with("--"))
      throw UsageError(fmt::format("{} needs a value, {}", option->get_name(), option->get_type_name()));
  }
  rest_->assign(word + (word != words.end() && *word == "--"), words.end());
  words.erase(word, words.end());
}

bool Flags::Parse(std::vector<std::string> words) {
  if (rest_ != nullptr) TakeRest(words);
  std::reverse(words.begin(), words.end());
  try {
    app_.parse(words);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ExtrasError&) {
    const std::string word = app_.remaining().at(0);
    if (word.starts_with('-')) throw UsageError("there is no option " + word);
    throw UsageError(fmt::format("'{}' was not expected{}", word,
                                 FindCommand(word) != nullptr ? ": a command comes before its options" : ""));
  } catch (const CLI::RequiredError& error) {
    for (const CLI::Option* option : app_.get_options()) {
      if (!option->get_positional() || !option->get_required() || !option->empty()) continue;
      throw UsageError(
          fmt::format("the '{}' argument, a {}, is missing", option->get_name(), option->get_type_name()));
    }
    throw UsageError(error.what());
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return true;
}

CommandHelp Describe(const CommandEntry& entry) {
  CLI::App app;
  Flags flags(app);
  const std::unique_ptr<Command> command = entry.make();
  EndpointFlags host;
  Declare(*command, host, flags);
  CommandHelp help{entry.name, entry.summary, app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    FlagHelp& flag = help.flags.emplace_back();
    flag.help = option->get_description();
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    if (flag.names.empty()) flag.names.push_back(option->get_name());
    if (option->get_items_expected_min() > 0) flag.placeholder = option->get_type_name();
    if (flag.placeholder.starts_with(kChoiceMark)) {
      const std::string choices = flag.placeholder.substr(kChoiceMark.size());
      for (const std::string_view choice : Split(choices, '|')) flag.choices.emplace_back(choice);
      flag.placeholder = "CHOICE";
    }
  }
  return help;
}

namespace {

size_t HelpWidth() {
  constexpr size_t kNarrowest = 60, kWidest = 110;
  const size_t width = TerminalWidth(STDOUT_FILENO);
  return width == 0 ? kWidest : std::clamp(width, kNarrowest, kWidest);
}

int Show(std::string_view text) {
  Print(text);
  return 0;
}

int Main(std::vector<std::string> words) {
  if (words.size() > 1 && words.front() == "help") words = {words[1], "--help"};
  const std::string first = words.empty() ? "" : words.front();
  if (first == "-h" || first == "--help" || first == "help") return Show(OverviewText(HelpWidth()));
  if (first == "-V" || first == "--version") return Show("ttmem " TTMEM_VERSION "\n");

  std::string name = "status";
  const auto word = words.begin() + static_cast<ptrdiff_t>(LeadingHostFlags(words));
  const bool host_first = word != words.begin();
  if (word != words.end() && !word->empty() && !word->starts_with('-')) {
    name = *word;
    words.erase(word);
  }
  const CommandEntry* entry = FindCommand(name);
  if (entry == nullptr) throw UsageError("'" + name + "' is not a command; 'ttmem --help' lists them");
  const std::unique_ptr<Command> command = entry->make();
  if (host_first && !command->takes_host())
    throw UsageError("'ttmem " + name + "' cannot work through --host; run it on that host");

  CLI::App app(entry->summary, "ttmem " + name);
  Flags flags(app);
  EndpointFlags host;
  Declare(*command, host, flags);
  try {
    if (!flags.Parse(std::move(words))) return Show(HelpText(Describe(*entry), HelpWidth()));
  } catch (const UsageError& error) {
    throw UsageError(error.what() + ("; see 'ttmem " + name + " --help'"));
  }
  return command->Execute(*OpenHost(command->host_options(), host.Read()));
}

}  // namespace
}  // namespace ttmem

int main(int count, char** arguments) {
  try {
    return ttmem::Main({arguments + 1, arguments + count});
  } catch (const ttmem::Error& error) {
    ttmem::Warn(error.what());
    return error.exit_status();
  } catch (const std::exception& error) {
    ttmem::Warn(error.what());
    return 1;
  }
}
