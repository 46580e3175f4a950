#include "views/top/host_panels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "model/process_kind.h"
#include "views/status_text.h"
#include "views/words.h"

namespace ttmem::top {
namespace {

constexpr size_t kKeptReadings = 256;
constexpr int kBriefWidth = 40;

std::optional<double> Share(const Usage& usage) {
  if (!usage.used_bytes || usage.capacity_bytes.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*usage.used_bytes) / *usage.capacity_bytes;
}

Cell UsedCell(const Usage& usage) { return {UsedText(usage), usage.used_bytes}; }
Cell BarCell(const Usage& usage) { return {Share(usage) ? "" : "N/A", Share(usage), Share(usage)}; }

std::string BriefTemperature(const Telemetry& telemetry) {
  const bool old = telemetry.temperature_celsius && !telemetry.current();
  return Quantity(telemetry.temperature_celsius, old ? "°C*" : "°C");
}

}  // namespace

void ChipHistory::Record(const Snapshot& snapshot) {
  const auto add = [](Readings& readings, std::optional<double> value) {
    if (readings.size() == kKeptReadings) readings.erase(readings.begin());
    readings.push_back(value);
  };
  std::map<std::string, ChipReadings> present;
  for (const Chip& chip : snapshot.chips) {
    ChipReadings& readings = present[chip.key] = std::move(chips_[chip.key]);
    for (const Kind kind : kKinds) add(readings.used_bytes[kind], chip.footprint.memory[kind].used_bytes);
    add(readings.celsius, chip.telemetry.current() ? chip.telemetry.temperature_celsius : std::nullopt);
    add(readings.watts, chip.telemetry.current() ? chip.telemetry.power_watts : std::nullopt);
  }
  chips_ = std::move(present);
}

Lines ChipHistory::Charts(const Chip& chip, Kind kind, Size size) const {
  const ChipReadings& readings = chips_.at(chip.key);
  const Size each{size.width / 3 - 1, size.height - 1};
  const auto chart = [&](const std::string& title, const Readings& readings, std::optional<double> limit,
                         Colour colour, const auto& format) {
    const std::optional<double> highest = *std::max_element(readings.begin(), readings.end());
    const double top = std::max(limit.value_or(0), highest.value_or(0));
    Lines lines{{Bold(title), Dim(highest ? " / " + format(top) : "")}};
    Append(lines, Chart(readings, top, each, colour));
    return lines;
  };
  const Usage& usage = chip.footprint.memory[kind];
  const Telemetry& telemetry = chip.telemetry;
  return Beside(
      {chart(fmt::format("{} {}", Title(kind), UsedText(usage)), readings.used_bytes[kind],
             usage.capacity_bytes, Colour::kGreen,
             [](double top) { return FormatBytes(static_cast<Bytes>(top)); }),
       chart("Temp " + TemperatureText(telemetry), readings.celsius,
             telemetry.temperature_limit_celsius.value_or(100), Colour::kYellow,
             [](double top) { return Quantity(top, "°C"); }),
       chart("Power " + Quantity(telemetry.power_watts, " W"), readings.watts, telemetry.power_limit_watts,
             Colour::kMagenta, [](double top) { return Quantity(top, " W"); })},
      size.width / 3);
}

std::string ProcessKey(const Process& process) {
  return process.job_id.empty() ? fmt::format("{}/{}", Name(process.source), process.identity.pid.value_or(0))
                                : process.job_id;
}

const Chip* FindChip(const Snapshot& snapshot, const std::string& key) {
  for (const Chip& chip : snapshot.chips) {
    if (chip.key == key) return &chip;
  }
  return nullptr;
}

const Process* FindProcess(const Snapshot& snapshot, const std::string& key) {
  for (const Process& process : snapshot.processes) {
    if (ProcessKey(process) == key) return &process;
  }
  return nullptr;
}

List ChipList(const Snapshot& snapshot, Kind kind, Size size) {
  const int chips = static_cast<int>(snapshot.chips.size()), rows = std::max(size.height - 1, 1);
  List list{.if_empty = "No chips are visible.",
            .panes = std::clamp((chips + rows - 1) / rows, 1, std::max(size.width / kBriefWidth, 1))};
  const bool brief = list.panes > 1;
  const std::string title(Title(kind));
  if (brief) {
    list.columns = {{"#", 3},
                    {title, 9, Column::kStretch},
                    {"Used", 11, Column::kRight},
                    {"Temp", 5, Column::kRight},
                    {"Power", 6, Column::kRight}};
  } else {
    list.columns = {{"#", 3},
                    {"Chip", 12},
                    {"Board", 10},
                    {title, 9, Column::kStretch},
                    {"Used", 11, Column::kRight},
                    {"Capacity", 10, Column::kRight},
                    {"Temp", 5, Column::kRight},
                    {"Power", 6, Column::kRight},
                    {"Ps", 3, Column::kRight}};
  }

  std::vector<int> holders(chips);
  std::vector<std::string> keywords(chips);
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      ++holders[holding.chip];
      keywords[holding.chip] += fmt::format(" {} {}", process.identity.user, process.identity.command);
    }
  }
  for (const size_t place : DisplayOrder(snapshot)) {
    const Chip& chip = snapshot.chips[place];
    const Usage& usage = chip.footprint.memory[kind];
    const Telemetry& telemetry = chip.telemetry;
    const Colour health = telemetry.current() || telemetry.state == TelemetryState::kUnavailable
                              ? Colour::kDefault
                              : Colour::kYellow;
    const Cell index{fmt::format("{}{}", chip.index,
                                 !brief        ? ""
                                 : chip.mock   ? "m"
                                 : chip.remote ? "R"
                                               : ""),
                     -chip.index};
    const Cell celsius{
        .text = BriefTemperature(telemetry), .value = telemetry.temperature_celsius, .colour = health};
    const Cell watts{
        .text = Quantity(telemetry.power_watts, " W"), .value = telemetry.power_watts, .colour = health};
    const std::string board = (chip.mock ? Unreal(chip) + ' ' : "") + OrUnknown(chip.board);
    Row& row = list.rows.emplace_back(
        Row{chip.key, {}, fmt::format("{} {}{}", chip.name(), board, keywords[place])});
    if (brief) {
      row.cells = {index, BarCell(usage), UsedCell(usage), celsius, watts};
    } else {
      row.cells = {index,          {chip.name()},   {board},
                   BarCell(usage), UsedCell(usage), {FormatBytes(usage.capacity_bytes), usage.capacity_bytes},
                   celsius,        watts,           {std::to_string(holders[place]), holders[place]}};
    }
  }
  return list;
}

