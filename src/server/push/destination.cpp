#include "server/push/destination.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/subprocess.h"
#include "base/units.h"
#include "client/secrets.h"
#include "server/push/otlp.h"

namespace ttmem {
namespace {

constexpr int64_t kLongestRetryAfterSeconds = 3600;

// The path and the query, which are all the secret that many webhooks have.
std::string_view SecretPath(std::string_view url) {
  const std::string_view path = url.substr(std::min(url.find('/', url.find("//") + 2), url.size()));
  return path.size() > 1 ? path.substr(1, path.find_last_not_of('/')) : "";
}

struct Judgement {
  std::string problem, said;  // The second is the receiver's own text.
  bool retryable = false;
};

Delivery Post(const PushTarget& endpoint, std::string url, const char* type, const Attempt& attempt,
              Judgement (*judge)(const HttpAnswer&)) {
  HttpRequest request{.url = std::move(url),
                      .headers = endpoint.headers,
                      .body = attempt.body,
                      .timeout = attempt.timeout,
                      .ca_file = endpoint.ca_file,
                      .largest_answer = size_t{4} << 20,
                      .cancel = &attempt.cancel};
  request.headers.emplace_back("Content-Type", type);
  try {
    const HttpAnswer answer = Fetch(request);
    const auto [problem, said, retryable] = judge(answer);
    if (problem.empty()) return {};
    const std::string_view path = SecretPath(endpoint.url);
    // A server may repeat the path without its query, or the query alone.
    const size_t query = std::min(path.find('?'), path.size());
    return {problem + Excerpt(said, request,
                              {path.substr(0, query), path.substr(std::min(query + 1, path.size()))}),
            retryable,
            std::clamp<int64_t>(answer.retry_after_seconds, 0, kLongestRetryAfterSeconds) * kSecond};
  } catch (const UsageError& error) {
    return {.problem = error.what()};
  } catch (const Error& error) {
    return {.problem = error.what(), .retryable = true};
  }
}

Judgement Refusal(const HttpAnswer& answer, bool retryable) {
  const bool denied = answer.status == 401 || answer.status == 403;
  const bool protobuf = answer.content_type.starts_with("application/x-protobuf");
  return {fmt::format("it answered {}{}", answer.status, denied ? ": the token is wrong or missing" : ""),
          protobuf           ? OtlpRefusal(answer.body)
          : answer.is_page() ? ""
                             : answer.body,
          retryable};
}

Judgement JudgeWebhook(const HttpAnswer& answer) {
  if (answer.status / 100 == 2) return {};
  return Refusal(answer, answer.status == 408 || answer.status == 429 || answer.status >= 500);
}

// OTLP/HTTP allows a retry after four statuses only, and not after a partial success.
Judgement JudgeCollector(const HttpAnswer& answer) {
  const int status = answer.status;
  if (status / 100 != 2) return Refusal(answer, status == 429 || (status >= 502 && status <= 504));
  return {OtlpRejection(answer.body)};
}

}  // namespace

Delivery CallWebhook(const PushTarget& endpoint, const Attempt& attempt) {
  return Post(endpoint, endpoint.url, "application/json", attempt, JudgeWebhook);
}

Delivery CallCollector(const PushTarget& endpoint, std::string_view path, const Attempt& attempt) {
  const std::string base = endpoint.url.substr(0, endpoint.url.find_last_not_of('/') + 1);
  return Post(endpoint, base + std::string(path), "application/x-protobuf", attempt, JudgeCollector);
}

Delivery RunCommand(const std::vector<std::string>& command, const Attempt& attempt) {
  const pid_t child = Spawn(command, {.input = attempt.body, .show_errors = true});
  const Nanos deadline = Now() + attempt.timeout;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (attempt.cancel || Now() > deadline) {
      kill(-child, SIGKILL);
      waitpid(child, &status, 0);
      return {fmt::format("{} was killed: {}", command[0],
                          attempt.cancel ? "the daemon is stopping"
                                         : "it took more than " + FormatDuration(attempt.timeout))};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (WIFSIGNALED(status)) return {fmt::format("{} died of signal {}", command[0], WTERMSIG(status))};
  if (WEXITSTATUS(status) != 0) return {fmt::format("{} exited with {}", command[0], WEXITSTATUS(status))};
  return {};
}

}  // namespace ttmem
