// One blocking HTTP or HTTPS request, on a connection of its own. Any thread may make one. It follows no
// redirect and uses no proxy, so a secret goes only to the host that was named.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace ttmem {

struct Url {
  bool tls = false;
  std::string host, port;  // An IPv6 address has no brackets here.
  std::string authority;   // Host and port as they were written: all that a message or a log should show.
  std::string target;      // The path and the query; at least "/".
};
// Throws a UsageError unless it is http[s]://HOST[:PORT][/PATH][?QUERY].
Url ParseUrl(std::string_view text);

struct HttpRequest {
  std::string url, method = "GET";
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  Nanos timeout = 10 * kSecond;  // For all but the look-up of the name, which has the resolver's own.
  std::string ca_file;           // The certificates to trust; the system's if empty.
  size_t largest_answer = size_t{16} << 20;
  const std::atomic<bool>* cancel = nullptr;  // Setting it ends the request within 100 ms.
};

struct HttpAnswer {
  int status = 0;
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string body;
};

// Returns an answer of any status. Throws an Error that names what kept it from coming: an unreachable host,
// a bad certificate, the time-out. A UsageError means that the request itself is bad.
HttpAnswer Fetch(const HttpRequest& request);

}  // namespace ttmem
