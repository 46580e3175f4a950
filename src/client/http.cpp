#include "client/http.h"

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cctype>

#include "base/error.h"
#include "base/units.h"
#include "client/connection.h"

namespace ttmem {
namespace {

namespace http = boost::beast::http;
using Parser = http::response_parser<http::string_body>;

constexpr uint32_t kLargestHeader = 64 << 10;

std::string Serialize(const Url& url, const HttpRequest& request) {
  std::string text = request.method + " " + url.target + " HTTP/1.1\r\nHost: " + url.authority +
                     "\r\nUser-Agent: ttmem\r\nConnection: close\r\n";
  if (request.method != "GET") text += "Content-Length: " + std::to_string(request.body.size()) + "\r\n";
  const auto control = [](unsigned char byte) { return std::iscntrl(byte) != 0; };
  for (const auto& [name, value] : request.headers) {
    const size_t start = text.size();
    text.append(name).append(": ").append(value);
    if (std::any_of(text.begin() + static_cast<ptrdiff_t>(start), text.end(), control)) {
      throw UsageError("an HTTP header may not hold a line break or another control character");
    }
    text += "\r\n";
  }
  return text + "\r\n" + request.body;
}

// Reads one answer, and leaves in `pending` what came after it.
HttpAnswer ReadAnswer(Connection& connection, std::string& pending, const Url& url, size_t largest) {
  Parser parser;
  parser.header_limit(kLargestHeader);
  parser.body_limit(largest);
  while (!parser.is_done()) {
    boost::beast::error_code error = http::error::need_more;
    if (!pending.empty()) pending.erase(0, parser.put(boost::asio::buffer(pending), error));
    if (error == http::error::body_limit || pending.size() > 2 * size_t{kLargestHeader}) {
      throw Error("the answer of " + url.authority + " is larger than " + FormatBytes(largest));
    }
    if (!error) continue;
    if (error != http::error::need_more) {
      throw Error(url.authority + " did not answer in HTTP: " + error.message());
    }
    const std::string more = connection.Receive();
    pending += more;
    if (!more.empty()) continue;
    if (parser.is_header_done()) parser.put_eof(error);
    if (error) {
      const bool hint = !url.tls && !parser.got_some();
      throw Error(url.authority + " closed the connection before it had answered" +
                  (hint ? "; does it need https://?" : ""));
    }
  }
  HttpAnswer answer{.status = static_cast<int>(parser.get().result_int())};
  for (const auto& field : parser.get()) {
    std::string name(field.name_string());
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    answer.headers[name] = std::string(field.value());
  }
  answer.body = std::move(parser.get().body());
  return answer;
}

}  // namespace

HttpAnswer Fetch(const HttpRequest& request) {
  const Url url = ParseUrl(request.url);
  const std::string text = Serialize(url, request);
  Connection connection(url, request);
  connection.Send(text);
  for (std::string pending;;) {
    HttpAnswer answer = ReadAnswer(connection, pending, url, request.largest_answer);
    if (answer.status >= 200) return answer;  // Those below are interim.
  }
}

}  // namespace ttmem
