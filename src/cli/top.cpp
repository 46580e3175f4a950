#include "views/top/top.h"

#include "cli/command.h"
#include "monitor/live.h"
#include "views/top/terminal.h"

namespace ttmem {
namespace {

class TopCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Number("-r,--refresh", refresh_ms_, 20, 3'600'000, "Milliseconds between refreshes (1000)");
    flags.Switch("--remote", options_.remote, "Read remote chips' telemetry; this opens the devices");
    flags.Examples("  ttmem top\n  ttmem top -r 250");
  }

  int Execute() override {
    top::Terminal terminal;
    options_.interval = refresh_ms_ * kMillisecond;
    Live live(options_);
    top::Top view([&](const std::string& job_id) { return live.ReadJob(job_id); });
    for (Nanos next_refresh = 0; terminal.stop_signal() == 0;) {
      if (Now() >= next_refresh) {
        view.Update(live.TakeSnapshot());
        next_refresh = Now() + options_.interval;
      }
      terminal.Draw(view.Render(terminal.size()));
      const std::optional<top::Key> key = terminal.ReadKey(next_refresh);
      if (key && !view.Press(*key)) return 0;
    }
    return 128 + terminal.stop_signal();
  }

 private:
  int64_t refresh_ms_ = 1000;
  Live::Options options_;
};

const Register<TopCommand> registered("top", "Watch chips, processes and buffers on the full screen");

}  // namespace
}  // namespace ttmem
