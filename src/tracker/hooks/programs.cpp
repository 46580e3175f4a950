// Hooks for the circular and dataflow buffers that programs lay out in L1, outside the allocator.
#include "tracker/hooks/programs.h"

#include <unordered_map>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/failures.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/launches.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"
#include "tracker/hooks/workloads.h"

namespace ttmem::tracker {
namespace {

using Kind = ledger::ProgramBufferKind;

constinit thread_local AddressRange* layout = nullptr;  // Of the program that this thread is laying out.
constinit thread_local bool preparing = false;          // An outer hook will report the launch.

std::unordered_map<const void*, Program>& Programs() {
  static auto* const programs = new std::unordered_map<const void*, Program>;
  return *programs;
}

constinit LaunchCache launches;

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
    launches.Forget(program);
  });
}

void RecordInFull(const void* object, const void* device) {
  ledger::Writer* writer = Ledger();
  if (!writer) return;
  const ledger::FactsId facts = CaptureFacts(*writer);
  auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(device);
  if (!group) return;
  const Program& program = ProgramOf(object);
  const AddressRange range = Extent(program);
  const bool dataflow =
      program.buffers[static_cast<size_t>(Kind::kDataflow)].end == range.end && !range.empty();
  const ledger::ProgramExtent extent{.base = range.base,
                                     .bytes = range.end - range.base,
                                     .facts = facts,
                                     .kind = dataflow ? Kind::kDataflow : Kind::kCircular};
  launches.Add(object, {device, writer, writer->SetProgramBuffers(group->Id(*writer), extent)});
  lock.unlock();
  if (Capturing()) NoteCapturedProgram(device, extent);
}

[[gnu::cold, gnu::noinline]] void RecordRareLaunch(const void* program, const void* device) noexcept {
  if (Tracking())
    Quietly([&] { OnCallingThread(device, Errand::kRecord, [=] { RecordInFull(program, device); }); });
}

void RecordLaunch(const void* program, const void* device) noexcept {
  const std::optional<LaunchCache::Launch> last = launches.Find(program);
  if (last && last->device == device && last->writer == ledger::Writer::Existing() && !Capturing())
      [[likely]] {
    return last->report.Repeat();
  }
  RecordRareLaunch(program, device);
}

void RecordRefusal(const void* program, const void* device, Kind kind, const std::string& text) {
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  ledger::FailureFigures figures{.program_kind = kind};
  {
    const auto lock = LockRegistry();
    if (const auto group = FindGroup(device)) figures.pool = group->Pool(*writer, ledger::PoolKind::kL1);
    figures.program_base = Extent(ProgramOf(program)).base;
  }
  RecordFailure(figures, ParseRuntimeError(text));
}

// A program counts once the runtime has found that it fits, so a refused one raises no peak.
void Check(void (*check)(void*, const void*), void* program, const void* device, Kind kind) {
  try {
    check(program, device);
  } catch (const std::exception& error) {
    Quietly([&] {
      OnCallingThread(device, Errand::kFailure,
                      [=, text = std::string(error.what())] { RecordRefusal(program, device, kind, text); });
    });
    throw;
  }
  if (!preparing) RecordLaunch(program, device);
}

}  // namespace

Program& ProgramOf(const void* object) { return Programs()[object]; }

void ForgetPrograms(const Group& group) {
  launches.Clear();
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
TTMEM_HOT_HOOK(Prepare, void, (void* program, void* device, bool slow_dispatch)) {
  launches.Prefetch(program);
  const Scoped outer(preparing, true);
  TTMEM_REAL(Prepare)(program, device, slow_dispatch);
  RecordLaunch(program, device);
}

TTMEM_HOOK(ProgramDestroy, void, (void* program)) {
  TTMEM_REAL(ProgramDestroy)(program);
  if (!Tracking()) return;
  const auto lock = LockRegistry();
  launches.Forget(program);
  const auto record = Programs().extract(program);
  if (!record) return;
  for (const Program::Kernel& kernel : record.mapped().kernels) Unload(kernel);
}

}  // namespace ttmem::tracker
