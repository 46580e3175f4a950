// The little of SQLite that the store needs. Every failure is an Error that names the file.
#pragma once

#include <sys/types.h>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace ttmem {

struct FileFormat {
  const char* noun;  // "run file"
  int32_t application_id, version;
  const char* schema;
};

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
    kRead,      // Changes nothing, so it also works on read-only media.
    kIdentify,  // As kRead, of any version of the format.
    kWrite,
  };

  // Makes an empty database beside `path`, and renames it over whatever is there. So a process that is
  // killed leaves the old file or the new one.
  static void Create(const std::string& path, const FileFormat& format, mode_t mode,
                     const std::string& first_rows = "");

  // Refuses a file of another format or version.
  Database(const std::string& path, const FileFormat& format, Access access);

  void Execute(const std::string& sql) const;
  // The first column of the first row; 0 if there is none.
  int64_t Integer(std::string_view sql) const;
  // Whether the file has been removed or renamed since it was opened.
  bool HasMoved() const;
  Error Damaged(std::string_view what) const;

 private:
  friend class Statement;

  Database(std::string path, const FileFormat& format);
  void Open(const std::string& uri, int flags);
  Error Foreign() const;
  Error LastError() const;

  std::string path_;
  FileFormat format_;
  bool writing_ = true;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// `text` as a literal of SQL.
std::string Quote(const std::string& text);

// FNV-1a of 32 bits. SQLite notices damage to its own structures only, not to what they hold.
uint32_t Checksum(std::string_view bytes);

}  // namespace ttmem
