// Follows the events of jobs, for one reader: `ttmem events`, here or through a daemon.
#pragma once

#include <map>

#include "sources/ledger/ledger_source.h"

namespace ttmem {

struct EventBatch {
  std::shared_ptr<const Job> job;  // Its pools, sites and kernels; no buffers, failures or timeline.
  std::vector<Event> events;
};

class EventFollower {
 public:
  // With a `job_id`, that job from as far back as its ledger goes, and to its end; throws an Error if it has
  // no ledger. Otherwise what is new from now on, in every job whose owner `may_see` accepts.
  EventFollower(std::string job_id, std::function<bool(const Identity&)> may_see,
                std::vector<std::string> extra_folders = {});
  EventFollower(const EventFollower&) = delete;

  // What came since the last call. A caller that comes too late gets a gap, and what is live.
  std::vector<EventBatch> Poll();
  // Blocks until it is time for the next Poll().
  void Rest() const;
  bool ended() const { return ended_; }
  void SetExtraFolders(std::vector<std::string> folders) { ledgers_.SetExtraFolders(std::move(folders)); }

 private:
  void Take(const std::string& id, std::span<const Event> events);
  std::shared_ptr<const Job> Describe(const std::string& id);

  const std::string job_id_;
  const std::function<bool(const Identity&)> may_see_;
  LedgerSource ledgers_{{.follow = true}};
  std::map<std::string, std::shared_ptr<const Job>> known_;  // Null for a job that is left out.
  std::vector<EventBatch> batches_;
  std::vector<std::string> just_ended_;
  Nanos rest_ = 0;
  bool ended_ = false;
};

// The kernel of a kernel event, if the job knows it.
const Kernel* FindKernel(const Job& job, const Event& event);
// Whether the job has the event's pool and site, and the event is of this kind of memory. A gap is of all.
bool Selects(const Job& job, const Event& event, std::optional<Kind> kind);

}  // namespace ttmem
