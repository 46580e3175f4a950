// The data of the report page. web/src/report/data.ts describes its shapes.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/course.h"
#include "analysis/failures.h"
#include "base/text.h"
#include "base/units.h"
#include "views/address_cells.h"
#include "views/explain/json.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"
#include "views/export/address_grid.h"
#include "views/export/labels.h"
#include "views/words.h"
#include "web/assets.h"

namespace ttmem {
namespace {

// Together these keep the page under 10 MB, whatever the run.
constexpr size_t kMostPools = 24, kMostFailures = 40, kMostHazards = 20, kMostTraces = 50;
constexpr size_t kTableBytes = 1'500'000, kListBytes = 1'500'000, kAllGridCells = 400'000;
constexpr size_t kMostSeries = 5, kMostStacks = 500, kMostRows = 12, kLongestText = 600;
constexpr uint32_t kGridColumns = 640, kGridRows = 200, kStripCells = 1000;

std::string Clean(std::string_view text) { return Shorten(Printable(text), kLongestText); }
constexpr JsonStyle kStyle{.indented_levels = 0, .clean = Clean};

// JSON that can stand inside a <script> element, which only a "<" could end.
std::string ScriptSafe(std::string_view json) {
  std::string safe;
  for (const char c : json) safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

std::string ObjectText(const auto& members) {
  JsonWriter out(kStyle);
  out.Object([&] { members(out); });
  return ScriptSafe(out.Take());
}

// The sites and frames that the page's drawings name, numbered as they are asked for. Once they fill their
// share of the page, all further ones are "other sites", so the most important are asked for first.
class PageSites {
 public:
  static constexpr size_t kOthers = 0;

  explicit PageSites(const Grouping& grouping) : grouping_(grouping) { Of({{{.file = "other sites"}}}); }

  size_t Of(const Site& site) {
    const Frame& frame = ShownFrame(site, grouping_);
    return Number(sites_, SiteKey(frame, site.scope, site.role),
                  [&](JsonWriter& out) { WriteSite(out, frame, site.scope, site.role); })
        .value_or(kOthers);
  }

  // From the outermost.
  std::vector<size_t> FramesOf(const Site& site) {
    std::vector<size_t> numbers;
    for (const Frame& frame : site.frames) {
      const auto number =
          Number(frames_, SiteKey(frame, ""), [&](JsonWriter& out) { WriteFrame(out, frame); });
      if (!number || full()) return {};
      numbers.push_back(*number);
      bytes_ += sizeof "1000";
    }
    std::reverse(numbers.begin(), numbers.end());
    return numbers;
  }

  // An object with a list of holders: with their stacks if there is room, or else without, or with no rows.
  std::string Fitted(const auto& members) {
    const ExplainOptions plain{.grouping = grouping_}, with_stacks{.grouping = grouping_, .stacks = true};
    for (const ExplainOptions* options : {&with_stacks, &plain}) {
      const std::string text = ObjectText([&](JsonWriter& out) { members(out, *options, kMostRows); });
      if (text.size() > (options->stacks ? list_room_ / 4 : list_room_)) continue;
      list_room_ -= text.size();
      return text;
    }
    cut_ = true;
    return ObjectText([&](JsonWriter& out) { members(out, plain, 0); });
  }

  bool overflowed() const { return cut_ || full(); }
  void Write(JsonWriter& out) const {
    const auto plain = [&](const std::string& text) { out.Plain(text); };
    out.Key("frames").Array(frames_.texts, plain);
    out.Key("sites").Array(sites_.texts, plain);
  }

 private:
  struct Numbered {
    std::unordered_map<uint64_t, size_t> by_key;
    std::vector<std::string> texts;
  };

  bool full() const { return bytes_ > kTableBytes; }

  std::optional<size_t> Number(Numbered& table, uint64_t key,
                               const std::function<void(JsonWriter&)>& members) {
    if (const auto known = table.by_key.find(key); known != table.by_key.end()) return known->second;
    if (full()) return std::nullopt;
    bytes_ += table.texts.emplace_back(ObjectText(members)).size();
    return table.by_key[key] = table.texts.size() - 1;
  }

  const Grouping& grouping_;
  Numbered sites_, frames_;
  size_t bytes_ = 0, list_room_ = kListBytes;
  bool cut_ = false;
};

// The parts of the page that tell of one job.
class JobPage {
 public:
  JobPage(const Job& job, const ExportOptions& options, PageSites& sites, JsonWriter& out)
      : job_(job), options_(options), sites_(sites), out_(out) {}

  void WritePool(PoolId id, const AddressGrid* grid) {
    const Pool& pool = job_.pools[id];
    const TimeSpan life = LifeOf(job_, pool);
    out_.Key("id").Value(id);
    out_.Key("kind").Value(Title(pool.kind));
    out_.Key("chips").Value(ChipsLabel(job_, id));
    out_.Key("capacity")
        .Value(pool.opaque ? std::nullopt : std::optional(pool.capacity_bytes_per_bank * pool.banks));
    out_.Key("from").Value(Since(life.from));
    out_.Key("to").Value(Since(life.to));
    out_.Key("peak").Value(pool.peak_bytes);
    out_.Key("peak_time").Value(Since(pool.peak_time));
    const std::vector<Holder> holders = GroupBySite(job_, pool.at_peak, options_.grouping);
    out_.Key("at_peak").Plain(sites_.Fitted([&](JsonWriter& out, const ExplainOptions& options, size_t rows) {
      WriteHolders(out, "holders", holders, options, rows);
      WriteTotals(out, holders);
    }));
    out_.Key("timeline").Object([&] { WriteTimeline(id); });
    WriteStacks(GroupBySite(job_, pool.at_peak, {.by_stack = true}));
    grid != nullptr ? out_.Key("grid").Object([&] { WriteGrid(*grid); }) : out_.Key("grid").Null();
  }

  // The first hazards, since they may have caused the rest, and the latest traces.
  void WriteTraces(std::vector<std::string>& notes) {
    const ExplainOptions options{.grouping = options_.grouping};
    std::vector<FoldedHazard> hazards = FoldHazards(job_, options_.grouping);
    if (hazards.size() > kMostHazards || job_.traces.size() > kMostTraces)
      notes.push_back(ProcessName(job_) +
                      " has more traces or hazards than are shown; 'ttmem report' has all.");
    hazards.resize(std::min(hazards.size(), kMostHazards));
    out_.Key("hazards").Objects(hazards, [&](const FoldedHazard& hazard) {
      WriteHazard(out_, hazard, options);
      out_.Key("headline").Value(Headline(hazard));
    });
    out_.Key("traces").Objects(std::span(job_.traces).last(std::min(job_.traces.size(), kMostTraces)),
                               [&](const Trace& trace) { WriteTrace(out_, job_, trace, options); });
  }

  void WriteFailure(const Explanation& why) {
    out_.Key("why").Plain(sites_.Fitted([&](JsonWriter& out, const ExplainOptions& options, size_t rows) {
      ttmem::WriteFailure(out, why, options, rows);
      WriteTotals(out, why.holders);
    }));
    out_.Key("headline").Value(Headline(why));
    out_.Key("seconds").Value(Since(why.failure->time));
    out_.Key("blocker_count").Value(why.blockers.size());
    const Range range = why.pool != nullptr && !why.pool->opaque ? AddressRange(*why.pool) : Range{};
    if (range.size() == 0) return out_.Key("strip").Null();
    out_.Key("strip").Object([&] {
      std::vector<FactsId> cells;
      for (const Buffer* buffer : AddressCells(range, why.failure->buffers, kStripCells)) {
        cells.push_back(buffer != nullptr ? buffer->facts : kFreeCell);
      }
      out_.Key("low").Value(range.begin);
      out_.Key("high").Value(range.end);
      out_.Key("cells").Value(cells.size());
      out_.Key("runs").Values(Runs(cells));
    });
  }

 private:
  double Since(Nanos time) const { return Seconds(time - job_.started); }
  size_t SiteOf(FactsId facts) { return sites_.Of(job_.SiteOf(facts)); }

  void WriteStacks(std::vector<Holder> stacks) {
    if (stacks.size() > kMostStacks) {
      stacks[kMostStacks] = Total(std::span(stacks).subspan(kMostStacks));
      stacks.resize(kMostStacks + 1);
    }
    out_.Key("stacks").Objects(stacks, [&](const Holder& stack) {
      out_.Key("site").Value(stack.site != nullptr ? sites_.Of(*stack.site) : PageSites::kOthers);
      out_.Key("frames").Values(stack.site != nullptr ? sites_.FramesOf(*stack.site) : std::vector<size_t>());
      out_.Key("used_bytes").Value(stack.used_bytes);
    });
  }

  // The pool's series, and those of the lines of code that held the most.
  void WriteTimeline(PoolId pool) {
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

    out_.Key("start").Value(Since(job_.timeline.start));
    out_.Key("step").Value(Seconds(ChartInterval(job_)));
    out_.Key("high").Values(total);
    out_.Key("sites").Objects(lines, [&](const auto& line) {
      // Within a step, stacks may have had their highs at different moments.
      std::vector<Bytes> high = ChartHighs(job_, *line.second);
      for (size_t i = 0; i < high.size(); ++i) high[i] = std::min(high[i], total[i]);
      out_.Key("site").Value(SiteOf(line.second->facts));
      out_.Key("high").Values(high);
    });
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

  void WriteGrid(const AddressGrid& grid) {
    std::vector<FactsId> by_row;
    for (uint32_t row = 0; row < grid.rows; ++row) {
      for (uint32_t column = 0; column < grid.columns; ++column) by_row.push_back(grid.at(column, row));
    }
    out_.Key("columns").Value(grid.columns);
    out_.Key("rows").Value(grid.rows);
    out_.Key("low").Value(grid.low);
    out_.Key("bytes_per_row").Value(grid.bytes_per_row);
    out_.Key("fold").Value(grid.fold);
    out_.Key("skipped").Value(grid.skipped);
    out_.Key("runs").Values(Runs(by_row));
  }

  const Job& job_;
  const ExportOptions& options_;
  PageSites& sites_;
  JsonWriter& out_;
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
  while (pool_count * columns * rows > kAllGridCells) {
    columns -= columns / 8;
    rows -= rows / 8;
  }

  PageSites sites(options.grouping);
  const auto write_job = [&](JsonWriter& out, size_t index, const Choice& choice) {
    const Job& job = run.jobs[index];
    JobPage page(job, options, sites, out);
    out.Key("title").Value(JobLabel(job));
    out.Key("state").Value(StateName(job.state));
    out.Key("started").Value(FormatTime(job.started_unix));
    out.Key("seconds").Value(Seconds(job.as_of - job.started));
    out.Key("failures").Objects(choice.failures, [&](const Explanation& why) { page.WriteFailure(why); });
    page.WriteTraces(notes);
    const auto grids = DrawAddressGrids(run, index, choice.pools, columns, rows, options);
    out.Key("pools").Objects(choice.pools, [&](PoolId pool) {
      page.WritePool(pool, grids.contains(pool) ? &grids.at(pool) : nullptr);
    });
  };
  sink(ObjectText([&](JsonWriter& out) {
    out.Key("schema").Value(1);
    out.Key("command").Value(run.command);
    out.Key("exit_status").Value(run.exit_status);
    out.Key("jobs").Objects(chosen, [&](const auto& entry) { write_job(out, entry.first, entry.second); });
    sites.Write(out);
    if (sites.overflowed())
      notes.emplace_back("The run has more sites than fit a page; the rest are summed.");
    out.Key("notes").Values(notes);
  }));
}

void WriteHtml(const Run& run, const ExportOptions& options, const Sink& sink) {
  sink(kReportPageHead);
  WriteReportData(run, options, sink);
  sink(kReportPageTail);
}

}  // namespace ttmem
