// A mock builds no commands for its chips. So its programs have no binaries in DRAM, and a trace or a
// sub-device manager crashes it. These hooks have it build the commands, which then go nowhere.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "mock/shim/original.h"
#include "tracker/symbols.h"

// clang-format off
#define PACK_BINARIES "_ZN2tt8tt_metal6detail11ProgramImpl22populate_dispatch_dataEPNS0_7IDeviceE"
#define PLACE_BINARIES "_ZN2tt8tt_metal16program_dispatch20finalize_kernel_binsEPNS0_7IDeviceEjRKSt13unordered_mapIjSt10shared_ptrINS0_6KernelEESt4hashIjESt8equal_toIjESaISt4pairIKjS7_EEERSt6vectorIS5_INS0_11KernelGroupEESaISL_EEjRjSP_"
#define COMMAND_ROOM "_ZN2tt8tt_metal19SystemMemoryManager19issue_queue_reserveEjh"
#define IS_CAPTURING "_ZNK2tt8tt_metal19SystemMemoryManager15get_bypass_modeEv"
#define CAPTURED "_ZN2tt8tt_metal19SystemMemoryManager15get_bypass_dataEv"
// clang-format on

namespace ttmem::mock {

void PackBinaries(void* program, void* device) TTMEM_REPLACES(PACK_BINARIES);
uint32_t PlaceBinaries(void* device, uint32_t core_type, const void* kernels, void* groups, uint32_t base,
                       void* offset, void* size) TTMEM_REPLACES(PLACE_BINARIES);
void* ClusterOf(void* context) TTMEM_REPLACES(TTMEM_SYM_ContextCluster);
void* CommandRoom(void* queues, uint32_t bytes, uint8_t queue) TTMEM_REPLACES(COMMAND_ROOM);

void BeginTrace(void* mesh, uint8_t queue, const void* id) TTMEM_REPLACES(TTMEM_SYM_BeginTrace);
void EndTrace(void* mesh, uint8_t queue, const void* id) TTMEM_REPLACES(TTMEM_SYM_EndTrace);
void ReplayTrace(void* mesh, uint8_t queue, const void* id, bool blocking)
    TTMEM_REPLACES(TTMEM_SYM_ReplayTrace);
void ReleaseTrace(void* mesh, const void* id) TTMEM_REPLACES(TTMEM_SYM_ReleaseTrace);

namespace {

// The Sandbox sets it for the releases in which the two functions below are known to begin with their test
// for a mock. In any other, the answer meant for that test could reach code that crashes on it.
bool IsKnownRelease() {
  static const bool known = [] {
    const char* value = std::getenv("TTMEM_MOCK_DISPATCH");
    return value != nullptr && *value == '1';
  }();
  return known;
}

thread_local bool testing_for_mock = false;

template <typename Call>
auto AsOnSilicon(Call call) {
  testing_for_mock = IsKnownRelease();
  const std::unique_ptr<bool, void (*)(bool*)> reset(&testing_for_mock, [](bool* flag) { *flag = false; });
  return call();
}

}  // namespace

void PackBinaries(void* program, void* device) {
  static auto* const original = Original<decltype(PackBinaries)>(PACK_BINARIES);
  AsOnSilicon([&] { original(program, device); });
}

uint32_t PlaceBinaries(void* device, uint32_t core_type, const void* kernels, void* groups, uint32_t base,
                       void* offset, void* size) {
  static auto* const original = Original<decltype(PlaceBinaries)>(PLACE_BINARIES);
  return AsOnSilicon([&] { return original(device, core_type, kernels, groups, base, offset, size); });
}

// The test reads only the cluster's type of target, and 0 stands for silicon.
void* ClusterOf(void* context) {
  static auto* const original = Original<decltype(ClusterOf)>(TTMEM_SYM_ContextCluster);
  alignas(64) static std::array<char, 4096> silicon;
  return std::exchange(testing_for_mock, false) ? silicon.data() : original(context);
}

// The mock's own room is not aligned for the stores that fill it, and adds nothing to a trace's size.
void* CommandRoom(void* queues, uint32_t bytes, uint8_t /*queue*/) {
  static auto* const is_capturing = Original<bool(const void*)>(IS_CAPTURING);
  static auto* const captured = Original<std::vector<uint32_t>&(void*)>(CAPTURED);
  if (IsKnownRelease() && is_capturing(queues)) {
    std::vector<uint32_t>& words = captured(queues);
    words.resize(words.size() + bytes / sizeof(uint32_t));
  }
  // Plain variables, since devices are closed after a thread's objects have been destroyed.
  constexpr size_t kAlignment = 64;
  thread_local void* room = nullptr;
  thread_local size_t size = 0;
  if (bytes >= size) {
    std::free(room);
    size = (2 * size_t{bytes} / kAlignment + 1) * kAlignment;
    room = std::aligned_alloc(kAlignment, size);
  }
  return room;
}

// Without binaries a capture would crash. It is left out, so its ops run once, as any others do.
void BeginTrace(void* mesh, uint8_t queue, const void* id) {
  static auto* const original = Original<decltype(BeginTrace)>(TTMEM_SYM_BeginTrace);
  if (IsKnownRelease()) original(mesh, queue, id);
}

void EndTrace(void* mesh, uint8_t queue, const void* id) {
  static auto* const original = Original<decltype(EndTrace)>(TTMEM_SYM_EndTrace);
  if (IsKnownRelease()) original(mesh, queue, id);
}

void ReplayTrace(void* mesh, uint8_t queue, const void* id, bool blocking) {
  static auto* const original = Original<decltype(ReplayTrace)>(TTMEM_SYM_ReplayTrace);
  if (IsKnownRelease()) original(mesh, queue, id, blocking);
}

void ReleaseTrace(void* mesh, const void* id) {
  static auto* const original = Original<decltype(ReleaseTrace)>(TTMEM_SYM_ReleaseTrace);
  if (IsKnownRelease()) original(mesh, id);
}

}  // namespace ttmem::mock
