#include "server/http/message.h"

#include "base/numbers.h"
#include "base/text.h"
#include "views/status_json.h"

namespace ttmem {
namespace {

std::string Decode(std::string_view text, char plus) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? plus : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    const uint8_t byte = ParseNumber<uint8_t>(digits, 16).value_or(0);
    if (digits.size() != 2 || byte == 0) {
      throw HttpError(400, "the URL has a bad escape: %" + Printable(digits));
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

// What comes before the first `separator`, and what comes after it.
std::pair<std::string_view, std::string_view> Cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace

Target ParseTarget(std::string_view text) {
  if (!text.starts_with('/')) throw HttpError(400, "the path must begin with /");
  const auto [path, query] = Cut(text.substr(1), '?');
  Target target;
  for (const std::string_view part : Split(path, '/')) target.path.push_back(Decode(part, '+'));
  for (const std::string_view pair : Split(query, '&')) {
    const auto [name, value] = Cut(pair, '=');
    if (!name.empty()) target.query[Decode(name, ' ')] = Decode(value, ' ');
  }
  return target;
}

Response ErrorResponse(int status, std::string_view message, std::string_view accept) {
  Response response{.status = status};
  if (accept == "text/plain") {
    response.content_type = kPlainText;
    response.body = std::string(message) + '\n';
  } else {
    response.body = Dump({[&](JsonWriter& out) { out.Key("error").Value(message); }}, -1);
  }
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 405) response.headers.emplace_back("Allow", "GET, HEAD");
  if (status == 429) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace ttmem
