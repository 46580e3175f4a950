#include <nlohmann/json.hpp>

#include "views/history/history.h"
#include "views/or_null.h"
#include "views/words.h"

namespace ttmem {
namespace {

Json PerKindJson(const PerKind<std::optional<Bytes>>& bytes) {
  Json json;
  for (const Kind kind : kKinds) json[std::string(Name(kind))] = OrNull(bytes[kind]);
  return json;
}

Json SampleJson(const Sample& sample) {
  Json json;
  json["time"] = sample.start_unix / kSecond;
  json["used_bytes"] = PerKindJson(sample.used_bytes);
  json["temperature_celsius"] = OrNull(sample.temperature_celsius);
  json["power_watts"] = OrNull(sample.power_watts);
  json["aiclk_mhz"] = OrNull(sample.aiclk_mhz);
  return json;
}

Json JobJson(const PastJob& job) {
  Json json = IdentityJson(job.identity);
  json["job"] = job.id;
  json["state"] = StateName(job.state);
  json["started"] = Seconds(job.started_unix);
  json["ended"] = Seconds(job.ended_unix);
  json["chip_count"] = job.chip_count;
  json["peak_bytes"] = PerKindJson(job.peak_bytes);
  json["failure_count"] = job.failure_count;
  json["unlisted_failures"] = job.unlisted_failures;
  return json;
}

Json FailureJson(const PastFailure& failure) {
  Json json = IdentityJson(failure.identity);
  json["job"] = failure.job_id;
  json["time"] = Seconds(failure.unix_time);
  json["cause"] = Name(failure.cause);
  json["kind"] = Name(failure.kind);
  json["requested_bytes_per_bank"] = failure.requested_bytes_per_bank;
  json["count"] = failure.count;
  json["survived"] = failure.survived;
  Json& site = json["site"];
  site["file"] = failure.site ? Json(failure.site->file) : Json();
  site["line"] = failure.site && failure.site->line > 0 ? Json(failure.site->line) : Json();
  site["function"] = failure.site ? Json(failure.site->function) : Json();
  if (!failure.scope.empty()) site["scope"] = failure.scope;
  return json;
}

}  // namespace

Json HistoryJson(const Past& past) {
  Json json;
  json["schema"] = 1;
  json["since"] = Seconds(past.since_unix);
  json["until"] = Seconds(past.until_unix);
  json["interval_seconds"] = past.interval / kSecond;
  for (const char* list : {"chips", "jobs", "failures"}) json[list] = Json::array();
  for (const ChipPast& chip : past.chips) {
    Json& entry = json["chips"].emplace_back();
    entry["id"] = chip.id;
    entry["key"] = chip.key;
    Json& samples = entry["samples"] = Json::array();
    for (const Sample& sample : chip.samples) samples.push_back(SampleJson(sample));
  }
  for (const PastJob& job : past.jobs) json["jobs"].push_back(JobJson(job));
  for (const PastFailure& failure : past.failures) json["failures"].push_back(FailureJson(failure));
  json["more_jobs"] = past.more_jobs;
  json["more_failures"] = past.more_failures;
  json["notices"] = past.notices;
  return json;
}

}  // namespace ttmem
