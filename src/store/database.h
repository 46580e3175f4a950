// The little of SQLite that the store needs. Every failure is an Error that names the file.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

struct sqlite3;
struct sqlite3_stmt;

namespace ttmem {

struct FileFormat {
  const char* noun;  // "run file"
  int32_t application_id, version;
  const char* schema;
};

// What the first bytes of a database say. All 0 for any other file.
struct FileHeader {
  int32_t application_id = 0, version = 0;
  bool has_wal = false;  // Its latest part may be in a file beside it.
  uint64_t bytes = 0;    // Of its pages.
};

FileHeader ReadHeader(const Fd& file);

struct Blob {
  std::string_view bytes;
};

class Database;

class Statement {
 public:
  Statement(const Database& database, std::string_view sql);

  // Starts over with these parameters. Text and blobs are not copied: keep them until the last Next().
  template <typename... Values>
  Statement& Bind(const Values&... values) {
    Reset();
    [[maybe_unused]] int index = 0;
    (Set(++index, values), ...);
    return *this;
  }
  template <typename... Values>
  void Run(const Values&... values) {
    Bind(values...).Next();
  }
  bool Next();

  int64_t Integer(int column) const;
  std::string_view Text(int column) const;  // Also of a blob. Valid until the next Next().
  // None for NULL.
  template <typename T>
  std::optional<T> Get(int column) const {
    if (IsNull(column)) return std::nullopt;
    if constexpr (std::floating_point<T>) {
      return Real(column);
    } else {
      return static_cast<T>(Integer(column));
    }
  }

 private:
  void Reset();
  bool IsNull(int column) const;
  double Real(int column) const;
  void SetInteger(int index, int64_t value);
  void Set(int index, std::integral auto value) { SetInteger(index, static_cast<int64_t>(value)); }
  void Set(int index, double value);
  void Set(int index, std::string_view text);
  void Set(int index, Blob blob);
  template <typename T>
  void Set(int index, const std::optional<T>& value) {
    if (value) Set(index, *value);
  }

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

class Database {
 public:
  enum class Access : uint8_t {
    // These three change nothing, so they also work on read-only media.
    kRead,         // Beside a writer.
    kReadAlone,    // With no lock, no shared memory and no regard to the files beside it.
    kReadWithWal,  // The same, but with its -wal file.
    kWrite,
    kCreate,  // Makes the tables in an empty file that nobody else uses. A failure may leave it damaged.
  };

  // Refuses a file of another format, or of a newer version.
  Database(const std::string& path, const FileFormat& format, Access access);

  int64_t version() const { return version_; }  // When it was opened.
  void Execute(const std::string& sql) const;
  // The first column of the first row; 0 if there is none.
  int64_t Integer(std::string_view sql) const;
  // Whether the file has been removed or renamed since it was opened.
  bool HasMoved() const;
  Error Damaged(std::string_view what) const;

 private:
  friend class Statement;

  void Open(const std::string& uri, int flags);
  Error Foreign() const;
  Error LastError() const;

  std::string path_;
  FileFormat format_;
  bool writing_;
  int64_t version_ = 0;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// FNV-1a of 32 bits. SQLite notices damage to its own structures only, not to what they hold.
uint32_t Checksum(std::string_view bytes);

}  // namespace ttmem
