// Judges each sample by the rules, and tells their commands and webhooks what fires and what resolves.
#pragma once

#include "server/alerts/readings.h"
#include "server/event_loop.h"
#include "server/push/outbox.h"
#include "server/recording/recorder.h"

namespace ttmem {

class Alerts : public JobObserver {
 public:
  Alerts(const std::vector<AlertRule>& rules, const Monitor& monitor, EventLoop& loop);

  void OnSample(const Snapshot& snapshot);
  void OnFailed(const Job& job) override;
  void OnHazards(const Job& job) override;

  void Report(Counters& counters) const;
  void Close();

 private:
  struct Alert {
    Trigger trigger;
    Reading last;
    std::string summary;  // From when it fired.
    Nanos last_seen = 0;
  };

  struct Watch {
    AlertRule rule;
    std::vector<std::unique_ptr<Outbox>> outboxes;  // One for each receiver: none waits for another.
    std::map<std::string, Alert> alerts;            // By Reading::key.
  };

  struct LeakScan {
    std::vector<Reading> readings;
    Nanos time = 0;
  };

  bool Watches(Condition condition) const;
  void Post(Condition condition, std::vector<Reading> readings);  // From the worker.
  void ScanForLeaks(const Snapshot& snapshot);
  void Take(Watch& watch, const Reading& reading, Nanos now);
  void JudgeAbsent(Watch& watch, Nanos now);
  void Update(Watch& watch, Alert& alert, Nanos now);

  const Monitor& monitor_;
  EventLoop& loop_;
  std::vector<Watch> watches_;
  std::map<std::string, LeakScan> leaks_;  // By job.
  Nanos next_scan_ = 0;                    // Never, while one is under way.
  std::string host_;
  uint64_t fired_ = 0;
};

}  // namespace ttmem
