#include <fmt/core.h>

#include <algorithm>

#include "analysis/failures.h"
#include "analysis/ranks.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/ranks.h"
#include "views/explain/whatif.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kSummaryRows = 3;
constexpr size_t kCommandWidth = 80, kPidsWidth = 40;

std::string Section(const std::string& text) { return text.empty() ? text : '\n' + text; }

std::string PidAndRank(const Job& job) {
  const std::optional<uint32_t> rank = RankOf(job.identity);
  return PidText(job.identity) + (rank ? fmt::format(" (rank {})", *rank) : "");
}

struct ChipUse {
  int32_t number = 0;
  std::vector<std::string> pids;
};

// For each chip of the run, who opened it. Its number is the first opener's own, as in the rest of a report.
std::vector<ChipUse> ChipUses(const Run& run) {
  std::vector<ChipUse> uses;
  uses.reserve(run.snapshot.chips.size());
  for (const Chip& chip : run.snapshot.chips) uses.push_back({.number = chip.index});
  for (const Job& job : run.jobs) {
    for (const Process& process : run.snapshot.processes) {
      if (process.job_id != job.id) continue;
      for (const Holding& holding : process.chips) {
        ChipUse& use = uses[holding.chip];
        const auto own = std::find_if(job.chips.begin(), job.chips.end(), [&](const JobChip& chip) {
          return ChipKey(job.id, chip) == run.snapshot.chips[holding.chip].key;
        });
        if (use.pids.empty() && own != job.chips.end()) use.number = own->logical_id;
        use.pids.push_back(PidAndRank(job));
      }
    }
  }
  return uses;
}

// Chips with the same figures share a row. A kind that was never used or reserved has no column.
std::string ChipPeaks(const Run& run, const ExplainOptions& options) {
  const Snapshot& snapshot = run.snapshot;
  const bool several = run.jobs.size() > 1;
  const auto any_chip = [&](const auto& test) {
    return std::any_of(snapshot.chips.begin(), snapshot.chips.end(),
                       [&](const Chip& chip) { return test(chip.footprint); });
  };
  std::vector<std::string> headings{"PEAK ON EACH OF", "?BOARD"};
  if (several) headings.emplace_back("~PID");
  std::vector<Kind> kinds;
  for (const Kind kind : kKinds) {
    const bool matters = any_chip([&](const Footprint& footprint) {
      return footprint.memory[kind].peak_bytes.value_or(0) > 0 ||
             footprint.memory[kind].capacity_bytes.value_or(0) > 0;
    });
    if (!matters && kind != Kind::kDram) continue;
    kinds.push_back(kind);
    headings.emplace_back(Title(kind));
  }
  const bool programs =
      any_chip([](const Footprint& f) { return f.program_buffers.peak_bytes_per_core.value_or(0) > 0; });
  if (programs) headings.emplace_back("?PROGRAM BUFFERS");

  std::vector<std::vector<std::string>> rows;
  std::map<std::vector<std::string>, std::vector<int32_t>> chips_of_row;
  const std::vector<ChipUse> uses = ChipUses(run);
  for (size_t place = 0; place < uses.size(); ++place) {
    const Chip& chip = snapshot.chips[place];
    std::vector<std::string> row{"", BoardName(chip)};
    if (several) row.push_back(Shorten(Join(uses[place].pids, ","), kPidsWidth));
    for (const Kind kind : kinds) {
      const Usage& usage = chip.footprint.memory[kind];
      row.push_back(ShareText(usage.peak_bytes, usage.capacity_bytes, usage.quality));
    }
    const std::optional<Bytes> per_core = chip.footprint.program_buffers.peak_bytes_per_core;
    if (programs) row.push_back(FormatBytes(per_core) + (per_core ? " per core" : ""));
    if (!chips_of_row.contains(row)) rows.push_back(row);
    chips_of_row[row].push_back(uses[place].number);
  }
  Table table(std::move(headings));
  for (std::vector<std::string>& row : rows) {
    row.front() = ChipRanges(chips_of_row[row]);
    table.Add(std::move(row));
  }
  return table.empty() ? "No chip was opened by a tracked process.\n" : table.Render(0, options.width);
}

