#pragma once

#include <functional>
#include <set>

#include "base/fd.h"
#include "sources/source.h"

namespace ttmem {

// Watches folders for ledgers, offers each once, and remembers why others could not be opened.
class LedgerFinder {
 public:
  // Returns whether it takes the ledger, or throws an Error that says what is wrong with it.
  using Offer = std::function<bool(const std::string& id, const std::string& path)>;

  // Without `watch`, a scan is always due.
  LedgerFinder(std::string folder, bool watch);

  // Readable when there may be a hint. -1 if there can be none.
  int fd() const { return hints_.get(); }
  // Whether a ledger may have appeared or ended since the last call. If so, scans fall due for a while.
  bool TakeHints();
  Nanos next_scan() const { return hints_ ? next_scan_ : 0; }
  // Returns the ledgers that were taken, and whose files have gone since.
  std::set<std::string> Scan(const Offer& offer);

  void SetExtraFolders(std::vector<std::string> folders);
  // A ledger that was taken is no longer wanted.
  void Forget(const std::string& id);
  // Adds notices and counters for what could not be read.
  void Report(Observation& seen) const;

 private:
  struct Skip {
    std::string reason;  // Empty for a ledger that is of no interest.
    bool denied = false;
    timespec changed{};
  };

  void ScanFolder(const std::string& folder, const Offer& offer, std::map<std::string, Skip>& still_skipped);
  std::optional<Skip> Try(const Offer& offer, const std::string& id, const std::string& path);

  std::string folder_, folder_problem_;
  std::vector<std::string> extra_folders_;
  Fd hints_;
  Nanos next_scan_ = 0, pause_;
  std::set<std::string> taken_, missing_;
  std::map<std::string, Skip> skipped_;  // By id.
};

}  // namespace ttmem
