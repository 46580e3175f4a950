#include <fmt/core.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/target.h"
#include "client/daemon_client.h"
#include "monitor/live.h"
#include "server/config.h"
#include "server/dashboard.h"
#include "server/log.h"
#include "store/history.h"
#include "views/history/history.h"

namespace ttmem {
namespace {

std::string NewToken() {
  std::array<uint64_t, 2> words{};
  if (getentropy(words.data(), sizeof words) != 0) throw SystemError("cannot make a token");
  return fmt::format("{:016x}{:016x}", words[0], words[1]);
}

// The daemon's answer if one runs, or else what one left in the file.
Response History(const Call& call) {
  HistoryQuery query;
  query.period = call.Duration("since").value_or(query.period);
  const Nanos before = call.Duration("before").value_or(0);
  if (const std::optional<DaemonClient> daemon = DaemonClient::Connect()) {
    std::string path = fmt::format("/api/v1/history?since={}s", query.period / kSecond);
    if (before > 0) path += fmt::format("&before={}s", before / kSecond);
    return {.body = daemon->Get(path)};
  }
  query.until_unix -= before;
  if (getuid() != 0) query.failures_of = getuid();
  const bool kept = access(HistoryPath().c_str(), R_OK) == 0;
  return JsonResponse(HistoryJson(kept ? HistoryReader().Query(query) : Past{}));
}

Run OneJobOf(const Run& run, const std::string& id) {
  for (size_t index = 0; index < run.jobs.size(); ++index) {
    if (run.jobs[index].id != id) continue;
    Run one = MakeRun({run.jobs[index]}, run.unseen);
    if (run.read_events) {
      one.read_events = [&run, index](size_t, const EventVisitor& visit) { run.read_events(index, visit); };
    }
    return one;
  }
  throw HttpError(404, "this run has no job " + Printable(id));
}

class Web : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("target", "PID|RUN", target_,
               "A pid, a job's id or a run file; by default, this host as it is now");
    flags.Text("--listen", "ADDR:PORT", listen_, "A loopback address (default 127.0.0.1:8080)");
    flags.Examples(
        "  ttmem web\n"
        "  ttmem web train.ttmem\n"
        "  ttmem web --listen 127.0.0.1:0");
  }

  int Execute() override {
    address_ = ParseTcpAddress(listen_);
    if (!address_.loopback()) {
      throw UsageError(
          "'ttmem web' serves this host alone; forward its port with ssh -L, or use "
          "'ttmem daemon --listen', which has TLS");
    }
    StartLogging(/*verbose=*/false);
    const std::string token = NewToken();
    Router router({.token = token, .token_for_everything = true},
                  static_cast<double>(DaemonConfig().queries_per_second));
    if (target_.empty()) {
      ServeHost(router, token);
    } else {
      ServeRun(router, token);
    }
    return 0;
  }

 private:
  void ServeHost(Router& router, const std::string& token) {
    Live live({});
    Snapshot latest = live.TakeSnapshot();
    router.Add("/api/v1/status", [&](const Call&) { return Response{.body = StatusLine(latest)}; });
    router.Add("/api/v1/history", History);
    AddDashboardRoutes(router, [](const Call& call) {
      if (call.argument.empty() || IsRunFile(call.argument))
        throw HttpError(404, "there is no job " + Printable(call.argument));
      return LoadTarget(call.argument);
    });
    EventLoop loop;
    const Repeater sampler(loop, [&] { return latest = live.TakeSnapshot(), kSecond; });
    const Repeater poller(loop, [&] { return live.Poll(); });
    Serve(loop, router, token);
  }

  void ServeRun(Router& router, const std::string& token) {
    const Run run = LoadTarget(target_);
    Json status = StatusJson(run.snapshot);
    status["run"] = run.command;
    router.Add("/api/v1/status", [&](const Call&) { return JsonResponse(status); });
    AddDashboardRoutes(router, [&](const Call& call) { return OneJobOf(run, call.argument); });
    EventLoop loop;
    Serve(loop, router, token);
  }

  void Serve(EventLoop& loop, Router& router, const std::string& token) {
    HttpServer server(loop, [&](const Request& request) { return router.Handle(request); });
    server.Serve(ListenTcp(address_));
    Print(fmt::format("http://{}/#token={}\n", address_.text(), token));
    std::fflush(stdout);
    loop.Run();
  }

  std::string target_, listen_ = "127.0.0.1:8080";
  TcpAddress address_;
};

const Register<Web> registered("web", "Serve the dashboard of this host, or of a run, to a browser");

}  // namespace
}  // namespace ttmem
