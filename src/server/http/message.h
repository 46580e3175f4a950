// HTTP requests and responses as plain data, so that routes need know nothing of the transport.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace ttmem {

// The other end of a connection, as the kernel tells it.
struct Peer {
  std::optional<uint32_t> uid;  // On a Unix socket; none on TCP.
  std::vector<uint32_t> groups;
  std::string address, local_address;  // On TCP, without the ports.

  // Limits apply to all connections of one name together.
  std::string name() const { return uid ? "uid " + std::to_string(*uid) : address; }
};

struct Request {
  Peer peer;
  std::string method, target;
  std::string host, authorization, accept;  // Headers; empty if absent.
};

// A request's target, decoded.
struct Target {
  std::vector<std::string> path;  // "/api/v1" gives {"api", "v1"}.
  std::map<std::string, std::string> query;
};
// Throws an HttpError.
Target ParseTarget(std::string_view text);

// The rest of a response that has no end. Sending never blocks: a reader that falls far behind is closed.
class ResponseStream {
 public:
  virtual ~ResponseStream() = default;
  virtual void Send(std::string text) = 0;
};

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;  // Never from a user's text: nothing is escaped.
  // If set, the response goes on after `body`, until the pointer that this is given expires.
  std::function<void(std::weak_ptr<ResponseStream>)> stream;
  // If set, this is not the response. That is given, later, to the function that this is called with.
  std::function<void(std::function<void(Response)>)> deferred;
};

constexpr const char* kPlainText = "text/plain; charset=utf-8";

// Ends a request with this status and message.
class HttpError : public Error {
 public:
  HttpError(int status, const std::string& message) : Error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// {"error": message}, or the bare message for a client that accepts only text/plain.
Response ErrorResponse(int status, std::string_view message, std::string_view accept = "");

}  // namespace ttmem
