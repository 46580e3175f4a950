#include "monitor/event_follower.h"

#include <poll.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ttmem {

EventFollower::EventFollower(std::string job_id, std::function<bool(const Identity&)> may_see,
                             std::vector<std::string> extra_folders)
    : job_id_(std::move(job_id)), may_see_(std::move(may_see)) {
  SetExtraFolders(std::move(extra_folders));
  ledgers_.on_end = [this](const std::string& id) { just_ended_.push_back(id); };
  if (job_id_.empty()) ledgers_.Poll();  // Passes over what is old.
  ledgers_.on_events = [this](const std::string& id, std::span<const Event> events) { Take(id, events); };
  if (job_id_.empty()) return;
  ledgers_.Poll();
  const std::vector<JobEntry> jobs = ledgers_.List();
  if (std::none_of(jobs.begin(), jobs.end(), [&](const JobEntry& job) { return job.id == job_id_; })) {
    throw Error("the ledger of " + job_id_ + " is gone, and its events with it; 'ttmem run -o' saves them");
  }
}

std::vector<EventBatch> EventFollower::Poll() {
  rest_ = ledgers_.Poll();
  for (const std::string& id : std::exchange(just_ended_, {})) {
    ended_ = ended_ || id == job_id_;
    known_.erase(id);
    ledgers_.Forget(id, /*remove_file=*/false);
  }
  return std::exchange(batches_, {});
}

void EventFollower::Rest() const {
  pollfd hint{ledgers_.fd(), POLLIN, 0};
  poll(&hint, 1, static_cast<int>(rest_ / kMillisecond));
}

void EventFollower::Take(const std::string& id, std::span<const Event> events) {
  if (!job_id_.empty() && id != job_id_) return;
  const auto [entry, fresh] = known_.try_emplace(id);
  std::shared_ptr<const Job>& job = entry->second;
  const auto is_new = [&](const Event& event) {
    return !Selects(*job, event, std::nullopt) ||
           (event.type == EventType::kKernelLoad && FindKernel(*job, event) == nullptr);
  };
  if (fresh || (job && std::any_of(events.begin(), events.end(), is_new))) job = Describe(id);
  if (job) batches_.push_back({job, {events.begin(), events.end()}});
}

std::shared_ptr<const Job> EventFollower::Describe(const std::string& id) {
  try {
    if (!may_see_(ledgers_.Read(id, Detail::kSummary).identity)) return nullptr;
    auto job = std::make_shared<Job>(ledgers_.Read(id));
    job->buffers = std::vector<Buffer>();
    job->failures.clear();
    job->timeline = {};
    return job;
  } catch (const Error&) {
    if (!job_id_.empty()) throw;
    return nullptr;  // One damaged ledger must not hide the others. The status names it.
  }
}

const Kernel* FindKernel(const Job& job, const Event& event) {
  if (event.type != EventType::kKernelLoad && event.type != EventType::kKernelUnload) return nullptr;
  for (const auto* kernels : {&job.kernels, &job.unloaded_kernels}) {
    const auto found =
        std::find_if(kernels->begin(), kernels->end(), [&](auto& each) { return each.id == event.address; });
    if (found != kernels->end()) return &*found;
  }
  return nullptr;
}

bool Selects(const Job& job, const Event& event, std::optional<Kind> kind) {
  if (event.facts >= job.facts.size()) return false;
  if (!event.of_buffer()) return !kind || event.type == EventType::kGap;
  return event.pool < job.pools.size() && (!kind || job.pools[event.pool].kind == kind);
}

}  // namespace ttmem
