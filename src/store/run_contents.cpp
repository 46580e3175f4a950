#include "store/run_contents.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "store/draft.h"

namespace ttmem {
namespace {

constexpr const char* kBadJob = "a job fails its checksum";
constexpr const char* kBadBlock = "a block of events fails its checksum";

std::string JoinLines(std::vector<std::string> sentences) {
  for (std::string& sentence : sentences) std::replace(sentence.begin(), sentence.end(), '\n', ' ');
  return Join(sentences, "\n");
}

std::vector<std::string> Lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

bool HasContent(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

}  // namespace

std::string EncodeEnd(std::optional<int> exit_status, const std::vector<std::string>& unseen) {
  return (exit_status ? std::to_string(*exit_status) : "") + '\n' + JoinLines(unseen);
}

Database CreateRunDatabase(const std::string& path, const RunHead& head) {
  Database database(path, kRunFormat, Database::Access::kCreate);
  Statement(database, "INSERT INTO run VALUES(?, ?, ?, ?)")
      .Run(head.command, head.exit_status, head.complete, JoinLines(head.unseen));
  return database;
}

bool IsAt(const Fd& file, const std::string& path) {
  struct stat open{}, named{};
  return fstat(file.get(), &open) == 0 && stat(path.c_str(), &named) == 0 && open.st_dev == named.st_dev &&
         open.st_ino == named.st_ino;
}

RunContents::RunContents(const std::string& path) {
  constexpr int kMostAttempts = 20;
  for (int attempts = 1; !Open(path); ++attempts) {
    if (attempts == kMostAttempts) throw Error("cannot read " + path + ": it keeps being replaced");
  }
  const bool is_first_version = database_->version() == 1;
  Statement row(*database_, is_first_version ? "SELECT command, exit_status, complete, '' FROM run"
                                             : "SELECT command, exit_status, complete, unseen FROM run");
  if (!row.Next()) throw database_->Damaged("it describes no run");
  head_ = {std::string(row.Text(0)), row.Get<int>(1), row.Integer(2) != 0, Lines(row.Text(3))};
  if (!is_first_version && !head_.complete) ReadLog();
}

// SQLite opens the file for itself. False if the writer renamed another over it in between.
bool RunContents::Open(const std::string& path) {
  file_.Reset(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file_) throw SystemError("cannot read " + path);
  const FileHeader header = ReadHeader(file_);
  const bool needs_wal = header.version == 1 && header.has_wal;
  lacks_wal_ = needs_wal && !HasContent(ResolvedPath(path) + "-wal");
  database_.emplace(path, kRunFormat,
                    needs_wal && !lacks_wal_ ? Database::Access::kReadWithWal : Database::Access::kReadAlone);
  end_ = header.bytes;
  return IsAt(file_, path);
}

void RunContents::ReadLog() {
  struct stat status{};
  fstat(file_.get(), &status);
  while (std::optional<LogRecord> record = ReadRecord(file_, end_, status.st_size)) {
    end_ = record->offset + record->size;
    if (record->kind == RecordKind::kJob) {
      jobs_[record->job_id] = *record;
    } else if (record->kind == RecordKind::kEvents) {
      blocks_.push_back(std::move(*record));
    } else if (record->kind == RecordKind::kEnd) {
      Visit(*record, "its end fails its checksum", [&](const Row& row) {
        const std::string_view status_line = row.bytes.substr(0, row.bytes.find('\n'));
        head_ = {head_.command, ParseNumber<int>(status_line), true,
                 Lines(row.bytes.substr(status_line.size()))};
      });
    }
  }
}

void RunContents::ForEachJob(const Visitor& visit) const {
  for (Statement rows(*database_, "SELECT id, checksum, record FROM jobs"); rows.Next();) {
    if (jobs_.contains(std::string(rows.Text(0)))) continue;
    Visit(Row{rows.Text(0), rows.Text(2), static_cast<uint32_t>(rows.Integer(1))}, kBadJob, visit);
  }
  for (const auto& [id, record] : jobs_) Visit(record, kBadJob, visit);
}

void RunContents::ForEachBlock(const std::optional<std::string>& job_id, const Visitor& visit) const {
  Statement rows(*database_, std::string("SELECT job, count, checksum, packed FROM events") +
                                 (job_id ? " WHERE job = ?" : "") + " ORDER BY block");
  for (rows.Bind(job_id); rows.Next();) {
    Visit(Row{rows.Text(0), rows.Text(3), static_cast<uint32_t>(rows.Integer(2)), rows.Integer(1)}, kBadBlock,
          visit);
  }
  for (const LogRecord& record : blocks_) {
    if (!job_id || record.job_id == *job_id) Visit(record, kBadBlock, visit);
  }
}

void RunContents::Visit(const LogRecord& record, const char* damage, const Visitor& visit) const {
  const std::string payload = ReadAt(file_.get(), record.offset, record.size);
  Visit(Row{record.job_id, payload, record.checksum, record.count}, damage, visit);
}

void RunContents::Visit(const Row& row, const char* damage, const Visitor& visit) const {
  if (Checksum(row.bytes) != row.checksum) throw database_->Damaged(damage);
  visit(row);
}

}  // namespace ttmem
