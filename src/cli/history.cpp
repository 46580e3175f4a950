#include "store/history.h"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "cli/command.h"
#include "client/daemon_client.h"
#include "monitor/live.h"
#include "views/history/history.h"

namespace ttmem {
namespace {

class History : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--since", "AGE", since_, "How far back to look: 10m, 6h, 30d (default 24h)");
    flags.Text("-d,--chip", "CHIP", chip_, "Only this chip's samples: an index, id or PCI address");
    flags.Number("-n,--rows", rows_, 1, 1000, "List at most this many jobs, and failures (default 50)");
    flags.Switch("--json", json_, "Print JSON, with every sample");
    flags.Examples("ttmem history --since 7d\nttmem history --since 15m --json");
  }

  int Execute() override {
    const Nanos period = ParseDuration(since_);
    try {
      Json history = Fetch(period);
      if (!chip_.empty() && history.at("chips").empty() && LookUpChip()) history = Fetch(period);
      Print(json_ ? Dump(history) : HistoryText(history, TerminalWidth(STDOUT_FILENO)));
    } catch (const Json::exception& error) {
      throw Error(std::string("cannot understand the daemon's history; is it of another version? ") +
                  error.what());
    }
    return 0;
  }

 private:
  // History knows a chip by its id alone, since it may have gone. Whether another name led to one.
  bool LookUpChip() {
    for (const Chip& chip : Live({.once = true}).TakeSnapshot().chips) {
      if (chip.IsNamed(chip_)) return std::exchange(chip_, chip.id) != chip.id;
    }
    Warn("there is no chip '" + chip_ + "', now or in that period; 'ttmem -L' lists the chips");
    return false;
  }

  Json Fetch(Nanos period) const {
    std::string why_not;
    if (const auto daemon = DaemonClient::Connect(&why_not)) {
      return Json::parse(daemon->Get(fmt::format("/api/v1/history?since={}&limit={}{}", UrlEncode(since_),
                                                 rows_, chip_.empty() ? "" : "&chip=" + UrlEncode(chip_))));
    }
    if (!why_not.empty()) Warn(why_not);
    const std::string path = HistoryPath();
    if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
      throw Error("there is no history in " + path + " yet; 'ttmem daemon' records it");
    }
    return HistoryJson(
        HistoryReader(path).Query({.period = period, .chip = chip_, .limit = static_cast<uint32_t>(rows_)}));
  }

  std::string since_ = "24h", chip_;
  int64_t rows_ = 50;
  bool json_ = false;
};

const Register<History> registered("history", "Show past usage, ended jobs and failures");

}  // namespace
}  // namespace ttmem
