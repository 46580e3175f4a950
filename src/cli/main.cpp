// Parses the command line, and runs the command that it names.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/endpoint_flags.h"
#include "cli/manual.h"
#include "client/daemon_client.h"

namespace ttmem {
namespace {

// These learn all that they show from a daemon if there is one, so any daemon will do.
bool TakesHost(std::string_view command) {
  constexpr std::array<std::string_view, 10> kCommands = {"buffers", "diff",   "export", "history", "leaks",
                                                          "map",     "report", "status", "top",     "why"};
  return std::find(kCommands.begin(), kCommands.end(), command) != kCommands.end();
}

void Declare(const std::string& name, Command& command, EndpointFlags& host, Flags& flags) {
  command.Declare(flags);
  if (TakesHost(name))
    host.Declare(flags, "--host", "Ask the daemon at this URL, not this host", /*required=*/false);
}

// How many words at the start are --host and its companions, which may come before the command.
size_t LeadingHostFlags(const std::vector<std::string>& words) {
  size_t count = 0;
  while (count < words.size()) {
    const std::string flag = words[count].substr(0, words[count].find('='));
    if (flag != "--host" && flag != "--token-file" && flag != "--ca-file") break;
    count += flag == words[count] ? 2 : 1;
  }
  return std::min(count, words.size());
}

}  // namespace

void Flags::Switch(const std::string& names, bool& value, const std::string& help) {
  app_.add_flag(names, value, help);
}

void Flags::Text(const std::string& names, const std::string& placeholder, std::string& value,
                 const std::string& help, bool required) {
  app_.add_option(names, value, help)->type_name(placeholder)->required(required);
}

void Flags::Number(const std::string& names, int64_t& value, int64_t lowest, int64_t highest,
                   const std::string& help) {
  app_.add_option(names, value, help)->type_name("N")->check(CLI::Range(lowest, highest).description(""));
}

void Flags::Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                   const std::string& help) {
  app_.add_option(names, value, help)->type_name("")->check(CLI::IsMember(choices));
}

void Flags::List(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                 const std::string& help) {
  app_.add_option(names, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void Flags::Rest(std::vector<std::string>& words, const std::string& help) {
  // The option serves the help alone: CLI11 would take words such as "[a,b]" apart.
  app_.add_option("command", help)->type_name("...");
  rest_ = &words;
}

void Flags::Examples(const std::string& text) { app_.footer("Examples:\n" + text); }

void Flags::Parse(std::vector<std::string> words) {
  if (rest_ != nullptr) {
    auto word = words.begin();
    for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
      const CLI::Option* option = app_.get_option_no_throw(*word);
      if (option != nullptr && option->get_items_expected_min() > 0 && word + 1 != words.end()) ++word;
    }
    rest_->assign(word + (word != words.end() && *word == "--"), words.end());
    words.erase(word, words.end());
  }
  std::reverse(words.begin(), words.end());
  app_.parse(words);
}

CommandHelp Describe(const CommandEntry& entry) {
  CLI::App app;
  Flags flags(app);
  const std::unique_ptr<Command> command = entry.make();
  EndpointFlags host;
  Declare(entry.name, *command, host, flags);
  CommandHelp help{entry.name, entry.summary, app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    FlagHelp& flag = help.flags.emplace_back();
    flag.help = option->get_description();
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    if (flag.names.empty()) flag.names.push_back(option->get_name());
    if (option->get_items_expected_min() > 0) flag.placeholder = option->get_type_name();
    if (flag.placeholder.starts_with(":{")) {  // How CLI11 names the type of a Choice.
      const std::string choices = flag.placeholder.substr(2, flag.placeholder.size() - 3);
      for (const std::string_view choice : Split(choices, ',')) flag.choices.emplace_back(choice);
      flag.placeholder = "CHOICE";
    }
  }
  return help;
}

namespace {

std::string Overview() {
  std::string text =
      "ttmem shows who holds the memory of Tenstorrent accelerators, which line allocated it, and why it ran "
      "out.\n"
      "\nUsage: ttmem [--host URL] [COMMAND] [OPTIONS]\n\nCommands (the default is status):\n";
  std::sort(Commands().begin(), Commands().end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  for (const CommandEntry& entry : Commands()) {
    text += "  " + entry.name + std::string(10 - entry.name.size(), ' ') + entry.summary + "\n";
  }
  return text + "\n'ttmem COMMAND --help' gives a command's options, with examples.\n";
}

int Main(std::vector<std::string> words) {
  const std::string first = words.empty() ? "" : words.front();
  if (first == "-h" || first == "--help" || first == "help") return Print(Overview()), 0;
  if (first == "--version") return Print("ttmem " TTMEM_VERSION "\n"), 0;

  std::string name = "status";
  const auto word = words.begin() + static_cast<ptrdiff_t>(LeadingHostFlags(words));
  const bool host_first = word != words.begin();
  if (word != words.end() && !word->empty() && !word->starts_with('-')) {
    name = *word;
    words.erase(word);
  }
  const auto entry =
      std::find_if(Commands().begin(), Commands().end(), [&](auto& each) { return each.name == name; });
  if (entry == Commands().end())
    throw UsageError("'" + name + "' is not a command; 'ttmem --help' lists them");
  if (host_first && !TakesHost(name))
    throw UsageError("'ttmem " + name + "' cannot work through --host; run it on that host");

  const std::unique_ptr<Command> command = entry->make();
  CLI::App app(entry->summary, "ttmem " + name);
  Flags flags(app);
  EndpointFlags host;
  Declare(name, *command, host, flags);
  try {
    flags.Parse(std::move(words));
  } catch (const CLI::CallForHelp&) {
    return Print(app.help()), 0;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + ("; see 'ttmem " + name + " --help'"));
  }
  RemoteDaemon() = host.Read();
  return command->Execute();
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
