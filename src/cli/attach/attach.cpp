#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/random_id.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/attach/delivery.h"
#include "cli/attach/gdb.h"
#include "cli/command.h"

namespace ttmem {
namespace {

using attach::RunningJob;

constexpr Nanos kBetweenLooks = 2 * kMillisecond;
constexpr Nanos kBetweenPauses = 250 * kMillisecond;

// The first result of `attempt` that is true, or the last one before the deadline.
template <typename Attempt>
auto Retry(const RunningJob& job, Nanos deadline, Nanos rest, Attempt attempt) {
  for (;; std::this_thread::sleep_for(std::chrono::nanoseconds(rest))) {
    if (job.HasEnded()) throw Error(fmt::format("process {} ended, or began another program", job.pid()));
    auto result = attempt();
    if (result || Now() >= deadline) return result;
  }
}

// Returns the path of the ledger, as the job names it.
std::string LoadTracker(const RunningJob& job, Nanos timeout) {
  const std::string library = InstallPrefix() + "/lib/libtt_alloc_tracker.so";
  if (access(library.c_str(), R_OK) != 0) throw SystemError("cannot read the tracker, " + library);
  const std::string id = RandomId();
  const attach::Starter starter = attach::MakeStarter(job, id);
  Nanos deadline = Now() + timeout;
  const auto gave_up = [&](const std::string& reason) {
    return Error(fmt::format("gave up on process {} after {}, and left it as it was: {}", job.pid(),
                             FormatDuration(timeout), reason));
  };

  std::string obstacle;
  const bool sent = Retry(job, deadline, kBetweenPauses, [&] {
    if (const pid_t tracer = job.Tracer()) {
      obstacle = fmt::format("process {} is tracing it, and only one may", tracer);
    } else if (job.IsStopped()) {
      obstacle = fmt::format("it is stopped; 'kill -CONT {}' lets it go on", job.pid());
    } else {
      obstacle = "none of its threads came to a point where another can safely be started";
      return attach::SendThread(job, starter);
    }
    return false;
  });
  if (!sent) throw gave_up(obstacle);
  deadline = std::max(deadline, Now() + 2 * kSecond);  // gdb may have used it all.

  const auto delivery =
      Retry(job, deadline, kBetweenLooks, [&] { return attach::Delivery::Begin(job, id, library); });
  if (!delivery)
    throw gave_up("it started no thread for the tracker, and may be at its limit of threads or files");

  const auto answer = [&] { return delivery->Answer(); };
  if (const auto path = Retry(job, deadline, kBetweenLooks, answer)) return *path;
  if (delivery->Withdraw())
    throw gave_up("it stayed in one call, which opens a device, loads a library or holds Python's GIL");
  if (const auto path = Retry(job, Now() + std::max(timeout, 10 * kSecond), kBetweenLooks, answer))
    return *path;
  throw Error(fmt::format(
      "the tracker is in process {}, and still waits for the lock of one of its allocators", job.pid()));
}

bool Shows(Host& host, pid_t pid, const std::string& ledger) try {
  return ledger.ends_with(host.FindJob({JobQuery::Which::kNamed, std::to_string(pid)}).id);
} catch (const Error&) {
  return false;
}

class Attach : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("pid", "PID", pid_, "The process", /*required=*/true);
    flags.Text("-t,--timeout", "DURATION", timeout_,
               "Give up after this long, and leave the job as it was (default: 30s)");
    flags.Examples("ttmem attach 4242\nttmem attach 4242 --timeout 5min");
  }

  int Execute(Host& host) override {
    const pid_t pid = ParseNumber<pid_t>(pid_).value_or(0);
    if (pid <= 0) throw UsageError(fmt::format("'{}' is not a pid", pid_));
    const Nanos timeout = ParseDuration(timeout_);

    const RunningJob job(pid);
    std::string ledger = job.ledger();
    if (ledger.empty()) {
      ledger = LoadTracker(job, timeout);
      Print(fmt::format(
          "Process {0} is tracked from now on. Its older buffers are counted, but have no lines.\n"
          "See 'ttmem report {0}', and later 'ttmem leaks {0}' and 'ttmem why {0}'.\n",
          pid));
    } else {
      Print(fmt::format("Process {} is tracked already.\n", pid));
    }
    // A daemon takes up to a second to find a container's folder.
    if (!Retry(job, Now() + 2 * kSecond, kBetweenPauses, [&] { return Shows(host, pid, ledger); })) {
      Warn(fmt::format("its ledger is not where ttmem looks: run those with TTMEM_DIR={}",
                       job.Path("root") + ledger.substr(0, ledger.rfind('/'))));
    }
    return 0;
  }

 private:
  std::string pid_, timeout_ = "30s";
};

const Register<Attach> registered("attach", "Load the tracker into a job that is running");

}  // namespace
}  // namespace ttmem
