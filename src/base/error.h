// The errors that end a command. Code that runs inside a job throws none of them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace ttmem {

// Its text is one line for the user: it names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int exit_status = 1)
      : std::runtime_error(message), exit_status_(exit_status) {}
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message) : Error(message, 2) {}
};

// "`what`: No such file or directory", from errno.
Error SystemError(std::string_view what);

}  // namespace ttmem
