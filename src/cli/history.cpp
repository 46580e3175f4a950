#include "views/history/history.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/units.h"
#include "cli/command.h"

namespace ttmem {
namespace {

class History : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--since", "AGE", since_, "How far back to look: 10m, 6h, 30d (default 24h)");
    flags.Text("-d,--chip", "CHIP", chip_, "Only this chip's samples: an index, id or PCI address");
    flags.Number("-n,--rows", rows_, 1, 1000, "List at most this many jobs, and failures (default 50)");
    flags.Switch("--json", json_, "Print JSON, with every sample");
    flags.Examples("ttmem history --since 7d\nttmem history --since 15m --json");
  }

  int Execute(Host& host) override {
    const auto read = [&, period = ParseDuration(since_)] {
      return host.ReadHistory(Viewer::ThisUser(),
                              {.period = period, .chip = chip_, .limit = static_cast<uint32_t>(rows_)})();
    };
    Past past = read();
    const bool nothing_known = past.interval == 0 && past.jobs.empty() && past.failures.empty();
    if (nothing_known && !past.notices.empty()) throw Error(past.notices.front());
    if (!chip_.empty() && past.chips.empty() && LookUpChip(host)) past = read();
    Print(json_ ? Dump(HistoryJson(past)) : HistoryText(past, TerminalWidth(STDOUT_FILENO)));
    return 0;
  }

 private:
  // History knows a chip by its id or key alone, since it may have gone. Whether another name led to one.
  bool LookUpChip(Host& host) {
    for (const Chip& chip : host.TakeSnapshot().chips) {
      if (chip.IsNamed(chip_)) return std::exchange(chip_, chip.key) != chip.key;
    }
    if (chip_.ends_with('R')) return !(chip_ = chip_.substr(0, chip_.size() - 1)).empty();
    Warn("there is no chip '" + chip_ + "', now or in that period; 'ttmem -L' lists the chips");
    return false;
  }

  std::string since_ = "24h", chip_;
  int64_t rows_ = 50;
  bool json_ = false;
};

const Register<History> registered("history", "Show past usage, ended jobs and failures");

}  // namespace
}  // namespace ttmem
