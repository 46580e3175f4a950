#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "standin.h"
#include "tracker/symbols.h"

#if defined(STANDIN_NO_KERNELS)
#undef TTMEM_SYM_LoadBinary
#define TTMEM_SYM_LoadBinary "renamed"
#elif defined(STANDIN_NO_FREE)
#undef TTMEM_SYM_ListFree
#define TTMEM_SYM_ListFree "renamed"
#endif

#ifdef STANDIN_FOREIGN
#define LABEL(name) "renamed_" #name
#else
#define LABEL(name) TTMEM_SYM_##name
#endif

// Defines one of tt-metal's functions. Calls to it go through the dynamic linker, so the tracker can step in.
#define DEFINE(name, Result, parameters)                                              \
  __attribute__((visibility("default"))) Result name parameters __asm__(LABEL(name)); \
  Result name parameters

namespace standin {

constexpr int kDram = 0, kL1 = 1, kTrace = 4, kSubDevice = 5, kChipsOwn = 6;
constexpr uint64_t kAlignment = 32, kL1Base = 1 << 17, kTraceBytesPerBank = 1 << 16;

struct Span {
  const void* data;
  size_t size;
};

struct List {
  uint64_t base, end, shrunk;
  std::map<uint64_t, uint64_t> blocks;  // From start to end.
};

struct Statistics {
  uint64_t capacity, allocated, free, largest_free;
#ifdef STANDIN_NO_KERNELS  // This variant also stands for the old releases.
  std::vector<uint32_t> addresses{0};
#endif
};

struct ArenaBlock {
  uint64_t id, address, bytes;
};

struct Banks {
  uint32_t count;
  List list;
  List single_core;  // In hybrid mode.
};

struct Buffer {
  Banks& banks;
  uint64_t bytes_per_bank;
  std::optional<uint64_t> address;
};

struct Kernel {
  std::string path;
  uint32_t bytes;
};

struct Cluster {
  std::unordered_map<int, uint64_t> unique_ids;
  std::vector<int> chips;  // The address of each stands for its Device.
  std::map<int, Banks> pools;
  std::vector<std::unique_ptr<Kernel>> programs;
  const Kernel* reading = nullptr;
  char mesh = 0, sub_devices = 0;
};

Cluster cluster;

bool IsRemote(int chip) { return (cluster.unique_ids[chip] >> 32) & 1; }

// The allocator: first fit, from the bottom.

DEFINE(ListCreate, void, (List * list, uint64_t capacity, uint64_t base, uint64_t, uint64_t, int)) {
  *list = {base, base + capacity, 0, {}};
}
DEFINE(ListAllocate, std::optional<uint64_t>, (List * list, uint64_t bytes, bool, uint64_t)) {
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  uint64_t address = list->base + list->shrunk;
  for (const auto& [start, end] : list->blocks) {
    if (start - address >= bytes) break;
    address = end;
  }
  if (list->end - address < bytes) return std::nullopt;
  list->blocks[address] = address + bytes;
  return address;
}
DEFINE(ListAllocateAt, std::optional<uint64_t>, (List * list, uint64_t address, uint64_t bytes)) {
  list->blocks[address] = address + bytes;
  return address;
}
DEFINE(ListStatistics, Statistics, (const List* list)) {
  uint64_t allocated = 0;
  for (const auto& [start, end] : list->blocks) allocated += end - start;
  return {list->end - list->base - list->shrunk, allocated, 0, 0};
}
DEFINE(ArenaAllocate, ArenaBlock, (void*, const void*, uint64_t bytes, uint64_t)) {
  return {1, kL1Base, bytes};
}
DEFINE(ListFree, void, (List * list, uint64_t address)) { list->blocks.erase(address); }
DEFINE(ListClear, void, (List * list)) { *list = {list->base, list->end, 0, {}}; }
DEFINE(ListShrink, void, (List * list, uint64_t bytes, bool)) { list->shrunk += bytes; }
DEFINE(ListReset, void, (List * list)) { list->shrunk = 0; }

DEFINE(BanksByList, void,
       (Banks * banks, const int&, const uint32_t* count, uint64_t size, uint32_t alignment, uint32_t,
        uint64_t base, bool, const void*)) {
  banks->count = *count;
  ListCreate(&banks->list, size, base, alignment, alignment, 0);
  if (std::getenv("TT_METAL_ALLOCATOR_MODE_HYBRID"))
    ListCreate(&banks->single_core, size, base, alignment, alignment, 0);
}
DEFINE(BankCount, uint32_t, (const Banks* banks)) { return banks->count; }
DEFINE(BufferSize, uint64_t, (const Buffer* buffer)) { return buffer->bytes_per_bank * buffer->banks.count; }
DEFINE(AllocateBuffer, uint64_t, (void*, Buffer* buffer)) {
  if (buffer->address) return *ListAllocateAt(&buffer->banks.list, *buffer->address, buffer->bytes_per_bank);
  if (const auto address = ListAllocate(&buffer->banks.list, buffer->bytes_per_bank, true, 0))
    return *address;
  throw std::runtime_error(
      "Out of Memory: Not enough space to allocate a buffer, where each bank needs to store " +
      std::to_string(buffer->bytes_per_bank) + " B");
}

void MakePool(int kind, uint32_t banks, uint64_t bytes_per_bank, uint64_t base) {
  const int type = kind == kSubDevice ? kL1 : kind == kChipsOwn ? kDram : kind;
  BanksByList(&cluster.pools[kind], type, &banks, bytes_per_bank, kAlignment, kAlignment, base, false,
              nullptr);
}

// The cluster and its devices.

DEFINE(ContextCluster, void*, (void* context)) { return context; }
DEFINE(Descriptor, void*, (void* self)) { return self; }
DEFINE(UniqueIds, const void*, (void*)) { return &cluster.unique_ids; }
DEFINE(Gateway, int, (void*, int chip)) { return chip - 1; }
DEFINE(DescriptorText, std::string, (void*)) {
  std::string arch = "arch:\n", local = "chips_with_mmio:\n";
  std::string boards = "boards:\n  -\n    - board_type: n300\n    - chips:\n";
  int device = 0;
  for (const int chip : cluster.chips) {
    arch += "  " + std::to_string(chip) + ": wormhole_b0\n";
    boards += "        - " + std::to_string(chip) + "\n";
    if (!IsRemote(chip)) local += "  - " + std::to_string(chip) + ": " + std::to_string(device++) + "\n";
  }
  return arch + local + boards;
}

DEFINE(DeviceCreate, void,
       (void*, void*, void*, int, uint8_t, size_t, size_t, Span, bool, uint32_t, uint32_t, size_t)) {}
DEFINE(DeviceOpen, bool, (void*, uint8_t, size_t, size_t, size_t, Span, bool)) {
  MakePool(kChipsOwn, 12, 1 << 30, 0);
  return true;
}
DEFINE(DeviceClose, bool, (void*)) { return true; }
DEFINE(MeshChips, std::vector<int>, (void*)) { return cluster.chips; }
DEFINE(MeshClose, bool, (void*, void*)) {
  for (const int kind : {kDram, kL1, kTrace}) ListClear(&cluster.pools.at(kind).list);
  return true;
}
DEFINE(MeshOpen, bool, (void*, void*, uint8_t, size_t, size_t, size_t, Span, bool)) {
  MakePool(kDram, 12, 1 << 30, 0);
  MakePool(kL1, 64, 1 << 20, kL1Base);
  MakePool(kTrace, 12, kTraceBytesPerBank, 1 << 30);
  return true;
}
DEFINE(SubDevicesCreate, void, (void*, Span, uint64_t bytes, void*)) {
  MakePool(kSubDevice, 8, bytes, kL1Base);
}
DEFINE(SubDevicesDestroy, void, (void*)) {}

// Programs of one kernel each, which is read on another thread, as in tt-metal.

using SpanVisitor = std::function<void(std::vector<uint32_t>::const_iterator, uint64_t, uint32_t)>;
DEFINE(BinarySpans, void, (const Kernel* kernel, const SpanVisitor& visit)) {
  visit({}, 0, kernel->bytes / 4);
}
DEFINE(LoadBinary, const void*, (const std::string&, uint8_t, const void*)) { return cluster.reading; }
DEFINE(ReadMover, void, (Kernel * kernel, void*, const void*)) {
  cluster.reading = kernel;
  LoadBinary(kernel->path, 0, nullptr);
}
DEFINE(Compile, void, (Kernel * kernel, void* device, bool)) {
  std::thread([=] { ReadMover(kernel, device, nullptr); }).join();
}

// Never called: a release has them, so the tracker looks for them.
DEFINE(BanksByMap, void, ()) {}
DEFINE(BeginTrace, void, ()) {}
DEFINE(EndTrace, void, ()) {}
DEFINE(ReplayTrace, void, ()) {}
DEFINE(Enqueue, void, ()) {}
DEFINE(AddProgram, void, ()) {}
DEFINE(CheckCircular, void, ()) {}
DEFINE(LayOutCircular, void, ()) {}
DEFINE(PlaceCircular, void, ()) {}
DEFINE(ProgramDestroy, void, ()) {}
DEFINE(ReadCompute, void, ()) {}
DEFINE(ReadEthernet, void, ()) {}

}  // namespace standin

