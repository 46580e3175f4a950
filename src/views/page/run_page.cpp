// web/src/job/data.ts describes the shapes that this writes.
#include "views/page/run_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/peaks.h"
#include "base/error.h"
#include "base/text.h"
#include "views/explain/documents.h"
#include "views/explain/ranks.h"
#include "views/explain/text.h"
#include "views/explain/whatif.h"
#include "views/export/labels.h"
#include "views/page/job_part.h"
#include "web/assets.h"

namespace ttmem {
namespace {

// With the script, the timelines and the few rows that always stay, a page is then under 10 MB.
constexpr size_t kPageBytes = 8'500'000;
constexpr size_t kMostUnevenSites = 10;
constexpr size_t kMostPools = 24, kMostFailures = 40, kMostLeaks = 200, kMostChanges = 200,
                 kMostCloser = 20'000;

bool IsTroubled(const Job& job, PoolId pool) {
  return std::ranges::count(job.failures, pool, &Failure::pool) > 0 ||
         std::ranges::any_of(job.hazards, [&](const Hazard& hazard) { return hazard.buffer.pool == pool; });
}

// Advice is about these.
void WriteFullestPools(JsonWriter& out, const Run& run) {
  out.Key("fullest").Array(kKinds, [&](Kind kind) {
    const Peak peak = FindPeak(run, kind);
    if (peak.job == nullptr) return;
    out.Object([&] {
      out.Key("kind").Value(Name(kind));
      out.Key("job").Value(peak.job->id);
      out.Key("pid").Value(peak.job->identity.pid);
      out.Key("pool").Value(peak.pool - peak.job->pools.data());
    });
  });
}

// The pools that matter most, and the latest failures, by job. Notes what that leaves out.
std::map<const Job*, JobChoice> Choose(std::span<const Job> jobs, const ExportOptions& options,
                                       std::vector<std::string>& notes) {
  std::vector<std::pair<const Job*, PoolId>> pools;
  std::vector<std::pair<const Job*, const Failure*>> failures;
  for (const Job& job : jobs) {
    for (PoolId id = 0; id < job.pools.size(); ++id) {
      if (options.Wants(job.pools[id].kind) && (job.pools[id].peak_bytes > 0 || IsTroubled(job, id)))
        pools.emplace_back(&job, id);
    }
    for (const Failure& failure : job.failures) {
      if (options.Wants(failure.kind)) failures.emplace_back(&job, &failure);
    }
  }
  if (pools.size() > kMostPools) {
    notes.push_back(
        fmt::format("Of {} pools, {} are shown: the open, the troubled and the latest, and then the fullest.",
                    pools.size(), kMostPools));
    std::ranges::sort(pools, std::greater(), [](const auto& each) {
      const auto [job, id] = each;
      const Pool& pool = job->pools[id];
      return std::tuple(!pool.closed, pool.group == job->pools.back().group, IsTroubled(*job, id),
                        pool.peak_bytes, pool.opened);
    });
    pools.resize(kMostPools);
    std::ranges::sort(pools);
  }
  if (failures.size() > kMostFailures) {
    notes.push_back(fmt::format("Of {} failures, the last {} are shown; 'ttmem why' has all.",
                                failures.size(), kMostFailures));
    failures.erase(failures.begin(), failures.end() - kMostFailures);
  }

  std::map<const Job*, JobChoice> chosen;
  for (const auto& [job, pool] : pools) chosen[job].pools.push_back(pool);
  for (const auto& [job, failure] : failures) chosen[job].failures.push_back(failure);
  if (chosen.empty() && !jobs.empty()) chosen[jobs.data()] = {};
  return chosen;
}

// The regions are small, and L1 and DRAM get the room that they leave.
std::map<const Job*, std::map<PoolId, std::string>> DrawScenes(const std::map<const Job*, JobChoice>& chosen,
                                                               JobPart::Shared& shared) {
  std::map<const Job*, std::map<PoolId, std::string>> scenes;
  for (const Kind kind : {Kind::kTrace, Kind::kL1Small, Kind::kL1, Kind::kDram}) {
    for (const auto& [job, choice] : chosen) {
      for (const PoolId pool : choice.pools) {
        if (job->pools[pool].kind == kind && !job->pools[pool].opaque)
          scenes[job][pool] = JobPart(*job, shared).Scenes(pool);
      }
    }
  }
  return scenes;
}

void WritePage(const std::function<void(JsonWriter&)>& members, const Sink& sink) {
  sink(kReportPageHead);
  sink(PageObject(members));
  sink(kReportPageTail);
}

}  // namespace

RunPage::RunPage(const Run& run, ExportOptions options, const Run* beside)
    : run_(run),
      options_(std::move(options)),
      lines_(FixHelpers(run, beside != nullptr ? *beside : run, options_.grouping)),
      story_(run, options_.grouping) {}

std::string RunPage::Embedded(size_t room_bytes) const { return Write(nullptr, room_bytes); }

std::string RunPage::Served(const std::string& job_id) const { return Write(&Find(job_id), 2 * kPageBytes); }

std::string RunPage::Closer(const std::string& job_id, PoolId pool, StepId from, StepId to) const {
  const Job& job = Find(job_id);
  if (pool >= job.pools.size()) throw UsageError(fmt::format("this job has no pool {}", pool));
  PageTables tables(lines_, kPageBytes);
  return PageObject([&](JsonWriter& out) {
    story_.WriteScene(out, job, pool, story_.Draw(job, pool, from, to, kMostCloser), tables);
    tables.Write(out);
  });
}

const Job& RunPage::Find(const std::string& job_id) const {
  const auto found = std::ranges::find(run_.jobs, job_id, &Job::id);
  if (found == run_.jobs.end()) throw UsageError("this run has no job " + Printable(job_id));
  return *found;
}

std::string RunPage::Write(const Job* only, size_t room_bytes) const {
  std::vector<std::string> notes = ExportCaveats(run_);
  const auto chosen = Choose(only != nullptr ? std::span(only, 1) : std::span(run_.jobs), options_, notes);
  size_t lists = 1, pools = 0;
  for (const auto& [job, choice] : chosen) {
    lists += JobPart::CountLists(choice);
    pools += choice.pools.size();
  }
  JobPart::Shared shared{options_.grouping,        story_,
                         {lines_, room_bytes / 4}, {room_bytes / 4, lists},
                         {room_bytes / 2, pools},  only != nullptr};
  // Where the tables overflow, it is for what the peaks do not hold.
  for (const auto& [job, choice] : chosen) {
    for (const PoolId pool : choice.pools) {
      std::vector<Share> shares = job->pools[pool].at_peak;
      std::ranges::sort(shares, std::greater(), &Share::used_bytes);
      for (const Share& share : std::span(shares).first(std::min<size_t>(shares.size(), 100)))
        shared.tables.Of(job->facts[share.facts]);
    }
    for (const Failure* failure : choice.failures) shared.tables.Of(job->facts[failure->facts]);
  }
  auto scenes = DrawScenes(chosen, shared);

  const ExplainOptions options{.grouping = options_.grouping};
  const LeakSearch search = FindLeaks(run_, options_.grouping);
  return PageObject([&](JsonWriter& out) {
    out.Key("command").Value(run_.command);
    out.Key("exit_status").Value(run_.exit_status);
    out.Key("recorded").Value(run_.read_events != nullptr);
    out.Key("leaks").Plain(shared.lists.Fill(kMostLeaks, [&](JsonWriter& list, size_t rows) {
      LeakSearch some = search;
      std::erase_if(some.leaks, [&](const Leak& leak) { return only != nullptr && leak.job != only; });
      list.Key("count").Value(some.leaks.size());
      some.leaks.resize(std::min(some.leaks.size(), rows));
      LeaksJson(some, options).write(list);
    }));
    out.Key("jobs").Objects(chosen, [&](const auto& entry) {
      JobPart(*entry.first, shared).Write(out, entry.second, scenes[entry.first]);
    });
    story_.savings() != nullptr ? out.Key("advice").Value(SavingsJson(*story_.savings(), options))
                                : out.Key("advice").Null();
    WriteFullestPools(out, run_);
    out.Key("no_advice").TextOrNull(story_.no_advice());
    out.Key("findings").Values(RankFindings(run_, options.grouping));
    WriteRanks(out, "ranks", run_, options, kMostUnevenSites);
    shared.tables.Write(out);
    if (shared.tables.overflowed())
      notes.emplace_back("The run has more sites than fit a page; the rest are summed.");
    out.Key("notes").Values(notes);
  });
}

void WriteHtml(const Run& run, const ExportOptions& options, const Sink& sink) {
  const std::string data = RunPage(run, options).Embedded(kPageBytes);
  WritePage([&](JsonWriter& out) { out.Key("run").Plain(data); }, sink);
}

void WriteDiffHtml(const Run& before, const Run& after, std::vector<PeakChange> changes,
                   const ExportOptions& options, const Sink& sink) {
  WritePage(
      [&](JsonWriter& out) {
        constexpr size_t kPart = kPageBytes / 8;
        out.Key("before").Plain(RunPage(before, options, &after).Embedded(3 * kPart));
        out.Key("run").Plain(RunPage(after, options, &before).Embedded(3 * kPart));
        std::vector<size_t> counts;
        counts.reserve(changes.size());
        for (const PeakChange& change : changes) counts.push_back(change.sites.size());
        out.Key("diff").Plain(Room(kPart, 1).Fill(kMostChanges, [&](JsonWriter& list, size_t rows) {
          for (PeakChange& change : changes) change.sites.resize(std::min(change.sites.size(), rows));
          DiffJson(changes, {.grouping = options.grouping}).write(list);
          list.Key("counts").Values(counts);
          list.Key("mishaps").Values(Mishaps(before, after));
        }));
      },
      sink);
}

}  // namespace ttmem
