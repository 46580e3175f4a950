// Where the daemon can send things, and single attempts at doing so. All of them block.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/clock.h"

namespace ttmem {

struct PushTarget {
  std::string url;  // Empty if there is none.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string ca_file;
};

struct Delivery {
  std::string problem;     // Empty if it was delivered. It never holds a URL's path, which may be a secret.
  bool retryable = false;  // Whether the same message may fare better later.
  Nanos retry_after = 0;
};

struct Attempt {
  const std::string& body;
  Nanos timeout;
  const std::atomic<bool>& cancel;
};

// Posts JSON.
Delivery CallWebhook(const PushTarget& endpoint, const Attempt& attempt);
// Posts protobuf to a signal's path, such as "/v1/traces", below the endpoint.
Delivery CallCollector(const PushTarget& endpoint, std::string_view path, const Attempt& attempt);
// Runs a program, without a shell, with the body on its standard input. It is never worth a retry: the
// program may have done half of its work.
Delivery RunCommand(const std::vector<std::string>& command, const Attempt& attempt);

}  // namespace ttmem
