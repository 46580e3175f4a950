// Hooks for the circular and dataflow buffers that programs lay out in L1, outside the allocator.
#include "tracker/hooks/programs.h"

#include <unordered_map>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/failures.h"
#include "tracker/hooks/launches.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"
#include "tracker/hooks/workloads.h"

namespace ttmem::tracker {
namespace {

using Kind = ledger::ProgramBufferKind;

// Of the program that this thread is laying out.
constinit thread_local Layout* layout = nullptr;

std::unordered_map<const void*, Program>& Programs() {
  static auto* const programs = new std::unordered_map<const void*, Program>;
  return *programs;
}

void Unload(const Program::Kernel& kernel) {
  ledger::Writer* writer = ledger::Writer::Existing();
  if (writer == kernel.writer) writer->UnloadKernel(kernel.id);
}

// The runtime calls these at many launches, but places buffers only when the layout has changed.
template <typename Place>
void LayOut(const void* object, Kind kind, Place place) {
  Layout placed;
  {
    const Scoped collecting(layout, &placed);
    place();
  }
  if (placed.empty() || !Tracking()) return;
  Quietly([&] {
    const auto lock = LockRegistry();
    Program& program = ProgramOf(object);
    program.buffers[static_cast<size_t>(kind)] = placed;
    ForgetPlan(program.workload);
  });
}

// A program of a workload is reported with the others, when that is enqueued.
[[gnu::cold, gnu::noinline]] void NoteChecked(const void* object, const void* device) noexcept {
  if (!Tracking()) return;
  Quietly([&] {
    auto lock = LockRegistry();
    Program& program = ProgramOf(object);
    if (!std::exchange(program.checked, true)) ForgetPlan(program.workload);
    const Layout whole = program.Whole();
    if (program.workload != nullptr || doing.launching || whole.empty()) return;
    lock.unlock();
    RecordLoneLaunch(whole, device);
  });
}

void RecordRefusal(const void* program, const void* device, Kind kind, const std::string& text) {
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  ledger::FailureFigures figures{.program_kind = kind};
  {
    const auto lock = LockRegistry();
    if (const auto group = FindGroup(device)) figures.pool = group->Pool(*writer, ledger::PoolKind::kL1);
    figures.program_base = ProgramOf(program).Whole().base;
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
  NoteChecked(program, device);
}

}  // namespace

void Layout::Add(uint64_t from, uint64_t to) {
  base = empty() ? from : std::min(base, from);
  end = std::max(end, to);
}

void Layout::Add(const CoreRange& range) {
  if (range.last_x >= kSide || range.last_y >= kSide) cores_known = false;
  for (size_t y = range.y; cores_known && y <= range.last_y; ++y) {
    for (size_t x = range.x; x <= range.last_x; ++x) cores[y * kSide + x] = true;
  }
}

Layout Program::Whole() const {
  Layout whole;
  for (const Layout& part : buffers) {
    if (part.empty()) continue;
    whole.Add(part.base, part.end);
    whole.cores |= part.cores;
    whole.cores_known = whole.cores_known && part.cores_known;
  }
  return whole;
}

Program& ProgramOf(const void* object) { return Programs()[object]; }

void ForgetPrograms(const Group& group) {
  ForgetPlans(group);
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
  if (!layout || global) return;  // A global one is a view of an L1 buffer.
  layout->Add(address, address + bytes);
  auto* const ranges = Real<const std::vector<CoreRange>&(const void*)>(Symbol::kCoreRanges);
  if (ranges == nullptr) layout->cores_known = false;
  for (const CoreRange& range : ranges ? ranges(cores) : std::span<const CoreRange>()) layout->Add(range);
}

// The region's first member is its cores.
TTMEM_HOOK(PlaceDataflow, void, (CoreRange * region, uint64_t address, uint64_t bytes, uint64_t base)) {
  TTMEM_REAL(PlaceDataflow)(region, address, bytes, base);
  if (!layout) return;
  layout->Add(address, address + bytes);
  layout->Add(*region);
}

TTMEM_HOOK(CheckCircular, void, (void* program, const void* device)) {
  Check(TTMEM_REAL(CheckCircular), program, device, Kind::kCircular);
}

TTMEM_HOOK(CheckDataflow, void, (void* program, const void* device)) {
  Check(TTMEM_REAL(CheckDataflow), program, device, Kind::kDataflow);
}

// From 0.78 this runs at each launch, and may skip the two checks for a cached program.
TTMEM_HOT_HOOK(Prepare, void, (void* program, void* device, bool slow_dispatch)) {
  Doing& now = doing;
  if (now.launching || IsAwaited(device)) return TTMEM_REAL(Prepare)(program, device, slow_dispatch);
  {
    const Scoped outer(now.launching, true);
    TTMEM_REAL(Prepare)(program, device, slow_dispatch);
  }
  NoteChecked(program, device);
}

TTMEM_HOOK(ProgramDestroy, void, (void* program)) {
  TTMEM_REAL(ProgramDestroy)(program);
  if (!Tracking()) return;
  const auto lock = LockRegistry();
  const auto record = Programs().extract(program);
  if (!record) return;
  ForgetWorkload(record.mapped().workload, program);
  for (const Program::Kernel& kernel : record.mapped().kernels) Unload(kernel);
}

}  // namespace ttmem::tracker
