// One blocking HTTP or HTTPS request, on a connection of its own. Any thread may make one. It follows no
// redirect, and goes through a proxy only if the environment names one.
#pragma once

#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace ttmem {

// What a message or a log may show of a URL. The rest may be a secret.
struct Url {
  std::string host, port;  // An IPv6 address has no brackets here.
  std::string authority;   // The host, and the port if one was written.
};
// Throws a UsageError unless it is http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH][?QUERY].
Url ParseUrl(const std::string& text);
// Percent-encodes one part of a path or a query.
std::string UrlEncode(std::string_view text);

using HttpHeader = std::pair<std::string, std::string>;
// In any case of letters.
bool HasHeader(const std::vector<HttpHeader>& headers, const char* name);

struct HttpRequest {
  std::string url;
  std::string daemon_socket;  // If given, the request goes to this Unix socket, and never through a proxy.
  std::vector<HttpHeader> headers;
  std::string user, password;  // For basic authentication.
  std::string_view body;       // It is a GET without one, and a POST with one.
  Nanos timeout = 10 * kSecond;
  std::string ca_file;  // The certificates to trust; the system's if empty.
  size_t largest_answer = size_t{16} << 20;
  const std::atomic<bool>* cancel =
      nullptr;  // Setting it ends the request within 100 ms, or after a look-up.
};

struct HttpAnswer {
  int status = 0;
  std::string content_type, body;
  int64_t retry_after_seconds = 0;
  bool wants_password = false;  // It offers basic authentication.

  bool is_page() const { return content_type.starts_with("text/html"); }
};

// Returns an answer of any status. Throws an Error that names what kept it from coming: an unreachable host,
// a bad certificate, the time-out. A UsageError means that the request itself is bad.
HttpAnswer Fetch(const HttpRequest& request);

}  // namespace ttmem
