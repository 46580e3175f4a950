#include "server/push/destination.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/units.h"
#include "client/http.h"
#include "server/push/protobuf.h"

namespace ttmem {
namespace {

constexpr int64_t kLongestRetryAfterSeconds = 3600;

// The header has either a number of seconds or a date.
std::optional<Nanos> RetryAfter(const HttpAnswer& answer) {
  const auto header = answer.headers.find("retry-after");
  if (header == answer.headers.end()) return std::nullopt;
  const std::string& text = header->second;
  int64_t seconds = 0;
  if (tm date{}; strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) != nullptr) {
    seconds = timegm(&date) - UnixNow() / kSecond;
  } else if (std::from_chars(text.data(), text.data() + text.size(), seconds).ec != std::errc()) {
    return std::nullopt;
  }
  return std::clamp<int64_t>(seconds, 0, kLongestRetryAfterSeconds) * kSecond;
}

Delivery Post(const PushTarget& endpoint, std::string url, const char* type, const Attempt& attempt,
              Delivery (*judge)(const HttpAnswer&)) {
  HttpRequest request{.url = std::move(url),
                      .method = "POST",
                      .headers = endpoint.headers,
                      .body = attempt.body,
                      .timeout = attempt.timeout,
                      .ca_file = endpoint.ca_file,
                      .largest_answer = size_t{4} << 20,
                      .cancel = &attempt.cancel};
  request.headers.emplace_back("Content-Type", type);
  try {
    return judge(Fetch(request));
  } catch (const UsageError& error) {
    return {.problem = error.what()};
  } catch (const Error& error) {
    return {.problem = error.what(), .retryable = true};
  }
}

Delivery Refusal(const HttpAnswer& answer, bool retryable) {
  const bool denied = answer.status == 401 || answer.status == 403;
  return {fmt::format("it answered {}{}", answer.status, denied ? ": the token is wrong or missing" : ""),
          retryable, RetryAfter(answer)};
}

Delivery JudgeWebhook(const HttpAnswer& answer) {
  if (answer.status / 100 == 2) return {};
  return Refusal(answer, answer.status == 408 || answer.status == 429 || answer.status >= 500);
}

// OTLP/HTTP allows a retry after four statuses only, and not after a partial success.
Delivery JudgeCollector(const HttpAnswer& answer) {
  const int status = answer.status;
  if (status / 100 != 2) return Refusal(answer, status == 429 || (status >= 502 && status <= 504));
  const std::string_view partial_success = FindProtoField(answer.body, 1).bytes;
  const uint64_t rejected = FindProtoField(partial_success, 1).number;
  if (rejected == 0) return {};
  return {fmt::format("it rejected {} of the items: {}", rejected,
                      FindProtoField(partial_success, 2).bytes.substr(0, 200))};
}

// In a process group of its own, with none of the daemon's descriptors or signal settings.
pid_t Spawn(const std::vector<std::string>& command, int input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> arguments(command.size() + 1);
  std::transform(command.begin(), command.end(), arguments.begin(),
                 [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command[0].c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw SystemError("cannot run " + command[0]);
  return child;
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
  // A file rather than a pipe, so that a program which does not read it holds nothing up.
  const Fd input(memfd_create("alert", MFD_CLOEXEC));
  if (!input || !WriteAll(input.get(), attempt.body) || lseek(input.get(), 0, SEEK_SET) != 0) {
    throw SystemError("cannot prepare the input of " + command[0]);
  }
  const pid_t child = Spawn(command, input.get());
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
