#include "host/daemon_host.h"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "codec/codec.h"

namespace ttmem {
namespace {

constexpr Nanos kProbeTimeout = 3 * kSecond, kAnswerTimeout = 60 * kSecond;
constexpr size_t kLargestAnswer = size_t{2} << 30;
constexpr int kAttempts = 50;
constexpr useconds_t kRestMicroseconds = 100'000;

using Transport = std::function<HttpAnswer(const std::string& path)>;

HttpAnswer AskSocket(const std::string& socket_path, const std::string& path, Nanos timeout) {
  return Fetch({.url = "http://localhost" + path,
                .daemon_socket = socket_path,
                .headers = {{"Accept", "text/plain"}},
                .timeout = timeout,
                .largest_answer = kLargestAnswer});
}

HttpAnswer AskOther(const Endpoint& daemon, const std::string& path) {
  HttpAnswer answer = daemon.Get(path);
  if (answer.status != 200) {
    answer.body = fmt::format("{} answered {}{}", daemon.name(), answer.status, daemon.Quote(answer));
  } else if (answer.content_type != "application/json") {
    throw Error(daemon.name() + " does not answer as a ttmem daemon does; check the URL");
  }
  return answer;
}

// The path must be percent-encoded.
std::string Get(const Transport& ask, const std::string& path) {
  for (int attempt = 1;; ++attempt) {
    HttpAnswer answer = ask(path);
    if (answer.status == 200) return std::move(answer.body);
    const std::string message(Trim(answer.body));
    if (answer.status == 403 || answer.status == 404)
      throw Refusal(static_cast<Refusal::Why>(answer.status), message);
    if (answer.status != 429 || attempt == kAttempts) throw Error(message);
    usleep(kRestMicroseconds);
  }
}

class DaemonFeed : public EventFeed {
 public:
  DaemonFeed(Transport ask, const EventQuery& query)
      : ask_(std::move(ask)),
        parameters_(fmt::format("job={}&kind={}&skip_frames={}&format={}", UrlEncode(query.job),
                                query.kind ? Name(*query.kind) : "", UrlEncode(Join(query.skip_frames, "\n")),
                                query.json ? "json" : "text")) {}

  Page Next() override try {
    const auto answer = nlohmann::ordered_json::parse(Get(ask_, "/api/v1/allocations?" + parameters_));
    Page page{.more = answer.at("more"), .ended = answer.at("feed").is_null()};
    for (const auto& event : answer.at("events"))
      page.lines.push_back(event.is_string() ? Printable(event.get<std::string>()) : event.dump());
    if (!page.ended) parameters_ = "feed=" + UrlEncode(answer.at("feed").get<std::string>());
    return page;
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("the daemon's events are damaged: ") + error.what());
  }

  void Rest() const override { usleep(kRestMicroseconds); }

 private:
  Transport ask_;
  std::string parameters_;
};

class Asker : public Host {
 public:
  Asker(Transport ask, std::string name) : ask_(std::move(ask)), name_(std::move(name)) {}

  Snapshot TakeSnapshot(const Viewer&) override {
    try {
      Snapshot snapshot = DecodeSnapshot(Get(ask_, "/model/v1/snapshot"));
      answered_ = true;
      return snapshot;
    } catch (const Error& error) {
      // A watch outlives the restart of another machine's daemon, but shows no figures meanwhile.
      if (!answered_ || name_.empty()) throw;
      return {.unix_time = UnixNow(), .notices = {error.what()}};
    }
  }

  Later<std::vector<Job>> FindJobs(const Viewer&, const JobQuery& query) override {
    return [ask = ask_, path = "/model/v1/" + std::string(kJobPaths.at(static_cast<size_t>(query.which))),
            query] {
      const bool named = query.which == JobQuery::Which::kNamed;
      const std::string records =
          Get(ask, named ? path.substr(0, path.size() - 1) + UrlEncode(query.name) : path);
      std::vector<Job> jobs;
      for (const std::string_view record : Split(records, '\n')) jobs.push_back(DecodeJob(record));
      if (jobs.empty() && query.which < JobQuery::Which::kRunning)
        throw Error("the daemon's answer is empty");
      return jobs;
    };
  }

  Later<Past> ReadHistory(const Viewer&, const HistoryQuery& query) override {
    return [ask = ask_, query] {
      // Its clock may differ from ours, and what has happened until it answers belongs to the present.
      const Nanos ago = UnixNow() - query.until_unix, before = ago < kProbeTimeout ? 0 : ago;
      return DecodePast(Get(ask, fmt::format("/model/v1/history?since={}ms&before={}ms&limit={}&chip={}",
                                             query.period / kMillisecond, before / kMillisecond, query.limit,
                                             UrlEncode(query.chip))));
    };
  }

  Later<std::unique_ptr<EventFeed>> FollowEvents(const Viewer&, const EventQuery& query) override {
    return [ask = ask_, query] { return std::make_unique<DaemonFeed>(ask, query); };
  }

  std::string other_name() const override { return name_; }

 private:
  Transport ask_;
  std::string name_;
  bool answered_ = false;
};

}  // namespace

std::vector<std::string> DaemonSocketPaths() {
  if (const std::string chosen = Env("TTMEM_SOCKET"); !chosen.empty()) return {chosen};
  std::vector<std::string> paths;
  if (const std::string own = Env("XDG_RUNTIME_DIR"); !own.empty()) paths.push_back(own + "/ttmem.sock");
  paths.emplace_back("/run/ttmem/ttmem.sock");
  return paths;
}

std::optional<std::string> FindDaemonSocket(std::string& why_not) {
  for (const std::string& path : DaemonSocketPaths()) {
    if (access(path.c_str(), F_OK) != 0) continue;
    try {
      const int status = AskSocket(path, "/healthz", kProbeTimeout).status;
      if (status == 200) return path;
      why_not = fmt::format("the daemon at {} answered {}", path, status);
    } catch (const Error& error) {
      why_not = error.what();
    }
  }
  return std::nullopt;
}

std::unique_ptr<Host> DaemonHost(const std::string& socket_path) {
  return std::make_unique<Asker>(
      [=](const std::string& path) { return AskSocket(socket_path, path, kAnswerTimeout); }, "");
}

std::unique_ptr<Host> DaemonHost(const Endpoint& other) {
  return std::make_unique<Asker>(std::bind_front(AskOther, other), ParseUrl(other.url).host);
}

}  // namespace ttmem
