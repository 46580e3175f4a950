// The values that rules judge.
#pragma once

#include "model/job.h"
#include "model/snapshot.h"
#include "server/alerts/rule.h"

namespace ttmem {

// What an alert is about. Each part may be absent.
struct Subject {
  std::optional<Chip> chip;
  std::optional<Kind> kind;
  std::vector<Identity> processes;  // The chip's holders, or the job.
  std::string job_id;
  std::optional<Frame> site;
  std::string scope;
  std::string_view verdict;
  Role role = Role::kUnknown;
  std::string_view hazard;  // Its type.
};

struct Reading {
  std::string key;              // Names the subject, from one sample to the next.
  std::optional<double> value;  // None if it cannot be known now.
  Subject subject;
};

// For all conditions but failure and leak.
std::vector<Reading> ReadChips(Condition condition, const Snapshot& snapshot);
std::vector<Reading> ReadFailures(const Job& job);
std::vector<Reading> ReadHazards(const Job& job);
// Leaves out what may be a load, unless that kind of memory is forecast to run out.
std::vector<Reading> ReadLeaks(Job job, const PerKind<bool>& running_out);

// One line for people, such as "DRAM of chip 0 is 93% full".
std::string Summary(Condition condition, const Reading& reading);

}  // namespace ttmem
