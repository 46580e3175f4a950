// The full-screen monitor, without its terminal: snapshots and keys go in, and lines come out.
#pragma once

#include "views/top/failure_log.h"
#include "views/top/host_panels.h"
#include "views/top/keys.h"

namespace ttmem::top {

class Top {
 public:
  explicit Top(JobReader read_job);

  // New failures are laid out for `width` columns.
  void Update(Snapshot snapshot, int width);
  Lines Render(Size size);
  // Acts on what was last rendered. False if the user has quit.
  bool Press(Key key);

 private:
  // Each lists what lies within the row that is selected in the one before.
  enum Level : uint8_t { kChips, kProcesses, kSites, kBuffers };
  // Covers the list until it is closed.
  enum class Sheet : uint8_t { kNone, kHelp, kFailures, kMap, kTraces, kOps, kModules };
  static bool OfJob(Sheet sheet) { return sheet >= Sheet::kMap; }

  ListState& state() { return states_[level_]; }
  void Descend();
  void Ascend();
  void Open(Sheet sheet);
  void Move(int rows);
  void EditFilter(Key key);
  void ReadJob();

  Lines Body(Size size);
  Lines ChipsBody(Size size);
  Lines JobBody(const Chip& chip, Size size);
  Lines SheetBody(Size size);
  Lines WithList(Lines above, List list, Size size);
  Line Heading(int width) const;
  Line Hints() const;

  const JobReader read_job_;
  Snapshot snapshot_;
  ChipHistory history_;
  FailureLog failures_;
  std::optional<Job> job_;  // From kSites on; if it is absent, job_problem_ says why.
  std::string job_problem_;

  Level level_ = kChips;
  std::array<ListState, kBuffers + 1> states_;
  List list_;
  Kind kind_ = Kind::kDram;
  Sheet sheet_ = Sheet::kNone;
  int sheet_top_ = 0, page_rows_ = 1;
  bool typing_ = false;
};

}  // namespace ttmem::top
