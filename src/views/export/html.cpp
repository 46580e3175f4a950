// The data of the report page. web/src/report/data.ts describes its shapes.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/course.h"
#include "analysis/failures.h"
#include "base/text.h"
#include "base/units.h"
#include "views/address_cells.h"
#include "views/explain/text.h"
#include "views/export/address_grid.h"
#include "views/export/labels.h"
#include "views/export/replay.h"
#include "views/status_json.h"
#include "views/words.h"
#include "web/assets.h"

namespace ttmem {
namespace {

// Together these keep the page under 10 MB, whatever the run.
constexpr size_t kMostPools = 24, kMostFailures = 40;
constexpr size_t kSiteTableBytes = 2'000'000, kAllGridCells = 400'000;
constexpr size_t kMostSeries = 5, kMostHolders = 500, kMostBlockers = 20;
constexpr size_t kLongestName = 200, kLongestMessage = 2000;
constexpr uint32_t kGridColumns = 640, kGridRows = 200, kStripCells = 1000;

std::string Text(std::string_view text, size_t longest = kLongestName) {
  return Shorten(Printable(text), longest);
}

// JSON that can stand inside a <script> element, which only a "<" could end.
std::string ScriptSafe(const Json& json) {
  std::string safe;
  for (const char c : Dump(json, -1))
    safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

// The sites that the page names, numbered as they are asked for. Once they fill their share of the page, all
// further ones are "other sites", so the most important are asked for first.
class PageSites {
 public:
  static constexpr size_t kOthers = 0;

  explicit PageSites(const Grouping& grouping) : grouping_(grouping) {
    sites_.push_back({{"shown", FrameOf({.file = "other sites"})}, {"stack", Json::array()}, {"scope", ""}});
  }

  size_t Of(const Site& site) {
    if (const auto known = site_ids_.find(&site); known != site_ids_.end()) return known->second;
    if (full()) return kOthers;
    Json stack = Json::array();
    for (const Frame& frame : site.frames) stack.insert(stack.begin(), FrameOf(frame));
    const Frame* shown = UserFrame(site, grouping_.skip_frames);
    sites_.push_back({{"shown", FrameOf(shown != nullptr ? *shown : Frame{.file = "(unknown)"})},
                      {"stack", stack},
                      {"scope", Text(site.scope)}});
    bytes_ += ScriptSafe(sites_.back()).size();
    return site_ids_[&site] = sites_.size() - 1;
  }

  bool full() const { return bytes_ > kSiteTableBytes; }
  const Json& sites() const { return sites_; }
  const Json& frames() const { return frames_; }

 private:
  size_t FrameOf(const Frame& frame) {
    const Json json = {{"place", Text(PlaceLabel(frame))},
                       {"function", Text(frame.function)},
                       {"source", Text(Trim(frame.source))},
                       {"runtime", frame.runtime}};
    const auto [entry, added] = frame_ids_.try_emplace(ScriptSafe(json), frames_.size());
    if (added) {
      frames_.push_back(json);
      bytes_ += entry->first.size();
    }
    return entry->second;
  }

  const Grouping& grouping_;
  Json sites_ = Json::array(), frames_ = Json::array();
  std::unordered_map<const Site*, size_t> site_ids_;
  std::unordered_map<std::string, size_t> frame_ids_;
  size_t bytes_ = 0;
};

// The parts of the page that tell of one job.
class JobPage {
 public:
  JobPage(const Job& job, const ExportOptions& options, PageSites& sites)
      : job_(job), options_(options), sites_(sites) {}

  Json PoolJson(PoolId id, const AddressGrid* grid) {
    const Pool& pool = job_.pools[id];
    const TimeSpan life = LifeOf(job_, pool);
    return {{"id", id},
            {"kind", Title(pool.kind)},
            {"chips", Text(ChipsLabel(job_, id))},
            {"capacity", pool.opaque ? Json() : Json(pool.capacity_bytes_per_bank * pool.banks)},
            {"from", Since(life.from)},
            {"to", Since(life.to)},
            {"peak", pool.peak_bytes},
            {"peak_time", Since(pool.peak_time)},
            {"at_peak", HoldersJson(GroupBySite(job_, pool.at_peak, {.by_stack = true}))},
            {"timeline", TimelineJson(id)},
            {"grid", grid != nullptr ? GridJson(*grid) : Json()}};
  }

  Json FailureJson(const Explanation& why) {
    const Failure& failure = *why.failure;
    Json figures = Json::array(), blockers = Json::array();
    for (const auto& [label, bytes] : {std::pair{"Requested", why.requested},
                                       {"Free", why.free},
                                       {"Largest free block", why.largest_free},
                                       {"Capacity", why.capacity},
                                       {"Short by", why.short_by}}) {
      if (bytes) figures.push_back({label, *bytes});
    }
    for (const Buffer& buffer : why.blockers.first(std::min(why.blockers.size(), kMostBlockers))) {
      blockers.push_back({{"site", SiteOf(buffer.facts)},
                          {"address", buffer.address},
                          {"bytes_per_bank", buffer.bytes_per_bank}});
    }
    Json advice = Json::array();
    for (const Waste& waste : why.waste) {
      advice.push_back(Text(AdviceText(why, waste, options_.grouping), kLongestMessage));
    }
    return {{"verdict", Name(why.verdict)},
            {"summary", Text(Headline(why), kLongestMessage)},
            {"pool", failure.pool ? Json(*failure.pool) : Json()},
            {"time", Since(failure.time)},
            {"count", failure.count},
            {"survived", failure.survived},
            {"site", SiteOf(failure.facts)},
            {"op", Text(failure.op)},
            {"message", Text(failure.message, kLongestMessage)},
            {"figures", figures},
            {"advice", advice},
            {"complete", failure.buffers_complete},
            {"holders", HoldersJson(why.holders)},
            {"blocker_count", why.blockers.size()},
            {"blockers", blockers},
            {"strip", why.pool != nullptr ? StripJson(*why.pool, failure.buffers) : Json()}};
  }

 private:
  double Since(Nanos time) const { return Seconds(time - job_.started); }
  size_t SiteOf(FactsId site) { return sites_.Of(job_.SiteOf(site)); }

  Json HoldersJson(const std::vector<Holder>& holders) {
    Json all = Json::array();
    Holder rest;
    for (const Holder& holder : holders) {
      if (all.size() < kMostHolders) {
        all.push_back(
            {{"site", sites_.Of(*holder.site)}, {"count", holder.count}, {"bytes", holder.used_bytes}});
      } else {
        rest.count += holder.count;
        rest.used_bytes += holder.used_bytes;
      }
    }
    if (rest.count > 0)
      all.push_back({{"site", PageSites::kOthers}, {"count", rest.count}, {"bytes", rest.used_bytes}});
    return all;
  }

  // The pool's series, and those of the lines of code that held the most.
  Json TimelineJson(PoolId pool) {
    const std::vector<Bytes> total = ChartHighs(job_, PoolCourse(job_, pool));
    SiteGroups groups(options_.grouping);
    const std::vector<Course> courses = SiteCourses(job_, [&](PoolId its_pool, FactsId facts) {
      return its_pool == pool ? std::optional(groups.Of(job_.SiteOf(facts))) : std::nullopt;
    });
    std::vector<std::pair<Bytes, const Course*>> lines;
    lines.reserve(courses.size());
    for (const Course& course : courses)
      lines.emplace_back(std::ranges::max(course.points, {}, &Point::high).high, &course);
    std::stable_sort(lines.begin(), lines.end(), [](auto& a, auto& b) { return a.first > b.first; });
    lines.resize(std::min(lines.size(), kMostSeries));

    Json sites = Json::array();
    for (const auto& [peak, course] : lines) {
      // Within a step, stacks may have had their highs at different moments.
      std::vector<Bytes> high = ChartHighs(job_, *course);
      for (size_t i = 0; i < high.size(); ++i) high[i] = std::min(high[i], total[i]);
      sites.push_back({{"site", SiteOf(course->facts)}, {"high", high}});
    }
    return {{"start", Since(job_.timeline.start)},
            {"step", Seconds(ChartInterval(job_))},
            {"high", total},
            {"sites", sites}};
  }

  std::vector<int64_t> Runs(const std::vector<FactsId>& cells) {
    std::vector<int64_t> runs;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i == 0 || cells[i] != cells[i - 1]) {
        runs.push_back(cells[i] == kFreeCell ? -1 : static_cast<int64_t>(SiteOf(cells[i])));
        runs.push_back(0);
      }
      ++runs.back();
    }
    return runs;
  }

