#include "analysis/leaks.h"

#include <algorithm>
#include <cmath>

#include "analysis/growth.h"
#include "analysis/layout.h"
#include "analysis/replay.h"

namespace ttmem {
namespace {

// All that is known of one group of sites in one pool.
struct Suspect {
  Series series;
  Holder live, at_peak;
};

// The timeline has bytes only. For a site whose buffers are gone, their number follows from their mean size.
Holder HeldBy(const Suspect& suspect, const Job& job, const Growth& growth) {
  if (suspect.live.used_bytes >= suspect.series.low.back() && suspect.live.used_bytes > growth.bytes / 2) {
    return suspect.live;
  }
  const Holder& sample = suspect.at_peak.count > suspect.live.count ? suspect.at_peak : suspect.live;
  const double size = sample.count > 0 && sample.used_bytes > 0
                          ? static_cast<double>(sample.used_bytes) / static_cast<double>(sample.count)
                          : static_cast<double>(growth.smallest_rise);
  return {.site = &job.sites[suspect.series.site],
          .count = static_cast<uint64_t>(std::llround(static_cast<double>(growth.bytes) / size)),
          .used_bytes = growth.bytes};
}

void FindGrowing(const Job& job, const Grouping& grouping, std::vector<Leak>& leaks) {
  SiteGroups groups(grouping);
  std::vector<std::map<size_t, Suspect>> by_pool(job.pools.size());
  for (const Series& series : job.timeline.sites) {
    const auto [entry, is_new] = by_pool[series.pool].try_emplace(groups.Of(job.sites[series.site]));
    Series& sum = entry->second.series;
    if (is_new) {
      sum = series;
      continue;
    }
    for (size_t i = 0; i < sum.low.size(); ++i) {
      sum.low[i] += series.low[i];
      sum.high[i] += series.high[i];
    }
  }

  for (const Series& total : job.timeline.pools) {
    const Pool& pool = job.pools[total.pool];
    std::map<size_t, Suspect>& suspects = by_pool[total.pool];
    const auto note = [&](const std::vector<Holder>& holders, Holder Suspect::* field) {
      for (const Holder& holder : holders) {
        const auto found = suspects.find(groups.Of(*holder.site));
        if (found != suspects.end()) found->second.*field = holder;
      }
    };
    note(GroupBySite(job, LiveBuffers(job, total.pool), grouping), &Suspect::live);
    note(GroupBySite(job, pool.at_peak, grouping), &Suspect::at_peak);

    const GrowthDetector detector(total, job.timeline.step);
    for (const auto& [group, suspect] : suspects) {
      if (const auto growth = detector.Detect(suspect.series)) {
        leaks.push_back({.reason = Leak::Reason::kGrowing,
                         .job = &job,
                         .kind = pool.kind,
                         .holder = HeldBy(suspect, job, *growth),
                         .bytes_per_second = growth->bytes_per_second});
      }
    }
  }
}

// Adds to `leaks`, which holds the job's growing sites: those are not listed twice.
void FindOld(const Run& run, size_t index, const Grouping& grouping, Nanos older_than,
             std::vector<Leak>& leaks) {
  const Job& job = run.jobs[index];
  SiteGroups groups(grouping);
  std::map<std::pair<Kind, size_t>, size_t> places;
  for (size_t i = 0; i < leaks.size(); ++i) places[{leaks[i].kind, groups.Of(*leaks[i].holder.site)}] = i;

  const auto add = [&](const Buffer& buffer) {
    const Nanos age = job.as_of - buffer.time;
    if (age < older_than) return;
    const Site& site = job.sites[buffer.site];
    const Kind kind = job.pools[buffer.pool].kind;
    const auto [place, is_new] = places.try_emplace({kind, groups.Of(site)}, leaks.size());
    if (is_new)
      leaks.push_back({.reason = Leak::Reason::kOld, .job = &job, .kind = kind, .holder = {.site = &site}});
    Leak& leak = leaks[place->second];
    leak.oldest_age = std::max(leak.oldest_age.value_or(0), age);
    if (leak.reason != Leak::Reason::kOld) return;
    ++leak.holder.count;
    leak.holder.used_bytes += job.UsedBytes(buffer);
  };
  for (const Buffer& buffer : job.buffers) add(buffer);
  if (job.state == JobState::kRunning) return;
  for (const Buffer& buffer : ReleasedAtTheEnd(run, index, older_than)) add(buffer);
}

}  // namespace

std::string_view Name(Leak::Reason reason) { return reason == Leak::Reason::kGrowing ? "growing" : "old"; }

std::vector<Leak> FindLeaks(const Run& run, const Grouping& grouping, std::optional<Nanos> older_than) {
  std::vector<Leak> all;
  for (size_t index = 0; index < run.jobs.size(); ++index) {
    std::vector<Leak> leaks;
    FindGrowing(run.jobs[index], grouping, leaks);
    if (older_than) FindOld(run, index, grouping, *older_than, leaks);
    all.insert(all.end(), leaks.begin(), leaks.end());
  }
  std::stable_sort(all.begin(), all.end(), [](const Leak& a, const Leak& b) {
    return std::pair(a.reason, b.holder.used_bytes) < std::pair(b.reason, a.holder.used_bytes);
  });
  return all;
}

}  // namespace ttmem
