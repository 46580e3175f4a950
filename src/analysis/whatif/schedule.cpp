#include "analysis/whatif/schedule.h"

#include <map>
#include <unordered_map>

#include "analysis/replay.h"
#include "base/error.h"

namespace ttmem {
namespace {

class Scheduler final : public ReplayListener {
 public:
  Scheduler(Schedule& schedule, Schedule::Part& part)
      : schedule_(schedule), part_(part), job_(*part.job), live_(job_.pools.size()) {}

  void Allocated(const Buffer& buffer, Bytes /*pool_bytes*/) override {
    if (job_.pools[buffer.pool].opaque || buffer.bytes_per_bank == 0) return;
    now_ = std::max(now_, buffer.time);
    const LifeId life = live_[buffer.pool][buffer.address] = schedule_.lives.size();
    if (!ordered_.empty()) ordered_[buffer.pool][buffer.address] = life;
    schedule_.lives.push_back({buffer.address, buffer.bytes_per_bank, part_.pools + buffer.pool,
                               schedule_.size(), kNone, part_.facts + buffer.facts});
    Add(EventType::kAllocate, buffer.facts, life);
  }

  void Described(const Buffer& buffer, Nanos /*time*/, Bytes /*pool_bytes*/) override {
    const auto found = live_[buffer.pool].find(buffer.address);
    if (found == live_[buffer.pool].end()) return;
    Life& life = schedule_.lives[found->second];
    schedule_.steps[life.begin].facts = life.facts = part_.facts + buffer.facts;
  }

  void Freed(const Buffer& buffer, const Event& cause, Bytes /*pool_bytes*/) override {
    End(buffer, cause.time);
  }

  void Kept(const Buffer& buffer) override {
    part_.kept = std::min(part_.kept, schedule_.size());
    End(buffer, job_.as_of);
  }

  void Noted(const Event& event) override {
    now_ = std::max(now_, event.time);
    if (event.type == EventType::kGap) {
      schedule_.whole = false;
    } else if (event.has_pool()) {
      AddUse(event);
    } else if (event.type == EventType::kLaunch && event.pool < job_.pools.size()) {
      const Schedule::Program program{part_.pools + event.pool, event.bytes_per_bank, event.address};
      const auto [known, fresh] = programs_.try_emplace(program, schedule_.programs.size());
      if (fresh) schedule_.programs.push_back(program);
      Add(event.type, event.facts, known->second);
    } else if (event.of_trace()) {
      Add(event.type, event.facts, std::min<Bytes>(event.address, job_.traces.size()));
    } else if (event.type == EventType::kFailure) {
      part_.failures.emplace_back(event.time, schedule_.size());
      Add(event.type, event.facts, 0);
    }
  }

 private:
  void End(const Buffer& buffer, Nanos time) {
    const auto found = live_[buffer.pool].extract(buffer.address);
    if (!found) return;
    if (!ordered_.empty()) ordered_[buffer.pool].erase(buffer.address);
    now_ = std::max(now_, time);
    schedule_.lives[found.mapped()].end = schedule_.size();
    Add(EventType::kFree, 0, found.mapped());
  }

  void Add(EventType type, FactsId facts, uint32_t subject) {
    if (schedule_.size() == RunStep::kMostSubjects)
      throw Error("a run of over 134 million events is too long to replay");
    schedule_.steps.push_back({part_.facts + facts, subject, static_cast<uint32_t>(type)});
    if (schedule_.times) schedule_.times->push_back(now_);
  }

  // A view may begin inside its buffer, and the tracker may not know the pool. Then all that can be meant
  // count.
  void AddUse(const Event& event) {
    if (const auto found = live_[event.pool].find(event.address); found != live_[event.pool].end())
      return Add(event.type, event.facts, found->second);
    if (ordered_.empty()) {
      for (const auto& pool : live_) ordered_.emplace_back(pool.begin(), pool.end());
    }
    for (const std::map<Bytes, LifeId>& pool : ordered_) {
      const auto above = pool.upper_bound(event.address);
      if (above == pool.begin()) continue;
      const auto& [address, life] = *std::prev(above);
      if (event.address - address < schedule_.lives[life].bytes_per_bank) Add(event.type, event.facts, life);
    }
  }

  Schedule& schedule_;
  Schedule::Part& part_;
  const Job& job_;
  Nanos now_ = job_.started;
  std::vector<std::unordered_map<Bytes, LifeId>> live_;
  std::vector<std::map<Bytes, LifeId>>
      ordered_;  // The same, from the first use that needs it. Most runs have none.
  std::map<Schedule::Program, uint32_t> programs_;
};

}  // namespace

Schedule::Schedule(const Run& run, bool with_times) {
  if (with_times) times.emplace();
  for (const Job& job : run.jobs) {
    Part& part = parts.emplace_back(
        Part{&job, static_cast<uint32_t>(pools.size()), static_cast<uint32_t>(facts.size()), size()});
    for (const Pool& pool : job.pools) pools.push_back({&job, &pool});
    for (const Facts& each : job.facts) facts.push_back(&each);
    Scheduler scheduler(*this, part);
    Replay(run, parts.size() - 1, scheduler);
    part.end = size();
    part.kept = std::min(part.kept, part.end);
    whole = whole && job.losses.missed_events == 0 && job.losses.unrecorded_events == 0;
  }
}

}  // namespace ttmem