using standin::cluster;

void standin_open(const uint64_t* unique_ids, int count) {
  cluster.chips.clear();
  cluster.unique_ids.clear();
  for (int chip = 0; chip < count; ++chip) {
    cluster.chips.push_back(chip);
    cluster.unique_ids[chip] = unique_ids[chip];
  }
  for (int& chip : cluster.chips)
    standin::DeviceCreate(&chip, nullptr, &cluster, chip, 1, 0, 0, {}, false, 0, 0, 0);
  standin::MeshOpen(&cluster.mesh, &cluster.mesh, 1, 0, 0, 0, {}, false);
}

void standin_close() {
  standin::MeshClose(&cluster.mesh, &cluster.mesh);
  for (int& chip : cluster.chips) standin::DeviceClose(&chip);
}

uint64_t standin_allocate(int kind, uint64_t bytes_per_bank) {
  standin::Buffer buffer{cluster.pools.at(kind), bytes_per_bank};
  return standin::AllocateBuffer(nullptr, &buffer);
}

void standin_reopen_chip() { standin::DeviceOpen(&cluster.chips.at(0), 1, 0, 0, 0, {}, false); }

uint64_t standin_allocate_at(int kind, uint64_t address, uint64_t bytes_per_bank) {
  standin::Buffer buffer{cluster.pools.at(kind), bytes_per_bank, address};
  return standin::AllocateBuffer(nullptr, &buffer);
}

