#include "server/alerts/alerts.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "server/log.h"
#include "views/explain/json.h"

namespace ttmem {
namespace {

// A job that fails in a loop makes one alert, which resolves after this long without a repeat.
constexpr Nanos kFailureQuiet = 60 * kSecond;
// A job is searched for leaks no more often than this, and all together for no more than this share of the
// time.
constexpr Nanos kScanPause = 5 * kSecond;
constexpr Nanos kScanShare = 100;

std::string Message(const AlertRule& rule, const Reading& reading, bool firing, const std::string& summary,
                    const std::string& host) {
  const Subject& subject = reading.subject;
  const JsonObject message{[&](JsonWriter& out) {
    out.Key("schema").Value(1);
    out.Key("alert").Value(rule.name);
    out.Key("state").Value(firing ? "firing" : "resolved");
    out.Key("when").Value(Name(rule.condition));
    out.Key("key").Value(reading.key);
    out.Key("text").Value((firing ? "" : "resolved: ") + host + ": " + summary);
    out.Key("host").Value(host);
    out.Key("time").Value(Seconds(UnixNow()));
    out.Key("value").Value(reading.value);
    out.Key("threshold").Value(rule.threshold);
    out.Key("kind").TextOrNull(subject.kind ? Name(*subject.kind) : "");
    subject.chip ? out.Key("chip").Object([&] { WriteChip(out, *subject.chip); }) : out.Key("chip").Null();
    out.Key("job").TextOrNull(subject.job_id);
    out.Key("verdict").TextOrNull(subject.verdict);
    out.Key("hazard").TextOrNull(subject.hazard);
    subject.site ? out.Key("site").Object([&] { WriteSite(out, *subject.site, subject.scope, subject.role); })
                 : out.Key("site").Null();
    out.Key("processes").Objects(subject.processes, [&](const Identity& who) { WriteIdentity(out, who); });
  }};
  return Dump(message, -1);
}

// The kinds that have a forecast on any of the job's chips.
PerKind<bool> RunningOut(const Snapshot& snapshot, const std::string& job_id) {
  PerKind<bool> running_out;
  for (const Process& process : snapshot.processes) {
    if (process.job_id != job_id) continue;
    for (const Holding& holding : process.chips) {
      for (const Kind kind : kKinds) {
        if (snapshot.chips[holding.chip].exhausted_in_seconds[kind]) running_out[kind] = true;
      }
    }
  }
  return running_out;
}

std::vector<std::unique_ptr<Outbox>> OpenOutboxes(const AlertRule& rule) {
  std::vector<std::unique_ptr<Outbox>> outboxes;
  const auto open = [&](const std::string& receiver, Outbox::Deliver deliver) {
    outboxes.push_back(
        std::make_unique<Outbox>(Outbox::Options{.delivered = Counter::kAlertsDelivered,
                                                 .attempt_failed = Counter::kAlertsAttemptsFailed,
                                                 .dropped = Counter::kAlertsDropped,
                                                 .name = receiver + " of " + rule.name,
                                                 .timeout = rule.timeout},
                                 std::move(deliver)));
  };
  if (!rule.command.empty()) {
    open("command",
         [command = rule.command](const Attempt& attempt) { return RunCommand(command, attempt); });
  }
  if (!rule.webhook.url.empty()) {
    open("webhook",
         [webhook = rule.webhook](const Attempt& attempt) { return CallWebhook(webhook, attempt); });
  }
  return outboxes;
}

}  // namespace

Alerts::Alerts(const std::vector<AlertRule>& rules, const Monitor& monitor, EventLoop& loop)
    : monitor_(monitor), loop_(loop), watches_(rules.size()) {
  for (size_t i = 0; i < rules.size(); ++i) watches_[i] = {rules[i], OpenOutboxes(rules[i])};
}

bool Alerts::Watches(Condition condition) const {
  return std::any_of(watches_.begin(), watches_.end(),
                     [&](const Watch& watch) { return watch.rule.condition == condition; });
}

void Alerts::OnSample(const Snapshot& snapshot) {
  host_ = snapshot.host;
  if (Watches(Condition::kLeak)) ScanForLeaks(snapshot);
  const Nanos now = Now();
  for (Watch& watch : watches_) {
    if (watch.rule.condition == Condition::kLeak) {
      for (const auto& [job_id, scan] : leaks_) {
        for (const Reading& reading : scan.readings) Take(watch, reading, now);
      }
    } else if (!IsIncident(watch.rule.condition)) {
      for (const Reading& reading : ReadChips(watch.rule.condition, snapshot)) Take(watch, reading, now);
    }
    JudgeAbsent(watch, now);
  }
}

void Alerts::OnFailed(const Job& job) {
  if (Watches(Condition::kFailure)) Post(Condition::kFailure, ReadFailures(job));
}

void Alerts::OnHazards(const Job& job) {
  if (Watches(Condition::kHazard)) Post(Condition::kHazard, ReadHazards(job));
}

void Alerts::Post(Condition condition, std::vector<Reading> readings) {
  loop_.Post([this, condition, readings = std::move(readings)] {
    for (const Reading& reading : readings) {
      for (Watch& watch : watches_) {
        if (watch.rule.condition == condition) Take(watch, reading, Now());
      }
    }
  });
}

// It takes a copy of a job, so each sample searches at most one: that which has waited longest.
void Alerts::ScanForLeaks(const Snapshot& snapshot) {
  std::map<std::string, LeakScan> running;
  for (const Process& process : snapshot.processes) {
    if (!process.job_id.empty()) running[process.job_id] = std::move(leaks_[process.job_id]);
  }
  leaks_ = std::move(running);
  if (leaks_.empty() || Now() < next_scan_) return;
  auto& [job_id, scan] = *std::min_element(leaks_.begin(), leaks_.end(),
                                           [](auto& a, auto& b) { return a.second.time < b.second.time; });
  if (Now() < scan.time + kScanPause) return;
  next_scan_ = INT64_MAX;
  loop_.worker().Add([this, id = job_id, read = monitor_.ReadJob(job_id, Detail::kOutline),
                      running_out = RunningOut(snapshot, job_id)] {
    const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
    std::optional<std::vector<Reading>> readings;
    try {
      readings = ReadLeaks(read(), running_out);
    } catch (const std::exception& error) {
      Log(Level::kWarning, "cannot search a job for leaks", {{"job", id}, {"error", error.what()}});
    }
    loop_.Post([this, id, readings, cost = ReadClock(CLOCK_THREAD_CPUTIME_ID) - start] {
      leaks_[id] = {readings.value_or(leaks_[id].readings), Now()};
      next_scan_ = Now() + cost * kScanShare;
    });
  });
}

void Alerts::Take(Watch& watch, const Reading& reading, Nanos now) {
  if (watch.rule.kind && watch.rule.kind != reading.subject.kind) return;
  Alert& alert = watch.alerts[reading.key];
  alert.last = reading;
  alert.last_seen = now;
  Update(watch, alert, now);
}

void Alerts::JudgeAbsent(Watch& watch, Nanos now) {
  const Condition condition = watch.rule.condition;
  const Nanos seen_by = IsIncident(condition) ? now - kFailureQuiet : now;
  for (auto entry = watch.alerts.begin(); entry != watch.alerts.end();) {
    Alert& alert = entry->second;
    const bool absent = alert.last_seen < seen_by;
    if (absent) {
      alert.last.value = FiresBelow(condition) ? HUGE_VAL : -HUGE_VAL;  // Within any limit.
      Update(watch, alert, now);
    }
    entry = absent && !alert.trigger.firing() ? watch.alerts.erase(entry) : std::next(entry);
  }
}

void Alerts::Update(Watch& watch, Alert& alert, Nanos now) {
  if (!alert.trigger.Update(watch.rule, alert.last.value, now)) return;
  const bool firing = alert.trigger.firing();
  if (firing) {
    ++fired_;
    alert.summary = Summary(watch.rule.condition, alert.last);
  }
  Log(firing ? Level::kWarning : Level::kInfo, firing ? "alert firing" : "alert resolved",
      {{"alert", watch.rule.name}, {"summary", alert.summary}});
  const std::string message = Message(watch.rule, alert.last, firing, alert.summary, host_);
  for (const auto& outbox : watch.outboxes) outbox->Send(message);
}

void Alerts::Report(Counters& counters) const {
  for (const Watch& watch : watches_) {
    counters[Counter::kAlertsFired] = fired_;
    for (const auto& outbox : watch.outboxes) outbox->Report(counters);
  }
}

void Alerts::Close() {
  for (const Watch& watch : watches_) {
    for (const auto& outbox : watch.outboxes) outbox->Close();
  }
}

}  // namespace ttmem
