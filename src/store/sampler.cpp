#include "store/sampler.h"

#include <cstdlib>
#include <utility>

namespace ttmem {
namespace {

// A job takes a moment to show, since its ledger is made at its first allocation and found after that.
constexpr Nanos kNewJobMargin = 5 * kSecond;
// A reading stands for the seconds until the next, unless so many pass that nobody can have been looking.
constexpr Nanos kLongestHold = 5 * kSecond;
constexpr Nanos kForgetAfter = 60 * kSecond;

template <typename T>
void Raise(std::optional<T>& highest, const std::optional<T>& value) {
  if (value > highest) highest = value;  // Unknown is below every value.
}

}  // namespace

Sample& HistorySampler::At(const Snapshot& snapshot, const Chip& chip) {
  return samples_[{snapshot.unix_time / kSecond, chip.key}];
}

void HistorySampler::HoldLatest(Nanos until_unix) {
  if (!latest_unix_ || until_unix - *latest_unix_ > kLongestHold) return;
  for (int64_t second = *latest_unix_ / kSecond + 1; second < until_unix / kSecond; ++second) {
    for (const auto& [chip, sample] : latest_) Raise(samples_[{second, chip}], sample);
  }
}

void HistorySampler::AddReadings(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& highs) {
  HoldLatest(snapshot.unix_time);
  latest_.clear();
  for (size_t place = 0; place < snapshot.chips.size(); ++place) {
    const Chip& chip = snapshot.chips[place];
    Sample now;
    for (const Kind kind : kKinds) now.used_bytes[kind] = chip.footprint.memory[kind].used_bytes;
    if (const Telemetry& read = chip.telemetry; read.current()) {
      now.temperature_celsius = read.temperature_celsius;
      now.power_watts = read.power_watts;
      now.aiclk_mhz = read.aiclk_mhz;
    }
    latest_.emplace_back(chip.key, now);
    for (const Kind kind : kKinds) {
      std::optional<Bytes>& used = now.used_bytes[kind];
      // The first highs may be of any age.
      if (used && latest_unix_ && place < highs.size()) used = std::max(*used, highs[place][kind]);
    }
    Raise(At(snapshot, chip), now);
  }
  for (const Gpu& gpu : snapshot.gpus) {
    Sample now{.temperature_celsius = gpu.temperature_celsius, .power_watts = gpu.power_watts};
    now.used_bytes[Kind::kDram] = gpu.used_bytes;
    const std::string& id = latest_.emplace_back("gpu" + std::to_string(gpu.index), now).first;
    Raise(samples_[{snapshot.unix_time / kSecond, id}], now);
  }
  AddPeaks(snapshot);
  latest_unix_ = snapshot.unix_time;
  std::erase_if(peaks_, [&](const auto& entry) {
    return std::abs(snapshot.unix_time - entry.second.seen_unix) > kForgetAfter;
  });
}

void HistorySampler::AddPeaks(const Snapshot& snapshot) {
  for (const Process& process : snapshot.processes) {
    if (process.job_id.empty()) continue;
    const bool is_new = latest_unix_ && process.started_unix >= *latest_unix_ - kNewJobMargin;
    for (const Holding& holding : process.chips) {
      const Chip& chip = snapshot.chips[holding.chip];
      const auto [entry, first_sight] = peaks_.try_emplace({process.job_id, chip.key});
      KnownPeaks& known = entry->second;
      known.seen_unix = snapshot.unix_time;
      for (const Kind kind : kKinds) {
        const std::optional<Bytes> peak = holding.footprint.memory[kind].peak_bytes;
        // The peak of a job that was there before us may be of any age.
        if (peak > known.bytes[kind] && (is_new || !first_sight))
          Raise(At(snapshot, chip).used_bytes[kind], peak);
        Raise(known.bytes[kind], peak);
      }
    }
  }
}

HistorySampler::Samples HistorySampler::Take() { return std::exchange(samples_, {}); }

}  // namespace ttmem
