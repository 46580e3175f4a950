// Finds what a command is asked about.
#pragma once

#include "host/host.h"
#include "model/run.h"

namespace ttmem {

// `target` is a pid, a job's id, a run file or a pattern of run files; if it is empty, the host is asked for
// `otherwise`. Throws an Error that says what was not found.
Run LoadTarget(Host& host, const std::string& target, JobQuery::Which otherwise = JobQuery::Which::kLatest,
               bool needs_tracker = true);

// The same for any number of targets. Several must be run files, which are then one run.
Run LoadTarget(Host& host, const std::vector<std::string>& targets,
               JobQuery::Which otherwise = JobQuery::Which::kLatest, bool needs_tracker = true);

// Whether a target is meant as a file, rather than as a pid or a job's id.
bool IsRunFile(const std::string& target);

}  // namespace ttmem
