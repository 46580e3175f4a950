#include <fmt/core.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/target.h"
#include "client/http.h"
#include "monitor/monitor.h"
#include "server/config/config.h"
#include "server/http/http_server.h"
#include "server/http/sockets.h"
#include "server/log.h"
#include "server/routes/api.h"
#include "server/routes/dashboard.h"

namespace ttmem {
namespace {

std::string NewToken() {
  std::array<uint64_t, 2> words{};
  if (getentropy(words.data(), sizeof words) != 0) throw SystemError("cannot make a token");
  return fmt::format("{:016x}{:016x}", words[0], words[1]);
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

  HostOptions host_options() const override { return {.watches = true}; }

  int Execute(Host& host) override {
    address_ = ParseTcpAddress(listen_);
    if (!address_.loopback()) {
      throw UsageError(
          "'ttmem web' serves this host alone; forward its port with ssh -L, or use "
          "'ttmem daemon --listen', which has TLS");
    }
    StartLogging(/*verbose=*/false);
    const std::string token = NewToken();
    std::optional<Run> run;
    if (!target_.empty()) run = LoadTarget(host, target_);
    // A run of one job opens on that job.
    if (run && run->jobs.size() == 1) place_ = "&job=" + UrlEncode(run->jobs[0].id);
    EventLoop loop;
    Router router(loop, {.token = token, .token_for_everything = true, .token_holder = Viewer::ThisUser()},
                  static_cast<double>(DaemonConfig().queries_per_second));
    if (run && (run->read_events || run->jobs.at(0).state != JobState::kRunning)) {
      AddRunRoutes(router, *run);
      return Serve(loop, router, token);
    }
    run.reset();
    AddHostRoutes(router, host);
    AddDashboardRoutes(router, host);
    const Repeater sampler(loop, [&] {  // For the forecast.
      host.TakeSnapshot();
      return kSecond;
    });
    const Repeater poller(loop, [&] { return host.Poll(); });
    return Serve(loop, router, token);
  }

 private:
  static void AddRunRoutes(Router& router, Run& run) {
    router.Add("/api/v1/status", [&run](const Call&) {
      return JsonResponse({[&](JsonWriter& out) {
        StatusJson(run.snapshot).write(out);
        out.Key("run").Value(run.command);
      }});
    });
    const ProgressLine progress(run, "reading", 1);
    AddDashboardRoutes(router, run);
  }

  int Serve(EventLoop& loop, Router& router, const std::string& token) {
    HttpServer server(loop, [&](const Request& request) { return router.Handle(request); });
    server.Serve(ListenTcp(address_));
    Print(fmt::format("http://{}/#token={}{}\n", address_.text(), token, place_));
    std::fflush(stdout);
    loop.Run();
    loop.Finish();
    return 0;
  }

  std::string target_, place_, listen_ = "127.0.0.1:8080";
  TcpAddress address_;
};

const Register<Web> registered("web", "Serve the dashboard of this host, or of a run, to a browser");

}  // namespace
}  // namespace ttmem
