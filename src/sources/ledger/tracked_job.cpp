#include "sources/ledger/tracked_job.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "sources/identity/identity.h"
#include "sources/ledger/site_resolver.h"

namespace ttmem {
namespace {

// Above this many buffers the largest free block may be this old, since finding it takes a pass over them
// all.
constexpr size_t kMostBuffersMeasuredEachTime = 100'000;
constexpr Nanos kLargeTableAge = 5 * kSecond;
constexpr size_t kMostSites = 1 << 20;

JobEntry Describe(std::string id, ledger::Reader& reader) {
  const ledger::Identity& claimed = reader.identity();
  JobEntry entry{.id = std::move(id), .running = reader.Alive(), .started_unix = claimed.start_unix};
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
  if (who.command.empty()) who.SetCommand(JoinWithNuls(claimed.command));
  return entry;
}

OwnerFiles FilesOf(const ledger::Reader& reader, const JobEntry& entry) {
  struct stat file{};
  fstat(reader.fd(), &file);
  Fd root;
  if (entry.running && entry.identity.pid) {
    root.Reset(open(("/proc/" + std::to_string(*entry.identity.pid) + "/root").c_str(), O_PATH | O_CLOEXEC));
  }
  return {reader.owner(), file.st_gid, std::move(root), reader.identity().cwd};
}

// The buffers have the last word: a writer that was stopped inside an event has yet to add it to its
// counters.
void ApplyContents(const std::vector<PoolContent>& contents, Job& job) {
  for (PoolId id = 0; id < job.pools.size(); ++id) {
    Pool& pool = job.pools[id];
    pool.used_bytes = contents[id].used_bytes_per_bank * pool.banks;
    pool.peak_bytes = std::max(pool.peak_bytes, pool.used_bytes);
  }
}

}  // namespace

TrackedJob::TrackedJob(std::string id, std::string path, ledger::Reader reader, bool followed)
    : path_(std::move(path)),
      reader_(std::move(reader)),
      entry_(Describe(std::move(id), reader_)),
      files_(FilesOf(reader_, entry_)),
      follower_(reader_),
      followed_(followed) {}

bool TrackedJob::Alive() {
  if (!entry_.running) return false;
  const Nanos now = Now();
  entry_.running = reader_.Alive();
  if (entry_.running) {
    seen_alive_ = now;
  } else {
    summary_.reset();
    contents_good_until_ = 0;
  }
  return entry_.running;
}

void TrackedJob::Advance() {
  follower_.Advance();
  if (follower_.events().empty()) return;
  contents_current_ = false;
  entry_.failure_count = follower_.failure_count();
  PerKind<size_t> pools;
  for (const PoolTrace* trace : follower_.active()) ++pools[trace->kind];
  std::map<std::pair<ledger::ChipNumber, Kind>, std::vector<const PoolTrace*>> stacked;
  for (const PoolTrace* trace : follower_.active()) {
    if (pools[trace->kind] == 1) continue;  // The ledger itself keeps a lone pool's peak.
    for (const ledger::ChipNumber chip : trace->chips) stacked[{chip, trace->kind}].push_back(trace);
  }
  for (const auto& [place, traces] : stacked) {
    Bytes& peak = own_peaks_[place.first][place.second];
    peak = PeakOfSum(traces, peak);
  }
}

std::vector<PerKind<Swing>> TrackedJob::TakeSwings() {
  auto by_number = follower_.TakeSwings();
  std::vector<PerKind<Swing>> swings;
  if (!summary_) return swings;
  for (const JobChip& chip : summary_->chips) swings.push_back(by_number[chip.logical_id]);
  return swings;
}

bool TrackedJob::HasOverlappingPools() {
  std::map<std::pair<uint32_t, Kind>, Nanos> busy_until;
  for (const Pool& pool : Summary(FreeBlocks::kMeasure).pools) {
    if (pool.peak_bytes == 0) continue;
    for (const uint32_t chip : pool.chips) {
      Nanos& until = busy_until[{chip, pool.kind}];
      if (pool.opened < until) return true;
      until = pool.closed.value_or(INT64_MAX);
    }
  }
  return false;
}

std::optional<uint64_t> TrackedJob::SharedKey(ledger::ChipNumber chip) {
  if (!shared_keys_.contains(chip)) {
    for (const ledger::Chip& each : reader_.ReadChips()) {
      shared_keys_[each.number] =
          each.mock ? std::nullopt : std::optional(each.unique_id.value_or(each.number));
    }
  }
  return shared_keys_[chip];
}

Job TrackedJob::Outline(const ledger::Status& status) {
  const ledger::Identity& claimed = reader_.identity();
  Job job{.id = entry_.id, .run_id = claimed.run_id, .identity = entry_.identity};
  if (!entry_.running) job.state = status.exit_time ? JobState::kExited : JobState::kKilled;
  job.started = claimed.start;
  job.started_unix = claimed.start_unix;
  // A killed job lived at least until its last sign of life.
  const Nanos end = status.exit_time.value_or(std::max(status.last_event, seen_alive_));
  job.as_of = std::max(job.started, entry_.running ? Now() : end);
  if (!entry_.running) job.ended_by = job.as_of;
  ReadOutline(reader_, status, job);
  return job;
}

// Brings `contents_` up to date, unless that takes a pass over a large table that had one lately.
bool TrackedJob::Measure() {
  const bool follows = followed_ && entry_.running;
  if (auto contents = follows ? follower_.Contents(summary_->pools) : std::nullopt) {
    contents_ = std::move(*contents);
    ApplyContents(contents_, *summary_);
    return true;
  }
  if (Now() < contents_good_until_ && contents_.size() == summary_->pools.size()) return false;
  const ledger::Table table = reader_.CopyTable();
  contents_ = MeasurePools(*summary_, table);
  contents_good_until_ = table.buffers.size() > kMostBuffersMeasuredEachTime ? Now() + kLargeTableAge : 0;
  if (table.consistent) ApplyContents(contents_, *summary_);
  if (follows) follower_.KeepRanges(table);
  return true;
}

// What the events tell, and the ledger's records do not.
void TrackedJob::AddFollowed(Job& job) {
  job.losses.missed_events = follower_.missed_events();
  job.chip_peaks.clear();
  for (size_t place = 0; place < job.chips.size(); ++place) {
    const auto chip = static_cast<ledger::ChipNumber>(job.chips[place].logical_id);
    job.chip_peaks.emplace_back();
    for (const Kind kind : kKinds) {
      job.chip_peaks.back()[kind] = {shared_peaks_[chip][kind], shared_peaks_[chip][kind]};
      if (auto& peak = job.footprints[place].memory[kind].peak_bytes)
        peak = std::max(*peak, own_peaks_[chip][kind]);
    }
  }
}

const Job& TrackedJob::Summary(FreeBlocks free_blocks) {
  const ledger::Stamp stamp = reader_.ReadStamp();
  const bool moved = !summary_ || stamp != summary_status_;
  if (!summary_ || stamp.revision != summary_status_.revision || stamp.losses != summary_status_.losses) {
    summary_status_ = reader_.ReadStatus();
    summary_ = Outline(summary_status_);
  } else if (moved) {
    static_cast<ledger::Stamp&>(summary_status_) = stamp;
    RereadPools(reader_, *summary_);
    if (entry_.running) summary_->as_of = Now();
  }
  if (moved) contents_current_ = false;
  const size_t pools = summary_->pools.size();
  const bool measures = free_blocks == FreeBlocks::kMeasure && !contents_current_ && Measure();
  contents_current_ = contents_current_ || measures;
  const bool has_free_blocks = contents_current_ || free_blocks == FreeBlocks::kMeasure;
  if (std::exchange(summary_has_free_blocks_, has_free_blocks) != has_free_blocks || moved || measures) {
    summary_->footprints = SumFootprints(
        *summary_, has_free_blocks ? contents_ : std::vector<PoolContent>(pools), summary_status_.missing);
  }
  AddFollowed(*summary_);
  return *summary_;
}

uint64_t TrackedJob::CountFailures() {
  const uint64_t revision = reader_.ReadStamp().revision;
  if (std::exchange(failures_counted_at_, revision) != revision) failure_count_ = reader_.CountFailures();
  return failure_count_;
}

Job TrackedJob::ReadAll() {
  // Records are made before anything names them, so each read here finds all that the earlier ones name.
  const ledger::Table table = reader_.CopyTable();
  const ledger::Status status = reader_.ReadStatus();
  Job job = Outline(status);
  const std::vector<PoolContent> contents = MeasurePools(job, table);
  if (table.consistent) ApplyContents(contents, job);
  const std::vector<ledger::Node> nodes = reader_.ReadNodes(facts_.size(), kMostSites + 1 - facts_.size());
  SiteResolver resolver(files_, reader_.identity());
  for (const ledger::Node& node : nodes) {
    Facts facts = facts_[node.under];
    const std::vector<Frame> frames = resolver.Frames(node);
    for (auto frame = frames.rbegin(); frame != frames.rend() && facts.site.frames.size() < 1024; ++frame)
      facts.site.frames = Stack(std::make_shared<const Frame>(*frame), facts.site.frames);
    if (node.kind == ledger::NodeKind::kScope) facts.site.scope = node.text;
    if (node.kind == ledger::NodeKind::kLabel) facts.label = node.text;
    if (node.kind == ledger::NodeKind::kTopDown) facts.top_down = true;
    facts_.push_back(std::move(facts));
  }
  job.facts = facts_;
  ReadDetail(reader_, status, table, job);
  job.timeline = follower_.BuildTimeline();
  ForgetStraySites(job);
  job.footprints = SumFootprints(job, contents, status.missing);
  AddFollowed(job);
  return job;
}

}  // namespace ttmem