std::string PeakHolders(const Peak& peak, const ExplainOptions& options) {
  return HoldersText(peak.holders, options, 2) +
         (peak.simultaneous ? ""
                            : "  Several pools shared the chip; each is listed as it was at its own peak.\n");
}

std::string Peaks(const Run& run, const ExplainOptions& options) {
  std::string text;
  for (const Kind kind : kKinds) {
    const Peak peak = FindPeak(run, kind, options.grouping);
    if (peak.pool == nullptr) continue;
    text += fmt::format("\nLive at the {} peak of {} ({}, after {}):\n", Title(kind), FormatBytes(peak.bytes),
                        ProcessName(*peak.job), FormatDuration(peak.pool->peak_time - peak.job->started));
    text += PeakHolders(peak, options);
  }
  return text;
}

std::string ModulesHint(const Run& run) {
  const auto has_modules = [](const Job& job) {
    return std::ranges::any_of(job.facts, [](const Facts& facts) { return !facts.module->empty(); });
  };
  if (std::ranges::none_of(run.jobs, has_modules)) return "";
  return fmt::format(
      "'ttmem buffers {}--group module' adds them up by layer, and 'ttmem ops' lists each op.\n",
      run.read_events ? "--at peak " : "");
}

std::string MarginLine(const Run& run, const ExplainOptions& options) {
  const LeastMargin least = FindLeastMargin(run);
  if (least.margin == nullptr) return "";
  const Facts& facts = least.job->facts[least.margin->facts];
  return fmt::format("Least L1 margin: {} per core, at {}{}.\n", MarginText(least.margin->bytes_per_core),
                     Printable(SiteName(facts.site, options.grouping)),
                     facts.op->empty() ? "" : " (" + Printable(ShortOp(*facts.op)) + ')');
}

std::string FailureCounts(const Run& run) {
  std::map<Verdict, uint64_t> counts;
  for (const Explanation& e : ExplainFailures(run)) counts[e.verdict] += e.failure->count;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} {}", count, Name(verdict)));
  return parts.empty() ? "" : fmt::format("\nFailures: {}; see 'ttmem why'.\n", Join(parts, ", "));
}

std::string Processes(const Run& run, const ExplainOptions& options) {
  Table table({">PID", "USER", "STATE", "?STARTED", ">FOR", "~COMMAND"});
  for (const Job& job : run.jobs) {
    table.Add({PidAndRank(job), job.identity.user, StateName(job.state), FormatTime(job.started_unix),
               FormatDuration(job.as_of - job.started),
               Shorten(Printable(CommandWithoutFolder(job.identity.command)), kCommandWidth)});
  }
  const std::string status = run.exit_status ? fmt::format("Exit status {}.\n", *run.exit_status) : "";
  return table.empty() ? status : table.Render(0, options.width) + status + '\n';
}

// The peaks above are those of the busiest chip. With submeshes or several processes there are more.
std::string OtherPools(const Run& run, const ExplainOptions& options) {
  std::vector<std::pair<const Job*, const Pool*>> others;
  for (const Kind kind : kKinds) {
    const Pool* shown = FindPeak(run, kind).pool;
    for (const Job& job : run.jobs) {
      for (const Pool& pool : job.pools) {
        if (pool.kind == kind && pool.peak_bytes > 0 && &pool != shown) others.emplace_back(&job, &pool);
      }
    }
  }
  std::stable_sort(others.begin(), others.end(),
                   [](const auto& a, const auto& b) { return a.second->peak_bytes > b.second->peak_bytes; });
  std::string text;
  const size_t shown = std::min(others.size(), options.rows);
  for (const auto& [job, pool] : std::span(others).first(shown)) {
    text += fmt::format("\n{}, peak of {} after {}:\n", PoolName(*job, *pool), FormatBytes(pool->peak_bytes),
                        FormatDuration(pool->peak_time - job->started));
    text += HoldersText(GroupBySite(*job, pool->at_peak, options.grouping), options, 2);
  }
  return shown == others.size()
             ? text
             : text + fmt::format("\nNot shown: {}.\n", Counted(others.size() - shown, "smaller pool"));
}

