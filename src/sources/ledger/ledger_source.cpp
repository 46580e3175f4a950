#include "sources/ledger/ledger_source.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "family/run_list.h"
#include "sources/ledger/ledger_finder.h"
#include "sources/ledger/tracked_job.h"

namespace ttmem {
namespace {

// The next poll comes before a tenth of any ring has filled, going by the last, which leaves room for a burst
// and for our being late. A ring lasts 180 ms at 600,000 events a second, which no real job reaches.
constexpr double kAimedFill = 0.1;
constexpr Nanos kLongestPause = 100 * kMillisecond;
// How many buffers one query goes through for the largest free blocks: some milliseconds' worth.
constexpr uint64_t kMostBuffersMeasured = 100'000;

struct Batch {
  TrackedJob* job;
  TrackedJob::Following following;
  bool late;  // Its events are of a time that the other jobs' batches have left behind.
};

// Raises the peaks of the chips that several jobs have pools on.
void RaiseChipPeaks(const std::vector<Batch>& batches) {
  struct Sharers {
    std::vector<const FollowedPool*> pools;
    std::vector<Bounds*> peaks;
    bool late = false, moved = false;
  };
  std::map<std::pair<std::string_view, Kind>, Sharers> chips;
  for (const auto& [job, following, late] : batches) {
    for (const FollowedPool* pool : following.follower.active()) {
      for (const ledger::ChipNumber chip : pool->chips) {
        Sharers& sharers = chips[{job->ChipKeyOf(chip), pool->kind}];
        sharers.pools.push_back(pool);
        sharers.peaks.push_back(&following.follower.chip_peaks[chip][pool->kind]);
        sharers.late = sharers.late || late;
        sharers.moved = sharers.moved || !pool->events->empty();
      }
    }
  }
  std::map<std::pair<std::vector<const FollowedPool*>, Bytes>, Bounds>
      merged;  // A mesh's chips are all alike.
  for (const auto& [chip, sharers] : chips) {
    if (sharers.pools.size() < 2 || !sharers.moved) continue;
    const Bytes known = std::ranges::min(sharers.peaks, {}, &Bounds::least)->least;
    const auto [result, fresh] = merged.try_emplace({sharers.pools, known}, Bounds{0, UINT64_MAX});
    if (fresh && !sharers.late) result->second = HighestSum(sharers.pools, known);
    for (Bounds* peak : sharers.peaks)
      *peak = {std::max(peak->least, result->second.least), std::max(peak->most, result->second.most)};
  }
}

}  // namespace

struct LedgerSource::Impl {
  bool Open(const std::string& id, const std::string& path) {
    ledger::Reader reader = ledger::Reader::Open(path);
    if (!options.run_id.empty() &&
        family::TieTo(options.run_id, reader.identity().run_id) == family::Tie::kNone)
      return false;
    const auto [job, added] =
        jobs.try_emplace(id, id, path, std::move(reader), options.follow, options.worker);
    open[id] = {&job->second, job->second.started()};
    news = true;
    return true;
  }

  // Of all jobs at once, so that their batches cover the same time. Returns the share of the fullest ring.
  double Follow(const LedgerSource& source, Nanos until, std::vector<std::string>& ended) {
    std::vector<Batch> batches;
    double filled = 0;
    bool moved = false;
    for (auto& [id, entry] : open) {
      const uint64_t incidents = entry.job->entry().incidents();
      std::optional<TrackedJob::Following> following = entry.job->Follow(until);
      if (!following) continue;
      if (following->ends) ended.push_back(id);
      news = news || entry.job->entry().incidents() != incidents;
      filled = std::max(filled, following->follower.ring_filled());
      moved = moved || !following->follower.events().empty();
      // A ledger gets its name a moment after its start, and its first event later still.
      const auto& events = following->follower.events();
      const bool late = std::exchange(entry.followed_until, until) < followed_until && !events.empty() &&
                        events.front().time < followed_until;
      batches.push_back({entry.job, std::move(*following), late});
    }
    followed_until = until;
    activity += moved || filled > 0;
    if (moved && batches.size() > 1) RaiseChipPeaks(batches);
    for (Batch& batch : batches) batch.following.lock.unlock();
    for (const Batch& batch : batches) {
      const std::vector<Event>& events = batch.following.follower.events();
      if (source.on_events && !events.empty()) source.on_events(batch.job->entry().id, events);
    }
    return filled;
  }

  struct OpenJob {
    TrackedJob* job;
    Nanos followed_until;
  };

