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
#include "sources/ledger/pace.h"
#include "sources/ledger/tracked_job.h"

namespace ttmem {
namespace {

// Raises the peaks of the chips that several jobs have pools on, from the batches that they have just read.
void RaiseSharedPeaks(const std::vector<TrackedJob*>& jobs) {
  struct Sharers {
    std::vector<const PoolTrace*> traces;
    std::vector<Bytes*> peaks;
  };
  std::map<std::pair<uint64_t, Kind>, Sharers> chips;
  for (TrackedJob* job : jobs) {
    for (const PoolTrace* trace : job->follower().active()) {
      for (const ledger::ChipNumber chip : trace->chips) {
        const std::optional<uint64_t> key = job->SharedKey(chip);
        if (!key) continue;
        Sharers& sharers = chips[{*key, trace->kind}];
        sharers.traces.push_back(trace);
        sharers.peaks.push_back(&job->shared_peak(chip, trace->kind));
      }
    }
  }
  std::map<std::pair<std::vector<const PoolTrace*>, Bytes>, Bytes> merged;  // A mesh's chips are all alike.
  for (const auto& [chip, sharers] : chips) {
    if (sharers.traces.size() < 2) continue;
    const Bytes known = **std::min_element(sharers.peaks.begin(), sharers.peaks.end(),
                                           [](auto a, auto b) { return *a < *b; });
    const auto [result, fresh] = merged.try_emplace({sharers.traces, known});
    if (fresh) result->second = PeakOfSum(sharers.traces, known);
    for (Bytes* peak : sharers.peaks) *peak = std::max(*peak, result->second);
  }
}

}  // namespace

struct LedgerSource::Impl {
  struct Entry {
    std::unique_ptr<TrackedJob> job;
    bool end_told = false;
    uint64_t backlog = 0;  // The events that the last poll left in its ring.
  };

  bool Open(const std::string& id, const std::string& path) {
    ledger::Reader reader = ledger::Reader::Open(path);
    const family::Tie tie = family::TieTo(options.run_id, reader.identity().run_id);
    if (!options.run_id.empty() && tie == family::Tie::kNone) return false;
    jobs[id] = {std::make_unique<TrackedJob>(id, path, std::move(reader), options.follow)};
    return milestone = true;
  }

  TrackedJob& Find(const std::string& id) {
    const auto found = jobs.find(id);
    if (found == jobs.end()) throw Error("no ledger is called " + id);
    return *found->second.job;
  }

