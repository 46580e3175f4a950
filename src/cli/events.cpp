#include <utility>

#include "base/error.h"
#include "cli/command.h"
#include "cli/target.h"
#include "client/allocations.h"
#include "monitor/event_follower.h"
#include "views/event_lines.h"

namespace ttmem {
namespace {

class Events : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("target", "PID|RUN", target_,
               "A pid, a job's id or a run file; by default, every job that you may see");
    flags.Switch("--json", json_, "Write one line of JSON for each event");
    flags.Text("-k,--kind", "KIND", kind_name_, "Only buffers of this kind: dram, l1, l1_small or trace");
    flags.List("--skip-frames", "GLOB", options_.grouping.skip_frames,
               "Look past these files or functions for a site");
    flags.Examples("  ttmem events\n  ttmem events 4242 --kind l1\n  ttmem events model.ttmem --json");
  }

  int Execute() override {
    if (!kind_name_.empty()) kind_ = ParseKind(kind_name_);
    lines_.emplace(json_, options_);
    if (IsRunFile(target_)) {
      Replay();
    } else if (RemoteDaemon()) {
      FollowRemote();
    } else {
      Follow();
    }
    return 0;
  }

 private:
  void Show(const Job& job, std::span<const Event> events) const {
    constexpr size_t kBlock = 65536;
    std::string text;
    for (const Event& event : events) {
      if (Selects(job, event, kind_)) text += lines_->Line(job, event, FindKernel(job, event));
      if (text.size() > kBlock) Print(std::exchange(text, {}));
    }
    Print(text);
  }

  void Replay() const {
    const Run run = LoadTarget(target_);
    Print(lines_->Heading());
    for (size_t job = 0; job < run.jobs.size(); ++job) {
      run.read_events(job, [&](std::span<const Event> events) { Show(run.jobs[job], events); });
    }
  }

  std::string TargetId() const {
    if (target_.empty()) return "";
    LedgerSource ledgers({});
    ledgers.Poll();
    if (const std::optional<JobEntry> entry = FindJob(ledgers, target_)) return entry->id;
    throw Error("no ledger that you may read belongs to " + target_ + "; 'ttmem' lists the running jobs");
  }

  void Follow() const {
    EventFollower follower(TargetId(), [](const Identity&) { return true; });  // The files' modes decide.
    Print(lines_->Heading());
    for (;; follower.Rest()) {
      for (const EventBatch& batch : follower.Poll()) Show(*batch.job, batch.events);
      if (follower.ended()) return;
    }
  }

  void FollowRemote() const {
    std::string heading = lines_->Heading();  // Not before the daemon has agreed.
    FollowAllocations(DaemonClient::Remote(), {target_, kind_name_, options_.grouping.skip_frames, json_},
                      [&](std::string_view lines) { Print(std::exchange(heading, {}).append(lines)); });
  }

  std::string target_, kind_name_;
  bool json_ = false;
  std::optional<Kind> kind_;
  ExplainOptions options_;
  std::optional<EventLines> lines_;
};

const Register<Events> registered("events", "Follow allocations, frees and kernel loads");

}  // namespace
}  // namespace ttmem
