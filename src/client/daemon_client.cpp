#include "client/daemon_client.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "codec/codec.h"

namespace ttmem {
namespace {

constexpr Nanos kProbeTimeout = 3 * kSecond, kAnswerTimeout = 60 * kSecond;
constexpr size_t kLargestAnswer = size_t{2} << 30, kLongestRefusal = 300;
constexpr int kAttempts = 50;
constexpr useconds_t kRetryMicroseconds = 100'000;

HttpAnswer Ask(const std::string& socket_path, const std::string& path, Nanos timeout) {
  return Fetch({.url = "http://localhost" + path,
                .daemon_socket = socket_path,
                .headers = {{"Accept", "text/plain"}},
                .timeout = timeout,
                .largest_answer = kLargestAnswer});
}

HttpAnswer AskRemote(const Endpoint& daemon, const std::string& path) {
  HttpAnswer answer = daemon.Get(path);
  if (answer.status != 200) {
    answer.body = fmt::format("{} answered {}: {}", daemon.name(), answer.status,
                              Shorten(Printable(Trim(answer.body)), kLongestRefusal));
  } else if (answer.content_type != "application/json") {
    throw Error(daemon.name() + " does not answer as a ttmem daemon does; check the URL");
  }
  return answer;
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
      const int status = Ask(path, "/healthz", kProbeTimeout).status;
      if (status != 200) throw Error(fmt::format("the daemon at {} answered {}", path, status));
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
    HttpAnswer answer = remote ? AskRemote(*remote, path) : Ask(socket_path_, path, kAnswerTimeout);
    if (answer.status == 200) return std::move(answer.body);
    if (answer.status != 429 || attempt == kAttempts) throw Error(std::string(Trim(answer.body)));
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

}  // namespace ttmem