void standin_reserve(int kind, uint64_t address, uint64_t bytes_per_bank) {
  standin::ListAllocateAt(&cluster.pools.at(kind).list, address, bytes_per_bank);
}

uint64_t standin_allocate_persistent(uint64_t bytes) {
  return standin::ArenaAllocate(nullptr, nullptr, bytes, 32).address;
}

uint64_t standin_allocate_on_core(uint64_t bytes) {
  return standin::ListAllocate(&cluster.pools.at(standin::kL1).single_core, bytes, true, 0).value();
}

void standin_free(int kind, uint64_t address) { standin::ListFree(&cluster.pools.at(kind).list, address); }

void standin_clear(int kind) { standin::ListClear(&cluster.pools.at(kind).list); }

void standin_kernel(int chip, const char* name, uint32_t bytes) {
  const std::string path = std::string("/cache/kernels/") + name + "/1/brisc/brisc.elf";
  cluster.programs.push_back(std::make_unique<standin::Kernel>(standin::Kernel{path, bytes}));
  void* device = chip < 0 ? static_cast<void*>(&cluster.mesh) : &cluster.chips.at(chip);
  standin::Compile(cluster.programs.back().get(), device, false);
}

void standin_sub_device(uint64_t bytes_per_bank) {
  standin::List* l1 = &cluster.pools.at(standin::kL1).list;
  if (bytes_per_bank == 0) {
    standin::ListReset(l1);
    standin::SubDevicesDestroy(&cluster.sub_devices);
  } else {
    standin::SubDevicesCreate(&cluster.sub_devices, {}, bytes_per_bank, &cluster.mesh);
    standin::ListShrink(l1, bytes_per_bank, true);
  }
}
