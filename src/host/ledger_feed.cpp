#include "host/ledger_feed.h"

#include <poll.h>

#include <deque>

#include "monitor/monitor.h"
#include "views/event_lines.h"

namespace ttmem {
namespace {

constexpr size_t kPageEvents = 4096;

class LedgerFeed : public EventFeed {
 public:
  LedgerFeed(const Viewer& viewer, EventQuery query, std::function<std::vector<std::string>()> extra_folders)
      : viewer_(viewer),
        query_(std::move(query)),
        lines_(query_.json, query_.kind, {.grouping = {query_.skip_frames}}),
        extra_folders_(std::move(extra_folders)) {
    ledgers_.on_end = [this](const std::string& id) {
      ended_ = ended_ || id == query_.job;
      known_.erase(id);
      ledgers_.Forget(id, /*remove_file=*/false);
    };
    if (query_.job.empty()) Poll();  // Passes over what is old.
    ledgers_.on_events = [this](const std::string& id, std::span<const Event> events) { Take(id, events); };
    if (query_.job.empty()) return;
    Poll();
    if (ended_ || ledgers_.FindJob(query_.job) != nullptr) return;
    throw Refusal(Refusal::Why::kNotFound, "the ledger of " + query_.job +
                                               " is gone, and its events with it; 'ttmem run -o' saves them");
  }

  Page Next() override {
    if (pending_.empty() && !ended_) Poll();
    Page page;
    for (size_t count = 0; count < kPageEvents && !pending_.empty(); ++count) {
      const Batch& batch = pending_.front();
      if (std::string line = lines_.Line(*batch.job, batch.events[sent_]); !line.empty())
        page.lines.push_back(std::move(line));
      if (++sent_ < batch.events.size()) continue;
      pending_.pop_front();
      sent_ = 0;
    }
    page.more = !pending_.empty();
    page.ended = ended_ && !page.more;
    return page;
  }

  void Rest() const override {
    pollfd hint{ledgers_.fd(), POLLIN, 0};
    poll(&hint, 1, static_cast<int>(rest_ / kMillisecond));
  }

 private:
  struct Batch {
    std::shared_ptr<const Job> job;
    std::vector<Event> events;
  };

  void Poll() {
    ledgers_.SetExtraFolders(extra_folders_());
    rest_ = ledgers_.Poll();
  }

  void Take(const std::string& id, std::span<const Event> events) {
    if (query_.job.empty() ? !viewer_.MaySee(ledgers_.FindJob(id)->identity) : id != query_.job) return;
    std::shared_ptr<const Job>& job = known_[id];
    try {
      if (!job || !std::ranges::all_of(events, [&](const Event& event) { return Explains(*job, event); }))
        job = std::make_shared<const Job>(std::move(MakeRun(ledgers_.Read(id, Detail::kOutline)).jobs[0]));
      pending_.push_back({job, {events.begin(), events.end()}});
    } catch (const Error&) {
      if (!query_.job.empty()) throw;  // Else one damaged ledger would hide the others. The status names it.
    }
  }

  const Viewer viewer_;
  const EventQuery query_;
  const EventLines lines_;
  const std::function<std::vector<std::string>()> extra_folders_;
  LedgerSource ledgers_{{.follow = true}};
  std::map<std::string, std::shared_ptr<const Job>> known_;
  std::deque<Batch> pending_;
  size_t sent_ = 0;  // Of the first pending batch.
  Nanos rest_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<EventFeed> FollowLedgers(const Viewer& viewer, EventQuery query,
                                         std::function<std::vector<std::string>()> extra_folders) {
  return std::make_unique<LedgerFeed>(viewer, std::move(query), std::move(extra_folders));
}

}  // namespace ttmem
