// The words that the ledger's writer and reader share. Their numbers are stored: see
// docs/internals/ledger.md.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace ttmem::ledger {

// A ledger's file name is this prefix and random hex digits.
inline constexpr std::string_view kFilePrefix = "ttmem.";
inline constexpr const char* kDefaultFolder = "/dev/shm";  // Unless TTMEM_DIR names another.

// Ids mean something in one ledger only and are never reused. 0 is "none": the writer returns it when there
// is no room, and accepts it everywhere. All but StringId count up from 1.
using StringId = uint32_t;
using FactsId = uint32_t;  // All that describes a buffer: the top of a chain of nodes.
using GroupId = uint32_t;  // A device or a mesh: the chips that its pools and programs span.
using PoolId = uint32_t;
using KernelId = uint32_t;
using TraceId = uint32_t;    // Not the runtime's number for it.
using ChipSetId = uint32_t;  // The chips of a group that run one program.
using OpId = uint32_t;

// The process's own number for a chip, chosen by the writer's caller. 0 is a chip like any other.
using ChipNumber = uint32_t;

inline constexpr uint32_t kShards = 16;

enum class PoolKind : uint8_t { kDram, kL1, kL1Small, kTrace };
inline constexpr size_t kPoolKinds = 4;
enum class ProgramBufferKind : uint8_t { kCircular, kDataflow };
enum class KernelType : uint8_t { kApplication, kDispatch, kFabric };
enum class Role : uint8_t { kUnknown, kTensor, kTemporary, kProgramCache, kTrace, kOther };
enum class FailureClass : uint8_t {
  kOther,
  kOutOfMemory,
  kL1Clash,
  kProgramTooLarge,
  kTraceRegion,
  kTraceOverlap,
  kKernelConfig,
  kL1Refused,  // By an op's own check.
};
inline constexpr FailureClass kLastFailureClass = FailureClass::kL1Refused;

// A chain has a stack's frames at the bottom, outermost first. On top of them lies at most one node of each
// other kind, in any order. A new fact is a new kind, at the end.
enum class NodeKind : uint8_t {
  kPython,
  kNative,
  kScope,
  kLabel,
  kTopDown,
  kRole,
  kOp,
  kModule,  // Its text numbers every instance: "Llama[0]/Layer[3]".
  kTensor,  // Its text is the shape, and then the padded one if that is known: "1,2/32,32".
  kPlacement,
};
inline constexpr NodeKind kLastNodeKind = NodeKind::kPlacement;
constexpr bool IsFrame(NodeKind kind) { return kind <= NodeKind::kNative; }

// The number of a kTensor node. The first three are 1 more than ttnn's numbers, and 0 if unknown.
struct TensorTraits {
  uint8_t dtype = 0, layout = 0, memory_layout = 0;
  uint8_t unused = 0;
  uint32_t cores = 0;  // Of a sharded tensor.
};
enum class Placement : uint8_t { kUnknown, kReplicated, kSharded };

// How a Python frame's source looked, by which a reader can tell whether a file still holds that source.
struct Witness {
  Nanos seen_unix = 0;      // When the frame was first seen. 0 if there is no witness.
  uint32_t first_line = 0;  // Of its function, or of that function's first decorator.
  // The running expression ends in this line, and its columns count bytes of UTF-8. All 0 if unknown.
  uint32_t end_line = 0;
  uint16_t column = 0;
  uint16_t end_column = 0;
  StringId folder = 0;  // The working folder then, if the file's name is relative.
};

// What the tracker could not hook in this process, so that a reader shows it as unknown rather than as zero.
enum Missing : uint32_t {
  kMissingBuffers = 1U << 0,
  kMissingProgramBuffers = 1U << 1,
  kMissingKernels = 1U << 2,
  kMissingFailures = 1U << 3,
  kMissingRequestedBytes = 1U << 4,
  kMissingPythonSites = 1U << 5,
  kMissingChipIdentity = 1U << 6,
  kMissingTraces = 1U << 7,
  kMissingLaunches = 1U << 12,
  kMissingKernelSizes = 1U << 13,  // A stand-in compiled them.
  kMissingUses = 1U << 14,         // They cannot be seen, or were not asked for.
  kMissingStart = 1U << 15,        // The tracker came when the job was running.
};

// Also a flag of Missing: memory of this kind may be missing from the figures, or wrong.
constexpr uint32_t Uncounted(PoolKind kind) { return 1U << (8 + static_cast<uint32_t>(kind)); }
inline constexpr uint32_t kAllUncounted = ((1U << kPoolKinds) - 1) * Uncounted(PoolKind::kDram);

