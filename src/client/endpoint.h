#pragma once

#include "client/http.h"

namespace ttmem {

// A server on TCP that a command asks: a remote daemon, or Prometheus.
struct Endpoint {
  std::string url;  // Paths are added to it, so it may end in a proxy's prefix.
  std::string token, ca_file;
  std::string user, password;
  std::vector<HttpHeader> headers;

  // Throws an Error if no answer comes, or if the answer refuses the credentials or asks for some. A daemon
  // gives its errors as bare messages to those who accept plain text.
  HttpAnswer Get(const std::string& path, const char* accept = "text/plain") const;
  // ": " and what a refusal says, without the credentials. Empty if that is nothing, or a web page.
  std::string Quote(const HttpAnswer& answer) const;
  std::string name() const { return ParseUrl(url).authority; }
};

}  // namespace ttmem
