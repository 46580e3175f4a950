#include "client/secrets.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kLargestFile = 64 << 10, kLongestExcerpt = 300;
constexpr size_t kShortestSecret = 8;  // A header's shorter words, such as "Bearer", would mask plain text.

// Of http://USER:PASSWORD@HOST.
std::string_view PasswordOf(std::string_view url) {
  url.remove_prefix(url.find("//") + 2);
  const std::string_view authority = url.substr(0, url.find('/'));
  const size_t at = authority.rfind('@'), colon = authority.find(':');
  return at != std::string_view::npos && colon < at ? authority.substr(colon + 1, at - colon - 1) : "";
}

}  // namespace

std::string ReadSecretFile(const std::string& path) {
  const std::optional<std::string> text = ReadFile(path, kLargestFile + 1);
  if (!text) throw SystemError("cannot read " + path);
  if (text->size() > kLargestFile) throw UsageError(path + " is too large to hold credentials");
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return std::string(Trim(std::string_view(*text).substr(text->starts_with(kByteOrderMark) ? 3 : 0)));
}

std::string ReadSecret(const std::string& path) {
  std::string secret = ReadSecretFile(path);
  if (secret.empty() || Printable(secret) != secret) throw UsageError(path + " must hold one line of text");
  return secret;
}

std::optional<HttpHeader> ParseHeader(std::string_view line) {
  const size_t colon = line.find(':');
  const std::string_view name = line.substr(0, colon);
  const auto fits_name = [](char each) { return each > ' ' && each <= '~' && each != ';'; };
  if (colon == std::string_view::npos || name.empty() || !std::all_of(name.begin(), name.end(), fits_name))
    return std::nullopt;
  const std::string_view value = Trim(line.substr(colon + 1));
  return Printable(value) == value ? std::optional(HttpHeader(name, value)) : std::nullopt;
}

std::vector<HttpHeader> ReadHeaders(const std::string& path) {
  const std::string text = ReadSecretFile(path);
  std::vector<HttpHeader> headers;
  for (const std::string_view untrimmed : Split(text, '\n')) {
    const std::string_view line = Trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    const std::optional<HttpHeader> header = ParseHeader(line);
    if (!header)
      throw UsageError(fmt::format("header {} of {} is not \"Name: value\"", headers.size() + 1, path));
    headers.push_back(*header);
  }
  if (headers.empty()) throw UsageError(path + " holds no header");
  return headers;
}

std::string Excerpt(std::string_view said, const HttpRequest& request,
                    std::vector<std::string_view> secrets) {
  secrets.insert(secrets.end(), {request.password, PasswordOf(request.url)});
  for (const auto& [name, value] : request.headers) {
    if (name == "Accept" || name == "Content-Type") continue;
    for (const std::string_view word : Split(value, ' ')) {
      if (word.size() >= kShortestSecret) secrets.push_back(word);
    }
  }
  std::string text(Trim(said.substr(0, kLargestFile)));
  for (const std::string_view secret : secrets) {
    for (size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos; at += 3)
      text.replace(at, secret.size(), "***");
  }
  return text.empty() ? "" : ": " + Shorten(Printable(text), kLongestExcerpt);
}

}  // namespace ttmem
