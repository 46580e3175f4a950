#include "server/alerts/readings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/failures.h"
#include "analysis/growth.h"
#include "analysis/leaks.h"
#include "analysis/traces.h"
#include "base/text.h"
#include "base/units.h"

namespace ttmem {
namespace {

std::optional<double> MemoryValue(Condition condition, const Chip& chip, Kind kind) {
  if (condition == Condition::kForecast) return chip.exhausted_in_seconds[kind].value_or(HUGE_VAL);
  const Usage& usage = chip.footprint.memory[kind];
  if (!usage.used_bytes) return std::nullopt;
  if (*usage.used_bytes == 0) return 0;
  if (!usage.capacity_bytes || *usage.capacity_bytes == 0) return std::nullopt;
  const auto used = static_cast<double>(*usage.used_bytes),
             capacity = static_cast<double>(*usage.capacity_bytes);
  if (condition == Condition::kUsage) return 100 * used / capacity;

  if (!usage.largest_free_bytes_per_bank || !usage.banks) return std::nullopt;
  const double in_one_block = static_cast<double>(*usage.largest_free_bytes_per_bank) * *usage.banks;
  return used >= capacity ? 0 : 100 * std::max(1 - in_one_block / (capacity - used), 0.0);
}

std::optional<double> HealthValue(Condition condition, const Telemetry& telemetry) {
  if (condition == Condition::kOffline) return telemetry.state == TelemetryState::kOffline ? 1 : 0;
  return telemetry.current() ? telemetry.temperature_celsius : std::nullopt;
}

Reading AtSite(const Job& job, const Site& site, Kind kind, double value, std::string_view verdict = {}) {
  Reading reading{.key = fmt::format("{}/{}/{}", job.id, Name(kind), verdict),
                  .value = value,
                  .subject = {.kind = kind,
                              .processes = {job.identity},
                              .job_id = job.id,
                              .scope = site.scope,
                              .verdict = verdict,
                              .role = site.role}};
  if (const Frame* frame = UserFrame(site)) {
    reading.key += fmt::format("/{}:{}/{}", frame->file, frame->line, frame->function);
    reading.subject.site = *frame;
  }
  if (!Qualifier(site.role).empty()) reading.key += fmt::format("/{}", Name(site.role));
  return reading;
}

std::string JobText(const Subject& subject) {
  const std::optional<int32_t> pid = subject.processes.empty() ? std::nullopt : subject.processes[0].pid;
  std::string text = pid ? fmt::format("pid {}", *pid) : subject.job_id;
  if (subject.site) text += fmt::format(" at {}:{}", Printable(subject.site->file), subject.site->line);
  if (!subject.scope.empty()) text += " [" + Printable(subject.scope) + "]";
  if (!Qualifier(subject.role).empty()) text += fmt::format(" ({})", Qualifier(subject.role));
  return text;
}

}  // namespace

std::vector<Reading> ReadChips(Condition condition, const Snapshot& snapshot) {
  std::vector<Subject> subjects(snapshot.chips.size());
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      subjects[holding.chip].processes.push_back(process.identity);
      if (snapshot.chips[holding.chip].mock) subjects[holding.chip].job_id = process.job_id;
    }
  }
  std::vector<Reading> readings;
  for (size_t place = 0; place < subjects.size(); ++place) {
    Subject& subject = subjects[place];
    const Chip& chip = subject.chip.emplace(snapshot.chips[place]);
    const std::string key = chip.key;
    if (condition == Condition::kTemperature || condition == Condition::kOffline) {
      readings.push_back({key, HealthValue(condition, chip.telemetry), subject});
      continue;
    }
    if (condition == Condition::kMargin) {
      const auto& least = chip.footprint.program_buffers.least_margin_bytes_per_core;
      subject.kind = Kind::kL1;
      // A chip has none once the jobs that launched on it have gone.
      readings.push_back({key, least ? static_cast<double>(*least) : HUGE_VAL, subject});
      continue;
    }
    for (const Kind kind : kKinds) {
      subject.kind = kind;
      readings.push_back(
          {fmt::format("{}/{}", key, Name(kind)), MemoryValue(condition, chip, kind), subject});
    }
  }
  return readings;
}

std::vector<Reading> ReadFailures(const Job& job) {
  std::vector<Reading> readings;
  readings.reserve(job.failures.size());
  for (const Failure& failure : job.failures) {
    readings.push_back(AtSite(job, job.SiteOf(failure.facts), failure.kind,
                              static_cast<double>(failure.count), Name(Explain(job, failure).verdict)));
  }
  return readings;
}

std::vector<Reading> ReadHazards(const Job& job) {
  std::vector<Reading> readings;
  for (const FoldedHazard& hazard : FoldHazards(job)) {
    Reading& reading = readings.emplace_back(AtSite(
        job, hazard.site(), hazard.pool().kind, static_cast<double>(hazard.count), Name(hazard.first->type)));
    std::swap(reading.subject.hazard, reading.subject.verdict);
  }
  return readings;
}

std::vector<Reading> ReadLeaks(Job job, const PerKind<bool>& running_out) {
  Run run;
  run.jobs.push_back(std::move(job));
  std::vector<Reading> readings;
  const LeakSearch search = FindLeaks(run);
  for (const Leak& leak : search.leaks) {
    const Nanos half_its_life = (leak.job->as_of - leak.job->started) / 2;
    if (leak.may_be_load && !running_out[leak.kind] &&
        GrowthJudge(*leak.job).OfLatest(leak.kind, half_its_life) != GrowthCause::kLeak)
      continue;
    readings.push_back(
        AtSite(*leak.job, *leak.holder.site, leak.kind, static_cast<double>(leak.holder.used_bytes)));
  }
  return readings;
}

std::string Summary(Condition condition, const Reading& reading) {
  const Subject& subject = reading.subject;
  const double value = reading.value.value_or(0);
  const std::string_view kind = Title(subject.kind.value_or(Kind::kDram));
  const std::string chip =
      subject.chip ? fmt::format("chip {} ({})", subject.chip->index, subject.chip->name()) : "";
  switch (condition) {
    case Condition::kUsage:
      return fmt::format("{} of {} is {:.0f}% full", kind, chip, value);
    case Condition::kFragmentation:
      return fmt::format("{:.0f}% of the free {} of {} lies outside its largest block", value, kind, chip);
    case Condition::kForecast:
      return fmt::format("{} of {} runs out in about {}", kind, chip,
                         FormatDuration(static_cast<Nanos>(std::max(value, 1.0)) * kSecond));
    case Condition::kFailure:
      return fmt::format("{} ran out of {} ({})", JobText(subject), kind, subject.verdict);
    case Condition::kHazard:
      return fmt::format("{} has a buffer in {} whose addresses have a second owner ({})", JobText(subject),
                         kind, subject.hazard);
    case Condition::kLeak:
      return fmt::format("{} holds {} of {}, and growing", JobText(subject),
                         FormatBytes(static_cast<Bytes>(value)), kind);
    case Condition::kTemperature:
      return fmt::format("{} is at {:.0f}°C", chip, value);
    case Condition::kMargin:
      return fmt::format("a launch on {} {} {} of L1 on each core", chip, value < 0 ? "overran" : "left only",
                         FormatBytes(static_cast<Bytes>(std::abs(value))));
    case Condition::kOffline:
      break;
  }
  return chip + " is offline";
}

}  // namespace ttmem
