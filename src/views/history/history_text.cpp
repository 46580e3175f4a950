#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "views/history/history.h"
#include "views/table.h"

namespace ttmem {
namespace {

constexpr size_t kChartColumns = 40, kCommandWidth = 48;

Nanos ToNanos(const Json& seconds) { return static_cast<Nanos>(seconds.get<double>() * kSecond); }

std::string BytesText(const Json& bytes) {
  return FormatBytes(bytes.is_null() ? std::nullopt : std::optional(bytes.get<Bytes>()));
}

std::string Text(const Json& value) {
  return value.is_null() ? "N/A" : value.is_string() ? value.get<std::string>() : value.dump();
}

std::string Reading(const Json& value, std::string_view unit) {
  return value.is_null() ? "N/A" : fmt::format("{:.0f}{}", value.get<double>(), unit);
}

// Null, which orders below every number, if no sample has the field.
Json Highest(const Json& samples, const char* field, const char* kind = nullptr) {
  Json highest;
  for (const Json& sample : samples) {
    highest = std::max(highest, kind == nullptr ? sample.at(field) : sample.at(field).at(kind));
  }
  return highest;
}

// Each column shows the most in its part of the period, against the chip's own highest. A blank is unknown.
std::string DramChart(const Json& samples, const Json& history) {
  const double since = history.at("since"), until = history.at("until"),
               interval = history.at("interval_seconds");
  const auto column_at = [&](double time) {
    const double part = (time - since) / std::max(until - since, 1.0);
    return static_cast<size_t>(std::clamp<double>(part * kChartColumns, 0, kChartColumns - 1));
  };
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::array<std::optional<double>, kChartColumns> columns;
  double highest = 1;
  for (const Json& sample : samples) {
    const Json& used = sample.at("used_bytes").at("dram");
    if (used.is_null()) continue;
    const double start = sample.at("time");
    for (size_t place = column_at(start); place <= column_at(start + interval - 0.001); ++place) {
      columns[place] = std::max(columns[place].value_or(0), used.get<double>());
    }
    highest = std::max(highest, used.get<double>());
  }
  std::string chart;
  for (const auto& column : columns) {
    chart += column ? kBars[static_cast<size_t>(std::ceil(*column / highest * (kBars.size() - 1)))] : " ";
  }
  return chart;
}

std::string ChipsText(const Json& history, size_t width) {
  Table table({"CHIP", ">DRAM", ">?L1", ">?TEMP", ">?POWER", "DRAM OVER TIME"});
  std::map<std::string, size_t> uses_of_id;
  for (const Json& chip : history.at("chips")) ++uses_of_id[Text(chip.at("id"))];
  for (const Json& chip : history.at("chips")) {
    const std::string id = Text(chip.at("id"));
    const Json& samples = chip.at("samples");
    table.Add({uses_of_id[id] > 1 ? Text(chip.at("key")) : id,
               BytesText(Highest(samples, "used_bytes", "dram")),
               BytesText(Highest(samples, "used_bytes", "l1")),
               Reading(Highest(samples, "temperature_celsius"), "°C"),
               Reading(Highest(samples, "power_watts"), " W"), DramChart(samples, history)});
  }
  return table.empty() ? "No chip was sampled.\n" : "Highest readings\n" + table.Render(2, width);
}

std::string JobsText(const Json& history, size_t width) {
  Table table({"ENDED", "JOB", ">?PID", "?USER", ">?RAN", "?STATE", ">?CHIPS", ">PEAK DRAM", ">?PEAK L1",
               ">?FAILURES", "~COMMAND"});
  for (const Json& job : history.at("jobs")) {
    const Nanos ended = ToNanos(job.at("ended"));
    table.Add({FormatTime(ended), Text(job.at("job")), Text(job.at("pid")), Text(job.at("user")),
               FormatDuration(ended - ToNanos(job.at("started"))), Text(job.at("state")),
               Text(job.at("chip_count")), BytesText(job.at("peak_bytes").at("dram")),
               BytesText(job.at("peak_bytes").at("l1")), Text(job.at("failure_count")),
               Shorten(Text(job.at("command")), kCommandWidth)});
  }
  if (table.empty()) return "No job ended.\n";
  return "Ended jobs\n" + table.Render(2, width) +
         (history.at("more_jobs") ? "  There are more: raise --rows.\n" : "");
}

std::string KindText(const Json& kind) {
  return kind.is_null() ? "N/A" : std::string(Title(ParseKind(Text(kind))));
}

std::string SiteText(const Json& site) {
  const std::string path = site.at("file").is_null() ? "(unknown)" : Text(site.at("file"));
  return path.substr(path.rfind('/') + 1) + (site.at("line").is_null() ? "" : ":" + Text(site.at("line"))) +
         (site.contains("scope") ? " [" + Text(site.at("scope")) + "]" : "");
}

std::string FailuresText(const Json& history, size_t width) {
  Table table({"TIME", "JOB", "?CAUSE", ">?PID", "?USER", "?KIND", ">?COUNT", "?SURVIVED", "~SITE"});
  for (const Json& failure : history.at("failures")) {
    table.Add({FormatTime(ToNanos(failure.at("time"))), Text(failure.at("job")), Text(failure.at("cause")),
               Text(failure.at("pid")), Text(failure.at("user")), KindText(failure.at("kind")),
               Text(failure.at("count")), failure.at("survived") ? "yes" : "no",
               SiteText(failure.at("site"))});
  }
  if (table.empty()) return "";
  return "\nFailures ('ttmem why JOB' explains them)\n" + table.Render(2, width) +
         (history.at("more_failures") ? "  There are more: raise --rows.\n" : "");
}

std::string NotesText(const Json& history) {
  std::string text;
  for (const Json& job : history.at("jobs")) {
    const uint64_t unlisted = job.value("unlisted_failures", uint64_t{0});
    if (unlisted == 0) continue;
    text += fmt::format("Note: the list lacks {} of {}, whose ledger kept only the latest\n",
                        Counted(unlisted, "failure"), Printable(Text(job.at("job"))));
  }
  for (const Json& notice : history.value("notices", Json::array()))
    text += "Note: " + Printable(Text(notice)) + "\n";
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string HistoryText(const Json& history, size_t width) {
  return fmt::format("From {} to {}\n\n{}\n{}{}{}", FormatTime(ToNanos(history.at("since"))),
                     FormatTime(ToNanos(history.at("until"))), ChipsText(history, width),
                     JobsText(history, width), FailuresText(history, width), NotesText(history));
}

}  // namespace ttmem
