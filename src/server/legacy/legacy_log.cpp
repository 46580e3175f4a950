#include "server/legacy/legacy_log.h"

#include <fmt/core.h>

#include <utility>

#include "server/log.h"

namespace ttmem {
namespace {

using legacy::Outcome;
using std::to_string;

constexpr Nanos kAnomalyEvery = 10 * kSecond, kDumpEvery = kSecond;
constexpr size_t kMaxDumpLines = 200;

// True at most once in each `interval`.
bool MayLog(Nanos& next, Nanos interval) {
  const Nanos now = Now();
  if (now < next) return false;
  next = now + interval;
  return true;
}

// The kernel gives 0 for a process that we cannot see.
std::string Pid(std::optional<int32_t> pid) { return pid > 0 ? to_string(*pid) : ""; }
std::string Hex(uint64_t id) { return fmt::format("{:#x}", id); }
std::string TypeOf(const legacy::Request& request) { return to_string(static_cast<int>(request.type)); }

std::string_view CauseOf(Outcome outcome) {
  if (outcome == Outcome::kUnknownFree) return "release of something that is not live";
  if (outcome == Outcome::kOverLimit) return "report over the limit on records or devices";
  return "report with an impossible device, size or type";
}

}  // namespace

void LegacyLog::Report(const legacy::Client& client, const legacy::Request& report, Outcome outcome) {
  if (LogIsVerbose()) {
    Log(Level::kDebug, "legacy report",
        {{"pid", Pid(client.identity.pid)},
         {"type", TypeOf(report)},
         {"device", to_string(report.device)},
         {"id", Hex(report.id)},
         {"bytes", to_string(report.size)},
         {"code", to_string(report.code)}});
  }
  if (outcome != Outcome::kApplied) Anomaly(client.identity.pid, CauseOf(outcome), &report);
}

void LegacyLog::Anomaly(std::optional<int32_t> pid, std::string_view cause, const legacy::Request* report) {
  if (!MayLog(next_anomaly_, kAnomalyEvery)) {
    ++unlogged_anomalies_;
    return;
  }
  Log(Level::kWarning, "legacy anomaly",
      {{"cause", std::string(cause)},
       {"pid", Pid(pid)},
       {"type", report ? TypeOf(*report) : ""},
       {"device", report ? to_string(report->device) : ""},
       {"id", report ? Hex(report->id) : ""},
       {"unlogged_before", to_string(std::exchange(unlogged_anomalies_, 0))}});
}

void LegacyLog::Dump(const legacy::Request& request, const legacy::LegacySource& source) {
  const bool kernels = request.type == legacy::Type::kDumpKernels;
  if (!MayLog(kernels ? next_kernel_dump_ : next_buffer_dump_, kDumpEvery)) return;
  size_t total = 0, listed = 0;
  for (const legacy::Client& client : source.clients()) {
    for (const auto& [number, device] : client.account.devices()) {
      const legacy::Account::Records& records = kernels ? device.kernels : device.buffers;
      total += records.size();
      for (const auto& [id, record] : records) {
        if (listed == kMaxDumpLines) break;
        ++listed;
        const std::string_view type = kernels ? Name(static_cast<KernelType>(record.category))
                                              : Name(static_cast<Kind>(record.category));
        Log(Level::kInfo, kernels ? "legacy kernel" : "legacy buffer",
            {{"pid", Pid(client.identity.pid)},
             {"device", to_string(number)},
             {"id", Hex(id)},
             {"type", std::string(type)},
             {"bytes", to_string(record.bytes)}});
      }
    }
  }
  Log(Level::kInfo, "legacy dump",
      {{kernels ? "kernels" : "buffers", to_string(total)}, {"listed", to_string(listed)}});
}

}  // namespace ttmem