struct Chip {
  ChipNumber number = 0;
  std::optional<uint64_t> unique_id;  // UMD's.
  std::optional<uint32_t> device;     // N of /dev/tenstorrent/N.
  std::optional<ChipNumber> gateway;  // The chip through which a remote one is reached.
  bool remote = false;
  bool mock = false;
  std::string arch;  // The three texts are empty if unknown.
  std::string board;
  std::string pci_address;
  bool simulated = false;  // It is `mock` too.
  // The runtime's number for it, if that is not `number`: two runtimes in one process both count from 0.
  std::optional<uint32_t> logical_id;
  bool operator==(const Chip&) const = default;
};

struct PoolShape {
  GroupId group = 0;
  PoolKind kind = PoolKind::kDram;
  // Its "addresses" are mere ids, as the client API's are: there are no holes to speak of.
  bool opaque = false;
  uint32_t banks = 1;
  uint32_t alignment = 1;
  uint64_t base = 0;  // The lowest address. Addresses are absolute.
  std::optional<uint64_t> capacity_per_bank;
};

struct Buffer {
  uint32_t shard() const { return generation % kShards; }
  // How many events its shard had before its kAllocate.
  uint64_t position() const { return generation / kShards - 1; }

  uint64_t generation = 0;  // Tells apart the buffers that have had one address. Never 0.
  uint64_t address = 0;
  uint64_t bytes_per_bank = 0;
  uint64_t requested_bytes = 0;  // Over all banks of a chip; 0 if unknown.
  Nanos time = 0;
  PoolId pool = 0;
  FactsId facts = 0;
  StringId label = 0;  // Only in version 1, whose facts have no labels.
};

// What one program laid out on each core that it uses: [base, base + bytes).
struct ProgramExtent {
  uint64_t base = 0;
  uint64_t bytes = 0;
  Nanos time = 0;  // Set by the writer; 0 if there has been no program.
  FactsId facts = 0;
  ProgramBufferKind kind = ProgramBufferKind::kCircular;
};

// How close one launch's program buffers came to the lowest live L1 buffer, or to the top of the pool.
struct Margin {
  static constexpr int64_t kNone = INT64_MAX;
  int64_t bytes = kNone;  // Below 0 only at a replay, which the runtime does not check.
  uint64_t base = 0, end = 0;
  Nanos time = 0;
  Buffer against;  // All 0 if it was the top.
  FactsId facts = 0;
  PoolId pool = 0;
  uint32_t replayed = 0, unused = 0;
};

// The programs that have run on some chips of a group.
struct ChipSet {
  GroupId group = 0;
  StringId chips = 0;
  uint32_t latest_cores = 0, highest_cores = 0;  // 0 if unknown.
  ProgramExtent latest, highest;
  Margin least;
};

// The launches with the same facts in one group. Each figure is the highest, but for the margin.
struct Op {
  FactsId facts = 0;
  PoolId l1 = 0;
  ChipSetId chips = 0;  // These three are of its largest program.
  uint32_t cores = 0;
  uint64_t program_bytes = 0;
  uint64_t launches = 0;
  OpId next = 0;  // For the writer alone: the one that was launched after it the last time.
  uint32_t unused = 0;
  // Per bank, of DRAM and L1: all that was live at a launch, and how much of it never left its call.
  std::array<uint64_t, 2> used{}, temporaries{};
  Margin least;
};

// Each replay of the trace launches the op this many times.
struct TracedOp {
  TraceId trace = 0;
  OpId op = 0;
  uint64_t launches = 0;
};

enum class Access : uint8_t { kInput, kToHost, kFromHost, kExpose, kCollect };

// Names the live buffer that an op or a copy uses.
struct Operand {
  PoolId pool = 0;
  uint64_t address = 0;
};

// The buffers with the same facts that were live in a pool at the peak of a window.
struct MeasuredShare {
  PoolId pool = 0;
  FactsId facts = 0;
  uint64_t count = 0, bytes_per_bank = 0;
};

// The figures of a failure that its reporter knows.
struct FailureFigures {
  FailureClass error = FailureClass::kOther;
  PoolId pool = 0;  // Its live buffers are copied. For the two program errors, the group's L1 pool.
  FactsId facts = 0;
  uint64_t requested_bytes = 0;  // Each of these five is 0 if it is unknown or does not apply.
  uint64_t requested_bytes_per_bank = 0;
  uint64_t limit = 0;  // The floor given to the allocator, or the address or size that the request ran into.
  uint64_t program_base = 0;
  uint64_t program_end = 0;
  ProgramBufferKind program_kind = ProgramBufferKind::kCircular;
  TraceId trace = 0;  // The one whose capture was ending. Since version 2.
};