std::string L1InFull(const Job& job, const ExplainOptions& options) {
  std::string text;
  size_t shown = 0;
  for (PoolId id = job.pools.size(); id-- > 0 && shown < options.rows;) {  // The latest first.
    const Pool& pool = job.pools[id];
    if (pool.kind != Kind::kL1 || pool.opaque) continue;
    if (pool.peak_bytes == 0) continue;
    ++shown;
    text += fmt::format("\n{}, {} on each of {}:\n", PoolName(job, pool),
                        FormatBytes(pool.capacity_bytes_per_bank), Counted(pool.banks, "core"));
    text += fmt::format("  Buffers take {} per core {}, and took {} at their peak.\n",
                        FormatBytes(pool.used_bytes / pool.banks),
                        job.state == JobState::kRunning ? "now" : "at the end",
                        FormatBytes(pool.peak_bytes / pool.banks));
    text += HoldersText(GroupBySite(job, LiveBuffers(job, id), options.grouping), options, 2);
  }
  return text;
}

// A kernel has a binary for each processor that runs it, and for each set of compile-time arguments.
struct KernelRow {
  const Kernel* kernel = nullptr;
  bool loaded = false;
  uint64_t binaries = 0;
  Bytes bytes = 0;
};

// The loaded ones first, then by size.
std::vector<KernelRow> KernelRows(const Job& job, bool baseline, const Grouping& grouping) {
  SiteGroups groups(grouping);
  std::map<std::tuple<bool, KernelType, std::string, size_t, std::vector<uint32_t>>, size_t> places;
  std::vector<KernelRow> rows;
  for (const bool loaded : {true, false}) {
    for (const Kernel& kernel : loaded ? job.kernels : job.unloaded_kernels) {
      if ((kernel.type != KernelType::kApplication) != baseline) continue;
      const auto [place, is_new] = places.try_emplace(
          {loaded, kernel.type, kernel.name, groups.Of(job.SiteOf(kernel.facts)), kernel.chips}, rows.size());
      if (is_new) rows.push_back({&kernel, loaded});
      ++rows[place->second].binaries;
      rows[place->second].bytes += kernel.bytes;
    }
  }
  std::stable_sort(rows.begin(), rows.end(), [](const KernelRow& a, const KernelRow& b) {
    return std::pair(a.loaded, a.bytes) > std::pair(b.loaded, b.bytes);
  });
  return rows;
}

std::string Kernels(const Job& job, bool baseline, const ExplainOptions& options) {
  const std::vector<KernelRow> rows = KernelRows(job, baseline, options.grouping);
  if (rows.empty()) return "";
  SiteTable table({baseline ? "TYPE" : "?TYPE", "~NAME", ">SIZE", "?>BINARIES", "?ON", "?LOADED"}, options);
  const size_t shown = std::min(rows.size(), options.rows);
  for (const auto& [kernel, loaded, binaries, bytes] : std::span(rows).first(shown)) {
    table.Add(
        {std::string(Name(kernel->type)), kernel->name, job.knows_kernel_sizes ? FormatBytes(bytes) : "N/A",
         std::to_string(binaries), ChipsName(job, kernel->chips), loaded ? "yes" : "earlier"},
        &job.SiteOf(kernel->facts));
  }
  const char* title = baseline ? "The system's baseline kernels" : "Application kernels";
  const char* note = job.knows_kernel_sizes ? "beside L1, not added to it"
                                            : "a stand-in compiled them, so their sizes are unknown";
  return fmt::format("\n{} of {} ({}):\n", title, ProcessName(job), note) + table.Render(2) +
         (shown < rows.size() ? fmt::format("  and {}\n", Counted(rows.size() - shown, "more kernel")) : "");
}

}  // namespace

