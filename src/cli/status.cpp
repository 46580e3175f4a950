#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "cli/command.h"
#include "monitor/live.h"
#include "views/status_json.h"
#include "views/status_text.h"

namespace ttmem {
namespace {

// Leaves the chips that are named by index, id or PCI address, and the processes on them.
void KeepChips(const std::vector<std::string>& names, Snapshot& snapshot) {
  std::map<size_t, size_t> places;
  for (const std::string& name : names) {
    bool found = false;
    for (size_t place = 0; place < snapshot.chips.size(); ++place) {
      const Chip& chip = snapshot.chips[place];
      if (name == std::to_string(chip.index) || name == chip.id || name == chip.name() ||
          name == chip.pci_address) {
        places[place] = 0;
        found = true;
      }
    }
    if (!found) throw Error("there is no chip '" + name + "'; 'ttmem' lists the chips");
  }
  std::vector<Chip> kept;
  for (auto& [from, to] : places) {
    to = kept.size();
    kept.push_back(std::move(snapshot.chips[from]));
  }
  snapshot.chips = std::move(kept);
  snapshot.gpus.clear();
  for (Process& process : snapshot.processes) {
    std::erase_if(process.chips, [&](const Holding& holding) { return !places.contains(holding.chip); });
    for (Holding& holding : process.chips) holding.chip = places[holding.chip];
  }
  std::erase_if(snapshot.processes, [](const Process& process) { return process.chips.empty(); });
}

class Status : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Switch("--json", json_, "Write JSON; with --watch, one line for each refresh");
    flags.Switch("-w,--watch", watch_, "Refresh until interrupted");
    flags.Number("-r,--refresh", refresh_ms_, 10, 86'400'000,
                 "Milliseconds between refreshes (default 1000)");
    flags.List("-d,--chip", "CHIP", chips_, "Only this chip, by index, id or PCI address; may be repeated");
    flags.Switch("--remote", remote_, "Read remote chips' telemetry through tt-umd, which opens the devices");
    flags.Examples("  ttmem\n  ttmem -w -r 500 -d 0\n  ttmem --json");
  }

  int Execute() override {
    Live live({.once = !watch_, .remote = remote_, .interval = refresh_ms_ * kMillisecond});
    const bool redraw = watch_ && !json_ && isatty(STDOUT_FILENO) != 0;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(refresh_ms_))) {
      Snapshot snapshot = live.TakeSnapshot();
      if (!chips_.empty()) KeepChips(chips_, snapshot);
      const std::string text = json_ ? Dump(StatusJson(snapshot), watch_ ? -1 : 2) : StatusText(snapshot);
      Print(redraw ? "\x1b[H\x1b[2J" + text : text);
      if (!watch_) return 0;
    }
  }

 private:
  bool json_ = false, watch_ = false, remote_ = false;
  int64_t refresh_ms_ = 1000;
  std::vector<std::string> chips_;
};

const Register<Status> registered("status", "Show the chips, and who holds their memory");

}  // namespace
}  // namespace ttmem
