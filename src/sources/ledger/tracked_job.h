#pragma once

#include "base/worker.h"
#include "sources/ledger/facts_table.h"
#include "sources/ledger/job_follower.h"
#include "sources/ledger/read_job.h"
#include "sources/source.h"

namespace ttmem {

// One ledger, with what has been learnt from it so far. All that takes as long as the job is large is left to
// the `worker`, if there is one.
class TrackedJob {
 public:
  TrackedJob(std::string id, std::string path, ledger::Reader reader, bool followed, Worker* worker);

  const std::string& path() const { return path_; }
  const JobEntry& entry() const { return life_.entry; }
  Nanos started() const { return started_; }

  // Tests the lock. Once this is false, the ledger's content is final.
  bool Alive();
  // Lets go of the file, whose memory could not be given back otherwise. A later Read() opens it again.
  void Close();
  bool closed() const { return !reader_; }

  // The follower, once it has read what is new. Nothing while the worker has it.
  struct Following {
    std::unique_lock<std::mutex> lock;
    JobFollower& follower;
    bool ends = false;  // This batch is the last.
  };
  std::optional<Following> Follow(Nanos until);
  // For each chip of the last Summary(), the least and the most since the last call.
  std::vector<PerKind<Bounds>> TakeExtremes();
  const std::string& ChipKeyOf(ledger::ChipNumber chip);

  // The job without its facts, buffers, failures and timeline. Its largest free blocks take a pass over its
  // buffers: it is made now if `budget` has as many left, and otherwise by the worker, now and then. With no
  // budget they may be unknown.
  const Job& Summary(uint64_t* budget);
  const std::string& damage() const { return reader_->damage(); }
  JobReading Read(Detail detail) const;

 private:
  struct Life {
    JobEntry entry;
    Nanos seen_alive = 0, seen_gone = 0;
  };
  struct Shared;

  static Job Outline(ledger::Reader& reader, const ledger::Status& status, const Life& life);
  void Measure(uint64_t& budget);

  std::string path_;
  Nanos started_;
  Life life_;
  Worker* worker_;
  std::shared_ptr<ledger::Reader> reader_;
  std::shared_ptr<const OwnerFiles> files_;
  std::shared_ptr<Shared> shared_;
  std::future<void> resynchronising_;
  std::map<ledger::ChipNumber, std::string> chip_keys_;

  struct Cache {
    ledger::Status status;
    Job job;
    PoolContents contents;
    Nanos measured = 0;
    std::future<PoolContents> measuring;
  };
  std::optional<Cache> cache_;
};

}  // namespace ttmem