enum class TraceState : uint8_t { kCapturing, kReady, kReleased, kFailed };

// Addresses that each replay of a trace writes to, on every bank.
struct Written {
  uint64_t begin = 0, end = 0;
  FactsId facts = 0;  // Of the buffer, or of the launch of the program, that had them last in the capture.
  PoolKind kind = PoolKind::kDram;
  uint8_t by_program = 0;
  uint16_t unused = 0;
};

// What is known when a capture ends.
struct Capture {
  uint64_t bytes_per_bank = 0;  // Of the buffer that stores it; 0 if it got none.
  uint64_t counted_bytes = 0;   // Its size as the runtime holds it against trace_region_size.
  uint64_t launches = 0;
};

struct Trace {
  uint32_t number = 0;  // The runtime's.
  GroupId group = 0;
  FactsId facts = 0;
  uint32_t state = 0;  // A TraceState, stored after what it tells of.
  Capture capture;
  uint64_t replays = 0;
  Nanos began = 0, ended = 0, released = 0;
  uint32_t first_written = 0, written_count = 0;  // Its place in the array of all traces' Written.
};

enum class HazardType : uint8_t { kTraceOverwrite, kMeshOverlap };

// A buffer whose addresses have a second owner. Those with the same pools and facts are one record.
struct Hazard {
  Buffer buffer;  // The first of them, as is the overlap.
  uint64_t begin = 0, end = 0;
  uint64_t count = 1;
  Nanos first_time = 0, time = 0;
  FactsId other_facts = 0;
  PoolId other_pool = 0;  // Of a mesh overlap.
  TraceId trace = 0;      // Of an overwrite.
  HazardType type = HazardType::kTraceOverwrite;
  uint8_t by_program = 0;
  uint16_t unused = 0;
};

enum class EventKind : uint8_t {
  kAllocate = 1,
  kFree,
  kLabel,  // Only in version 1, for the table's copy: Reader::Drain() leaves them out.
  kPoolOpened,
  kPoolResized,
  kPoolCleared,
  kPoolClosed,
  kKernelLoad,
  kKernelUnload,
  kProgramBuffers,  // Of the client API, and in version 1 of a first launch.
  kFailure,
  kDescribe,  // A live buffer gets other facts.
  kLaunch,
  kTraceBegin,
  kTraceEnd,
  kTraceReplay,
  kTraceRelease,
  kHazard,
  kUse,
};
inline constexpr EventKind kLastEventKind = EventKind::kUse;

// Every buffer that leaves the table has a kFree with its size and its latest facts, even when its whole pool
// goes. So adding up the first three kinds here gives the totals, with no table.
//
//   kind              id        address  bytes            requested_bytes   facts
//   kAllocate, kFree  PoolId    yes      per bank         yes               the buffer's
//   kDescribe         PoolId    yes      per bank         its former facts  its new ones
//   kPool...          PoolId    base     capacity or 0
//   kKernel...        KernelId           size                               of the load
//   kProgramBuffers   GroupId   base     per core                           yes
//   kFailure          its id             asked, per bank                    yes
//   kLaunch           PoolId    program  per core         its margin        yes
//   kLaunch           0, if its program is unknown
//   kTrace...         TraceId   number   counted bytes    its launches      of the call
//   kHazard           PoolId    yes      per bank         yes               the buffer's
//   kUse              PoolId    yes                                         of the call
struct Event {
  Nanos time = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t requested_bytes = 0;
  uint32_t id = 0;
  FactsId facts = 0;
  uint32_t slot = 0;  // The buffer's place in its shard's table.
  EventKind kind = EventKind::kAllocate;
  uint8_t detail = 0;  // A FreeCause, a ProgramBufferKind, a FailureClass, a HazardType or an Access.
  uint16_t unused = 0;
};

enum FreeCause : uint8_t {
  kFreedByJob,
  kFreedWithPool,  // The pool was cleared or closed. That event follows the frees.
  kFreedByReuse,   // Its address was allocated again, so we missed the free.
};

// All 0 in a healthy ledger.
struct Losses {
  uint64_t buffers = 0;        // Allocations left out for want of room: totals are too low.
  uint64_t records = 0;        // Chips, groups, pools and kernels, likewise.
  uint64_t details = 0;        // Strings, nodes and shares of a peak, likewise: totals are still exact.
  uint64_t failures = 0;       // Pushed out by newer ones, with their repeats.
  uint64_t unknown_frees = 0;  // Of an address that was not live, in a pool that was never cleared.
  uint64_t reused_addresses = 0;
  bool operator==(const Losses&) const = default;
};

}  // namespace ttmem::ledger
