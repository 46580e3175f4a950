// Hooks for the circular and dataflow buffers that programs lay out in L1, outside the allocator.
#include "tracker/hooks/programs.h"

#include <unordered_map>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/failures.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {
namespace {

using Kind = ledger::ProgramBufferKind;

constinit thread_local AddressRange* layout = nullptr;  // Of the program that this thread is laying out.
constinit thread_local bool preparing = false;          // An outer hook will report the launch.

std::unordered_map<const void*, Program>& Programs() {
  static auto* const programs = new std::unordered_map<const void*, Program>;
  return *programs;
}

// What a launch reports, kept for the next. The host's caches are cold after each op, so a launch costs as
// much as the lines that it touches: this is one. Needs the registry's lock.
struct alignas(64) Launch {
  const void* program = nullptr;
  const void* device = nullptr;
  const ledger::Writer* writer = nullptr;
  ledger::GroupId group = 0;
  ledger::ProgramExtent extent;
};
constinit std::array<Launch, 1024> launches{};

Launch& LaunchOf(const void* program) {
  return launches[(reinterpret_cast<uintptr_t>(program) * 0x9e3779b97f4a7c15 >> 32) % launches.size()];
}

void Unload(const Program::Kernel& kernel) {
  ledger::Writer* writer = ledger::Writer::Existing();
  if (writer == kernel.writer) writer->UnloadKernel(kernel.id);
}

AddressRange Extent(const Program& program) {
  AddressRange extent;
  for (const AddressRange& range : program.buffers) extent.Add(range);
  return extent.empty() ? AddressRange{0, 0} : extent;
}

// The runtime calls these at most launches, but places buffers only when the layout has changed.
template <typename Place>
void LayOut(const void* program, Kind kind, Place place) {
  AddressRange placed;
  {
    const Scoped collecting(layout, &placed);
    place();
  }
  if (placed.empty() || !Tracking()) return;
  Quietly([&] {
    const auto lock = LockRegistry();
    ProgramOf(program).buffers[static_cast<size_t>(kind)] = placed;
    LaunchOf(program) = {};
  });
}

void RecordLaunch(const void* object, const void* device) {
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  Launch& last = LaunchOf(object);
  {
    const auto lock = LockRegistry();
    if (last.program == object && last.device == device && last.writer == writer) {
      return writer->SetProgramBuffers(last.group, last.extent);
    }
  }
  const ledger::SiteId site = CaptureSite(*writer);
  const auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(device);
  if (!group) return;
  const Program& program = ProgramOf(object);
  const AddressRange extent = Extent(program);
  const bool dataflow =
      program.buffers[static_cast<size_t>(Kind::kDataflow)].end == extent.end && !extent.empty();
  last = {object,
          device,
          writer,
          group->Id(*writer),
          {.base = extent.base,
           .bytes = extent.end - extent.base,
           .site = site,
           .kind = dataflow ? Kind::kDataflow : Kind::kCircular}};
  writer->SetProgramBuffers(last.group, last.extent);
}

void RecordRefusal(const void* program, const void* device, Kind kind, const std::exception& error) {
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  ledger::FailureFacts facts{.program_kind = kind};
  {
    const auto lock = LockRegistry();
    if (const auto group = FindGroup(device)) facts.pool = group->Pool(*writer, ledger::PoolKind::kL1);
    facts.program_base = Extent(ProgramOf(program)).base;
  }
  RecordFailure(*writer, facts, error);
}

// A program counts once the runtime has found that it fits, so a refused one raises no peak.
void Check(void (*check)(void*, const void*), void* program, const void* device, Kind kind) {
  try {
    check(program, device);
  } catch (const std::exception& error) {
    Quietly([&] { RecordRefusal(program, device, kind, error); });
    throw;
  }
  if (!preparing) Quietly([&] { RecordLaunch(program, device); });
}

}  // namespace

Program& ProgramOf(const void* object) { return Programs()[object]; }

void ForgetPrograms(const Group& group) {
  launches.fill({});
  for (auto& [object, program] : Programs()) {
    std::erase_if(program.kernels, [&](const Program::Kernel& kernel) {
      if (kernel.group == &group) Unload(kernel);
      return kernel.group == &group;
    });
  }
}

TTMEM_HOOK(LayOutCircular, void, (void* program, const void* device)) {
  LayOut(program, Kind::kCircular, [&] { TTMEM_REAL(LayOutCircular)(program, device); });
}

TTMEM_HOOK(LayOutDataflow, void, (void* program, const void* device)) {
  LayOut(program, Kind::kDataflow, [&] { TTMEM_REAL(LayOutDataflow)(program, device); });
}

TTMEM_HOOK(PlaceCircular, void,
           (void* graph, const void* cores, uint64_t address, uint64_t bytes, bool global,
            const void* device)) {
  TTMEM_REAL(PlaceCircular)(graph, cores, address, bytes, global, device);
  if (layout && !global) layout->Add({address, address + bytes});  // A global one is a view of an L1 buffer.
}

TTMEM_HOOK(PlaceDataflow, void, (void* region, uint64_t address, uint64_t bytes, uint64_t base)) {
  TTMEM_REAL(PlaceDataflow)(region, address, bytes, base);
  if (layout) layout->Add({address, address + bytes});
}

TTMEM_HOOK(CheckCircular, void, (void* program, const void* device)) {
  Check(TTMEM_REAL(CheckCircular), program, device, Kind::kCircular);
}

TTMEM_HOOK(CheckDataflow, void, (void* program, const void* device)) {
  Check(TTMEM_REAL(CheckDataflow), program, device, Kind::kDataflow);
}

// From 0.78 this runs at each launch, and may skip the two checks for a cached program.
TTMEM_HOOK(Prepare, void, (void* program, void* device, bool slow_dispatch)) {
  const Scoped outer(preparing, true);
  TTMEM_REAL(Prepare)(program, device, slow_dispatch);
  Quietly([&] { RecordLaunch(program, device); });
}

TTMEM_HOOK(ProgramDestroy, void, (void* program)) {
  TTMEM_REAL(ProgramDestroy)(program);
  if (!Tracking()) return;
  const auto lock = LockRegistry();
  LaunchOf(program) = {};
  const auto record = Programs().extract(program);
  if (!record) return;
  for (const Program::Kernel& kernel : record.mapped().kernels) Unload(kernel);
}

}  // namespace ttmem::tracker
