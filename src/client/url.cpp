#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "client/http.h"

namespace ttmem {

// The messages do not repeat the URL, which may hold a secret.
Url ParseUrl(std::string_view text) {
  Url url{.tls = text.starts_with("https://")};
  if (!url.tls && !text.starts_with("http://")) throw UsageError("a URL must begin with http:// or https://");
  if (std::any_of(text.begin(), text.end(), [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
    throw UsageError("spaces and other special characters in a URL must be percent-encoded");
  }
  text.remove_prefix(text.find("//") + 2);
  text = text.substr(0, text.find('#'));
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  if (authority.find('@') != std::string_view::npos)
    throw UsageError("a URL may not hold a user or password");
  url.authority = authority;
  url.target = text.substr(authority.size());
  if (!url.target.starts_with('/')) url.target.insert(0, 1, '/');

  const size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  std::string_view host = authority.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of(bracketed ? "[]" : "[]:") != std::string_view::npos) {
    throw UsageError("a URL must name a host, with an IPv6 address in brackets");
  }
  url.host = host;
  url.port = url.tls ? "443" : "80";
  if (colon != std::string_view::npos) url.port = authority.substr(colon + 1);
  if (ParseNumber<uint16_t>(url.port).value_or(0) == 0)
    throw UsageError("the port of a URL must be from 1 to 65535");
  return url;
}

}  // namespace ttmem
