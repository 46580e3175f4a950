#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ttmem {

// Up to `limit` bytes of a file. None if it cannot be read, with the cause in errno.
std::optional<std::string> ReadFile(const std::string& path, size_t limit = size_t{16} << 20);
std::optional<std::string> ReadAll(int fd, size_t limit);
// Fewer bytes if the file ends first, or cannot be read.
std::string ReadAt(int fd, uint64_t offset, size_t size);
// False, with the cause in errno, unless all of it was written.
bool WriteAll(int fd, std::string_view text);
// Replaces a file's content; "-" is standard output. Throws an Error.
void WriteFile(const std::string& path, std::string_view text);
// The names in a folder, without . and ..; none if it cannot be read, with the cause in errno.
std::optional<std::vector<std::string>> ListFolder(const std::string& path);

// A variable of the environment, or `fallback` if it is unset or empty.
std::string Env(const char* name, std::string_view fallback = "");
std::string LedgerFolder();  // $TTMEM_DIR
std::string StateFolder();   // $TTMEM_STATE_DIR
// The folder above the one that holds this executable: build/, or the prefix that ttmem is installed in.
std::string InstallPrefix();

}  // namespace ttmem
