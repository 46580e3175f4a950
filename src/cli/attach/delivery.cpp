#include "cli/attach/delivery.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "cli/attach/starter.h"
#include "tracker/mailbox.h"

namespace ttmem::attach {
namespace {

using tracker::mailbox::Request;

constexpr size_t kLongestAnswer = 8192;

struct JobFile {
  Fd fd;
  std::string number;  // The job's descriptor.
};

bool LeadsToMemoryFile(const std::string& link, const std::string& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored) == "/memfd:" + name + " (deleted)";
}

// The job could put any file there, and we may be root. So it is held first, then checked, and only then
// opened.
std::optional<JobFile> OpenMemoryFile(const RunningJob& job, const std::string& name) {
  for (const std::string& number : ListFolder(job.Path("fd")).value_or(std::vector<std::string>())) {
    const std::string link = job.Path("fd/" + number);
    if (!LeadsToMemoryFile(link, name)) continue;
    const Fd held(open(link.c_str(), O_PATH | O_CLOEXEC)), sample(memfd_create("sample", MFD_CLOEXEC));
    const std::string own_link = "/proc/self/fd/" + std::to_string(held.get());
    struct stat its{}, usual{};
    if (fstat(held.get(), &its) != 0 || fstat(sample.get(), &usual) != 0 || its.st_dev != usual.st_dev ||
        !LeadsToMemoryFile(own_link, name))
      continue;
    Fd opened(open(own_link.c_str(), O_RDWR | O_CLOEXEC));
    if (!opened) throw SystemError("cannot hand the tracker to the job");
    return JobFile{std::move(opened), number};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Delivery> Delivery::Begin(const RunningJob& job, const std::string& id,
                                        const std::string& library) {
  std::optional<JobFile> mailbox = OpenMemoryFile(job, kMailboxName + id);
  if (!mailbox) return std::nullopt;
  const std::optional<JobFile> copy = OpenMemoryFile(job, kCopyName + id);
  const std::optional<std::string> content = ReadFile(library, size_t{1} << 30);
  if (!copy || !content || !WriteAll(copy->fd.get(), *content))
    throw SystemError("cannot hand the tracker to the job");

  // The copy serves a job that cannot see or read our file. The loader knows a library by its path from then
  // on, so the copy's is spelt as the job would spell none of its own.
  Request request;
  ("/proc/self/./fd/./" + copy->number).copy(request.fallback.data(), request.fallback.size() - 1);
  request.library = request.fallback;
  if (std::error_code ignored; library.size() < request.library.size() &&
                               std::filesystem::equivalent(library, job.Path("root" + library), ignored)) {
    request.library = {};
    library.copy(request.library.data(), library.size());
  }
  if (!WriteAll(mailbox->fd.get(), {reinterpret_cast<const char*>(&request), sizeof request}))
    throw SystemError("cannot hand the tracker to the job");
  return Delivery(std::move(mailbox->fd));
}

std::optional<std::string> Delivery::Answer() const {
  std::string answer = ReadAt(mailbox_.get(), sizeof(Request), kLongestAnswer);
  if (!answer.ends_with('\0')) return std::nullopt;
  answer.pop_back();
  if (!answer.starts_with(tracker::mailbox::kAccepted))
    throw Error("the job cannot take the tracker: " + answer);
  return answer.substr(1);
}

bool Delivery::Withdraw() const {
  return flock(mailbox_.get(), LOCK_EX | LOCK_NB) == 0 &&
         ReadAt(mailbox_.get(), sizeof(Request), 1).empty() && ftruncate(mailbox_.get(), 0) == 0;
}

}  // namespace ttmem::attach
