#include "ledger/write/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/random_id.h"
#include "ledger/write/guest.h"

namespace ttmem::ledger {
namespace {

constexpr uint64_t kLargestPage = 64 << 10;
constexpr uint64_t kGrowthStep = 256 << 10;

constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

// Takes `size` bytes from the front of `from`, if it has them.
Region Take(Region& from, uint64_t size, uint64_t alignment) {
  const uint64_t padding = RoundUp(from.offset, alignment) - from.offset;
  if (padding + size > from.size) return {};
  const Region taken{from.data + padding, from.offset + padding, size};
  from = {taken.data + size, taken.offset + size, from.size - padding - size};
  return taken;
}

}  // namespace

File::~File() {
  if (hidden_fd_) unlink(hidden_path_.c_str());
  for (uint32_t i = 0; i < extent_count_; ++i) munmap(extents_[i].data, extents_[i].size);
}

uint64_t File::FirstSize(uint64_t room) {
  return RoundUp(sizeof(layout::Header) + room + kGrowthStep, kLargestPage);
}

int File::Create(const std::string& folder, uint64_t room) {
  std::array<char, PATH_MAX> absolute;  // Growth reopens the file, perhaps after the job's chdir.
  if (realpath(folder.c_str(), absolute.data()) == nullptr) return errno;
  const std::string name = std::string(kFilePrefix) + RandomId();
  path_ = absolute.data() + ("/" + name);
  hidden_path_ = absolute.data() + ("/." + name);

  hidden_fd_.Reset(open(hidden_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  const int fd = hidden_fd_.get();
  struct stat status{};
  if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0) return errno;
  fchmod(fd, 0600);  // Whatever the job's umask.
  device_ = status.st_dev;
  inode_ = status.st_ino;
  if (const int error = Extend(fd, FirstSize(room))) return error;
  spare_ = extents_[0];
  Take(spare_, sizeof(layout::Header), 1);
  return 0;
}

int File::Reveal() {
  if (rename(hidden_path_.c_str(), path_.c_str()) != 0) return errno;
  hidden_fd_.Reset();
  return 0;
}

int File::Extend(int fd, uint64_t size) {
  // Passing RLIMIT_FSIZE would raise SIGXFSZ in the job.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ + size > limit.rlim_cur) return EFBIG;
  if (size_ + size > layout::kMaxFileBytes || extent_count_ == extents_.size()) return EFBIG;

  // A store to a hole in a full file system would raise SIGBUS. A profiler's timer can interrupt a large
  // request every time, and an interrupted one is undone, so ask in steps.
  for (uint64_t done = 0; done < size;) {
    const uint64_t step = std::min(size - done, kGrowthStep);
    const int error = posix_fallocate(fd, static_cast<off_t>(size_ + done), static_cast<off_t>(step));
    if (error == 0) {
      done += step;
    } else if (error != EINTR) {
      // The steps that succeeded may have taken the last of the space, which the job may want.
      [[maybe_unused]] const int ignored = ftruncate(fd, static_cast<off_t>(size_));
      return error;
    }
  }
  void* data =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, static_cast<off_t>(size_));
  if (data == MAP_FAILED) return errno;
  madvise(data, size, MADV_DONTFORK);
  extents_[extent_count_] = {static_cast<std::byte*>(data), size_, size};
  Publish(extent_count_, extent_count_ + 1);
  size_ += size;
  return 0;
}

int File::ReopenAndExtend(uint64_t size) {
  const Fd fd(open(path_.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!fd || fstat(fd.get(), &status) != 0) return errno;
  if (status.st_dev != device_ || status.st_ino != inode_) return ENOENT;
  return Extend(fd.get(), size);
}

Region File::Grow(uint64_t size) {
  if (retry_time_ != 0 && Now() < retry_time_) return {};
  const Discreet discreet;
  const int error = ReopenAndExtend(RoundUp(size, kLargestPage));
  if (error == 0) return extents_[extent_count_ - 1];
  if (retry_time_ == 0) {
    Warn({"cannot grow the ledger ", path_, ": ", std::strerror(error),
          "; the job goes on, and what does not fit is counted as lost"});
  }
  retry_time_ = Now() + 100 * kMillisecond;  // Spares each event a failing system call.
  return {};
}

Region File::Allocate(uint64_t size, uint64_t alignment) {
  const Hold hold(lock_);
  if (const Region taken = Take(spare_, size, alignment)) return taken;
  Region fresh = Grow(std::max(size, kGrowthStep));
  const Region taken = Take(fresh, size, alignment);
  if (fresh.size > spare_.size) spare_ = fresh;
  return taken;
}

std::byte* File::At(uint64_t offset) const {
  const auto after =
      std::upper_bound(extents_.begin(), extents_.begin() + Load(extent_count_), offset,
                       [](uint64_t wanted, const Region& extent) { return wanted < extent.offset; });
  const Region& extent = *(after - 1);
  return extent.data + (offset - extent.offset);
}

}  // namespace ttmem::ledger
