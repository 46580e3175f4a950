#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/doctor/checks.h"
#include "host/daemon_host.h"
#include "sources/allocator/rights.h"
#include "sources/driver/driver_source.h"
#include "sources/driver/parse.h"
#include "sources/umd/umd_source.h"

namespace ttmem::doctor {
namespace {

using enum Finding::Level;

// A notice reads "cause; remedy".
Finding FromNotice(const std::string& subject, const std::string& notice) {
  const size_t cut = notice.rfind("; ");
  return {kWarning, subject, notice.substr(0, cut), cut == std::string::npos ? "" : notice.substr(cut + 2)};
}

void CheckHolders(const Snapshot& snapshot, Findings& findings) {
  const Version version = ParseVersion(snapshot.driver_version);
  if (version >= Version{2, 5} && version < Version{2, 7}) {
    findings.push_back({kWarning, "Holders", "this driver gives wrong pids for processes in containers",
                        "upgrade to tt-kmd 2.7.0 or later"});
  }
  size_t inexact = 0, unseen = 0;
  for (const Process& process : snapshot.processes) {
    inexact += process.identity.pid && Describe(process.source).source_class > SourceClass::kRead;
    unseen += !process.identity.pid;
  }
  if (inexact > 0) {
    findings.push_back({kWarning, "Holders", "no exact figures for " + Counted(inexact, "holder"),
                        "start jobs with `ttmem run -- COMMAND`, or use `ttmem attach PID`"});
  }
  if (unseen > 0) {
    findings.push_back({kWarning, "Holders", "a holder is in another pid namespace",
                        "run ttmem on the host, or give its container --pid=host"});
  }
  if (access((Sysroot() + "/sys/kernel/debug/tenstorrent").c_str(), R_OK | X_OK) == 0) {
    findings.push_back({kOk, "Host memory", "pinned pages, DMA buffers and TLB windows are readable"});
  } else {
    findings.push_back({kNote, "Host memory", "pinned pages, DMA buffers and TLB windows cannot be read",
                        "run ttmem as root, with debugfs mounted"});
  }
}

// It reads the package's metadata only, and so runs none of UMD.
std::optional<std::string> UmdVersion(const std::string& python) {
  return AskPython(python, "import importlib.metadata as m; print(m.version('tt-umd'))");
}

}  // namespace

void CheckHardware(const Snapshot& snapshot, Findings& findings) {
  size_t local = 0, remote = 0;
  for (const Chip& chip : snapshot.chips) {
    if (!chip.mock) ++(chip.remote ? remote : local);
  }
  if (!snapshot.driver_version.empty())
    findings.push_back({kOk, "Driver", "tt-kmd " + snapshot.driver_version});
  if (local > 0) findings.push_back({kOk, "Chips", fmt::format("{} on PCIe, {} remote", local, remote)});
  for (const std::string& notice : snapshot.notices) findings.push_back(FromNotice("Chips", notice));
  for (const Chip& chip : snapshot.chips) {
    const TelemetryState state = chip.telemetry.state;
    if (chip.mock || chip.remote || state == TelemetryState::kOk) continue;
    findings.push_back(
        {kWarning, "Telemetry", fmt::format("chip {} ({}) is {}", chip.index, chip.name(), Name(state)),
         state == TelemetryState::kUnavailable
             ? "wait two minutes after a start or a reset; a Wormhole needs firmware 18.4 or later"
             : "see `dmesg`, and reset the chip with `tt-smi -r` once it is idle"});
  }
  if (!snapshot.driver_version.empty()) CheckHolders(snapshot, findings);
  if (!snapshot.gpus.empty())
    findings.push_back({kOk, "NVIDIA", Counted(snapshot.gpus.size(), "GPU") + " through NVML"});
}

void CheckAllocators(Findings& findings) {
  const std::string subject = "Allocators";
  if (!allocator::IsSwitchedOn()) {
    findings.push_back(
        {kNote, subject, "jobs that have no tracker are not read", "unset TTMEM_READ_ALLOCATORS"});
    return;
  }
  const auto [reach, obstacle] = allocator::OwnRights();
  if (reach == allocator::Reach::kEverybody) {
    findings.push_back({kOk, subject, "jobs that have no tracker can be read from outside"});
    return;
  }
  const bool own = reach == allocator::Reach::kOwnUser;
  Finding& finding = findings.emplace_back(FromNotice(subject, obstacle));
  finding.text = fmt::format("this user cannot read {}jobs that have no tracker: {}", own ? "others' " : "",
                             finding.text);
  if (own) finding.level = kNote;
}

void CheckUmd(const Snapshot& snapshot, Findings& findings) {
  const auto real_remote = [](const Chip& chip) { return chip.remote && !chip.mock; };
  if (std::none_of(snapshot.chips.begin(), snapshot.chips.end(), real_remote)) return;
  const std::string python = UmdPython("");
  const std::optional<std::string> version = UmdVersion(python);
  if (!version) {
    findings.push_back({kNote, "Remote chips",
                        fmt::format("--remote needs tt-umd, which {} does not have", python),
                        fmt::format("run `{} -m pip install tt-umd`, or set TTMEM_UMD_PYTHON", python)});
  } else {
    findings.push_back(
        {kOk, "Remote chips", fmt::format("--remote will use tt-umd {} of {}", *version, python)});
  }
}

void CheckDaemon(Findings& findings) {
  std::string why_not;
  if (const auto socket = FindDaemonSocket(why_not)) {
    findings.push_back({kOk, "Daemon", "answers on " + *socket});
  } else if (!why_not.empty()) {
    findings.push_back(FromNotice("Daemon", why_not));
  } else {
    findings.push_back({kNote, "Daemon",
                        "not running, so there is no history and no view of other users' memory",
                        "start `ttmem daemon`"});
  }
}

void CheckLedgerFolder(Findings& findings) {
  constexpr Bytes kEnough = 32 << 20;
  const std::string folder = LedgerFolder();
  struct statvfs space{};
  if (access((folder + "/.").c_str(), R_OK | W_OK | X_OK) != 0 || statvfs(folder.c_str(), &space) != 0) {
    findings.push_back({kFailure, "Ledgers", fmt::format("cannot use {}: {}", folder, std::strerror(errno)),
                        "set TTMEM_DIR to a writable folder on tmpfs"});
    return;
  }
  const Bytes free = Bytes{space.f_bavail} * space.f_frsize;
  findings.push_back({kOk, "Ledgers", fmt::format("{} has {} free", folder, FormatBytes(free))});
  if (free < kEnough) {
    findings.back().level = kWarning;
    findings.back().remedy = "make room there (in Docker, raise --shm-size), or set TTMEM_DIR";
  }
}

void CheckTracker(Findings& findings) {
  const std::string path = InstallPrefix() + "/lib/libtt_alloc_tracker.so";
  if (access(path.c_str(), R_OK) == 0) {
    findings.push_back({kOk, "Tracker", path});
  } else {
    findings.push_back({kFailure, "Tracker", fmt::format("cannot read {}: {}", path, std::strerror(errno)),
                        "install ttmem again"});
  }
}

}  // namespace ttmem::doctor
