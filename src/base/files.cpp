#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/error.h"
#include "base/fd.h"

namespace ttmem {

std::optional<std::string> ReadAll(int fd, size_t limit) {
  std::string text;
  char block[16384];
  while (text.size() < limit) {
    const ssize_t count = read(fd, block, std::min(sizeof block, limit - text.size()));
    if (count == 0) break;
    if (count > 0) text.append(block, count);
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
  return text;
}

std::optional<std::string> ReadFile(const std::string& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? ReadAll(file.get(), limit) : std::nullopt;
}

std::string ReadAt(int fd, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(fd, &bytes[done], size - done, static_cast<off_t>(offset + done));
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) done += count;
  }
  bytes.resize(done);
  return bytes;
}

bool WriteAll(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(fd, text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) text.remove_prefix(count);
  }
  return true;
}

void WriteFile(const std::string& path, std::string_view text) {
  const bool to_stdout = path == "-";
  const Fd file(to_stdout ? dup(STDOUT_FILENO)
                          : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !WriteAll(file.get(), text))
    throw SystemError("cannot write " + (to_stdout ? "the output" : path));
}

std::optional<std::vector<std::string>> ListFolder(const std::string& path) {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return std::nullopt;
  std::vector<std::string> names;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  return names;
}

std::string Env(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

std::string LedgerFolder() { return Env("TTMEM_DIR", "/dev/shm"); }

std::string StateFolder() {
  const std::string home = Env("HOME");
  const std::string xdg = Env("XDG_STATE_HOME", home.empty() ? "/var/lib" : home + "/.local/state");
  return Env("TTMEM_STATE_DIR", xdg + "/ttmem");
}

std::string InstallPrefix() {
  char buffer[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", buffer, sizeof buffer);
  if (length < 0) throw SystemError("cannot find ttmem's own files through /proc/self/exe");
  std::string path(buffer, length);
  for (int level = 0; level < 2 && !path.empty(); ++level) path.erase(path.rfind('/'));
  return path;
}

}  // namespace ttmem
