#include "store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <cstring>

#include "base/files.h"
#include "store/draft.h"

namespace ttmem {
namespace {

constexpr int kBusyMilliseconds = 200;

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string Uri(const std::string& path) {
  std::string uri = "file:";
  for (const char c : ResolvedPath(path))
    uri += std::strchr("%?#", c) ? fmt::format("%{:02x}", c) : std::string{c};
  return uri;
}

// A plain read-only connection would create the -wal and -shm files that it finds missing, or fail where it
// cannot. But if they are missing nobody is writing, and we can do without them and without locks.
Database::Access WayToRead(const std::string& path) {
  const std::string target = ResolvedPath(path);  // SQLite keeps them beside the target of a link.
  if (!Exists(target + "-wal")) return Database::Access::kReadAlone;
  return Exists(target + "-shm") ? Database::Access::kRead : Database::Access::kReadWithWal;
}

}  // namespace

FileHeader ReadHeader(const Fd& file) {
  constexpr size_t kSize = 100, kPageSize = 16, kReadVersion = 19, kPages = 28, kVersion = 60, kId = 68;
  const std::string header = ReadAt(file.get(), 0, kSize);
  if (header.size() < kSize || !header.starts_with("SQLite format 3")) return {};
  const auto number = [&](size_t at, size_t size) {
    uint32_t value = 0;
    for (const char byte : header.substr(at, size)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  };
  const uint64_t page_size = number(kPageSize, 2) == 1 ? 65536 : number(kPageSize, 2);
  return {.application_id = static_cast<int32_t>(number(kId, 4)),
          .version = static_cast<int32_t>(number(kVersion, 4)),
          .has_wal = header[kReadVersion] == 2,
          .bytes = page_size * number(kPages, 4)};
}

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

Database::Database(const std::string& path, const FileFormat& format, Access access)
    : path_(path), format_(format), writing_(access >= Access::kWrite), handle_(nullptr, sqlite3_close_v2) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw SystemError("cannot read " + path);
  if (!S_ISREG(status.st_mode)) throw Foreign();

  if (access == Access::kRead) access = WayToRead(path);
  const bool unlocked = access == Access::kReadWithWal || access == Access::kCreate;
  Open(Uri(path) + (access == Access::kReadAlone ? "?immutable=1"
                    : unlocked                   ? "?vfs=unix-none"
                                                 : ""),
       writing_ ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
  if (access == Access::kCreate) {
    Execute(
        fmt::format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = {};"
                    "PRAGMA user_version = {}; {}",
                    format.application_id, format.version, format.schema));
    version_ = format.version;
    return;
  }
  if (!writing_) {
    // The file may come from anyone: nothing in its schema gets to run.
    for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
      sqlite3_db_config(handle_.get(), feature, 0, nullptr);
    }
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    if (unlocked) Execute("PRAGMA locking_mode = EXCLUSIVE");  // Keeps the log's index in our own memory.
  }

  if (Integer("PRAGMA application_id") != format.application_id) throw Foreign();
  version_ = Integer("PRAGMA user_version");
  if (version_ > format.version) {
    throw Error(fmt::format("{} is a {} of version {}, and this ttmem knows version {}; use a newer ttmem",
                            path, format.noun, version_, format.version));
  }
  if (version_ < 1) throw Damaged("it has no version");
  // NORMAL waits for the disk at checkpoints only. That is enough to survive the death of a process.
  Execute(writing_ ? "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304"
                   : "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0");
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

uint32_t Checksum(std::string_view bytes) {
  uint32_t hash = 2166136261;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 16777619;
  return hash;
}

}  // namespace ttmem