  Json GridJson(const AddressGrid& grid) {
    std::vector<FactsId> by_row;
    for (uint32_t row = 0; row < grid.rows; ++row) {
      for (uint32_t column = 0; column < grid.columns; ++column) by_row.push_back(grid.at(column, row));
    }
    return {{"columns", grid.columns}, {"rows", grid.rows},
            {"low", grid.low},         {"bytes_per_row", grid.bytes_per_row},
            {"fold", grid.fold},       {"skipped", grid.skipped},
            {"runs", Runs(by_row)}};
  }

  Json StripJson(const Pool& pool, const std::vector<Buffer>& buffers) {
    const Range range = AddressRange(pool);
    if (pool.opaque || range.size() == 0) return {};
    std::vector<FactsId> cells;
    for (const Buffer* buffer : AddressCells(range, buffers, kStripCells)) {
      cells.push_back(buffer != nullptr ? buffer->facts : kFreeCell);
    }
    return {{"low", range.begin}, {"high", range.end}, {"cells", cells.size()}, {"runs", Runs(cells)}};
  }

  const Job& job_;
  const ExportOptions& options_;
  PageSites& sites_;
};

// What the page shows of a job.
struct Choice {
  std::vector<PoolId> pools;
  std::vector<Explanation> failures;
};

// The fullest pools and the latest failures, by job. Notes what that leaves out.
std::map<size_t, Choice> Choose(const Run& run, const ExportOptions& options,
                                std::vector<std::string>& notes) {
  std::vector<std::pair<size_t, PoolId>> pools;
  std::vector<std::pair<size_t, const Failure*>> failures;
  for (size_t job = 0; job < run.jobs.size(); ++job) {
    for (PoolId id = 0; id < run.jobs[job].pools.size(); ++id) {
      const Pool& pool = run.jobs[job].pools[id];
      if (options.Wants(pool.kind) && pool.peak_bytes > 0) pools.emplace_back(job, id);
    }
    for (const Failure& failure : run.jobs[job].failures) {
      if (options.Wants(failure.kind)) failures.emplace_back(job, &failure);
    }
  }
  if (pools.size() > kMostPools) {
    notes.push_back(
        fmt::format("Of {} pools, the {} that held the most are shown; --kind narrows the choice.",
                    pools.size(), kMostPools));
    const auto peak = [&](const auto& pool) { return run.jobs[pool.first].pools[pool.second].peak_bytes; };
    std::sort(pools.begin(), pools.end(), [&](const auto& a, const auto& b) { return peak(a) > peak(b); });
    pools.resize(kMostPools);
    std::sort(pools.begin(), pools.end());
  }
  if (failures.size() > kMostFailures) {
    notes.push_back(fmt::format("Of {} failures, the last {} are shown; 'ttmem why' has all.",
                                failures.size(), kMostFailures));
    failures.erase(failures.begin(), failures.end() - kMostFailures);
  }

  std::map<size_t, Choice> chosen;
  for (const auto& [job, pool] : pools) chosen[job].pools.push_back(pool);
  for (const auto& [job, failure] : failures) {
    chosen[job].failures.push_back(Explain(run.jobs[job], *failure, options.grouping));
  }
  if (chosen.empty() && !run.jobs.empty()) chosen[0] = {};
  return chosen;
}

}  // namespace

