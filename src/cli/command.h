// One file for each command: it derives from Command, and ends with
//   const Register<Why> registered("why", "Explain why a job ran out of memory");
// This interface keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/host.h"

namespace CLI {
class App;
}

namespace ttmem {

// Names are CLI11's: "-o,--output" is an option, and "target" a positional argument.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  void Switch(const std::string& names, bool& value, const std::string& help);
  void Text(const std::string& names, const std::string& placeholder, std::string& value,
            const std::string& help, bool required = false);
  void Number(const std::string& names, int64_t& value, int64_t lowest, int64_t highest,
              const std::string& help);
  void Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  // An option that may be repeated.
  void List(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help);
  // Everything after "--", or from the first word that is no option.
  void Rest(std::vector<std::string>& words, const std::string& help);
  // One on each line.
  void Examples(const std::string& text);

  // Throws a UsageError. False if the words ask for help.
  bool Parse(std::vector<std::string> words);

 private:
  void TakeRest(std::vector<std::string>& words) const;

  CLI::App& app_;
  std::vector<std::string>* rest_ = nullptr;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void Declare(Flags& flags) = 0;
  // Whether the host is all that it looks at, so that --host may give it another.
  virtual bool takes_host() const { return false; }
  // How it will use the host. Throws a UsageError.
  virtual HostOptions host_options() const { return {}; }
  // Returns the exit status, or throws an Error.
  virtual int Execute(Host& host) = 0;
};

class HostCommand : public Command {
 public:
  bool takes_host() const override { return true; }
};

struct CommandEntry {
  std::string name, summary;
  std::function<std::unique_ptr<Command>()> make;
};
std::vector<CommandEntry>& Commands();

template <typename T>
struct Register {
  Register(const char* name, const char* summary) {
    Commands().push_back({name, summary, [] { return std::make_unique<T>(); }});
  }
};

// Writes to standard output. A closed pipe ends the command quietly.
void Print(std::string_view text);
// Writes "ttmem: message" to standard error, made safe for a terminal.
void Warn(std::string_view message);
// In columns; 0 if `fd` is no terminal.
size_t TerminalWidth(int fd);

}  // namespace ttmem
