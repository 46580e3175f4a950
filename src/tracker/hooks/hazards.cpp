// Nothing here follows frees, so they cost what they always do. A buffer that has been remembered is looked
// up in the ledger when it would matter, and is forgotten then if it has gone.
#include "tracker/hooks/hazards.h"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/traced_launches.h"
#include "tracker/range_map.h"

namespace ttmem::tracker {
namespace {

using ledger::PoolKind;
using ledger::Written;

// L1_SMALL has addresses in L1, and the trace region in DRAM.
bool InDram(PoolKind kind) { return kind == PoolKind::kDram || kind == PoolKind::kTrace; }

// A buffer that was allocated since the oldest trace began.
struct Young {
  uint64_t serial;
  ledger::Buffer buffer;
  const Group* group;  // Good for as long as the buffer lives.
  std::thread::id thread;
  PoolKind kind;
};

struct Trace {
  ledger::TraceId id = 0;
  ledger::Capture capture;
  uint64_t checked = 0;           // The serial of the last young buffer that has been held against it.
  std::optional<uint64_t> ended;  // The last serial during its capture.
  // Those that began it or launched in it. What other threads allocate meanwhile is no part of it.
  std::set<std::thread::id> threads;
  std::vector<std::pair<std::thread::id, Written>> drafts;
  std::array<RangeMap<Written>, 2> written;  // By InDram().
  TracedLaunches launches;

