#include "sources/legacy/legacy_source.h"

#include <spdlog/spdlog.h>

namespace ttmem::legacy {
namespace {

constexpr Nanos kAnomalyLogEvery = 10 * kSecond, kDumpEvery = kSecond;
constexpr size_t kMaxDumpLines = 200;

}  // namespace

LegacySource::Handle LegacySource::Join(Identity identity, bool lossy) {
  return clients_.insert(clients_.end(), {.identity = std::move(identity), .lossy = lossy});
}

void LegacySource::Leave(Handle client) {
  record_count_ -= client->account.record_count();
  clients_.erase(client);
}

void LegacySource::Apply(Client& client, const Request& request) {
  const std::optional<int32_t> pid = client.identity.pid;
  spdlog::debug("legacy event pid={} type={} device={} id={:#x} bytes={} code={}", pid.value_or(0),
                static_cast<int>(request.type), request.device, request.id, request.size, request.code);
  if (request.type == Type::kResponse || request.type == Type::kDeviceResponse) {
    ++counters_.dropped_reports;
    return LogAnomaly(pid, "a reply was sent as a request", &request);
  }

  const size_t of_others = record_count_ - client.account.record_count();
  const Outcome outcome = client.account.Apply(request, record_count_ < kMaxRecords);
  record_count_ = of_others + client.account.record_count();
  if (outcome == Outcome::kUnknownFree) {
    ++counters_.unknown_frees;
    LogAnomaly(pid, "release of something that is not live", &request);
  } else if (outcome != Outcome::kApplied) {
    ++counters_.dropped_reports;
    client.lossy = true;
    LogAnomaly(pid,
               outcome == Outcome::kInvalid ? "report with an impossible device, size or type"
                                            : "report over the limit on records or devices",
               &request);
  }
}

void LegacySource::LogAnomaly(std::optional<int32_t> pid, std::string_view what, const Request* request) {
  const Nanos now = Now();
  if (now < next_anomaly_log_) {
    ++unlogged_anomalies_;
    return;
  }
  const std::string detail = request == nullptr
                                 ? ""
                                 : fmt::format(" type={} device={} id={:#x}", static_cast<int>(request->type),
                                               request->device, request->id);
  spdlog::warn("legacy anomaly: {} pid={}{} unlogged_before={}", what, pid.value_or(0), detail,
               unlogged_anomalies_);
  next_anomaly_log_ = now + kAnomalyLogEvery;
  unlogged_anomalies_ = 0;
}

// Anyone may ask for this, so it is bounded in length and in rate.
bool LegacySource::Dump(const Request& request) {
  const bool kernels = request.type == Type::kDumpKernels;
  if (!kernels && request.type != Type::kDumpBuffers) return false;
  Nanos& next = kernels ? next_kernel_dump_ : next_dump_;
  if (Now() < next) return true;
  next = Now() + kDumpEvery;

  const std::string_view noun = kernels ? "kernel" : "buffer";
  size_t total = 0, listed = 0;
  for (const Client& client : clients_) {
    for (const auto& [number, device] : client.account.devices()) {
      const Account::Records& records = kernels ? device.kernels : device.buffers;
      total += records.size();
      for (const auto& [id, record] : records) {
        if (listed == kMaxDumpLines) break;
        ++listed;
        spdlog::info("legacy {} pid={} device={} id={:#x} type={} bytes={}", noun,
                     client.identity.pid.value_or(0), number, id,
                     kernels ? Name(static_cast<KernelType>(record.category))
                             : Name(static_cast<Kind>(record.category)),
                     record.bytes);
      }
    }
  }
  spdlog::info("legacy dump {}s={} listed={}", noun, total, listed);
  return true;
}

void LegacySource::Observe(Observation& seen) {
  std::map<int32_t, size_t> places;  // In seen.chips, by device number.
  for (const Client& client : clients_) {
    if (client.account.devices().empty()) continue;
    Process process = {.identity = client.identity, .source = "legacy"};
    for (const auto& [number, device] : client.account.devices()) {
      const auto [place, is_new] = places.try_emplace(number, seen.chips.size());
      if (is_new) seen.chips.push_back({.index = number});
      Holding holding = {.chip = place->second, .footprint = device.footprint};
      for (Usage& usage : holding.footprint.memory) {
        usage.quality = client.lossy ? Quality::kLossy : Quality::kApproximate;
      }
      process.chips.push_back(holding);
    }
    seen.processes.push_back(std::move(process));
  }

  seen.counters["legacy_frames"] = counters_.frames;
  seen.counters["legacy_unknown_frees"] = counters_.unknown_frees;
  seen.counters["legacy_dropped_reports"] = counters_.dropped_reports;
  seen.counters["legacy_malformed_streams"] = counters_.malformed_streams;
  seen.counters["legacy_truncated_frames"] = counters_.truncated_frames;
  seen.counters["legacy_refused_connections"] = counters_.refused_connections;
  seen.counters["legacy_slow_readers"] = counters_.slow_readers;
  seen.counters["legacy_cached_replies"] = counters_.cached_replies;
}

}  // namespace ttmem::legacy
