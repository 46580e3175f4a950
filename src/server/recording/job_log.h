#pragma once

#include "server/recording/recorder.h"

namespace ttmem {

// Logs what happens to jobs. Sites stay out of it: more people read a log than may see them.
class JobLog : public JobObserver {
 public:
  void OnStarted(const JobEntry& entry) override;
  void OnFailed(const Job& job) override;
  void OnHazards(const Job& job) override;
  void OnEnded(const Job& job) override;
};

// One line for each event, at the debug level.
void LogEvents(const std::string& job_id, std::span<const Event> events);

}  // namespace ttmem
