#include "cli/run/job_environment.h"

#include <unistd.h>

#include <climits>

#include "base/error.h"
#include "base/files.h"
#include "base/switch.h"

namespace ttmem {
namespace {

std::string TrackerPath() {
  std::string path = InstallPrefix() + "/lib/libtt_alloc_tracker.so";
  if (access(path.c_str(), R_OK) != 0) throw SystemError("cannot find the tracker, " + path);
  return path;
}

// LD_PRELOAD has no way to quote a space or a colon, but the loader's search path can hold a space.
void Preload(std::string path, std::map<std::string, std::string>& environment) {
  const auto append = [&](const char* name, const std::string& entry) {
    const std::string before = environment.contains(name) ? environment[name] : Env(name);
    environment[name] = before.empty() ? entry : before + ":" + entry;
  };
  if (path.find(':') != std::string::npos)
    throw Error("cannot preload " + path + ": move it to a path with no colon");
  if (path.find(' ') != std::string::npos) {
    append("LD_LIBRARY_PATH", path.substr(0, path.rfind('/')));
    path.erase(0, path.rfind('/') + 1);
  }
  append("LD_PRELOAD", path);
}

constexpr const char* kSwitch = "TT_ALLOC_TRACKING_ENABLED";

bool SwitchedOff() { return MeansOff(Env(kSwitch).c_str()); }

}  // namespace

std::map<std::string, std::string> JobEnvironment(const std::string& run_id, const mock::Sandbox* sandbox,
                                                  const Tracking& tracking) {
  std::map<std::string, std::string> environment;
  if (sandbox != nullptr) environment.insert(sandbox->environment().begin(), sandbox->environment().end());
  Preload(TrackerPath(), environment);
  environment["TTMEM_RUN_ID"] = run_id;
  environment[kSwitch] = SwitchedOff() ? "0" : "1";
  if (char folder[PATH_MAX];
      !LedgerFolder().starts_with('/') && realpath(LedgerFolder().c_str(), folder) != nullptr)
    environment["TTMEM_DIR"] = folder;  // The job may change its folder.
  if (tracking.native) environment["TTMEM_NATIVE"] = "1";
  if (tracking.no_sites) environment["TTMEM_SITES"] = "0";
  if (tracking.no_counters) environment["TT_METAL_SHM_TRACKING_DISABLED"] = "1";
  if (tracking.uses) environment["TTMEM_USES"] = "1";
  if (tracking.past_capacity) environment["TTMEM_PAST_CAPACITY"] = "1";
  return environment;
}

std::string WhyNothingWasTracked() {
  if (SwitchedOff()) return kSwitch + ('=' + Env(kSwitch)) + " turns the tracker off";
  const std::string folder = LedgerFolder();
  if (access(folder.c_str(), W_OK) != 0) return SystemError("cannot write to TTMEM_DIR, " + folder).what();
  return "no process opened a device through tt-metal's shared library, or the tracker gave its reason "
         "above. "
         "Static and setuid programs, and containers that the job starts, are out of LD_PRELOAD's reach";
}

}  // namespace ttmem
