// Reads credentials from files, and keeps them out of messages. No error here shows what it has read.
#pragma once

#include <optional>

#include "client/http.h"

namespace ttmem {

// A file's text, without the white space and the byte order mark that editors add. Throws an Error.
std::string ReadSecretFile(const std::string& path);
// The same, of a file that must have one line.
std::string ReadSecret(const std::string& path);

// None unless it is "Name: value".
std::optional<HttpHeader> ParseHeader(std::string_view line);
// One on each line, but for blank lines and those that begin with #. Throws an Error.
std::vector<HttpHeader> ReadHeaders(const std::string& path);

// ": " and the start of what a server said, fit for a message; empty if it said nothing. A server may repeat
// what it was sent, so the request's credentials are masked, and any other `secrets`.
std::string Excerpt(std::string_view said, const HttpRequest& request,
                    std::vector<std::string_view> secrets = {});

}  // namespace ttmem
