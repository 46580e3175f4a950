#include "family/reasons.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace ttmem::family {
namespace {

constexpr size_t kMostNames = 3;

std::string Processes(uint64_t count) {
  return std::to_string(count) + (count == 1 ? " process" : " processes");
}

// "2 processes (python, sh)"
std::string Named(const std::vector<Descendant>& processes) {
  std::set<std::string> names;
  for (const Descendant& process : processes) names.insert(process.name);
  std::string list;
  size_t shown = 0;
  for (const std::string& name : names) {
    list += (shown > 0 ? ", " : "") + (shown < kMostNames ? name : "...");
    if (shown++ == kMostNames) break;
  }
  return names.empty() ? "a process" : Processes(processes.size()) + " (" + list + ")";
}

}  // namespace

std::string NoRollReason(int error) {
  return std::string("the job's processes could not be counted (") + std::strerror(error) +
         "), so some may be missing: allow System V shared memory";
}

std::vector<std::string> AbsenceReasons(const Attendance& attendance, uint64_t found) {
  std::vector<std::string> reasons;
  if (attendance.switched_off > 0) {
    reasons.push_back(Processes(attendance.switched_off) +
                      " used a device with the tracker switched off: unset TT_ALLOC_TRACKING_ENABLED there");
  }
  if (attendance.without_ledger > 0) {
    reasons.push_back(
        Processes(attendance.without_ledger) +
        " could not make a ledger and ran untracked: give TTMEM_DIR a writable folder with room, "
        "and lift any limit on file size");
  }
  const uint64_t explained = found + attendance.switched_off + attendance.without_ledger;
  if (attendance.entered > explained) {
    reasons.push_back(Processes(attendance.entered - explained) +
                      " left no ledger that ttmem could read: keep one TTMEM_DIR and one user for the whole "
                      "job, and do not stop ttmem or remove ledgers while it runs");
  }
  return reasons;
}

std::string UnreadableLedgerReason(uint64_t count) {
  return Processes(count) + " left a damaged ledger: see that nothing else writes to the files in TTMEM_DIR";
}

std::vector<std::string> DoubtReasons(const std::vector<Descendant>& doubtful) {
  std::vector<std::string> reasons;
  const auto add = [&](Doubt doubt, const char* text) {
    std::vector<Descendant> these = doubtful;
    std::erase_if(these, [&](const Descendant& each) { return each.doubt != doubt; });
    if (!these.empty()) reasons.push_back(Named(these) + text);
  };
  add(Doubt::kNoTracker,
      " loaded tt-metal without the tracker: pass LD_PRELOAD on to every process that the job starts");
  add(Doubt::kNoLedger,
      " mapped a device and reported nothing: use tt-metal's shared library or ttmem's client API there, or "
      "start that program apart from the job");
  add(Doubt::kUnreadable,
      " had rights that ttmem lacks, and so may have used a device unseen: run ttmem with those rights, or "
      "start that program apart from the job");
  add(Doubt::kLauncher, (std::string(" started ranks, and none was tracked here: ") + kRanksRemedy).c_str());
  return reasons;
}

std::string UntrackedRanksReason(const std::string& numbers) {
  const bool one = numbers.find_first_of(",-") == std::string::npos;
  return (one ? "rank " : "ranks ") + numbers +
         " ran on another host, or had no tracked process: " + kRanksRemedy;
}

std::string SurvivorsReason(const std::vector<Descendant>& survivors) {
  return Named(survivors) +
         " outlived the command, and may allocate later: make the command wait for all that it starts";
}

std::string MeasuredApartReason() {
  return "a child process used a device, and only this process is measured: allocate in this process, or "
         "check the whole with 'ttmem run --budget'";
}

}  // namespace ttmem::family
