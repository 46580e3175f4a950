#include "tracker/hooks/chips.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "tracker/guest/process.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/open_devices.h"
#include "tracker/hooks/runtime.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {
namespace {

// The ledger's numbers for chips with one id lie this far apart.
constexpr ledger::ChipNumber kNextRuntime = 1 << 16;

struct Chips {
  const void* descriptor = nullptr;  // The one that `described` came from.
  std::map<uint32_t, ledger::Chip> described;
  ledger::ChipNumber described_chip = 0;  // One of them.
  struct Numbered {
    ledger::Chip chip;
    const void* context;
  };
  std::map<ledger::ChipNumber, Numbered> numbered;
  std::unordered_map<const void*, ledger::ChipNumber> of_device;  // A closed Device can be opened again.
  std::unordered_map<int, ledger::ChipNumber> latest;
};

// Never destroyed: the runtime closes its devices while the process exits.
Chips& State() {
  static auto* const state = new Chips;
  return *state;
}

bool IsSet(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

// A MetalEnvDescriptor begins with the optional path of a mock's description. Only the kernel follows that
// pointer, so another layout can neither crash the job nor pass a real chip off as a mock.
bool NamesAMock(const void* environment) {
  using Path = std::optional<std::string>;
  auto* const describe = environment ? Real<const Path&(const void*)>(Symbol::kEnvironment) : nullptr;
  if (describe == nullptr) return false;
  struct {
    const char* text;
    std::array<char, sizeof(std::string) - sizeof(char*)> rest;
    uint8_t is_set;
  } path;
  std::memcpy(&path, static_cast<const void*>(&describe(environment)), sizeof path);
  return path.is_set == 1 && access(path.text, F_OK) == 0;
}

bool IsMock(const void* environment) {
  auto* registered = Real<bool()>(Symbol::kMockMode);
  return IsSet("TT_METAL_MOCK_CLUSTER_DESC_PATH") || (registered && registered()) || NamesAMock(environment);
}

// Asks the descriptor that the runtime already holds, so no device is touched.
void LearnChips(void* descriptor) {
  if (!Lacks(Feature::kChips).empty()) return;
  auto* gateway = Real<int(void*, int)>(Symbol::kGateway);
  Delete* const release = RuntimeDelete();
  const auto lock = LockRegistry();
  Chips& state = State();
  // With its chips all closed, a runtime may have built another descriptor at the same address.
  if (!descriptor || (descriptor == state.descriptor && IsChipOpen(state.described_chip))) return;
  state.descriptor = descriptor;
  state.described = ParseDescriptor(
      CopyResult(release, [&] { return Real<std::string(void*)>(Symbol::kDescriptorText)(descriptor); }));
  for (const auto& [id, unique_id] :
       Real<const std::unordered_map<int, uint64_t>&(void*)>(Symbol::kUniqueIds)(descriptor)) {
    state.described[id].unique_id = unique_id;
  }
  for (auto& [id, chip] : state.described) {
    if (chip.remote && gateway) chip.gateway = gateway(descriptor, static_cast<int>(id));
  }
}

// A chip keeps its number when it is opened again. Another that has its id gets the next number.
ledger::ChipNumber Number(const ledger::Chip& described, uint32_t id, const void* context) {
  for (ledger::ChipNumber offset = 0;; offset += kNextRuntime) {
    ledger::Chip chip = described;
    chip.number = id + offset;
    if (offset != 0) chip.logical_id = id;
    if (chip.gateway) *chip.gateway += offset;
    Chips::Numbered& known =
        State().numbered.try_emplace(chip.number, Chips::Numbered{chip, context}).first->second;
    if (known.chip != chip || (known.context != context && IsChipOpen(chip.number))) continue;
    known.context = context;
    return chip.number;
  }
}

}  // namespace

void NoteDevice(const void* device, const void* environment, void* context, int id) noexcept {
  auto* cluster_of = Real<void*(void*)>(Symbol::kContextCluster);
  auto* descriptor_of = Real<void*(void*)>(Symbol::kDescriptor);
  if (context && cluster_of && descriptor_of)
    Quietly([&] { LearnChips(descriptor_of(cluster_of(context))); });
  if (!descriptor_of && CameLate()) Quietly([&] { LearnChips(FindDescriptor(id)); });
  Quietly([&] {
    const bool simulated = IsSet("TT_METAL_SIMULATOR") && !NamesAMock(environment);
    const bool mock = simulated || IsMock(environment);  // Either belongs to this process alone.
    const auto lock = LockRegistry();
    Chips& state = State();
    ledger::Chip chip = state.described[id];
    chip.mock = mock;
    chip.simulated = simulated;
    state.described_chip = state.latest[id] = state.of_device[device] = Number(chip, id, context);
  });
}

std::optional<ledger::Chip> ChipOfDevice(const void* device) {
  const auto found = State().of_device.find(device);
  return found != State().of_device.end() ? std::optional(State().numbered.at(found->second).chip)
                                          : std::nullopt;
}

ledger::Chip LatestChip(int id) {
  const auto found = State().latest.find(id);
  if (found != State().latest.end()) return State().numbered.at(found->second).chip;
  ledger::Chip chip = State().described[id];
  chip.number = id;
  chip.mock = IsSet("TT_METAL_MOCK_CLUSTER_DESC_PATH");
  return chip;
}

// Where there is no call that returns the descriptor, this shows it as the cluster is built.
TTMEM_HOOK(ClusterType, uint64_t, (const void* options, void* descriptor)) {
  const uint64_t type = TTMEM_REAL(ClusterType)(options, descriptor);
  if (Tracking() && !Real<void()>(Symbol::kDescriptor)) Quietly([&] { LearnChips(descriptor); });
  return type;
}

}  // namespace ttmem::tracker
