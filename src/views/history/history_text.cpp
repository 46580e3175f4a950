#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "views/history/history.h"
#include "views/status_text.h"
#include "views/table.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kChartColumns = 40, kCommandWidth = 48;
constexpr const char* kMore = "  There are more: raise --rows.\n";

// Each column shows the most in its part of the period, against the chip's own highest. A blank is unknown.
std::string DramChart(const ChipPast& chip, const Past& past, Bytes highest) {
  const auto column_at = [&](double time) {
    const double part = (time - Seconds(past.since_unix)) /
                        std::max(Seconds(past.until_unix) - Seconds(past.since_unix), 1.0);
    return static_cast<size_t>(std::clamp<double>(part * kChartColumns, 0, kChartColumns - 1));
  };
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::array<std::optional<Bytes>, kChartColumns> columns;
  for (const Sample& sample : chip.samples) {
    const double start = Seconds(sample.start_unix);
    for (size_t place = column_at(start); place <= column_at(start + Seconds(past.interval) - 0.001);
         ++place) {
      columns[place] = std::max(columns[place], sample.used_bytes[Kind::kDram]);
    }
  }
  std::string chart;
  for (const auto& column : columns) {
    const double share =
        static_cast<double>(column.value_or(0)) / static_cast<double>(std::max<Bytes>(highest, 1));
    chart += column ? kBars[static_cast<size_t>(std::ceil(share * (kBars.size() - 1)))] : " ";
  }
  return chart;
}

std::string ChipsText(const Past& past, size_t width) {
  Table table({"CHIP", ">DRAM", ">?L1", ">?TEMP", ">?POWER", "DRAM OVER TIME"});
  for (const ChipPast& chip : past.chips) {
    Sample highest;
    for (const Sample& sample : chip.samples) Raise(highest, sample);
    const std::optional<Bytes> dram = highest.used_bytes[Kind::kDram];
    const bool namesakes = std::ranges::count(past.chips, chip.id, &ChipPast::id) > 1;
    table.Add({ChipName(chip.id, chip.remote) + (namesakes ? chip.key.substr(chip.id.size()) : ""),
               FormatBytes(dram), FormatBytes(highest.used_bytes[Kind::kL1]),
               Quantity(highest.temperature_celsius, "°C"), Quantity(highest.power_watts, " W"),
               DramChart(chip, past, dram.value_or(0))});
  }
  return table.empty() ? "No chip was sampled.\n" : "Highest readings\n" + table.Render(2, width);
}

std::string JobsText(const Past& past, size_t width) {
  Table table({"ENDED", "JOB", ">?PID", "?USER", ">?RAN", "?STATE", ">?CHIPS", ">PEAK DRAM", ">?PEAK L1",
               ">?FAILURES", ">?HAZARDS", "~COMMAND"});
  for (const PastJob& job : past.jobs) {
    const auto peak = [&](Kind kind) {
      return MarkedBytes(job.peak_bytes[kind], job.peak_quality.value_or(Quality::kExact));
    };
    table.Add({FormatTime(job.ended_unix), job.id, PidText(job.identity), OrUnknown(job.identity.user),
               FormatDuration(job.ended_unix - job.started_unix), StateName(job.state),
               std::to_string(job.chip_count), peak(Kind::kDram), peak(Kind::kL1),
               std::to_string(job.failure_count),
               job.hazard_count ? std::to_string(*job.hazard_count) : "N/A",
               Shorten(OrUnknown(job.identity.command), kCommandWidth)});
  }
  return table.empty() ? "No job ended.\n"
                       : "Ended jobs\n" + table.Render(2, width) + (past.more_jobs ? kMore : "");
}

std::string FailuresText(const Past& past, size_t width) {
  std::vector<Site> sites;
  sites.reserve(past.failures.size());
  std::vector<Site*> named;
  named.reserve(past.failures.size());
  for (const PastFailure& failure : past.failures)
    named.push_back(&sites.emplace_back(Site{failure.site ? Stack{*failure.site} : Stack(), failure.scope}));
  TellFilesApart(named);

  Table table({"TIME", "JOB", "?VERDICT", ">?PID", "?USER", "?KIND", ">?COUNT", "?SURVIVED", "~SITE"});
  for (size_t i = 0; i < sites.size(); ++i) {
    const PastFailure& failure = past.failures[i];
    std::string site = failure.site ? std::string(sites[i].frames.front().ShortFile()) : "(unknown)";
    if (failure.site && failure.site->line > 0) site += fmt::format(":{}", failure.site->line);
    if (!failure.scope.empty()) site += " [" + failure.scope + "]";
    table.Add({FormatTime(failure.unix_time), failure.job_id,
               failure.verdict.empty() ? std::string(Name(failure.cause)) : failure.verdict,
               PidText(failure.identity), OrUnknown(failure.identity.user), std::string(Title(failure.kind)),
               std::to_string(failure.count), failure.survived ? "yes" : "no", site});
  }
  if (table.empty()) return "";
  return "\nFailures ('ttmem why JOB' explains them)\n" + table.Render(2, width) +
         (past.more_failures ? kMore : "");
}

std::string NotesText(const Past& past) {
  std::string text;
  for (const PastJob& job : past.jobs) {
    if (job.unlisted_failures == 0) continue;
    text += fmt::format("Note: the list lacks {} of {}, whose ledger kept only the latest\n",
                        Counted(job.unlisted_failures, "failure"), Printable(job.id));
  }
  for (const std::string& notice : past.notices) text += "Note: " + Printable(notice) + "\n";
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string HistoryText(const Past& past, size_t width) {
  return fmt::format("From {} to {}\n\n{}\n{}{}{}", FormatTime(past.since_unix), FormatTime(past.until_unix),
                     ChipsText(past, width), JobsText(past, width), FailuresText(past, width),
                     NotesText(past));
}

}  // namespace ttmem
