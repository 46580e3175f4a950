#include <sys/file.h>

#include <algorithm>

#include "base/command_line.h"
#include "codec/codec.h"
#include "codec/rows.h"
#include "store/draft.h"
#include "store/first_blocks.h"
#include "store/run_contents.h"
#include "store/run_file.h"

namespace ttmem {
namespace {

struct EventScope {
  std::string job_id;
  size_t pools = 0, facts = 0;

  // An event may be newer than the last saved record of its job.
  bool Knows(const Event& event) const {
    return event.facts < facts && (event.pool < pools || (!event.has_pool() && event.pool == 0));
  }
};

void ReadEvents(const RunContents& contents, const EventScope& scope, const EventVisitor& visit) {
  const auto unpack = contents.database().version() == 1 ? UnpackFirstVersion : UnpackEvents;
  std::vector<Event> events;
  contents.ForEachBlock(scope.job_id, [&](const RunContents::Row& block) {
    try {
      if (static_cast<int64_t>(unpack(block.bytes, events, kMaxBlockEvents)) != block.count)
        throw Error("a block of events has the wrong count");
    } catch (const Error& error) {
      throw contents.database().Damaged(error.what());
    }
    std::erase_if(events, [&](const Event& event) { return !scope.Knows(event); });
    if (!events.empty()) visit(events);
  });
}

std::string WhyUnfinished(const RunContents& contents, const std::string& path) {
  if (contents.lacks_wal()) {
    return "the recording was cut short, and its log is missing: an earlier ttmem kept the latest figures "
           "in " +
           path + "-wal, which must be beside it";
  }
  if (!TryLock(contents.file(), LOCK_SH))
    return "the run is still being recorded; these are its figures so far";
  flock(contents.file().get(), LOCK_UN);
  return "the recording was cut short; these are the last figures that it saved";
}

}  // namespace

Run ReadRunFile(const std::string& path) {
  const auto contents = std::make_shared<const RunContents>(path);
  const RunHead& head = contents->head();
  Run run = {.command = MaskSecrets(head.command), .exit_status = head.exit_status, .unseen = head.unseen};
  if (!head.complete) run.unseen.push_back(WhyUnfinished(*contents, path));

  contents->ForEachJob([&](const RunContents::Row& row) {
    try {
      run.jobs.push_back(DecodeJob(row.bytes));
    } catch (const Error& error) {
      throw contents->database().Damaged(error.what());
    }
  });
  std::sort(run.jobs.begin(), run.jobs.end(),
            [](const Job& a, const Job& b) { return std::tie(a.started, a.id) < std::tie(b.started, b.id); });

  std::vector<EventScope> scopes;
  scopes.reserve(run.jobs.size());
  for (const Job& job : run.jobs) scopes.push_back({job.id, job.pools.size(), job.facts.size()});
  run.read_events = [contents, scopes = std::move(scopes)](size_t job, const EventVisitor& visit) {
    ReadEvents(*contents, scopes.at(job), visit);
  };
  return run;
}

}  // namespace ttmem
