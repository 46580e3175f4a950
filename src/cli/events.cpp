#include "cli/explain_flags.h"
#include "views/event_lines.h"

namespace ttmem {
namespace {

class Events : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Text("target", "PID|RUN", query_.job,
               "A pid, a job's id or a run file; by default, every job that you may see");
    flags.Switch("--json", query_.json, "Write one line of JSON for each event");
    flags.Text("-k,--kind", "KIND", kind_name_, "Only buffers of this kind: dram, l1, l1_small or trace");
    flags.List("--skip-frames", "GLOB", query_.skip_frames, "Look past these files or functions for a site");
    flags.Examples("  ttmem events\n  ttmem events 4242 --kind l1\n  ttmem events model.ttmem --json");
  }

  int Execute(Host& host) override {
    if (!kind_name_.empty()) query_.kind = ParseKind(kind_name_);
    const EventLines lines(query_.json, query_.kind, {.grouping = {query_.skip_frames}});
    if (IsRunFile(query_.job)) {
      Replay(LoadTarget(host, query_.job), lines);
      return 0;
    }
    const std::unique_ptr<EventFeed> feed = host.FollowEvents(Viewer::ThisUser(), query_)();
    for (std::string text = lines.Heading();; text.clear()) {  // Not before the host has agreed.
      const EventFeed::Page page = feed->Next();
      for (const std::string& line : page.lines) (text += line) += '\n';
      Print(text);
      if (page.ended) return 0;
      if (!page.more) feed->Rest();
    }
  }

 private:
  static void Replay(const Run& run, const EventLines& lines) {
    Print(lines.Heading());
    for (size_t job = 0; job < run.jobs.size(); ++job) {
      run.read_events(job, [&](std::span<const Event> events) {
        std::string text;
        for (const Event& event : events) {
          if (const std::string line = lines.Line(run.jobs[job], event); !line.empty())
            (text += line) += '\n';
        }
        Print(text);
      });
    }
  }

  EventQuery query_;
  std::string kind_name_;
};

const Register<Events> registered("events", "Follow allocations, frees and kernel loads");

}  // namespace
}  // namespace ttmem
