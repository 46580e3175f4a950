// Why a job's figures may be too low. Each reason is one sentence that says what was missed and what to do.
// None has a command's arguments, which may be secret.
#pragma once

#include "family/descendants.h"
#include "family/roll.h"

namespace ttmem::family {

inline constexpr const char* kRanksRemedy =
    "have the launcher start ttmem, as in 'mpirun ... ttmem run -o run-{rank}.ttmem -- COMMAND'";

// Roll::Create() has failed with this errno.
std::string NoRollReason(int error);
// For a keeper that has found the ledgers of `found` of the processes that entered.
std::vector<std::string> AbsenceReasons(const Attendance& attendance, uint64_t found);
std::string UnreadableLedgerReason(uint64_t count);
std::vector<std::string> DoubtReasons(const std::vector<Descendant>& doubtful);
// `numbers` is such as "1-3,6".
std::string UntrackedRanksReason(const std::string& numbers);
std::string SurvivorsReason(const std::vector<Descendant>& survivors);
// For a keeper that measures only itself.
std::string MeasuredApartReason();

}  // namespace ttmem::family
