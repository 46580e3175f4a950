#include "sources/ledger/ledger_finder.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "ledger/records.h"

namespace ttmem {
namespace {

// The kernel tells of a close just before it lets go of the lock, so a hint is followed by more scans, ever
// further apart. The last pace stays, for what inotify cannot see, such as a folder that is made later.
constexpr Nanos kFirstPause = 4 * kMillisecond, kLastPause = 4 * kSecond, kPauseGrowth = 4;
constexpr size_t kMostSkipsNamed = 5;

}  // namespace

LedgerFinder::LedgerFinder(std::string folder, bool watch) : folder_(std::move(folder)), pause_(kLastPause) {
  if (watch) hints_.Reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

bool LedgerFinder::TakeHints() {
  alignas(inotify_event) char buffer[4096];
  bool concerned = false;  // Others use /dev/shm too, and heavily.
  for (ssize_t size = 0; hints_ && (size = read(fd(), buffer, sizeof buffer)) > 0;) {
    for (const char* next = buffer; next < buffer + size;) {
      const auto* hint = reinterpret_cast<const inotify_event*>(next);
      const std::string_view name = hint->len > 0 ? hint->name : "";  // An overflow has none.
      concerned = concerned || name.empty() || name.find(ledger::kFilePrefix) != name.npos;
      next += sizeof *hint + hint->len;
    }
  }
  if (concerned) {
    next_scan_ = 0;
    pause_ = kFirstPause;
  }
  return concerned;
}

std::set<std::string> LedgerFinder::Scan(const Offer& offer) {
  missing_ = taken_;
  next_scan_ = Now() + pause_;
  pause_ = std::min(pause_ * kPauseGrowth, kLastPause);
  std::map<std::string, Skip> still_skipped;
  folder_problem_.clear();
  ScanFolder(folder_, offer, still_skipped);
  for (const std::string& folder : extra_folders_) ScanFolder(folder, offer, still_skipped);
  skipped_ = std::move(still_skipped);
  return std::exchange(missing_, {});
}

void LedgerFinder::ScanFolder(const std::string& folder, const Offer& offer,
                              std::map<std::string, Skip>& still_skipped) {
  if (hints_) inotify_add_watch(fd(), folder.c_str(), IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE);
  const auto names = ListFolder(folder);
  if (!names && folder == folder_) folder_problem_ = SystemError("cannot read TTMEM_DIR, " + folder).what();
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    if (!name.starts_with(ledger::kFilePrefix) || missing_.erase(name) > 0 || taken_.contains(name)) continue;
    const std::string path = folder + "/" + name;
    struct stat file{};
    if (lstat(path.c_str(), &file) != 0) continue;
    const auto earlier = skipped_.find(name);
    const auto settled = [&](const Skip& skip) {
      return (skip.reason.empty() && !skip.denied) ||
             std::memcmp(&skip.changed, &file.st_ctim, sizeof(timespec)) == 0;
    };
    if (earlier != skipped_.end() && settled(earlier->second)) {
      still_skipped.insert(*earlier);
    } else if (std::optional<Skip> skip = Try(offer, name, path)) {
      skip->changed = file.st_ctim;
      still_skipped[name] = *skip;
    }
  }
}

std::optional<LedgerFinder::Skip> LedgerFinder::Try(const Offer& offer, const std::string& id,
                                                    const std::string& path) {
  try {
    if (!offer(id, path)) return Skip();
    taken_.insert(id);
    return std::nullopt;
  } catch (const Error& error) {
    if (access(path.c_str(), R_OK) != 0 && errno == EACCES) return Skip{.denied = true};
    return Skip{.reason = error.what()};
  }
}

void LedgerFinder::SetExtraFolders(std::vector<std::string> folders) {
  if (folders != extra_folders_) next_scan_ = 0;
  extra_folders_ = std::move(folders);
}

void LedgerFinder::Forget(const std::string& id) {
  taken_.erase(id);
  skipped_[id] = {};
}

void LedgerFinder::Report(Observation& seen) const {
  if (!folder_problem_.empty()) seen.notices.push_back(folder_problem_);
  size_t denied = 0;
  for (const auto& [id, skip] : skipped_) {
    denied += skip.denied;
    if (!skip.reason.empty() && ++seen.counters[Counter::kLedgersSkipped] <= kMostSkipsNamed) {
      seen.notices.push_back("skipped " + skip.reason);
    }
  }
  if (denied > 0) {
    seen.notices.push_back(Counted(denied, "ledger") +
                           " of other users cannot be read; run 'ttmem daemon' as root to show them to all");
  }
}

}  // namespace ttmem
