#include "store/run_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/fd.h"
#include "codec/codec.h"
#include "store/database.h"
#include "store/event_block.h"

namespace ttmem {
namespace {

constexpr FileFormat kFormat = {.noun = "run file",
                                .application_id = 0x54544d52,  // "TTMR"
                                .version = 1,
                                .schema = R"(
CREATE TABLE run(command TEXT NOT NULL, exit_status INTEGER, complete INTEGER NOT NULL);
CREATE TABLE jobs(id TEXT PRIMARY KEY, checksum INTEGER NOT NULL, record TEXT NOT NULL);
CREATE TABLE events(block INTEGER PRIMARY KEY, job TEXT NOT NULL, count INTEGER NOT NULL,
                    checksum INTEGER NOT NULL, packed BLOB NOT NULL);
CREATE INDEX events_by_job ON events(job))"};

// A connection that writes holds a lock for as long as it is open.
bool InUse(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void RequireReplaceable(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode) || status.st_size > 0) {
    try {
      const Database earlier(path, kFormat, Database::Access::kIdentify);
    } catch (const Error& error) {
      throw Error(std::string(error.what()) + "; remove it, or choose another name for the run");
    }
  }
  if (access(path.c_str(), W_OK) != 0) throw SystemError("cannot write " + path);
  if (InUse(path)) throw Error(path + " is in use by another process; choose another name for the run");
}

// An event may be newer than the last saved record of its job.
bool NamesOnlyKnown(const Event& event, size_t pools, size_t sites) {
  const bool has_pool = event.of_buffer();
  return event.facts < sites && (event.pool < pools || (!has_pool && event.pool == 0));
}

Job ReadJob(const Database& database, const Statement& row) {
  if (row.Integer(0) != Checksum(row.Text(1))) throw database.Damaged("a job fails its checksum");
  try {
    return DecodeJob(row.Text(1));
  } catch (const Error& error) {
    throw database.Damaged(error.what());
  }
}

struct EventScope {
  std::string job_id;
  size_t pools = 0, sites = 0;
};

void ReadEvents(const Database& database, const EventScope& scope, const EventVisitor& visit) {
  Statement blocks(database, "SELECT count, checksum, packed FROM events WHERE job = ? ORDER BY block");
  std::vector<Event> events;
  for (blocks.Bind(scope.job_id); blocks.Next();) {
    const std::string_view packed = blocks.Text(2);
    if (blocks.Integer(1) != Checksum(packed) || !UnpackEvents(packed, events) ||
        blocks.Integer(0) != std::ssize(events)) {
      throw database.Damaged("a block of events fails its checks");
    }
    std::erase_if(events,
                  [&](const Event& event) { return !NamesOnlyKnown(event, scope.pools, scope.sites); });
    if (!events.empty()) visit(events);
  }
}

}  // namespace

class RunWriter::Impl {
 public:
  explicit Impl(const std::string& path)
      : database_(path, kFormat, Database::Access::kWrite),
        insert_(database_, "INSERT INTO events(job, count, checksum, packed) VALUES(?, ?, ?, ?)") {
    database_.Execute("BEGIN");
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
    Statement(database_, "INSERT OR REPLACE INTO jobs VALUES(?, ?, ?)").Run(job.id, Checksum(record), record);
  }

  void Commit() {
    WriteBlocks();
    database_.Execute("COMMIT; BEGIN");
  }

  void Finish(std::optional<int> exit_status) {
    WriteBlocks();
    Statement(database_, "UPDATE run SET exit_status = ?, complete = 1").Run(exit_status);
    database_.Execute("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
    try {
      // OFF rather than DELETE, whose journal a kill would leave for readers that cannot roll it back.
      database_.Execute("PRAGMA journal_mode = OFF");
    } catch (const Error&) {
      // Someone is reading. The log then stays beside the file, and the run is whole all the same.
      return;
    }
  }

 private:
  void WriteBlock(const std::string& job_id, std::vector<Event>& block) {
    if (block.empty()) return;
    const std::string packed = PackEvents(block);
    insert_.Run(job_id, block.size(), Checksum(packed), Blob{packed});
    block.clear();
  }

  void WriteBlocks() {
    for (auto& [job_id, block] : blocks_) WriteBlock(job_id, block);
    blocks_.clear();
  }

  Database database_;
  Statement insert_;
  std::map<std::string, std::vector<Event>> blocks_;  // By job: the events that do not fill a block yet.
};

RunWriter::RunWriter(const std::string& path, const std::string& command) {
  RequireReplaceable(path);
  Database::Create(path, kFormat, 0666, "INSERT INTO run VALUES(" + Quote(command) + ", NULL, 0)");
  impl_ = std::make_unique<Impl>(path);
}

RunWriter::~RunWriter() = default;

void RunWriter::AddEvents(const std::string& job_id, std::span<const Event> events) {
  impl_->AddEvents(job_id, events);
}

void RunWriter::SaveJob(const Job& job) { impl_->SaveJob(job); }
void RunWriter::Commit() { impl_->Commit(); }

void RunWriter::Finish(std::optional<int> exit_status) {
  impl_->Finish(exit_status);
  impl_.reset();
}

Run ReadRunFile(const std::string& path) {
  const auto database = std::make_shared<Database>(path, kFormat, Database::Access::kRead);
  database->Execute("BEGIN");  // Jobs and events are of one moment, though the run may still be growing.

  Run run;
  Statement head(*database, "SELECT command, exit_status, complete FROM run");
  if (!head.Next()) throw database->Damaged("it describes no run");
  run.command = head.Text(0);
  run.exit_status = head.Get<int>(1);
  if (head.Integer(2) == 0)
    run.unseen.emplace_back("the recording was cut short; these are the last figures that it saved");

  for (Statement rows(*database, "SELECT checksum, record FROM jobs"); rows.Next();) {
    run.jobs.push_back(ReadJob(*database, rows));
  }
  std::sort(run.jobs.begin(), run.jobs.end(),
            [](const Job& a, const Job& b) { return std::tie(a.started, a.id) < std::tie(b.started, b.id); });

  std::vector<EventScope> scopes;
  scopes.reserve(run.jobs.size());
  for (const Job& job : run.jobs) scopes.push_back({job.id, job.pools.size(), job.facts.size()});
  run.read_events = [database, scopes = std::move(scopes)](size_t job, const EventVisitor& visit) {
    ReadEvents(*database, scopes.at(job), visit);
  };
  return run;
}

}  // namespace ttmem
