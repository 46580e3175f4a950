#pragma once

#include "client/http.h"

namespace ttmem {

// A server on TCP that a command asks: a remote daemon, or Prometheus.
struct Endpoint {
  std::string url;  // Paths are added to it, so it may end in a proxy's prefix.
  std::string token, ca_file;

  // Throws an Error if no answer comes, or if the answer refuses the token or asks for one.
  HttpAnswer Get(const std::string& path) const;
  std::string name() const { return ParseUrl(url).authority; }
};

}  // namespace ttmem
