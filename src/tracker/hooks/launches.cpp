#include "tracker/hooks/launches.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/hooks/calls.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"
#include "tracker/hooks/uses.h"

namespace ttmem::tracker {
namespace {

using Coordinates = std::vector<uint32_t>;
using Sizes = std::span<const uint32_t>;

// A program, and the corners of the part of the mesh that runs it. They are empty if unknown.
struct Member {
  const void* program;
  Coordinates first, last;
};

struct Plan {
  const void* mesh = nullptr;  // Null if it has to be worked out.
  const ledger::Writer* writer = nullptr;
  const Group* group = nullptr;
  TensorPools pools;
  uint64_t number = 0;                            // Of its workload.
  std::vector<ledger::LaunchedProgram> programs;  // Those with equal buffers are one.
};

struct Workload {
  Plan plan;
  std::vector<Member> members;
  uint64_t number = 0;  // Unlike its address, it is never reused.
};

std::unordered_map<const void*, Workload>& Workloads() {  // Needs the lock.
  static auto* const workloads = new std::unordered_map<const void*, Workload>;
  return *workloads;
}

// A MeshWorkload and a Program begin with the pointer to what the other hooks know them by, and a queue has
// its mesh after its table of functions. These words are only ever looked up, never followed.
const void* Word(const void* object, size_t index) { return static_cast<const void* const*>(object)[index]; }

Coordinates Corner(Symbol which, const void* range) {
  auto* const corner = Real<const void*(const void*)>(which);
  auto* const coordinates = Real<Sizes(const void*)>(Symbol::kCoordinates);
  if (corner == nullptr || coordinates == nullptr) return {};
  const Sizes sizes = coordinates(corner(range));
  return {sizes.begin(), sizes.end()};
}

// The runtime's ids of a mesh's chips, row by row. A mesh can be reshaped, so this is asked each time.
struct Grid {
  explicit Grid(const void* mesh) {
    auto* const shape_of = Real<const void*(const void*)>(Symbol::kMeshShape);
    auto* const ids_of = Real<std::vector<int>(const void*)>(Symbol::kChipsInOrder);
    if (shape_of == nullptr || ids_of == nullptr || !Has<Feature::kShapes>()) return;
    shape = Real<Sizes(const void*)>(Symbol::kShapeView)(shape_of(mesh));
    ids = CopyResult(RuntimeDelete(), [&] { return ids_of(mesh); });
    size_t size = 1;
    for (const uint32_t side : shape) size *= side;
    if (size != ids.size()) ids.clear();  // Some are on other hosts.
  }

  // True if that is unknown.
  bool Runs(const Member& member, const ledger::Chip& chip) const {
    size_t place =
        std::ranges::find(ids, static_cast<int>(chip.logical_id.value_or(chip.number))) - ids.begin();
    if (place == ids.size() || member.first.size() != shape.size() || member.last.size() != shape.size())
      return true;
    for (size_t axis = shape.size(); axis-- > 0; place /= shape[axis]) {
      const uint32_t at = place % shape[axis], first = member.first[axis], last = member.last[axis];
      if (first <= last ? at < first || at > last : at < first && at > last) return false;  // It may wrap.
    }
    return true;
  }

