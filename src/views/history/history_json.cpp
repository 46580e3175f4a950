#include "views/explain/json.h"
#include "views/history/history.h"
#include "views/words.h"

namespace ttmem {
namespace {

void WriteByKind(JsonWriter& out, const char* key, const PerKind<std::optional<Bytes>>& bytes) {
  out.Key(key).Object([&] {
    for (const Kind kind : kKinds) out.Key(Name(kind)).Value(bytes[kind]);
  });
}

void WriteSample(JsonWriter& out, const Sample& sample) {
  out.Key("time").Value(sample.start_unix / kSecond);
  WriteByKind(out, "used_bytes", sample.used_bytes);
  out.Key("temperature_celsius").Value(sample.temperature_celsius);
  out.Key("power_watts").Value(sample.power_watts);
  out.Key("aiclk_mhz").Value(sample.aiclk_mhz);
}

void WriteJob(JsonWriter& out, const PastJob& job) {
  WriteIdentity(out, job.identity);
  out.Key("job").Value(job.id);
  out.Key("state").Value(StateName(job.state));
  out.Key("started").Value(Seconds(job.started_unix));
  out.Key("ended").Value(Seconds(job.ended_unix));
  out.Key("chip_count").Value(job.chip_count);
  WriteByKind(out, "peak_bytes", job.peak_bytes);
  out.Key("peak_quality").TextOrNull(job.peak_quality ? Name(*job.peak_quality) : "");
  out.Key("failure_count").Value(job.failure_count);
  out.Key("hazard_count").Value(job.hazard_count);
  out.Key("unlisted_failures").Value(job.unlisted_failures);
}

void WritePastFailure(JsonWriter& out, const PastFailure& failure) {
  WriteIdentity(out, failure.identity);
  out.Key("job").Value(failure.job_id);
  out.Key("time").Value(Seconds(failure.unix_time));
  out.Key("last_time").Value(Seconds(failure.unix_time));
  out.Key("cause").Value(Name(failure.cause));
  out.Key("verdict").TextOrNull(failure.verdict);
  out.Key("kind").Value(Name(failure.kind));
  out.Key("requested_bytes_per_bank").Value(failure.requested_bytes_per_bank);
  out.Key("count").Value(failure.count);
  out.Key("survived").Value(failure.survived);
  out.Key("site").Object([&] { WriteSite(out, failure.site.value_or(Frame{}), failure.scope); });
}

}  // namespace

JsonObject HistoryJson(const Past& past) {
  return {[&past](JsonWriter& out) {
    out.Key("schema").Value(1);
    out.Key("since").Value(Seconds(past.since_unix));
    out.Key("until").Value(Seconds(past.until_unix));
    out.Key("interval_seconds").Value(past.interval / kSecond);
    out.Key("chips").Objects(past.chips, [&](const ChipPast& chip) {
      out.Key("id").Value(chip.id);
      out.Key("key").Value(chip.key);
      out.Key("name").Value(ChipName(chip.id, chip.remote));
      out.Key("samples").Objects(chip.samples, [&](const Sample& sample) { WriteSample(out, sample); });
    });
    out.Key("jobs").Objects(past.jobs, [&](const PastJob& job) { WriteJob(out, job); });
    out.Key("failures").Objects(past.failures, [&](const PastFailure& failure) {
      WritePastFailure(out, failure);
    });
    out.Key("more_jobs").Value(past.more_jobs);
    out.Key("more_failures").Value(past.more_failures);
    out.Key("notices").Values(past.notices);
  }};
}

}  // namespace ttmem
