#pragma once

#include "model/event.h"
#include "views/explain/options.h"

namespace ttmem {

// One line for each event of a job, as text or as JSON.
class EventLines {
 public:
  EventLines(bool json, ExplainOptions options) : json_(json), options_(std::move(options)) {}

  std::string Heading() const;
  // The event's pool and site must be the job's. `kernel` names the kernel of a kernel event, if it is known.
  std::string Line(const Job& job, const Event& event, const Kernel* kernel) const;

 private:
  bool json_;
  ExplainOptions options_;
};

}  // namespace ttmem
