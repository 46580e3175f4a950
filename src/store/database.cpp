#include "store/database.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "base/clock.h"
#include "base/fd.h"

namespace ttmem {
namespace {

constexpr int kBusyMilliseconds = 200;

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// SQLite keeps its -wal and -shm files beside the target of a link.
std::string Resolve(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) != nullptr ? resolved : path;
}

std::string Uri(const std::string& path) {
  std::string uri = "file:";
  for (const char c : Resolve(path))
    uri += std::strchr("%?#", c) ? fmt::format("%{:02x}", c) : std::string{c};
  return uri;
}

// A plain read-only connection would create the -wal and -shm files that it finds missing, or fail where it
// cannot. But if they are missing nobody is writing, and we can do without them and without locks.
std::string UriForReading(const std::string& path, bool& private_index) {
  const std::string target = Resolve(path);
  if (!Exists(target + "-wal")) return Uri(path) + "?immutable=1";
  private_index = !Exists(target + "-shm");
  return Uri(path) + (private_index ? "?vfs=unix-none" : "");
}

}  // namespace

Statement::Statement(const Database& database, std::string_view sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* made = nullptr;
  if (sqlite3_prepare_v2(database.handle_.get(), sql.data(), sql.size(), &made, nullptr) != SQLITE_OK) {
    throw database.LastError();
  }
  handle_.reset(made);
}

bool Statement::Next() {
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) throw database_.LastError();
  return status == SQLITE_ROW;
}

void Statement::Reset() {
  sqlite3_reset(handle_.get());
  sqlite3_clear_bindings(handle_.get());
}

bool Statement::IsNull(int column) const { return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL; }
int64_t Statement::Integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }
double Statement::Real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::string_view Statement::Text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return bytes == nullptr ? "" : std::string_view(bytes, sqlite3_column_bytes(handle_.get(), column));
}

void Statement::SetInteger(int index, int64_t value) { sqlite3_bind_int64(handle_.get(), index, value); }
void Statement::Set(int index, double value) { sqlite3_bind_double(handle_.get(), index, value); }

void Statement::Set(int index, std::string_view text) {
  const char* bytes = text.empty() ? "" : text.data();  // A null pointer would mean NULL.
  if (sqlite3_bind_text64(handle_.get(), index, bytes, text.size(), SQLITE_STATIC, SQLITE_UTF8) !=
      SQLITE_OK) {
    throw database_.LastError();
  }
}

void Statement::Set(int index, Blob blob) {
  if (sqlite3_bind_blob64(handle_.get(), index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC) !=
      SQLITE_OK) {
    throw database_.LastError();
  }
}

Database::Database(std::string path, const FileFormat& format)
    : path_(std::move(path)), format_(format), handle_(nullptr, sqlite3_close_v2) {}

Database::Database(const std::string& path, const FileFormat& format, Access access)
    : Database(path, format) {
  writing_ = access == Access::kWrite;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw SystemError("cannot read " + path);
  if (!S_ISREG(status.st_mode)) throw Foreign();

  if (writing_) {
    Open(Uri(path), SQLITE_OPEN_READWRITE);
  } else {
    bool private_index = false;
    Open(UriForReading(path, private_index), SQLITE_OPEN_READONLY);
    // The file may come from anyone: nothing in its schema gets to run.
    for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
      sqlite3_db_config(handle_.get(), feature, 0, nullptr);
    }
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    if (private_index) Execute("PRAGMA locking_mode = EXCLUSIVE");
  }

  if (Integer("PRAGMA application_id") != format.application_id) throw Foreign();
  if (access == Access::kIdentify) return;
  const int64_t version = Integer("PRAGMA user_version");
  if (version > format.version) {
    throw Error(fmt::format("{} is a {} of version {}, and this ttmem knows version {}; use a newer ttmem",
                            path, format.noun, version, format.version));
  }
  if (version < 1) throw Damaged("it has no version");
  // NORMAL waits for the disk at checkpoints only. That is enough to survive the death of a process.
  Execute(writing_ ? "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304"
                   : "PRAGMA cell_size_check = ON");
}

void Database::Create(const std::string& path, const FileFormat& format, mode_t mode,
                      const std::string& first_rows) {
  const std::string target = Resolve(path);
  const std::string draft = fmt::format("{}.{:x}", target, UnixNow());
  if (!Fd(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode))) {
    throw SystemError("cannot write " + path);
  }
  try {
    {
      Database database(path, format);
      database.Open(Uri(draft), SQLITE_OPEN_READWRITE);
      database.Execute(
          fmt::format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = {};"
                      "PRAGMA user_version = {}; {}; {}; PRAGMA journal_mode = WAL",
                      format.application_id, format.version, format.schema, first_rows));
    }
    // The log of an earlier file must not be replayed over this one.
    for (const char* suffix : {"-wal", "-shm"}) unlink((target + suffix).c_str());
    if (rename(draft.c_str(), target.c_str()) != 0) throw SystemError("cannot write " + path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

void Database::Open(const std::string& uri, int flags) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(uri.c_str(), &opened, flags | SQLITE_OPEN_URI, nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) throw LastError();
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
}

void Database::Execute(const std::string& sql) const {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) throw LastError();
}

int64_t Database::Integer(std::string_view sql) const {
  Statement statement(*this, sql);
  return statement.Next() ? statement.Integer(0) : 0;
}

bool Database::HasMoved() const {
  int moved = 0;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

Error Database::Damaged(std::string_view what) const {
  return Error(fmt::format("the {} {} is damaged: {}", format_.noun, path_, what));
}

Error Database::Foreign() const { return Error(fmt::format("{} is not a ttmem {}", path_, format_.noun)); }

Error Database::LastError() const {
  const int code = sqlite3_errcode(handle_.get()), system = sqlite3_system_errno(handle_.get());
  const char* cause = sqlite3_errmsg(handle_.get());
  if (code == SQLITE_NOTADB) return Foreign();
  // Our statements are fixed, so SQLITE_ERROR means that a table or a column has gone.
  if (code == SQLITE_CORRUPT || code == SQLITE_ERROR) return Damaged(cause);
  if ((code == SQLITE_CANTOPEN || code == SQLITE_IOERR) && system != 0) cause = std::strerror(system);
  return Error(fmt::format("cannot {} {}: {}", writing_ ? "write" : "read", path_, cause));
}

std::string Quote(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> quoted(sqlite3_mprintf("%Q", text.c_str()), sqlite3_free);
  if (!quoted) throw std::bad_alloc();
  return quoted.get();
}

uint32_t Checksum(std::string_view bytes) {
  uint32_t hash = 2166136261;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 16777619;
  return hash;
}

}  // namespace ttmem
