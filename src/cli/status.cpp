#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "cli/watch_flags.h"
#include "views/query/csv_query.h"
#include "views/query/details.h"
#include "views/status_json.h"
#include "views/status_text.h"

namespace ttmem {
namespace {

void RequireChips(const std::vector<std::string>& names, const Snapshot& snapshot) {
  for (const std::string& name : names) {
    const auto named = [&](const Chip& chip) { return chip.IsNamed(name); };
    if (std::none_of(snapshot.chips.begin(), snapshot.chips.end(), named)) {
      throw Error("there is no chip '" + name + "'; 'ttmem -L' lists the chips");
    }
  }
}

// Leaves the chips that are named, and the processes on them.
void KeepChips(const std::vector<std::string>& names, Snapshot& snapshot) {
  std::map<size_t, size_t> places;
  std::vector<Chip> kept;
  for (size_t place = 0; place < snapshot.chips.size(); ++place) {
    const auto names_it = [&](const std::string& name) { return snapshot.chips[place].IsNamed(name); };
    if (std::none_of(names.begin(), names.end(), names_it)) continue;
    places[place] = kept.size();
    kept.push_back(std::move(snapshot.chips[place]));
  }
  snapshot.chips = std::move(kept);
  snapshot.gpus.clear();
  for (Process& process : snapshot.processes) {
    std::erase_if(process.chips, [&](const Holding& holding) { return !places.contains(holding.chip); });
    for (Holding& holding : process.chips) holding.chip = places[holding.chip];
  }
  std::erase_if(snapshot.processes, [](const Process& process) { return process.chips.empty(); });
}

// A busy job would overrun its ledger's ring between two refreshes.
void FollowJobs(Host& host, Nanos until) {
  while (Now() < until) {
    const Nanos rest = host.Poll();
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(rest, until - Now())));
  }
}

class Status : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Switch("--json", json_, "Print JSON; with --watch, one line for each refresh");
    flags.Switch("-w,--watch", watch_, "Refresh until interrupted");
    watching_.Declare(flags);
    flags.List("-d,--chip", "CHIP", chips_, "Only this chip, by index, id or PCI address; may be repeated");
    flags.Switch("-L,--list", list_, "One line for each chip");
    flags.Switch("-q,--details", details_, "All that is known of each chip");
    flags.Text("--query-chip", "FIELDS", chip_fields_,
               "These fields of each chip, as CSV; 'help' lists them");
    flags.Text("--query-process", "FIELDS", process_fields_,
               "These fields of each process on each chip, as CSV");
    flags.Text("--format", "FORMAT", format_, "For a query: csv[,noheader][,nounits]");
    flags.Examples(
        "ttmem\nttmem -w -r 500 -d 0\nttmem --json\n"
        "ttmem --query-chip=index,dram.used,temperature --format=csv,noheader");
  }

  HostOptions host_options() const override {
    HostOptions options = watching_.Read();
    options.watches = watch_;
    return options;
  }

  int Execute(Host& host) override {
    const bool query = !chip_fields_.empty() || !process_fields_.empty();
    if (json_ + list_ + details_ + !chip_fields_.empty() + !process_fields_.empty() > 1) {
      throw UsageError("give only one of --json, -L, -q, --query-chip and --query-process");
    }
    if (!format_.empty() && !query) throw UsageError("--format needs --query-chip or --query-process");
    if (query) {
      const auto subject = chip_fields_.empty() ? CsvQuery::Subject::kProcess : CsvQuery::Subject::kChip;
      const std::string& fields = chip_fields_.empty() ? process_fields_ : chip_fields_;
      if (fields == "help") {
        Print(CsvQuery::Help(subject));
        return 0;
      }
      query_.emplace(subject, fields, format_.empty() ? "csv" : format_);
    }

    const bool redraw = watch_ && !json_ && !query && isatty(STDOUT_FILENO) != 0;
    for (bool first = true;; first = false) {
      Snapshot snapshot = host.TakeSnapshot();
      if (first) RequireChips(chips_, snapshot);  // Later, a chip may come and go.
      if (!chips_.empty()) KeepChips(chips_, snapshot);
      if (first && query_) Print(query_->Header());
      Print((redraw ? "\x1b[H\x1b[2J" : "") + Render(snapshot));
      if (first && (query_ || list_)) std::for_each(snapshot.notices.begin(), snapshot.notices.end(), Warn);
      if (!watch_) return 0;
      FollowJobs(host, Now() + host_options().interval);
    }
  }

 private:
  std::string Render(const Snapshot& snapshot) const {
    if (query_) return query_->Rows(snapshot);
    if (json_) return watch_ ? StatusLine(snapshot) : Dump(StatusJson(snapshot));
    if (list_) return ListText(snapshot);
    return details_ ? DetailsText(snapshot) : StatusText(snapshot, TerminalWidth(STDOUT_FILENO));
  }

  bool json_ = false, list_ = false, details_ = false, watch_ = false;
  WatchFlags watching_;
  std::vector<std::string> chips_;
  std::string chip_fields_, process_fields_, format_;
  std::optional<CsvQuery> query_;
};

const Register<Status> registered("status", "Show the chips, and who holds their memory");

}  // namespace
}  // namespace ttmem
