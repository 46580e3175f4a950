#pragma once

#include "cli/command.h"
#include "client/endpoint.h"

namespace ttmem {

// The flags that name a server on TCP, and how to trust it and be trusted.
class EndpointFlags {
 public:
  // Whether it is one of those that go with the URL. Each takes a value.
  static bool IsCompanion(std::string_view flag);

  void Declare(Flags& flags, const std::string& name, const std::string& help, bool required);
  // None unless the URL was given. Throws an Error for a bad URL, header or secret.
  std::optional<Endpoint> Read() const;

 private:
  static constexpr const char* kNotGiven = "\n";  // An empty URL, as from an unset variable, is an error.

  std::string name_, url_ = kNotGiven, token_file_, ca_file_, user_, password_file_, header_file_;
  std::vector<std::string> headers_;
};

}  // namespace ttmem
