// A run file at one moment: its database with its log laid over it, still encoded.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "store/database.h"
#include "store/run_log.h"

namespace ttmem {

inline constexpr FileFormat kRunFormat = {.noun = "run file",
                                          .application_id = 0x54544d52,  // "TTMR"
                                          .version = 2,
                                          .schema = R"(
CREATE TABLE run(command TEXT NOT NULL, exit_status INTEGER, complete INTEGER NOT NULL, unseen TEXT NOT NULL);
CREATE TABLE jobs(id TEXT PRIMARY KEY, checksum INTEGER NOT NULL, record TEXT NOT NULL);
CREATE TABLE events(block INTEGER PRIMARY KEY, job TEXT NOT NULL, count INTEGER NOT NULL,
                    checksum INTEGER NOT NULL, packed BLOB NOT NULL);
CREATE INDEX events_by_job ON events(job))"};

constexpr size_t kMaxBlockEvents = 8192;

struct RunHead {
  std::string command;
  std::optional<int> exit_status;
  bool complete = false;
  std::vector<std::string> unseen;
};

// The payload of the log's last record.
std::string EncodeEnd(std::optional<int> exit_status, const std::vector<std::string>& unseen);
// Makes the tables of an empty file, and fills `run`.
Database CreateRunDatabase(const std::string& path, const RunHead& head);

// Never writes or maps the file. Every call throws an Error if it is damaged, foreign or of a newer version.
class RunContents {
 public:
  // A row of `jobs` or of `events`, which has passed its checksum.
  struct Row {
    std::string_view job_id, bytes;
    uint32_t checksum = 0;
    int64_t count = 0;
  };
  using Visitor = std::function<void(const Row&)>;

  explicit RunContents(const std::string& path);

  const Fd& file() const { return file_; }
  const Database& database() const { return *database_; }
  const RunHead& head() const { return head_; }
  uint64_t end() const { return end_; }  // Of the last whole record.
  // Whether it is of version 1, and its FILE-wal is gone.
  bool lacks_wal() const { return lacks_wal_; }

  void ForEachJob(const Visitor& visit) const;
  // In order. No id means every job's.
  void ForEachBlock(const std::optional<std::string>& job_id, const Visitor& visit) const;

 private:
  bool Open(const std::string& path);
  void ReadLog();
  void Visit(const LogRecord& record, const char* damage, const Visitor& visit) const;
  void Visit(const Row& row, const char* damage, const Visitor& visit) const;

  Fd file_;
  std::optional<Database> database_;
  RunHead head_;
  uint64_t end_ = 0;
  bool lacks_wal_ = false;
  std::map<std::string, LogRecord> jobs_;  // The last of each.
  std::vector<LogRecord> blocks_;
};

// Whether `path` names this open file.
bool IsAt(const Fd& file, const std::string& path);

}  // namespace ttmem
