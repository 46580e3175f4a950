#include "store/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "store/history_format.h"
#include "store/run_contents.h"

namespace ttmem {
namespace {

constexpr size_t kBlockBytes = 256 << 10;

std::string FolderOf(const std::string& path) { return std::filesystem::path(path).parent_path(); }

void RefuseRecording(const std::string& path, const std::string& database) {
  struct stat status{};
  if (stat(database.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const FileHeader header = ReadHeader(Fd(open(database.c_str(), O_RDONLY | O_CLOEXEC)));
  for (const FileFormat& format : {kRunFormat, kHistoryFormat}) {
    if (header.application_id != format.application_id) continue;
    throw UsageError(fmt::format("{} is {}a ttmem {}; give the output another name, or remove it first", path,
                                 path == database ? "" : "part of ", format.noun));
  }
}

bool IsReplaceable(const std::string& target) {
  struct statx status{};
  if (statx(AT_FDCWD, target.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) != 0) return true;
  const bool mounted = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;  // As by `docker run -v FILE:`.
  return S_ISREG(status.stx_mode) && !mounted && access(FolderOf(target).c_str(), W_OK) == 0;
}

}  // namespace

void RequireOutput(const std::string& path) {
  if (path == "-") return;
  const std::string target = ResolvedPath(path);
  RefuseRecording(path, path);
  if (target.ends_with("-wal") || target.ends_with("-shm"))
    RefuseRecording(path, target.substr(0, target.rfind('-')));
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) throw Error("cannot write " + path + ": it is a folder");
  if (exists && access(path.c_str(), W_OK) != 0) throw SystemError("cannot write " + path);
  if (IsReplaceable(target)) const Draft trial(path);
}

OutputFile::OutputFile(const std::string& path, void (*print)(std::string_view))
    : path_(path == "-" ? "the output" : path), print_(path == "-" ? print : nullptr) {
  RequireOutput(path);
  if (path != "-" && IsReplaceable(ResolvedPath(path))) {
    draft_.emplace(path);
    return;
  }
  direct_.Reset(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!direct_) throw SystemError("cannot write " + path_);
}

void OutputFile::Append(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= kBlockBytes) Flush();
}

void OutputFile::Finish() {
  Flush();
  if (draft_) draft_->Publish();
}

void OutputFile::Flush() {
  if (print_ != nullptr) {
    print_(pending_);
  } else if (!WriteAll((draft_ ? draft_->file() : direct_).get(), pending_)) {
    throw SystemError("cannot write " + path_);
  }
  pending_.clear();
}

void WriteOutput(const std::string& path, std::string_view text) {
  OutputFile output(path);
  output.Append(text);
  output.Finish();
}

}  // namespace ttmem
