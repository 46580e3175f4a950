#include "monitor/join_chips.h"

#include <algorithm>
#include <numeric>

namespace ttmem {
namespace {

void AbsorbPeaks(ChipSighting& chip, const ChipSighting& more) {
  if (more.key.empty()) return;
  if (chip.key.empty()) {
    chip.key = more.key;
    chip.peaks = more.peaks;
  }
  if (!chip.peaks) return;
  const bool followed_together = more.peaks && more.key == chip.key;
  for (const Kind kind : kKinds) {
    Bounds& peak = (*chip.peaks)[kind];
    const Bounds other = more.peaks ? (*more.peaks)[kind] : Bounds();
    peak = {std::max(peak.least, other.least),
            followed_together ? std::max(peak.most, other.most) : UINT64_MAX};
  }
}

void Absorb(ChipSighting& chip, const ChipSighting& more) {
  const auto fill = [](auto& known, const auto& offered) {
    if (known == std::remove_reference_t<decltype(known)>()) known = offered;
  };
  fill(chip.unique_id, more.unique_id);
  fill(chip.gateway_unique_id, more.gateway_unique_id);
  fill(chip.device, more.device);
  fill(chip.pci_address, more.pci_address);
  fill(chip.arch, more.arch);
  fill(chip.board, more.board);
  fill(chip.board_id, more.board_id);
  fill(chip.remote, more.remote);
  fill(chip.listed_by_driver, more.listed_by_driver);
  if (more.listed_by_driver && more.device)
    chip.device = more.device;  // A container may number it otherwise.
  for (const Kind kind : kKinds) fill(chip.capacity_bytes[kind], more.capacity_bytes[kind]);
  AbsorbPeaks(chip, more);
  // A source that has values speaks before one that has only a state.
  const auto worth = [](const std::optional<Telemetry>& telemetry) {
    return !telemetry                                         ? 0
           : telemetry->age_seconds                           ? 3
           : telemetry->state == TelemetryState::kUnavailable ? 1
                                                              : 2;
  };
  if (worth(more.telemetry) > worth(chip.telemetry)) chip.telemetry = more.telemetry;
}

bool Named(const ChipSighting& chip) { return chip.unique_id || chip.device || !chip.pci_address.empty(); }

class Joiner {
 public:
  size_t AddNamed(ChipSighting sighting) {
    if (sighting.remote) {  // These are its gateway's.
      sighting.device.reset();
      sighting.pci_address.clear();
    }
    const size_t place = Find(sighting);
    if (place == chips_.size()) chips_.emplace_back();
    Absorb(chips_[place], sighting);
    if (sighting.unique_id) by_id_.emplace(*sighting.unique_id, place);
    return place;
  }

  // UMD's order: PCIe chips by address, then remote chips in the order of their gateways.
  void NumberNamed() {
    const auto key = [&](size_t place) {
      const ChipSighting& chip = chips_[place];
      const auto gateway = chip.gateway_unique_id ? by_id_.find(*chip.gateway_unique_id) : by_id_.end();
      const ChipSighting& anchor = gateway != by_id_.end() ? chips_[gateway->second] : chip;
      return std::tie(chip.remote, anchor.pci_address, anchor.device, chip.unique_id);
    };
    std::vector<size_t> order(chips_.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return key(a) < key(b); });
    for (const size_t place : order) Number(place, static_cast<int32_t>(by_index_.size()));
    for (ChipSighting& chip : chips_) {
      const auto gateway = chip.gateway_unique_id ? by_id_.find(*chip.gateway_unique_id) : by_id_.end();
      if (gateway != by_id_.end()) chip.gateway_unique_id = chips_[gateway->second].unique_id;
    }
  }

  size_t AddNumbered(const ChipSighting& sighting) {
    const int32_t index = sighting.index.value_or(0);
    if (!by_index_.contains(index)) {
      chips_.emplace_back();
      Number(chips_.size() - 1, index);
    }
    Absorb(chips_[by_index_[index]], sighting);
    return by_index_[index];
  }

  size_t AddMock(const ChipSighting& sighting) {
    chips_.push_back(sighting);
    chips_.back().device.reset();  // It must not be taken for the host's own device of that number.
    const int32_t last = by_index_.empty() ? -1 : by_index_.rbegin()->first;
    Number(chips_.size() - 1, std::clamp(last, -1, INT32_MAX - 1) + 1);
    return chips_.size() - 1;
  }

  JoinedChips Finish(std::vector<size_t> places) {
    std::vector<size_t> order(chips_.size()), rank(chips_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return chips_[a].index < chips_[b].index; });
    JoinedChips joined;
    for (const size_t place : order) {
      rank[place] = joined.chips.size();
      joined.chips.push_back(std::move(chips_[place]));
    }
    for (size_t& place : places) place = rank[place];
    joined.places = std::move(places);
    return joined;
  }

 private:
  size_t Find(const ChipSighting& sighting) const {
    if (sighting.unique_id && by_id_.contains(*sighting.unique_id)) return by_id_.at(*sighting.unique_id);
    const auto same = [&](const ChipSighting& chip) {
      if (!chip.pci_address.empty() && !sighting.pci_address.empty())
        return chip.pci_address == sighting.pci_address;
      return sighting.device && chip.device == sighting.device;
    };
    return std::find_if(chips_.begin(), chips_.end(), same) - chips_.begin();
  }

  void Number(size_t place, int32_t index) {
    chips_[place].index = index;
    by_index_[index] = place;
  }

  std::vector<ChipSighting> chips_;
  std::map<uint64_t, size_t> by_id_;
  std::map<int32_t, size_t> by_index_;
};

}  // namespace

JoinedChips JoinChips(const std::vector<ChipSighting>& sightings) {
  Joiner joiner;
  std::vector<size_t> places(sightings.size());
  const auto each = [&](auto wanted, auto add) {
    for (size_t i = 0; i < sightings.size(); ++i) {
      if (wanted(sightings[i])) places[i] = (joiner.*add)(sightings[i]);
    }
  };
  each([](auto& chip) { return !chip.mock && Named(chip); }, &Joiner::AddNamed);
  joiner.NumberNamed();
  each([](auto& chip) { return !chip.mock && !Named(chip); }, &Joiner::AddNumbered);
  each([](auto& chip) { return chip.mock; }, &Joiner::AddMock);
  return joiner.Finish(std::move(places));
}

}  // namespace ttmem
