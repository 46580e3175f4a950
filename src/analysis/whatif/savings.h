// What to change in a job so that it needs less memory. Each figure comes from a replay with that change.
#pragma once

#include "analysis/holders.h"
#include "analysis/whatif/schedule.h"

namespace ttmem {

struct Saving {
  enum class Type : uint8_t { kLateFree, kUnused, kPadding, kReplicated, kDtype, kProgramCache, kRegion };
  Type type = Type::kLateFree;
  Kind kind = Kind::kDram;
  Site site;                           // The line that makes the buffers, or that opens the device.
  std::vector<Site> other_sites;       // Further lines whose buffers the same change frees.
  std::optional<Site> free_after;      // None for an unused tensor whose line can go altogether.
  Bytes bytes = 0;                     // How far the peak falls; for a region, how far that shrinks.
  std::optional<int64_t> margin_gain;  // How far the least L1 margin rises, per core.
  uint64_t count = 0;                  // Of the buffers that it changes.
  const Tensor* tensor = nullptr;      // The largest of them,
  std::optional<Tensor> becomes;       // and what that would be.
  uint32_t input = 0;                  // Of kLateFree: which of its last op's inputs it is, from 0.
  bool garbage = false;                // They waited for Python's collector of cycles.
  Bytes given_size = 0, size = 0;      // Of a region, as open_device takes it.
  Edits edits;                         // Only for a caller that has the schedule.
};
std::string_view Name(Saving::Type type);  // "late_free"

template <typename T>
struct BeforeAndAfter {
  T before{}, after{};
};

struct Savings {
  std::vector<Saving> pieces;  // The largest first. Each saves something.
  // With all of them but the regions. None where the replay does not give the recorded figure.
  PerKind<std::optional<BeforeAndAfter<Bytes>>> peaks;
  std::optional<BeforeAndAfter<int64_t>> margin;
  Edits edits;                       // As a piece's.
  std::optional<bool> would_fit;     // Of a run whose DRAM was overfull.
  bool faithful = true;              // The replay with no change gave every recorded address.
  std::vector<std::string> notices;  // What could not be judged, and why.
};

// Throws an Error if the run has no events, or lacks some.
Savings FindSavings(const Run& run, const Grouping& grouping = {});
Savings FindSavings(const Run& run, const Schedule& schedule, const Grouping& grouping);

}  // namespace ttmem