  LedgerOptions options;
  LedgerFinder finder{options.folder.empty() ? LedgerFolder() : options.folder, options.follow};
  std::map<std::string, TrackedJob> jobs;
  std::map<std::string, OpenJob> open;  // Those whose end has not been told.
  Nanos followed_until = 0, pause = kLongestPause;
  uint64_t activity = 0;
  bool news = false;
};

LedgerSource::LedgerSource(LedgerOptions options) : impl_(new Impl{std::move(options)}) {}
LedgerSource::~LedgerSource() = default;

int LedgerSource::fd() const { return impl_->finder.fd(); }
uint64_t LedgerSource::activity() const { return impl_->activity; }

void LedgerSource::SetExtraFolders(std::vector<std::string> folders) {
  impl_->finder.SetExtraFolders(std::move(folders));
}

Nanos LedgerSource::Poll() {
  Impl& state = *impl_;
  // In this order: a job that has ended has no event after `until`, and one with an event before it is found.
  for (auto& [id, entry] : state.open) entry.job->Alive();
  const Nanos until = Now(), elapsed = until - state.followed_until;
  state.finder.TakeHints();
  if (until >= state.finder.next_scan()) {
    for (const std::string& id : state.finder.Scan(std::bind_front(&Impl::Open, &state))) {
      if (!state.open.contains(id)) Forget(id, /*remove_file=*/false);
    }
  }

  std::vector<std::string> ended;
  const double filled = state.options.follow ? state.Follow(*this, until, ended) : 0;
  for (const auto& [id, entry] : state.open) {
    if (!state.options.follow && !entry.job->entry().running) ended.push_back(id);
  }
  if (std::exchange(state.news, false) && on_news) on_news();
  for (const std::string& id : ended) {
    ++state.activity;
    state.open.erase(id);
    if (on_end) on_end(id);
    if (const auto job = state.jobs.find(id); job != state.jobs.end()) job->second.Close();
  }

  if (!state.options.follow) return kSecond;
  const double doubled = 2.0 * static_cast<double>(state.pause);
  const double aimed =
      filled > 0 ? std::min(static_cast<double>(elapsed) * kAimedFill / filled, doubled) : doubled;
  state.pause = std::clamp(static_cast<Nanos>(aimed), kMillisecond, kLongestPause);
  if (fd() < 0) return state.pause;
  const Nanos until_scan = std::max<Nanos>(state.finder.next_scan() - Now(), 0);
  return state.open.empty() ? until_scan : std::min(state.pause, until_scan);
}

std::vector<PerKind<Bounds>> LedgerSource::TakeExtremes(const std::string& job_id) {
  const auto found = impl_->open.find(job_id);
  return found != impl_->open.end() ? found->second.job->TakeExtremes() : std::vector<PerKind<Bounds>>();
}

void LedgerSource::Observe(Observation& seen) {
  uint64_t budget = kMostBuffersMeasured;
  for (auto& [id, entry] : impl_->open) {
    TrackedJob& job = *entry.job;
    if (!job.entry().running) continue;
    const uint64_t incidents = job.entry().incidents();
    const Job& summary = job.Summary(seen.wants_free_blocks ? &budget : nullptr);
    impl_->news = impl_->news || job.entry().incidents() != incidents;
    if (!job.damage().empty()) {
      ++seen.counters[Counter::kLedgersDamaged];
      seen.notices.push_back(fmt::format("skipped {}: {}", job.path(), job.damage()));
      continue;
    }
    ObserveJob(summary, seen);
    seen.processes.back().failure_count = job.entry().failure_count;
  }
  impl_->finder.Report(seen);
}

std::vector<JobEntry> LedgerSource::ListJobs() const {
  std::vector<JobEntry> entries;
  entries.reserve(impl_->jobs.size());
  for (const auto& [id, job] : impl_->jobs) entries.push_back(job.entry());
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.started_unix < b.started_unix; });
  return entries;
}

const JobEntry* LedgerSource::FindJob(const std::string& id) const {
  const auto found = impl_->jobs.find(id);
  return found != impl_->jobs.end() ? &found->second.entry() : nullptr;
}

JobReading LedgerSource::ReadJob(const std::string& id, Detail detail) const {
  const auto found = impl_->jobs.find(id);
  return found != impl_->jobs.end() ? found->second.Read(detail) : JobReading();
}

Job LedgerSource::Read(const std::string& id, Detail detail) const {
  const JobReading read = ReadJob(id, detail);
  if (!read) throw Error("no ledger is called " + id);
  return read();
}

void LedgerSource::Forget(const std::string& job_id, bool remove_file) {
  const auto found = impl_->jobs.find(job_id);
  if (found == impl_->jobs.end()) return;
  if (remove_file) unlink(found->second.path().c_str());
  impl_->finder.Forget(job_id);
  impl_->open.erase(job_id);
  impl_->jobs.erase(found);
}

void ObserveJob(const Job& job, Observation& seen) {
  Process process{.identity = job.identity,
                  .source = SourceType::kLedger,
                  .job_id = job.id,
                  .started_unix = job.started_unix};
  for (const Failure& failure : job.failures) process.failure_count += failure.count;
  process.hazard_count = HazardCount(job);
  for (size_t place = 0; place < job.chips.size(); ++place) {
    const JobChip& chip = job.chips[place];
    process.chips.push_back({seen.chips.size(), job.footprints[place]});
    seen.chips.push_back({chip.unique_id, chip.gateway_unique_id, chip.device, chip.logical_id, chip.arch,
                          chip.board, chip.pci_address, chip.remote, chip.mock, chip.simulated});
    seen.chips.back().key = ChipKey(job.id, chip);
    if (place < job.chip_peaks.size()) seen.chips.back().peaks = job.chip_peaks[place];
  }
  seen.processes.push_back(std::move(process));

  const Losses& losses = job.losses;
  seen.counters[Counter::kEventsUnrecorded] += losses.unrecorded_events;
  seen.counters[Counter::kEventsMissed] += losses.missed_events;
  seen.counters[Counter::kUnknownFrees] += losses.unknown_frees;
  const std::string who = job.identity.pid ? fmt::format("pid {}", *job.identity.pid) : job.id;
  for (const std::string_view line : Split(losses.notice, '\n'))
    seen.notices.push_back(fmt::format("{}: {}", who, line));
}

}  // namespace ttmem
