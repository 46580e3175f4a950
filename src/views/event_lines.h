#pragma once

#include "model/event.h"
#include "views/explain/options.h"

namespace ttmem {

// One line for each event of a job, as text or as JSON.
class EventLines {
 public:
  // With a `kind`, only the buffers of that kind, and gaps.
  EventLines(bool json, std::optional<Kind> kind, ExplainOptions options)
      : json_(json), kind_(kind), options_(std::move(options)) {}

  std::string Heading() const;
  // Without its end. Empty for an event that is left out.
  std::string Line(const Job& job, const Event& event) const;

 private:
  bool json_;
  std::optional<Kind> kind_;
  ExplainOptions options_;
};

// Whether the job has all that the event names. If not, the event is newer.
bool Explains(const Job& job, const Event& event);

}  // namespace ttmem
