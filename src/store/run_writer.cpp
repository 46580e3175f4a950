#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <future>

#include "base/command_line.h"
#include "base/files.h"
#include "codec/codec.h"
#include "codec/rows.h"
#include "store/draft.h"
#include "store/run_contents.h"
#include "store/run_file.h"

namespace ttmem {
namespace {

constexpr uint64_t kLeastWorthFolding = 1 << 20, kCopyBytes = 1 << 20;

// A writer of version 1 holds SQLite's lock for as long as it runs.
bool HasSqliteLock(const Fd& file) {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void RequireReplaceable(const std::string& path) {
  const auto foreign = [&] {
    return Error(path + " is not a ttmem run file; remove it, or choose another name for the run");
  };
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode)) throw foreign();
  const Fd earlier(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!earlier) throw SystemError("cannot write " + path);
  if (status.st_size > 0 && ReadHeader(earlier).application_id != kRunFormat.application_id) throw foreign();
  if (HasSqliteLock(earlier) || !TryLock(earlier, LOCK_SH))
    throw Error(path + " is in use by another process; choose another name for the run");
}

uint64_t SizeOf(const Fd& file) { return lseek(file.get(), 0, SEEK_END); }

// A new database that holds all of a run file up to `end`.
struct Folded {
  std::unique_ptr<Draft> draft;
  uint64_t end = 0;
};

// None if there is no room, or `file` is no longer at `path`. Its log is whole all the same.
std::optional<Folded> Fold(const std::string& path, const Fd& file) try {
  if (!IsAt(file, path)) return std::nullopt;
  const RunContents contents(path);
  if (!IsAt(file, path)) return std::nullopt;
  auto draft = std::make_unique<Draft>(path);
  {
    const Database database = CreateRunDatabase(draft->name(), contents.head());
    database.Execute("BEGIN");
    Statement job(database, "INSERT INTO jobs VALUES(?, ?, ?)");
    contents.ForEachJob([&](const RunContents::Row& row) { job.Run(row.job_id, row.checksum, row.bytes); });
    Statement block(database, "INSERT INTO events(job, count, checksum, packed) VALUES(?, ?, ?, ?)");
    contents.ForEachBlock(std::nullopt, [&](const RunContents::Row& row) {
      block.Run(row.job_id, row.count, row.checksum, Blob{row.bytes});
    });
    database.Execute("COMMIT");
  }
  // Else a power cut could keep the rename and lose the data. A remote disk may only now say that it is full.
  if (fdatasync(draft->file().get()) != 0 && errno != EINVAL) return std::nullopt;
  return Folded{std::move(draft), contents.end()};
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

class RunWriter::Impl {
 public:
  Impl(const std::string& path, const std::string& command) : path_(path), target_(ResolvedPath(path)) {
    RequireReplaceable(path);
    first_.emplace(path);
    CreateRunDatabase(first_->name(), {.command = MaskSecrets(command)});
  }

  void Start() {
    file_ = first_->Publish();
    size_ = SizeOf(file_);
    // We never read them, but other programs would replay them over the new file.
    for (const char* suffix : {"-wal", "-shm", "-journal"}) unlink((target_ + suffix).c_str());
  }

  void AddEvents(const std::string& job_id, std::span<const Event> events) {
    std::vector<Event>& block = blocks_[job_id];
    while (!events.empty()) {
      const auto part = events.first(std::min(events.size(), kMaxBlockEvents - block.size()));
      block.insert(block.end(), part.begin(), part.end());
      events = events.subspan(part.size());
      if (block.size() == kMaxBlockEvents) WriteBlock(job_id, block);
    }
  }

  void SaveJob(const Job& job) {
    const std::string record = Encode(job);
    Append(RecordKind::kJob, job.id, 0, record);
    superseded_ += std::exchange(record_sizes_[job.id], record.size());
  }

  // A long run takes a while to fold, so that has a thread of its own, and the log grows meanwhile.
  void Commit() {
    WriteBlocks();
    if (folding_.valid()) {
      if (folding_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) Adopt(folding_.get());
    } else if (superseded_ > std::max(size_ / 2, kLeastWorthFolding)) {
      superseded_ = 0;  // Also if it fails, so that attempts grow ever rarer.
      folding_ = std::async([this] { return Fold(target_, file_); });
    }
  }

  void Finish(std::optional<int> exit_status, const std::vector<std::string>& unseen) {
    WriteBlocks();
    Append(RecordKind::kEnd, "", 0, EncodeEnd(exit_status, unseen));
    if (folding_.valid()) folding_.get();
    if (struct stat status{}; fstat(file_.get(), &status) == 0 && status.st_nlink == 0) Restore();
    Adopt(Fold(target_, file_));
  }

 private:
  void Append(RecordKind kind, const std::string& job_id, uint32_t count, std::string_view payload) {
    // `cp` writes into our file, and what it put there must not gain our records.
    if (SizeOf(file_) != size_)
      throw Error(path_ + " was overwritten while the run was being recorded in it");
    const std::optional<uint64_t> written = AppendRecord(file_, kind, job_id, count, payload);
    if (!written) throw SystemError("cannot write " + path_);
    size_ += *written;
  }

  void WriteBlock(const std::string& job_id, std::vector<Event>& block) {
    if (!block.empty()) Append(RecordKind::kEvents, job_id, block.size(), PackEvents(block));
    block.clear();
  }

  void WriteBlocks() {
    for (auto& [job_id, block] : blocks_) WriteBlock(job_id, block);
    blocks_.clear();
  }

  bool CopyTo(const Draft& draft, uint64_t from) const {
    for (; from < size_; from += kCopyBytes) {
      const size_t size = std::min(size_ - from, kCopyBytes);
      const std::string bytes = ReadAt(file_.get(), from, size);
      if (bytes.size() != size || !WriteAll(draft.file().get(), bytes)) return false;
    }
    return true;
  }

  void Adopt(std::optional<Folded> folded) try {
    if (!folded || !CopyTo(*folded->draft, folded->end)) return;
    if (!IsAt(file_, target_) || SizeOf(file_) != size_) return;
    file_ = folded->draft->Publish();
    size_ = SizeOf(file_);
  } catch (const Error&) {
    return;  // The log is whole.
  }

  // The file has lost its name, perhaps to a job that clears its folder, and would go with our descriptor.
  void Restore() {
    if (access(target_.c_str(), F_OK) == 0)
      throw Error(path_ + " was replaced while the run was being recorded in it, so the run is lost");
    Draft draft(target_);
    if (!CopyTo(draft, 0)) throw SystemError("cannot write " + path_);
    file_ = draft.Publish();
  }

  std::string path_, target_;
  std::optional<Draft> first_;
  Fd file_;
  uint64_t size_ = 0, superseded_ = 0;
  std::map<std::string, uint64_t> record_sizes_;
  std::map<std::string, std::vector<Event>> blocks_;  // By job: the events that do not fill a block yet.
  std::future<std::optional<Folded>> folding_;        // Last, since it uses the others until it is destroyed.
};

RunWriter::RunWriter(const std::string& path, const std::string& command)
    : impl_(std::make_unique<Impl>(path, command)) {}

RunWriter::~RunWriter() = default;

void RunWriter::Start() { impl_->Start(); }

void RunWriter::AddEvents(const std::string& job_id, std::span<const Event> events) {
  impl_->AddEvents(job_id, events);
}

void RunWriter::SaveJob(const Job& job) { impl_->SaveJob(job); }
void RunWriter::Commit() { impl_->Commit(); }

void RunWriter::Finish(std::optional<int> exit_status, const std::vector<std::string>& unseen) {
  impl_->Finish(exit_status, unseen);
  impl_.reset();
}

}  // namespace ttmem
