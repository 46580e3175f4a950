#include "views/top/top.h"

#include <algorithm>

#include "cli/watch_flags.h"
#include "monitor/monitor.h"
#include "views/top/terminal.h"

namespace ttmem {
namespace {

class TopCommand final : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    watching_.Declare(flags);
    flags.Examples("ttmem top\nttmem top -r 250");
  }

  HostOptions host_options() const override { return watching_.Read(); }

  int Execute(Host& host) override {
    const HostOptions options = host_options();
    top::Terminal terminal;
    top::Top view([&](const std::string& job_id) {
      return std::move(MakeRun(host.FindJob({.name = job_id})).jobs[0]);
    });
    bool changed = false;
    for (Nanos next_refresh = 0; terminal.stop_signal() == 0;) {
      const top::Size size = terminal.size();
      if (Now() >= next_refresh) {
        view.Update(host.TakeSnapshot(), size.width);
        next_refresh = Now() + options.interval;
        changed = true;
      }
      if (changed) terminal.Draw(view.Render(size));
      const Nanos rest = host.Poll();  // A busy job would overrun its ledger's ring between two refreshes.
      const std::optional<top::Key> key = terminal.ReadKey(std::min(next_refresh, Now() + rest));
      if (key && !view.Press(*key)) return 0;
      changed = key.has_value();
    }
    return 128 + terminal.stop_signal();
  }

 private:
  WatchFlags watching_;
};

const Register<TopCommand> registered("top", "Watch chips, processes and buffers on the full screen");

}  // namespace
}  // namespace ttmem
