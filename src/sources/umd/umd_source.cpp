#include "sources/umd/umd_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/files.h"

namespace ttmem {

std::string UmdPython(const std::string& configured) {
  return configured.empty() ? Env("TTMEM_UMD_PYTHON", "python3") : configured;
}

Nanos UmdSource::Poll() {
  std::set<uint64_t> reachable;
  for (const Gateway& gateway : driver_->Gateways()) {
    chips_.try_emplace(gateway.remote_unique_id, python_, gateway).first->second.Poll(Now());
    reachable.insert(gateway.remote_unique_id);
  }
  for (auto& [id, chip] : chips_) {
    if (!reachable.contains(id)) chip.Disconnect();
  }
  return chips_.empty() ? kSecond : RemoteChip::kInterval / 4;
}

void UmdSource::AwaitFirstReadings() {
  const auto answered = [](const auto& entry) { return entry.second.answered(); };
  for (Poll(); !std::all_of(chips_.begin(), chips_.end(), answered); Poll()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void UmdSource::Observe(Observation& seen) {
  Poll();
  std::set<std::string> notices;
  for (const auto& [id, chip] : chips_) {
    seen.chips.push_back({.unique_id = id, .remote = true, .telemetry = chip.At(Now())});
    const auto& failure = chip.failure();
    if (!failure) continue;
    if (failure->cause == RemoteFailure::Cause::kNoUmd) {
      notices.insert(fmt::format(
          "remote telemetry needs tt-umd ({}); run `{} -m pip install tt-umd`, or set TTMEM_UMD_PYTHON",
          failure->message, python_));
    } else {
      notices.insert(fmt::format("cannot read chip {:x}R: {}", id, failure->message));
    }
  }
  seen.notices.insert(seen.notices.end(), notices.begin(), notices.end());
}

}  // namespace ttmem
