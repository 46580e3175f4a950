#include "views/metrics/fleet.h"

#include "base/error.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/endpoint_flags.h"
#include "client/prometheus.h"

namespace ttmem {
namespace {

class FleetCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    prometheus_.Declare(flags, "--prometheus", "The Prometheus that scrapes the daemons", /*required=*/true);
    flags.Text("--since", "AGE", since_, "How far back to look for failures: 10m, 6h (default 1h)");
    flags.Number("-n,--rows", limit_, 1, 1000, "List at most this many users, and failures (default 20)");
    flags.Switch("--json", json_, "Print JSON, with the ids of the free chips");
    flags.Examples(
        "  ttmem fleet --prometheus http://localhost:9090\n"
        "  ttmem fleet --prometheus http://localhost:9090 --since 1d --json");
  }

  int Execute(Host& /*host*/) override {
    const Nanos period = ParseDuration(since_);
    if (period < kSecond) throw UsageError("--since must be at least 1s");
    const std::optional<Endpoint> prometheus = prometheus_.Read();
    if (!prometheus) throw UsageError("--prometheus needs a URL");
    const Fleet fleet = ReadFleet(*prometheus, period, limit_);
    if (fleet.hosts.empty()) {
      throw Error(prometheus->name() + " has no ttmem metrics; let it scrape each daemon's /metrics");
    }
    Print(json_ ? FleetJsonText(fleet) : FleetText(fleet));
    return 0;
  }

 private:
  EndpointFlags prometheus_;
  std::string since_ = "1h";
  int64_t limit_ = 20;
  bool json_ = false;
};

const Register<FleetCommand> registered("fleet", "List many hosts, their free chips, users and failures");

}  // namespace
}  // namespace ttmem