std::vector<std::string> Caveats(const Run& run) {
  std::vector<std::string> lines = run.unseen;
  const auto is_lower_bound = [](const Chip& chip) {
    return std::ranges::any_of(chip.footprint.memory, &Usage::peak_is_lower_bound);
  };
  if (std::ranges::any_of(run.snapshot.chips, is_lower_bound) &&
      std::ranges::none_of(run.jobs, &Job::attached)) {
    lines.emplace_back(
        "processes or meshes shared a chip while nobody followed them, so their peak together may have been "
        "higher");
  }
  for (const Job& job : run.jobs) {
    const auto note = [&](uint64_t count, const char* noun, const char* consequence) {
      if (count > 0)
        lines.push_back(fmt::format("{}: {} {}", ProcessName(job), Counted(count, noun), consequence));
    };
    if (job.attached) {
      lines.push_back(fmt::format(
          "{} ran without the tracker until {}. Peaks, failures and ages count from then, and the buffers "
          "that it "
          "had are shown as <before attach>{}",
          ProcessName(job), FormatTime(job.Unix(job.started)),
          job.knows_launches && job.knows_traces ? ""
                                                 : ". What its older programs and traces do is unknown"));
    }
    note(job.losses.unrecorded_events, "event", "found no room in the ledger, so totals are too low");
    note(job.losses.missed_events, "event", "went unread; totals are exact, but the timeline has a gap");
    note(job.losses.dropped_failures, "failure", "could not be kept");
    for (const Kind kind : kKinds) {
      if (std::ranges::any_of(job.pools,
                              [&](const Pool& pool) { return pool.overfull && pool.kind == kind; }))
        lines.push_back(fmt::format(
            "{}: it was let run past the capacity of {}, so sizes are true but addresses are made up",
            ProcessName(job), Title(kind)));
    }
    note(job.losses.dropped_traces, "trace", "could not be kept");
    if (job.losses.unlisted_launches > 0)
      lines.push_back(
          fmt::format("{}: there was no room to list the ops of {}; the least margin includes them",
                      ProcessName(job), Counted(job.losses.unlisted_launches, "launch")));
    note(UnlistedHazards(job), "hazard", "could not be kept");
    note(job.losses.unknown_frees, "free", "named no known buffer");
  }
  lines.insert(lines.end(), run.snapshot.notices.begin(), run.snapshot.notices.end());  // The trackers' too.
  return lines;
}

std::string CaveatsText(const Run& run) {
  std::string text;
  for (const std::string& line : Caveats(run)) text += "Note: " + Printable(line) + '\n';
  return Section(text);
}

std::string SummaryText(const Run& run, const ExplainOptions& options) {
  ExplainOptions brief = options;
  brief.rows = std::min(options.rows, kSummaryRows);
  return RanksText(run, brief) + ChipPeaks(run, options) + Peaks(run, brief) +
         Section(MarginLine(run, options)) + Section(HazardsText(run, brief)) +
         Section(BestSavingText(run, options)) + FailureCounts(run) + CaveatsText(run);
}

std::string ReportText(const Run& run, const ExplainOptions& options) {
  std::string text = RanksText(run, options) + Processes(run, options) + ChipPeaks(run, options) +
                     Peaks(run, options) + OtherPools(run, options) + Section(ModulesHint(run)) +
                     Section(LeastMarginText(FindLeastMargin(run), options));
  for (const Job& job : run.jobs)
    text += L1InFull(job, options) + Kernels(job, false, options) + Kernels(job, true, options) +
            Section(TracesText(job, options));
  return text + Section(SettingsText(run, options)) + Section(HazardsText(run, options)) +
         FailureCounts(run) + CaveatsText(run);
}

std::string VerdictsText(const Verdicts& verdicts, const ExplainOptions& options) {
  std::string text;
  for (const BudgetResult& result : verdicts.budgets) {
    const Peak& peak = result.peak;
    const Bytes limit = result.budget.limit_bytes;
    if (!peak.bytes) {
      text += fmt::format("The {} budget could not be checked: nothing was tracked.\n", Title(peak.kind));
      continue;
    }
    if (!result.over() && !result.within()) {
      text += fmt::format(
          "The {} budget could not be checked: the peak was at least {} of the {} allowed, but {}.\n",
          Title(peak.kind), FormatBytes(peak.bytes), FormatBytes(limit),
          peak.cut_short ? "the job ran out of memory before its end" : "memory may have been missed");
      continue;
    }
    text +=
        fmt::format("{} budget: {} peaked at {}, and the budget is {}", result.over() ? "Over" : "Within",
                    Title(peak.kind), ShareText(peak.bytes, std::nullopt, peak.quality), FormatBytes(limit));
    text += result.over()
                ? fmt::format(" ({} over).\n", FormatBytes(*peak.bytes - limit)) + PeakHolders(peak, options)
                : ".\n";
  }
  return verdicts.margin ? text + MarginVerdictText(*verdicts.margin, options) : text;
}

}  // namespace ttmem