List ProcessList(const Snapshot& snapshot, const Chip& chip) {
  List list{.columns = {{"PID", 7},
                        {"User", 9},
                        {"DRAM", 11, Column::kRight},
                        {"L1", 11, Column::kRight},
                        {"Fails", 6, Column::kRight},
                        {"Command", 12, Column::kStretch}},
            .if_empty = "No process is known to hold this chip."};
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      if (&snapshot.chips[holding.chip] != &chip) continue;
      const Identity& who = process.identity;
      const bool tracked = IsTracked(process);
      list.rows.push_back({ProcessKey(process),
                           {{PidText(who), who.pid},
                            {who.user},
                            UsedCell(holding.footprint.memory[Kind::kDram]),
                            UsedCell(holding.footprint.memory[Kind::kL1]),
                            {.text = tracked ? std::to_string(process.failure_count) : "N/A",
                             .value = process.failure_count,
                             .colour = process.failure_count > 0 ? Colour::kRed : Colour::kDefault},
                            {CommandWithoutFolder(who.command)}}});
    }
  }
  return list;
}

Lines ChipSummary(const Chip& chip, int width) {
  List list{.columns = {{"Memory", 8},
                        {"", 8, Column::kStretch},
                        {"Used", 11, Column::kRight},
                        {"Peak", 10, Column::kRight},
                        {"Capacity", 10, Column::kRight},
                        {"Largest free/bank", 18, Column::kRight}}};
  for (const Kind kind : kKinds) {
    const Usage& usage = chip.footprint.memory[kind];
    if (kind > Kind::kL1 && usage.capacity_bytes.value_or(0) + usage.used_bytes.value_or(0) == 0) continue;
    list.rows.push_back({"",
                         {{std::string(Title(kind))},
                          BarCell(usage),
                          UsedCell(usage),
                          {PeakText(usage)},
                          {FormatBytes(usage.capacity_bytes)},
                          {FormatBytes(usage.largest_free_bytes_per_bank)}}});
  }
  Lines lines = RenderList(list, {width, static_cast<int>(kKinds.size()) + 1});
  if (const std::string forecast = ForecastText(chip); !forecast.empty()) {
    lines.push_back({Text(forecast, Colour::kRed, Weight::kBold)});
  }
  return lines;
}

Lines SoonestForecast(const Snapshot& snapshot) {
  const Chip* first = nullptr;
  double soonest = HUGE_VAL;
  for (const Chip& chip : snapshot.chips) {
    for (const std::optional<double>& seconds : chip.exhausted_in_seconds) {
      if (seconds && *seconds < soonest) first = &chip, soonest = *seconds;
    }
  }
  if (first == nullptr || ForecastText(*first).empty()) return {};
  return {
      {Text(fmt::format("Chip {}: {}", first->index, ForecastText(*first)), Colour::kRed, Weight::kBold)}};
}

}  // namespace ttmem::top
