#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "cli/command.h"
#include "cli/target.h"
#include "views/event_lines.h"

namespace ttmem {
namespace {

const Kernel* FindKernel(const Job& job, const Event& event) {
  if (event.type != EventType::kKernelLoad && event.type != EventType::kKernelUnload) return nullptr;
  for (const auto* kernels : {&job.kernels, &job.unloaded_kernels}) {
    const auto found =
        std::find_if(kernels->begin(), kernels->end(), [&](auto& each) { return each.id == event.address; });
    if (found != kernels->end()) return &*found;
  }
  return nullptr;
}

bool Describes(const Job& job, const Event& event) {
  return event.site < job.sites.size() && (!HasPool(event) || event.pool < job.pools.size());
}

class Events : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("target", "PID|RUN", target_, "A job or a run file; by default, every job that you may see");
    flags.Switch("--json", json_, "Write one line of JSON for each event");
    flags.Text("--kind", "KIND", kind_name_, "Only buffers of this kind: dram, l1, l1_small or trace");
    flags.List("--skip-frames", "GLOB", options_.grouping.skip_frames,
               "Look past these files or functions for a site");
    flags.Examples("  ttmem events\n  ttmem events 4242 --kind l1\n  ttmem events model.ttmem --json");
  }

  int Execute() override {
    if (!kind_name_.empty()) kind_ = ParseKind(kind_name_);
    lines_.emplace(json_, options_);
    IsRunFile(target_) ? Replay() : Follow();
    return 0;
  }

 private:
  void Show(const Job& job, std::span<const Event> events) const {
    constexpr size_t kBlock = 65536;
    std::string text;
    for (const Event& event : events) {
      if (!Describes(job, event)) continue;
      const bool wanted =
          !kind_ || (HasPool(event) ? job.pools[event.pool].kind == kind_ : event.type == EventType::kGap);
      if (wanted) text += lines_->Line(job, event, FindKernel(job, event));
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

  // A named job is shown from as far back as its ledger goes, and to its end. Otherwise only what is new.
  void Follow() const {
    std::string only;
    if (!target_.empty()) {
      LedgerSource all({});
      all.Poll();
      const std::optional<JobEntry> entry = FindJob(all, target_);
      if (!entry)
        throw Error("no ledger that you may read belongs to " + target_ + "; 'ttmem' lists the running jobs");
      only = entry->id;
    }
    LedgerSource ledgers({.follow = true});
    if (only.empty()) ledgers.Poll();
    Print(lines_->Heading());

    std::map<std::string, Job> known;
    std::vector<std::string> ended;
    ledgers.on_end = [&](const std::string& id) { ended.push_back(id); };
    ledgers.on_events = [&](const std::string& id, std::span<const Event> events) {
      if (!only.empty() && id != only) return;
      const auto [job, fresh] = known.try_emplace(id);
      const auto is_new = [&, &job = job->second](const Event& event) {
        return !Describes(job, event) ||
               (event.type == EventType::kKernelLoad && FindKernel(job, event) == nullptr);
      };
      if (fresh || std::any_of(events.begin(), events.end(), is_new)) job->second = ledgers.Read(id);
      Show(job->second, events);
    };
    for (;;) {
      const Nanos rest = ledgers.Poll();
      for (const std::string& id : std::exchange(ended, {})) {
        if (id == only) return;
        known.erase(id);
        ledgers.Forget(id, false);
      }
      pollfd hint{ledgers.fd(), POLLIN, 0};
      poll(&hint, 1, static_cast<int>(rest / kMillisecond));
    }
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
