#include "host/private_folders.h"

#include <sys/stat.h>

#include <optional>
#include <set>

#include "base/files.h"

namespace ttmem {
namespace {

using FolderId = std::pair<dev_t, ino_t>;

// None for a link, which in a container's files would lead into ours.
std::optional<FolderId> FolderAt(const std::string& path) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0 || !S_ISDIR(file.st_mode)) return std::nullopt;
  return FolderId(file.st_dev, file.st_ino);
}

}  // namespace

std::vector<std::string> PrivateLedgerFolders(std::span<const int32_t> pids) {
  std::vector<std::string> folders;
  if (pids.empty()) return folders;
  std::set<std::optional<FolderId>> seen = {std::nullopt, FolderAt("/dev/shm/"),
                                            FolderAt(LedgerFolder() + "/")};
  for (const int32_t pid : pids) {
    const std::string dev = "/proc/" + std::to_string(pid) + "/root/dev";
    if (seen.insert(FolderAt(dev + "/shm")).second && FolderAt(dev)) folders.push_back(dev + "/shm");
  }
  return folders;
}

}  // namespace ttmem