  LedgerOptions options;
  LedgerFinder finder{options.folder.empty() ? LedgerFolder() : options.folder, options.follow};
  PollPace pace{/*cautious=*/!options.run_id.empty()};
  std::map<std::string, Entry> jobs;
  uint64_t activity = 0;
  bool milestone = false;
};

LedgerSource::LedgerSource(LedgerOptions options) : impl_(new Impl{std::move(options)}) {}
LedgerSource::~LedgerSource() = default;

int LedgerSource::fd() const { return impl_->finder.fd(); }

void LedgerSource::SetExtraFolders(std::vector<std::string> folders) {
  impl_->finder.SetExtraFolders(std::move(folders));
}

uint64_t LedgerSource::activity() const { return impl_->activity; }

Nanos LedgerSource::Poll() { return Poll(/*lazily=*/false); }
Nanos LedgerSource::Glance() { return Poll(/*lazily=*/!on_events); }

Nanos LedgerSource::Poll(bool lazily) {
  Impl& state = *impl_;
  if (state.finder.TakeHints()) state.milestone = true;
  const bool scans = Now() >= state.finder.next_scan();
  if (scans) state.finder.Scan(std::bind_front(&Impl::Open, &state));

  std::vector<std::string> ended;
  double backlog = 0, growth = 0;  // Of the fullest ring, and of the one that has filled most.
  bool follows_any = false, rare = false;
  for (auto& [id, entry] : state.jobs) {
    if (entry.end_told) continue;
    TrackedJob& job = *entry.job;
    // Before the events are read, so that an ended job's last ones are among them.
    if (!(scans ? job.Alive() : job.entry().running)) ended.push_back(id);
    if (!state.options.follow) continue;
    follows_any = true;
    const JobFollower::News news = job.Look();
    const uint64_t fresh = news.events - std::min(news.events, std::exchange(entry.backlog, news.events));
    const auto capacity = static_cast<double>(job.ring_capacity());
    backlog = std::max(backlog, static_cast<double>(news.events) / capacity);
    growth = std::max(growth, static_cast<double>(fresh) / capacity);
    state.activity += fresh > 0 || news.rare;
    rare = rare || news.rare;
  }
  if (follows_any && (!lazily || rare || !ended.empty() || backlog >= PollPace::kAimedFill)) FoldEvents();
  for (const std::string& id : ended) {
    state.jobs.at(id).end_told = true;
    state.milestone = true;
    if (on_end) on_end(id);
  }
  if (std::exchange(state.milestone, false)) {
    ++state.activity;
    if (on_milestone) on_milestone();
  }

  const Nanos now = Now(), interval = state.pace.Next(now, growth, lazily);
  if (fd() < 0) return state.options.follow ? interval : kSecond;
  const Nanos until_scan = std::max<Nanos>(state.finder.next_scan() - now, 0);
  return follows_any ? std::min(interval, until_scan) : until_scan;
}

// Of all jobs at once, so that their batches cover the same time.
void LedgerSource::FoldEvents() {
  std::vector<TrackedJob*> followed;
  bool moved = false;
  for (auto& [id, entry] : impl_->jobs) {
    if (entry.end_told) continue;
    TrackedJob& job = *followed.emplace_back(entry.job.get());
    const uint64_t failures = job.entry().failure_count;
    job.Advance();
    entry.backlog = 0;
    if (job.entry().failure_count != failures) impl_->milestone = true;
    moved = moved || !job.follower().events().empty();
  }
  if (moved && followed.size() > 1) RaiseSharedPeaks(followed);
  for (TrackedJob* job : followed) {
    if (on_events && !job->follower().events().empty()) on_events(job->entry().id, job->follower().events());
  }
}

std::vector<PerKind<Swing>> LedgerSource::TakeSwings(const std::string& job_id) {
  return impl_->Find(job_id).TakeSwings();
}

void LedgerSource::Observe(Observation& seen, FreeBlocks free_blocks) {
  for (auto& [id, entry] : impl_->jobs) {
    TrackedJob& job = *entry.job;
    if (!job.Alive()) continue;
    if (!impl_->options.follow && job.HasOverlappingPools()) job.CatchUp();
    const Job& summary = job.Summary(free_blocks);
    if (!job.damage().empty()) {
      ++seen.counters["ledgers_damaged"];
      seen.notices.push_back(fmt::format("skipped {}: {}", job.path(), job.damage()));
      continue;
    }
    ObserveJob(summary, seen);
    seen.processes.back().failure_count = job.CountFailures();
  }
  impl_->finder.Report(seen);
}

std::vector<JobEntry> LedgerSource::List() const {
  std::vector<JobEntry> entries;
  for (const auto& [id, entry] : impl_->jobs) {
    entries.push_back(entry.job->entry());
    if (!impl_->options.follow) entries.back().failure_count = entry.job->CountFailures();
  }
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.started_unix < b.started_unix; });
  return entries;
}

Job LedgerSource::Read(const std::string& job_id, Detail detail) {
  TrackedJob& job = impl_->Find(job_id);
  job.Alive();
  if (!impl_->options.follow && (detail == Detail::kFull || job.HasOverlappingPools())) job.CatchUp();
  Job result = detail == Detail::kFull ? job.ReadAll() : job.Summary(FreeBlocks::kMeasure);
  if (!job.damage().empty()) throw Error(fmt::format("{} is damaged: {}", job.path(), job.damage()));
  if (detail == Detail::kSummary) {
    result.kernels.clear();
    ForgetStraySites(result);
  } else {
    Validate(result);
  }
  return result;
}

void LedgerSource::Forget(const std::string& job_id, bool remove_file) {
  const auto found = impl_->jobs.find(job_id);
  if (found == impl_->jobs.end()) return;
  if (remove_file) unlink(found->second.job->path().c_str());
  impl_->finder.Forget(job_id);
  impl_->jobs.erase(found);
}

void ObserveJob(const Job& job, Observation& seen) {
  Process process{
      .identity = job.identity, .source = "ledger", .job_id = job.id, .started_unix = job.started_unix};
  for (const Failure& failure : job.failures) process.failure_count += failure.count;
  for (size_t place = 0; place < job.chips.size(); ++place) {
    const JobChip& chip = job.chips[place];
    process.chips.push_back({seen.chips.size(), job.footprints[place]});
    seen.chips.push_back({chip.unique_id, chip.gateway_unique_id, chip.device, chip.logical_id, chip.arch,
                          chip.board, chip.pci_address, chip.remote, chip.mock});
    seen.chips.back().key = ChipKey(job.id, chip);
    if (place < job.chip_peaks.size()) seen.chips.back().peaks = job.chip_peaks[place];
  }
  seen.processes.push_back(std::move(process));

  const Losses& losses = job.losses;
  seen.counters["events_unrecorded"] += losses.unrecorded_events;
  seen.counters["events_missed"] += losses.missed_events;
  seen.counters["unknown_frees"] += losses.unknown_frees;
  const std::string who = job.identity.pid ? fmt::format("pid {}", *job.identity.pid) : job.id;
  for (const std::string_view line : Split(losses.notice, '\n'))
    seen.notices.push_back(fmt::format("{}: {}", who, line));
}

}  // namespace ttmem