  bool Made(const Young& young) const { return young.serial <= *ended && threads.contains(young.thread); }
};

struct Placed {
  uint64_t begin, end, generation;
};

struct Watch {
  ledger::Writer* writer = nullptr;
  std::vector<std::shared_ptr<Group>> meshes;
  std::multimap<const Group*, const Group*> neighbours;  // Meshes that share a chip.
  std::map<ledger::PoolId, RangeMap<Placed>> placed;     // Of pools that have met a neighbour's buffers.
  std::map<std::pair<const Group*, uint32_t>, Trace> traces;
  std::vector<Young> young;  // By serial.
  uint64_t serial = 0;
  size_t sweep_at = 0;
};

// A forked child starts afresh, since its parent's ids mean nothing in its ledger.
Watch& State() {
  static auto* const watch = new Watch;
  if (ledger::Writer* const writer = ledger::Writer::Existing(); watch->writer != writer) {
    *watch = {
        .writer = writer, .meshes = std::move(watch->meshes), .neighbours = std::move(watch->neighbours)};
  }
  return *watch;
}

void Announce(Watch& watch) {
  if (watch.traces.empty()) watch.young = {};
  internal::watching = !watch.traces.empty() || !watch.neighbours.empty();
  internal::capturing =
      std::ranges::any_of(watch.traces, [](const auto& each) { return !each.second.ended; });
}

bool ShareAChip(const Group& a, const Group& b) {
  return &a == &b || std::ranges::find_first_of(a.numbers(), b.numbers()) != a.numbers().end();
}

std::optional<ledger::Buffer> IfLive(const Watch& watch, ledger::PoolId pool, uint64_t address,
                                     uint64_t generation) {
  const std::optional<ledger::Buffer> buffer = watch.writer->Find(pool, address);
  return buffer && buffer->generation == generation ? buffer : std::nullopt;
}

// Drops those after `serial` that have been freed, and returns the rest of them.
std::span<const Young> LiveSince(Watch& watch, uint64_t serial) {
  std::vector<Young>& all = watch.young;
  if (all.empty() || all.back().serial <= serial) return {};
  const auto first = std::ranges::upper_bound(all, serial, {}, &Young::serial) - all.begin();
  const auto is_gone = [&](const Young& young) {
    return !IfLive(watch, young.buffer.pool, young.buffer.address, young.buffer.generation);
  };
  all.erase(std::remove_if(all.begin() + first, all.end(), is_gone), all.end());
  return std::span(all).subspan(first);
}

template <typename Visit>
void ForEachCapture(Watch& watch, const Group* group, Visit visit) {
  if (group == nullptr || !Capturing()) return;
  for (auto& [key, trace] : watch.traces) {
    if (!trace.ended && key.first == &group->mesh()) visit(trace);
  }
}

uint64_t EndOf(const ledger::Buffer& buffer) { return buffer.address + buffer.bytes_per_bank; }

Placed PlaceOf(const ledger::Buffer& buffer) { return {buffer.address, EndOf(buffer), buffer.generation}; }

RangeMap<Placed>& PlacedIn(Watch& watch, ledger::PoolId pool) {
  const auto [entry, fresh] = watch.placed.try_emplace(pool);
  if (fresh) {
    for (const ledger::Buffer& buffer : watch.writer->Buffers(pool)) entry->second.Paint(PlaceOf(buffer));
  }
  return entry->second;
}

void FindOverlap(Watch& watch, const ledger::Buffer& buffer, ledger::PoolId other_pool) {
  if (watch.writer->Used(other_pool) == 0) return;
  RangeMap<Placed>& others = PlacedIn(watch, other_pool);
  while (const Placed* const place = others.Find(buffer.address, EndOf(buffer))) {
    if (const auto other = IfLive(watch, other_pool, place->begin, place->generation)) {
      return watch.writer->RecordHazard({.buffer = buffer,
                                         .begin = std::max(buffer.address, other->address),
                                         .end = std::min(EndOf(buffer), EndOf(*other)),
                                         .other_facts = other->facts,
                                         .other_pool = other_pool,
                                         .type = ledger::HazardType::kMeshOverlap});
    }
    others.Erase(*place);
  }
}

void Remember(Watch& watch, const FreeList& list, const ledger::Buffer& buffer) {
  constexpr size_t kLeastSweep = 256;
  if (watch.young.size() >= watch.sweep_at)
    watch.sweep_at = std::max(kLeastSweep, 2 * LiveSince(watch, 0).size());
  watch.young.push_back(
      {++watch.serial, buffer, list.group.get(), std::this_thread::get_id(), list.shape.kind});
}

template <typename Work>
void WithWatch(Work work) noexcept {
  bool done = false;
  Quietly([&] {
    const auto lock = LockRegistry();
    work(State());
    done = true;
  });
  if (!done) Doubt(ledger::kMissingTraces, "hazards may have been missed");
}

}  // namespace

void WatchAllocation(const FreeList& list, uint64_t address) noexcept {
  const Doing& now = doing;
  WithWatch([&](Watch& watch) {
    const std::optional<ledger::Buffer> buffer = list.writer->Find(list.pool, address);
    if (!buffer) return;
    ForEachCapture(watch, list.group.get(), [&](Trace& trace) {
      if (now.role != ledger::Role::kTrace) {
        trace.drafts.push_back(
            {std::this_thread::get_id(), {address, EndOf(*buffer), buffer->facts, list.shape.kind}});
      } else if (trace.threads.contains(std::this_thread::get_id())) {
        trace.capture.bytes_per_bank = buffer->bytes_per_bank;
      }
    });
    if (const auto own = watch.placed.find(list.pool); own != watch.placed.end())
      own->second.Paint(PlaceOf(*buffer));
    if (now.corruptible != 0) return;
    if (!watch.traces.empty()) Remember(watch, list, *buffer);
    for (auto [next, end] = watch.neighbours.equal_range(list.group.get()); next != end; ++next)
      FindOverlap(watch, *buffer, next->second->Pool(*watch.writer, list.shape.kind));
  });
}

void AcceptCorruption(bool in_dram, uint64_t address) noexcept {
  WithWatch([&](Watch& watch) {
    const auto found = std::find_if(watch.young.rbegin(), watch.young.rend(), [&](const Young& young) {
      return InDram(young.kind) == in_dram && young.buffer.address == address;
    });
    if (found != watch.young.rend()) watch.young.erase(std::next(found).base());
  });
}

void NoteCapturedLaunch(const Group& mesh, ledger::FactsId facts, const ledger::LaunchedProgram& program,
                        ledger::Launched launched) {
  ForEachCapture(State(), &mesh, [&](Trace& trace) {
    trace.threads.insert(std::this_thread::get_id());
    ++trace.capture.launches;
    trace.launches.Add(program, launched);
    if (program.end != 0)
      trace.drafts.push_back(
          {std::this_thread::get_id(), {program.base, program.end, facts, PoolKind::kL1, 1}});
  });
}

void WatchMesh(const std::shared_ptr<Group>& mesh) {
  Watch& watch = State();
  for (const std::shared_ptr<Group>& other : watch.meshes) {
    if (ShareAChip(*mesh, *other))
      watch.neighbours.insert({{mesh.get(), other.get()}, {other.get(), mesh.get()}});
  }
  watch.meshes.push_back(mesh);
  Announce(watch);
}

void ForgetMesh(const Group& mesh) {
  Watch& watch = State();
  std::erase_if(watch.neighbours,
                [&](const auto& pair) { return pair.first == &mesh || pair.second == &mesh; });
  std::erase_if(watch.traces, [&](const auto& entry) { return entry.first.first == &mesh; });
  std::erase_if(watch.meshes, [&](const auto& each) { return each.get() == &mesh; });
  watch.placed.clear();
  Announce(watch);
}

void BeginCapture(const TraceCall& call) {
  Watch& watch = State();
  watch.traces[{&call.mesh, call.number}] = {
      .id = call.writer.BeginTrace(call.mesh.Id(call.writer), call.number, call.facts),
      .checked = watch.serial,
      .threads = {std::this_thread::get_id()}};
  Announce(watch);
}

ledger::TraceId EndCapture(const TraceCall& call, ledger::TraceState state, uint64_t counted_bytes) {
  Watch& watch = State();
  const auto found = watch.traces.find({&call.mesh, call.number});
  if (found == watch.traces.end() && CameLate()) NoteFromBefore(ledger::kMissingTraces);
  if (found == watch.traces.end() || found->second.ended) return 0;
  Trace& trace = found->second;
  trace.ended = watch.serial;
  trace.capture.counted_bytes = counted_bytes;
  for (const auto& [thread, range] : std::exchange(trace.drafts, {})) {
    if (trace.threads.contains(thread)) trace.written[InDram(range.kind)].Paint(range);
  }
  std::vector<Written> ranges;
  for (const RangeMap<Written>& memory : trace.written)
    memory.ForEach([&](const Written& range) { ranges.push_back(range); });
  call.writer.EndTrace(trace.id, state, trace.capture, ranges, trace.launches.Ops(trace.id), call.facts);
  Announce(watch);
  return trace.id;
}

// Each buffer is held against each trace once, so a replay costs nothing for those that were there before.
void ReplayTrace(const TraceCall& call) {
  Watch& watch = State();
  const auto found = watch.traces.find({&call.mesh, call.number});
  if (found == watch.traces.end() && CameLate()) NoteFromBefore(ledger::kMissingTraces);
  if (found == watch.traces.end() || !found->second.ended) return;
  Trace& trace = found->second;
  for (const Young& young : LiveSince(watch, std::exchange(trace.checked, watch.serial))) {
    const ledger::Buffer& buffer = young.buffer;
    if (trace.Made(young) || !ShareAChip(*young.group, call.mesh)) continue;
    if (young.kind == PoolKind::kL1) trace.launches.AddStranger(buffer);
    const Written* const range = trace.written[InDram(young.kind)].Find(buffer.address, EndOf(buffer));
    if (range == nullptr) continue;
    call.writer.RecordHazard({.buffer = buffer,
                              .begin = std::max(buffer.address, range->begin),
                              .end = std::min(EndOf(buffer), range->end),
                              .other_facts = range->facts,
                              .trace = trace.id,
                              .by_program = range->by_program});
  }
  call.writer.ReplayTrace(trace.id, call.facts, trace.launches.Replay(call.writer));
}

void ReleaseTrace(const TraceCall& call) {
  Watch& watch = State();
  if (const auto entry = watch.traces.extract({&call.mesh, call.number}))
    call.writer.ReleaseTrace(entry.mapped().id, call.facts);
  Announce(watch);
}

}  // namespace ttmem::tracker
