// Finds what a command is asked about, through the daemon if one answers, and alone if not.
#pragma once

#include "model/run.h"
#include "sources/ledger/ledger_source.h"

namespace ttmem {

enum class DefaultTarget : uint8_t { kLatestJob, kLatestFailure };

// `target` is a pid, a job's id or a run file; if empty, this user's latest job or failure. Looks at the
// ledgers of running and ended jobs, then in the history. Throws an Error that says what was not found.
Run LoadTarget(const std::string& target, DefaultTarget fallback = DefaultTarget::kLatestJob);

// Whether a target is meant as a file, rather than as a pid or a job's id.
bool IsRunFile(const std::string& target);
// The latest job with this pid or id; this user's latest if `target` is empty.
std::optional<JobEntry> FindJob(const LedgerSource& ledgers, const std::string& target);

}  // namespace ttmem
