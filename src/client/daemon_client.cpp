#include "client/daemon_client.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cctype>
#include <cerrno>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "codec/codec.h"

namespace ttmem {
namespace {

constexpr int kProbeSeconds = 3, kAnswerSeconds = 60;
constexpr size_t kLargestAnswer = size_t{2} << 30, kLongestRefusal = 300;
constexpr int kAttempts = 50;
constexpr useconds_t kRetryMicroseconds = 100'000;

struct Answer {
  std::string status, body;
};

Fd Dial(const std::string& path, int seconds) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) throw Error("the path of the socket " + path + " is too long");
  path.copy(address.sun_path, path.size());
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{.tv_sec = seconds};
  setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return connection;
  }
  if (errno == EACCES) {
    throw Error("cannot connect to the daemon: permission denied; ask to join the group that owns " + path);
  }
  throw SystemError("cannot connect to the daemon at " + path);
}

// An HTTP/1.0 answer ends where the connection does, which leaves nothing to parse but its status.
Answer Ask(const std::string& socket_path, const std::string& path, int seconds) {
  const Fd connection = Dial(socket_path, seconds);
  const std::string request = "GET " + path + " HTTP/1.0\r\nHost: localhost\r\nAccept: text/plain\r\n\r\n";
  send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);  // A failure shows in the read.
  std::optional<std::string> text = ReadAll(connection.get(), kLargestAnswer);
  if (!text && errno == EAGAIN) {
    throw Error(fmt::format("the daemon at {} did not answer within {} s", socket_path, seconds));
  }
  const size_t end_of_header = text ? text->find("\r\n\r\n") : std::string::npos;
  if (end_of_header == std::string::npos || !text->starts_with("HTTP/1.")) {
    throw Error("the daemon at " + socket_path + " closed the connection without an answer");
  }
  std::string status = text->substr(text->find(' ') + 1, 3);
  text->erase(0, end_of_header + 4);
  return {std::move(status), std::move(*text)};
}

Answer AskRemote(const Endpoint& daemon, const std::string& path) {
  HttpAnswer answer = daemon.Get(path);
  if (answer.status != 200) {
    answer.body = fmt::format("{} answered {}: {}", daemon.name(), answer.status,
                              Shorten(Printable(Trim(answer.body)), kLongestRefusal));
  } else if (answer.headers["content-type"] != "application/json") {
    throw Error(daemon.name() + " does not answer as a ttmem daemon does; check the URL");
  }
  return {std::to_string(answer.status), std::move(answer.body)};
}

}  // namespace

std::optional<Endpoint>& RemoteDaemon() {
  static std::optional<Endpoint> daemon;
  return daemon;
}

std::vector<std::string> DaemonSocketPaths() {
  if (const std::string chosen = Env("TTMEM_SOCKET"); !chosen.empty()) return {chosen};
  std::vector<std::string> paths;
  if (const std::string own = Env("XDG_RUNTIME_DIR"); !own.empty()) paths.push_back(own + "/ttmem.sock");
  paths.emplace_back("/run/ttmem/ttmem.sock");
  return paths;
}

std::optional<DaemonClient> DaemonClient::Connect(std::string* why_not) {
  if (RemoteDaemon()) return Remote();
  for (const std::string& path : DaemonSocketPaths()) {
    if (access(path.c_str(), F_OK) != 0) continue;
    try {
      const Answer answer = Ask(path, "/healthz", kProbeSeconds);
      if (answer.status != "200") throw Error("the daemon at " + path + " answered " + answer.status);
      return DaemonClient(path);
    } catch (const Error& error) {
      if (why_not != nullptr) *why_not = error.what();
    }
  }
  return std::nullopt;
}

std::string DaemonClient::Get(const std::string& path) const {
  const std::optional<Endpoint>& remote = RemoteDaemon();
  for (int attempt = 1;; ++attempt) {
    Answer answer = remote ? AskRemote(*remote, path) : Ask(socket_path_, path, kAnswerSeconds);
    if (answer.status == "200") return std::move(answer.body);
    if (answer.status != "429" || attempt == kAttempts) throw Error(std::string(Trim(answer.body)));
    usleep(kRetryMicroseconds);
  }
}

Snapshot DaemonClient::ReadSnapshot() const { return DecodeSnapshot(Get("/model/v1/snapshot")); }

Job DaemonClient::ReadJob(const std::string& pid_or_id) const {
  return DecodeJob(Get("/model/v1/jobs/" + UrlEncode(pid_or_id)));
}

Job DaemonClient::ReadLatestJob(bool with_failure) const {
  return DecodeJob(Get(with_failure ? "/model/v1/latest-failure" : "/model/v1/latest-job"));
}

std::string UrlEncode(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool plain = std::isalnum(byte) != 0 || byte == '-' || byte == '.' || byte == '_';
    encoded += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace ttmem