  Sizes shape;
  std::vector<int> ids;
};

Plan PlanFor(ledger::Writer& writer, Group& group) {
  group.Id(writer);
  using enum ledger::PoolKind;
  TensorPools pools{group.Pool(writer, kDram), group.Pool(writer, kL1), group.Pool(writer, kL1Small)};
  if (const auto small = writer.Shape(pools.l1_small); small && small->capacity_per_bank > 0)
    pools.l1_small_base = small->base;
  return {.writer = &writer, .group = &group, .pools = pools};
}

// False if the launch cannot be understood.
[[gnu::cold, gnu::noinline]] bool MakePlan(ledger::Writer& writer, const void* object, const void* mesh) {
  std::unique_lock lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(mesh);
  if (!group) return false;
  lock.unlock();
  const Grid grid(mesh);
  lock.lock();
  const auto found = Workloads().find(object);
  if (found == Workloads().end()) return false;
  std::map<std::tuple<uint64_t, uint64_t, uint32_t>, std::vector<ledger::ChipNumber>, std::greater<>> alike;
  for (const Member& member : found->second.members) {
    const Program& program = ProgramOf(member.program);
    if (!program.checked) continue;
    const Layout layout = program.Whole();
    std::vector<ledger::ChipNumber>& chips = alike[{layout.end, layout.base, layout.core_count()}];
    for (const ledger::Chip& chip : group->chips()) {
      if (grid.Runs(member, chip)) chips.push_back(chip.number);
    }
  }
  Plan plan = PlanFor(writer, *group);
  plan.mesh = mesh;
  plan.number = found->second.number;
  for (auto& [layout, chips] : alike) {
    const auto [end, base, cores] = layout;
    std::ranges::sort(chips);
    chips.erase(std::unique(chips.begin(), chips.end()), chips.end());
    plan.programs.push_back({writer.InternChipSet(group->Id(writer), chips), cores, base, end});
  }
  found->second.plan = std::move(plan);
  return !alike.empty();
}

// Needs the lock.
void Record(ledger::Writer& writer, const Plan& plan, ledger::FactsId facts) {
  const ledger::LaunchedProgram& largest = plan.programs.front();
  ledger::LaunchInfo launch{facts,         plan.pools.dram,
                            plan.pools.l1, plan.group->CeilingAbove(largest.end),
                            plan.programs, plan.number};
  if (RecordingUses()) launch.inputs = TakeOperands(plan.mesh, plan.pools);
  const ledger::Launched launched = writer.Launch(launch);
  Call::OfThisThread().NoteLaunch(launched.op);
  if (Capturing()) [[unlikely]] {
    NoteCapturedLaunch(*plan.group, facts, largest, launched);
  }
}

// False if it has no plan for this mesh.
bool RecordAsPlanned(ledger::Writer& writer, const void* workload, const void* mesh, ledger::FactsId facts) {
  const auto lock = LockRegistry();
  const auto found = Workloads().find(workload);
  if (found == Workloads().end()) return false;
  const Plan& plan = found->second.plan;
  if (plan.mesh != mesh || plan.writer != &writer || plan.programs.empty()) return false;
  Record(writer, plan, facts);
  return true;
}

void RecordLaunch(const void* workload, const void* mesh, uintptr_t op_mark) {
  ledger::Writer* const writer = Ledger();
  if (!writer) return;
  const ledger::FactsId facts =
      CaptureFacts(*writer, Call::OfThisThread().PlaceNow(*writer), {.op_mark = op_mark});
  if (RecordAsPlanned(*writer, workload, mesh, facts)) [[likely]] {
    return;
  }
  if (!MakePlan(*writer, workload, mesh) || !RecordAsPlanned(*writer, workload, mesh, facts)) {
    writer->NoteUnknownLaunch();
    if (CameLate()) return NoteOlderProgram();
    Doubt(ledger::kMissingLaunches | ledger::kMissingProgramBuffers,
          "programs are laid out past our hooks; not tracked: launches, program buffers");
  }
}

}  // namespace

void RecordLoneLaunch(const Layout& layout, const void* device) {
  ledger::Writer* const writer = Ledger();
  if (!writer) return;
  const ledger::FactsId facts = CaptureFacts(*writer, Call::OfThisThread().PlaceNow(*writer), {});
  const auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(device);
  if (!group) return;
  Plan plan = PlanFor(*writer, *group);
  plan.programs = {{writer->InternChipSet(group->Id(*writer), group->numbers()), layout.core_count(),
                    layout.base, layout.end}};
  Record(*writer, plan, facts);
}

void ForgetPlan(const void* workload) {
  if (const auto found = Workloads().find(workload); found != Workloads().end()) found->second.plan = {};
}

void ForgetPlans(const Group& group) {
  for (auto& [object, workload] : Workloads()) {
    if (workload.plan.group == &group) workload.plan = {};
  }
}

void ForgetWorkload(const void* workload, const void* program) {
  const auto found = Workloads().find(workload);
  if (found == Workloads().end()) return;
  found->second.plan = {};
  std::erase_if(found->second.members, [&](const Member& member) { return member.program == program; });
  if (found->second.members.empty()) Workloads().erase(found);
}

TTMEM_HOOK(AddProgram, void, (void* workload, const void* range, void* program)) {
  const void* const inner = Word(program, 0);
  TTMEM_REAL(AddProgram)(workload, range, program);
  if (!Tracking()) return;
  Quietly([&] {
    Member member{inner, Corner(Symbol::kRangeStart, range), Corner(Symbol::kRangeEnd, range)};
    const auto lock = LockRegistry();
    ForgetWorkload(std::exchange(ProgramOf(inner).workload, workload), inner);
    Workload& record = Workloads()[workload];
    static uint64_t workloads = 0;
    if (record.number == 0) record.number = ++workloads;
    record.plan = {};
    record.members.push_back(std::move(member));
  });
}

// A launch counts once the runtime has taken it, so a refused one raises no peak.
TTMEM_HOT_HOOK(Enqueue, void, (void* queue, void* workload, bool blocking)) {
  const auto op_mark = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  {
    Doing& now = doing;
    const Scoped op(now.op_mark, op_mark);
    const Scoped launching(now.launching, true);
    TTMEM_REAL(Enqueue)(queue, workload, blocking);
  }
  if (Tracking()) Quietly([&] { RecordLaunch(Word(workload, 0), Word(queue, 1), op_mark); });
}

}  // namespace ttmem::tracker