void WriteReportData(const Run& run, const ExportOptions& options, const Sink& sink) {
  std::vector<std::string> notes = ExportCaveats(run);
  const std::map<size_t, Choice> chosen = Choose(run, options, notes);
  size_t pool_count = 0;
  for (const auto& [job, choice] : chosen) pool_count += choice.pools.size();
  uint32_t columns = kGridColumns, rows = kGridRows;
  while (pool_count * columns * rows > kAllGridCells) columns -= columns / 8, rows -= rows / 8;

  PageSites sites(options.grouping);
  Json jobs = Json::array();
  for (const auto& [index, choice] : chosen) {
    const Job& job = run.jobs[index];
    JobPage page(job, options, sites);
    Json failures = Json::array(), pools = Json::array();
    for (const Explanation& why : choice.failures) failures.push_back(page.FailureJson(why));
    const auto grids = DrawAddressGrids(run, index, choice.pools, columns, rows, options);
    for (const PoolId pool : choice.pools) {
      pools.push_back(page.PoolJson(pool, grids.contains(pool) ? &grids.at(pool) : nullptr));
    }
    jobs.push_back({{"title", JobLabel(job)},
                    {"state", StateName(job.state)},
                    {"started", FormatTime(job.started_unix)},
                    {"seconds", Seconds(job.as_of - job.started)},
                    {"pools", std::move(pools)},
                    {"failures", std::move(failures)}});
  }
  if (sites.full())
    notes.emplace_back("The run has more sites than fit a page; the rest are shown as \"other sites\".");
  for (std::string& note : notes) note = Text(note, kLongestMessage);

  sink(ScriptSafe({{"schema", 1},
                   {"command", Text(run.command, kLongestMessage)},
                   {"exit_status", run.exit_status ? Json(*run.exit_status) : Json()},
                   {"notes", notes},
                   {"frames", sites.frames()},
                   {"sites", sites.sites()},
                   {"jobs", std::move(jobs)}}));
}

void WriteHtml(const Run& run, const ExportOptions& options, const Sink& sink) {
  sink(kReportPageHead);
  WriteReportData(run, options, sink);
  sink(kReportPageTail);
}

}  // namespace ttmem
