// Follows a job's events, and so knows its pools at any moment.
#pragma once

#include <deque>
#include <unordered_map>

#include "model/run.h"

namespace ttmem {

// Is told of each Allocated() buffer once more, by Freed() or Kept(), whatever the events were.
// `pool_bytes` is what the pool uses on each chip afterwards.
class ReplayListener {
 public:
  virtual ~ReplayListener() = default;
  virtual void Allocated(const Buffer& /*buffer*/, Bytes /*pool_bytes*/) {}
  virtual void Described(const Buffer& /*buffer*/, Nanos /*time*/, Bytes /*pool_bytes*/) {}
  // `cause` is its own kFree, or else a gap or a later allocation at its address.
  virtual void Freed(const Buffer& /*buffer*/, const Event& /*cause*/, Bytes /*pool_bytes*/) {}
  virtual void Kept(const Buffer& /*buffer*/) {}  // It was still live at the end.
  virtual void Noted(const Event& /*event*/) {}   // One that changes no buffer, or a gap.
};

// A pool's used bytes are the sum over its live buffers, whatever it is given. An allocation at a live
// buffer's address ends that buffer, whose free was lost. A free that names no live buffer changes nothing.
class Replayer {
 public:
  explicit Replayer(const Job& job, ReplayListener* listener = nullptr);

  void Apply(const Event& event);
  void Finish();                                   // Tells the listener what is kept.
  std::vector<Buffer> Buffers(PoolId pool) const;  // By address.

 private:
  struct Live {
    std::unordered_map<Bytes, Buffer> by_address;
    Bytes used_bytes = 0;
  };

  void Release(const Buffer& buffer, const Event& cause);

  const Job& job_;
  ReplayListener& listener_;
  std::vector<Live> pools_;
};

// The tracker learns only later that a tensor was a temporary, or is sharded, but that held from its start.
// After a whole replay, this gives a buffer of any moment its final facts. Labels are left as they were.
class Corrections : public ReplayListener {
 public:
  explicit Corrections(const Job& job) : job_(job) {}
  void Described(const Buffer& buffer, Nanos time, Bytes pool_bytes) override;
  FactsId FinalFacts(const Buffer& buffer);

 private:
  struct Correction {
    std::tuple<Nanos, PoolId, Bytes> buffer;
    FactsId facts;
  };

  const Job& job_;
  std::deque<Correction> all_;
  bool sorted_ = true;
};

// Streams the events of run.jobs[job]. If the run has none, the live buffers stand in for them. Throws an
// Error if one names a pool or facts that do not exist.
void VisitEvents(const Run& run, size_t job, const std::function<void(const Event&)>& visit);
// Replays them all. With a `kind`, the listener hears of no other pools, and of no launch.
void Replay(const Run& run, size_t job, ReplayListener& listener, std::optional<Kind> kind = std::nullopt);

// The buffers that had lived for `age` when they were freed, after the last allocation in their pool.
// Their `time` is moved so that Job::as_of - time is the age that they reached. Empty without events.
std::vector<Buffer> ReleasedAtTheEnd(const Run& run, size_t job, Nanos age);

}  // namespace ttmem
