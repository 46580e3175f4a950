#include "sources/ledger/tracked_job.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "family/rank.h"
#include "sources/identity/identity.h"

namespace ttmem {
namespace {

constexpr Nanos kLargeTableAge = 5 * kSecond;

JobEntry Describe(std::string id, ledger::Reader& reader) {
  const ledger::Identity& claimed = reader.identity();
  JobEntry entry{.id = std::move(id),
                 .running = reader.Alive(),
                 .started_unix = claimed.start_unix,
                 .failure_count = reader.CountFailures(),
                 .hazard_count = Sum(reader.ReadStatus().hazards)};
  // A clock that was ahead when the job began would make it the latest for years.
  if (entry.started_unix > UnixNow() && claimed.start > 0)
    entry.started_unix = UnixNow() - std::max<Nanos>(Now() - claimed.start, 0);
  Identity& who = entry.identity;
  if (!entry.running) {
    who.pid = claimed.pid;
  } else if (const std::optional<pid_t> pid = reader.HolderPid()) {
    who = Identify(*pid);
    who.pid = pid;
    // A ledger may name any pid. It must not pass for another user's process.
    if (who.uid && who.uid != reader.owner()) who = {};
  }
  if (who.pid != claimed.pid) who.namespace_pid = claimed.pid;
  who.uid = reader.owner();
  who.user = UserName(reader.owner());
  if (const std::optional<family::Rank> rank = family::RankInList(claimed.run_id)) {
    who.rank = rank->number;
    who.ranks = rank->count;
  }
  if (who.command.empty()) who.SetCommand(JoinWithNuls(claimed.command));
  return entry;
}

std::shared_ptr<const OwnerFiles> FilesOf(const ledger::Reader& reader, const JobEntry& entry) {
  struct stat file{};
  fstat(reader.fd(), &file);
  Fd root;
  if (entry.running && entry.identity.pid) {
    root.Reset(open(("/proc/" + std::to_string(*entry.identity.pid) + "/root").c_str(), O_PATH | O_CLOEXEC));
  }
  return std::make_shared<const OwnerFiles>(reader.owner(), file.st_gid, std::move(root),
                                            reader.identity().cwd);
}

// What the events tell, and the ledger's records do not. Where some were missed, any sum may have been.
void AddFollowed(JobFollower& follower, bool with_others, Job& job) {
  job.losses.missed_events = follower.missed_events();
  const bool whole = follower.missed_events() == 0;
  job.chip_peaks.clear();
  for (size_t place = 0; place < job.chips.size(); ++place) {
    const ledger::ChipNumber chip = NumberOf(job.chips[place]);
    if (with_others) job.chip_peaks.push_back(follower.chip_peaks[chip]);
    for (const Kind kind : kKinds) {
      if (with_others && (!whole || job.attached)) job.chip_peaks.back()[kind].most = UINT64_MAX;
      Usage& usage = job.footprints[place].memory[kind];
      if (!usage.peak_bytes) continue;
      usage.peak_bytes = std::max(*usage.peak_bytes, follower.own_peaks[chip][kind].least);
      usage.peak_is_lower_bound =
          job.attached || (!whole && usage.peak_bytes < HighestPossible(job, place, kind));
    }
  }
}

// For a job that nobody has followed: as much as its ring still has.
std::unique_ptr<JobFollower> CatchUp(const ledger::Reader& reader) {
  auto follower = std::make_unique<JobFollower>(reader.Another());
  if (!follower->Read()) follower->Resynchronise();
  follower->Advance(INT64_MAX);
  follower->RaiseOwnPeaks();
  follower->Advance(INT64_MAX);  // Lets go of the events.
  return follower;
}

}  // namespace

struct TrackedJob::Shared {
  FactsTable facts;
  std::mutex mutex;  // Guards the follower.
  std::optional<JobFollower> follower;
};

TrackedJob::TrackedJob(std::string id, std::string path, ledger::Reader reader, bool followed, Worker* worker)
    : path_(std::move(path)),
      started_(reader.identity().start),
      life_{Describe(std::move(id), reader), 0, Now()},
      worker_(worker),
      reader_(std::make_shared<ledger::Reader>(std::move(reader))),
      files_(FilesOf(*reader_, life_.entry)),
      shared_(std::make_shared<Shared>()) {
  if (followed) shared_->follower.emplace(reader_->Another());
}

bool TrackedJob::Alive() {
  if (!life_.entry.running) return false;
  const Nanos before = Now();
  life_.entry.running = reader_->Alive();
  if (life_.entry.running) {
    life_.seen_alive = before;
  } else {
    life_.seen_gone = Now();
  }
  return life_.entry.running;
}

void TrackedJob::Close() {
  reader_.reset();
  files_.reset();  // A container's root would keep its /dev/shm.
  cache_.reset();
  const std::lock_guard lock(shared_->mutex);
  if (!shared_->follower) return;
  shared_->follower->Advance(INT64_MAX);  // Lets go of the events.
  shared_->follower->Close();
}

std::optional<TrackedJob::Following> TrackedJob::Follow(Nanos until) {
  if (resynchronising_.valid() && !IsReady(resynchronising_)) return std::nullopt;
  const bool caught_up = std::exchange(resynchronising_, {}).valid();
  std::unique_lock lock(shared_->mutex);
  JobFollower& follower = *shared_->follower;
  // A job that laps each reading must not keep the worker from all else, nor its events from their readers.
  if (!caught_up && !follower.Read()) {
    lock.unlock();
    resynchronising_ = Submit(worker_, [shared = shared_] {
      const std::lock_guard its_lock(shared->mutex);
      shared->follower->Resynchronise();
    });
    return worker_ != nullptr ? std::nullopt : Follow(until);
  }
  follower.Advance(until);
  follower.RaiseOwnPeaks();
  life_.entry.failure_count = std::max(life_.entry.failure_count, follower.failure_count());
  life_.entry.hazard_count = std::max(life_.entry.hazard_count, follower.hazard_count());
  // The worker's copy of the table may be older than the end.
  const bool ends = !life_.entry.running && !follower.waiting() && !(caught_up && worker_ != nullptr);
  if (ends) {
    const Job job = Outline(*reader_, reader_->ReadStatus(), life_);
    follower.End(job.as_of, *job.ended_by);
  }
  return Following{std::move(lock), follower, ends};
}

std::vector<PerKind<Bounds>> TrackedJob::TakeExtremes() {
  std::vector<PerKind<Bounds>> extremes;
  if (!cache_ || resynchronising_.valid()) return extremes;
  const std::lock_guard lock(shared_->mutex);
  ChipBounds by_number = shared_->follower->TakeExtremes();
  for (const JobChip& chip : cache_->job.chips) extremes.push_back(by_number[NumberOf(chip)]);
  return extremes;
}

const std::string& TrackedJob::ChipKeyOf(ledger::ChipNumber chip) {
  if (!chip_keys_.contains(chip)) {
    for (const JobChip& each : ReadChips(*reader_)) chip_keys_[NumberOf(each)] = ChipKey(entry().id, each);
  }
  return chip_keys_[chip];
}

Job TrackedJob::Outline(ledger::Reader& reader, const ledger::Status& status, const Life& life) {
  const ledger::Identity& claimed = reader.identity();
  Job job{.id = life.entry.id, .run_id = claimed.run_id, .identity = life.entry.identity};
  job.started = claimed.start;
  job.started_unix = life.entry.started_unix;
  job.as_of = std::max(job.started, Now());
  if (!life.entry.running) {
    job.state = status.exit_time ? JobState::kExited : JobState::kKilled;
    // A killed job lived at least until its last sign of life.
    job.as_of = std::max({job.started, status.last_event, status.exit_time.value_or(life.seen_alive)});
    const Nanos gone = status.found_ended > 0 ? std::min(status.found_ended, life.seen_gone) : life.seen_gone;
    job.ended_by = status.exit_time ? job.as_of : std::max(job.as_of, gone);
  }
  ReadOutline(reader, status, job);
  return job;
}

void TrackedJob::Measure(uint64_t& budget) {
  Cache& cache = *cache_;
  if (cache.contents.events == cache.status.events) return;
  const uint64_t slots = reader_->CountSlots();
  const bool small = slots <= budget;
  if (small) budget -= slots;
  if (small || (!cache.measuring.valid() && Now() >= cache.measured + kLargeTableAge)) {
    cache.measuring = Submit(
        small ? nullptr : worker_, [reader = reader_, pools = cache.job.pools, events = cache.status.events] {
          ledger::Reader own = reader->Another();
          const ledger::Table table = own.CopyTable();
          PoolContents contents = MeasurePools(pools, ToBuffers(table.buffers, pools.size()));
          if (table.consistent) contents.events = events;
          return contents;
        });
  }
  if (!IsReady(cache.measuring)) return;
  cache.contents = cache.measuring.get();
  cache.measured = Now();
}

const Job& TrackedJob::Summary(uint64_t* budget) {
  const ledger::Stamp stamp = reader_->ReadStamp();
  if (!cache_ || stamp.revision != cache_->status.revision || stamp.losses != cache_->status.losses) {
    if (!cache_) cache_ = Cache();
    cache_->status = reader_->ReadStatus();
    cache_->job = Outline(*reader_, cache_->status, life_);
    life_.entry.failure_count = reader_->CountFailures();
    life_.entry.hazard_count = Sum(cache_->status.hazards);
  } else if (stamp != cache_->status) {
    static_cast<ledger::Stamp&>(cache_->status) = stamp;
    RereadPools(*reader_, cache_->job);
  }
  Job& job = cache_->job;
  if (budget != nullptr) Measure(*budget);
  const bool current = cache_->contents.events == cache_->status.events;
  if (current) ApplyContents(cache_->contents, job);
  job.footprints = SumFootprints(job, current || budget != nullptr ? cache_->contents : PoolContents(),
                                 cache_->status.missing);

  const auto in_doubt = [](const Footprint& footprint) {
    return std::ranges::any_of(footprint.memory, &Usage::peak_is_lower_bound);
  };
  if (!shared_->follower) {
    if (std::ranges::any_of(job.footprints, in_doubt))
      AddFollowed(*CatchUp(*reader_), /*with_others=*/false, job);
  } else if (!resynchronising_.valid()) {
    const std::lock_guard lock(shared_->mutex);
    AddFollowed(*shared_->follower, /*with_others=*/true, job);
  }
  return job;
}

JobReading TrackedJob::Read(Detail detail) const {
  return [detail, path = path_, started = started_, life = life_, open = reader_, files = files_,
          shared = shared_] {
    ledger::Reader reader = open ? open->Another() : ledger::Reader::Open(path);
    if (reader.owner() != life.entry.identity.uid || reader.identity().start != started)
      throw Error(path + " has been replaced");
    Timeline timeline;
    std::unique_ptr<JobFollower> own_follower = shared->follower ? nullptr : CatchUp(reader);
    {
      const std::lock_guard lock(shared->mutex);
      timeline = (own_follower ? *own_follower : *shared->follower).BuildTimeline();
    }
    // Records are made before anything names them, so each read here finds all that the earlier ones name.
    LedgerDetail recorded = CopyDetail(reader, detail);
    const ledger::Status status = reader.ReadStatus();
    Job job = Outline(reader, status, life);
    ReadUnloadedKernels(reader, status, job);
    job.facts = shared->facts.Read(reader, *(files ? files : FilesOf(reader, life.entry)));
    if (status.nodes >= FactsTable::kMostFacts) {
      job.losses.notice.append(job.losses.notice.empty() ? "" : "\n")
          .append("the job has too many different sites and tensors, so the latest of them are unknown");
    }
    job.timeline = std::move(timeline);
    const PoolContents contents = AddDetail(reader, status, std::move(recorded), job);
    job.footprints = SumFootprints(job, contents, status.missing);
    {
      const std::lock_guard lock(shared->mutex);
      AddFollowed(own_follower ? *own_follower : *shared->follower, !own_follower, job);
    }
    if (!reader.damage().empty()) throw Error(path + " is damaged: " + reader.damage());
    ForgetStrays(job);
    Validate(job);
    return job;
  };
}

}  // namespace ttmem
