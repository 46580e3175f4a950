// The job's side of the ledger. Link ttmem_ledger_writer.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/records.h"

namespace ttmem::ledger {

struct Frame {
  NodeKind kind = NodeKind::kPython;
  StringId file = 0;      // Native: the module's path.
  StringId function = 0;  // Native: the module's build id in hex, or 0.
  uint64_t position = 0;  // Python: the line. Native: the return address less the module's load bias.
  Witness witness;        // Python only. The first one given for a frame is kept.
};

// Bytes on one chip, over all the pools that share it. Each figure is the highest among the chips.
struct WindowUse {
  uint64_t start_bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t left_bytes = 0;  // How much more is in use than at the start; 0 if it is less.
  uint64_t kept_bytes =
      0;               // Allocated since the start and still live, but not the program cache's or a trace's.
  bool exact = false;  // Nothing of this kind can have been missed.
  uint64_t risen_bytes = 0;  // How far above its start all but the program cache came.
};

struct WindowFigures {
  const WindowUse& operator[](PoolKind kind) const { return kinds[static_cast<size_t>(kind)]; }
  std::array<WindowUse, kPoolKinds> kinds;
  std::optional<uint64_t> hazards;  // Since the start; none if one could have been missed.
  int64_t least_margin = Margin::kNone;
  bool margin_exact = false;  // No launch or L1 buffer can have been missed.
};

enum class Recorded : uint8_t {
  kYes,
  kOverAnother,  // A buffer was still live at the address, and has been freed.
  kNo,           // There was no room, or the pool is closed.
};

struct KernelInfo {
  std::string_view name;
  uint64_t bytes = 0;
  KernelType type = KernelType::kApplication;
  std::span<const ChipNumber> chips;
  FactsId facts = 0;
};

// One program of a launch, with the addresses of its buffers. Both are 0 if it has none.
struct LaunchedProgram {
  ChipSetId chips = 0;
  uint32_t cores = 0;
  uint64_t base = 0, end = 0;
};

// The lowest live L1 buffer. With no pool, there is none.
struct Ceiling {
  PoolId pool = 0;
  uint64_t address = 0;
};

struct LaunchInfo {
  FactsId facts = 0;
  PoolId dram = 0, l1 = 0;
  Ceiling ceiling;
  std::span<const LaunchedProgram> programs;  // The one that ends highest comes first.
  uint64_t workload = 0;                      // The same at each launch of one cached program. 0 if unknown.
  std::span<const Operand> inputs;
};

struct Launched {
  OpId op = 0;
  int64_t margin = Margin::kNone;
};

struct WriterState;

struct WriterOptions {
  std::string folder;
  std::string run_id;
  uint32_t ring_blocks = 448;  // Of 255 events each, shared by the shards.
};

// Any thread may call any method, but not from a signal handler. None throws, changes errno, or waits for a
// reader. What does not fit is counted in Losses, and the first such loss is explained on stderr.
class Writer {
 public:
  static constexpr int kMaxWindows = 8;
  static constexpr size_t kMaxFrames = 256;      // The innermost are kept.
  static constexpr size_t kMaxTextBytes = 4096;  // Longer strings are cut.

  // This process's ledger, made at the first call from TTMEM_DIR and TTMEM_RUN_ID, and never destroyed. Null,
  // after one warning that names the cause, if it cannot be made. Later calls cost two loads.
  //
  // A forked child gets a new ledger at a different address. The parent's is not mapped there, and its ids
  // mean nothing: keep the pointer beside whatever you cache, and start again when it differs.
  static Writer* Current() noexcept;
  // The same, but null rather than making one.
  static Writer* Existing() noexcept;

  // A ledger of its own, for tests and benchmarks. Destroying it ends it, as the death of a process would.
  static std::unique_ptr<Writer> Create(const WriterOptions& options, std::string* error = nullptr) noexcept;
  ~Writer();

  const std::string& path() const noexcept;

  // Adds to the flags of Missing, and adds a line to the notice unless it is there already. Prints nothing.
  void AddNotice(uint32_t missing, std::string_view text) noexcept;
  // The process is leaving through exit(). Events are still accepted.
  void MarkExit(std::optional<int> status = std::nullopt) noexcept;

  // Equal arguments give equal ids. A string seen lately takes no lock; a stack takes one lock and a look-up
  // for each frame, so cache its id.
  StringId Intern(std::string_view text) noexcept;
  FactsId InternStack(std::span<const Frame> innermost_first) noexcept;
  // Scopes, labels and other facts have limits of their own, so that they leave room for stacks.
  StringId InternFactText(std::string_view text) noexcept;
  // `facts` with this fact in place of any other of its kind; with none of that kind if there is no room. One
  // with neither a text nor a number is taken away.
  FactsId WithFact(FactsId facts, NodeKind kind, StringId text, uint64_t number = 0) noexcept;

  // Replaces what was known of the chip with this number, unless `chip` has nothing but the number.
  void SetChip(const Chip& chip) noexcept;
  GroupId AddGroup(std::span<const ChipNumber> chips) noexcept;

  PoolId OpenPool(const PoolShape& shape) noexcept;
  void ResizePool(PoolId pool, uint64_t base, std::optional<uint64_t> capacity_per_bank) noexcept;
  // For L1_SMALL and the trace region: the size that the job asked for, and the room that it has needed.
  void SetGivenSize(PoolId pool, uint64_t bytes) noexcept;
  void RaiseReach(PoolId pool, uint64_t bytes_per_bank) noexcept;
  void SetOpenedAt(PoolId pool, FactsId facts) noexcept;
  void MarkOverfull(PoolId pool) noexcept;  // From now on its addresses are made up.
  void ClearPool(PoolId pool) noexcept;     // Frees every buffer.
  void ClosePool(PoolId pool) noexcept;     // The same, and later events in this pool are ignored.

  // The ordinary events: one shard's lock, and no system call or heap allocation unless a table has to grow.
  Recorded Allocate(PoolId pool, uint64_t address, uint64_t bytes_per_bank, uint64_t requested_bytes,
                    FactsId facts) noexcept;
  bool Free(PoolId pool, uint64_t address) noexcept;  // False if no such buffer is live.

  std::optional<Buffer> Find(PoolId pool, uint64_t address) noexcept;
  std::vector<Buffer> Buffers(PoolId pool);  // In no order. This one may throw std::bad_alloc.
  // Changes a live buffer's facts as WithFact() does. False if no such buffer is live. A change that was made
  // lately takes no lock but the shard's.
  bool Describe(PoolId pool, uint64_t address, NodeKind kind, std::string_view text) noexcept;
  // The same for a fact that was wrong from the start, so that the buffer's share of the peak moves too.
  bool Correct(PoolId pool, uint64_t address, NodeKind kind, uint64_t number, StringId text = 0) noexcept;
  // Nothing if no such buffer is live. The text ends in a NUL and lasts as long as the writer.
  std::optional<std::string_view> Label(PoolId pool, uint64_t address) noexcept;

  // Pools are numbered from 1 to pool_count(), closed ones included. Their figures are bytes per bank.
  PoolId pool_count() const noexcept;
  std::optional<PoolShape> Shape(PoolId pool) noexcept;
  uint64_t Used(PoolId pool) const noexcept;
  uint64_t Peak(PoolId pool) const noexcept;

  // A window measures what all threads allocate from now on. Nothing if kMaxWindows are open.
  std::optional<int> OpenWindow() noexcept;
  // Not exact if it is not open. It also stores what was live at its peaks, for readers.
  WindowFigures ReadWindow(int window) noexcept;
  void CloseWindow(int window) noexcept;

  // For the client API. An extent of 0 bytes says that the group has no program buffers now.
  void SetProgramBuffers(GroupId group, ProgramExtent extent) noexcept;

  ChipSetId InternChipSet(GroupId group, std::span<const ChipNumber> chips) noexcept;
  // It costs as much as an ordinary event.
  Launched Launch(const LaunchInfo& launch) noexcept;
  void NoteUnknownLaunch() noexcept;  // It counts as the job's work, and as nothing else.
  void NoteUse(Access access, Operand buffer, FactsId facts) noexcept;
  // A replay has run this program of the op under this buffer.
  void NoteReplayUnder(OpId op, const LaunchedProgram& program, Ceiling ceiling) noexcept;
  // A live buffer of DRAM or L1 has proved a temporary, which makes this many at one launch of the op.
  void NoteTemporary(OpId op, PoolId pool, uint64_t address, uint64_t all_bytes_per_bank) noexcept;

  // Equal kernels share an id, and each load counts until its own unload.
  KernelId LoadKernel(const KernelInfo& kernel) noexcept;
  void UnloadKernel(KernelId kernel) noexcept;

  // `facts` are those of the call. A replay costs as much as an ordinary event.
  TraceId BeginTrace(GroupId group, uint32_t number, FactsId facts) noexcept;
  void EndTrace(TraceId trace, TraceState state, const Capture& capture, std::span<const Written> written,
                std::span<const TracedOp> ops, FactsId facts) noexcept;
  void ReplayTrace(TraceId trace, FactsId facts, int64_t margin = Margin::kNone) noexcept;
  void ReleaseTrace(TraceId trace, FactsId facts) noexcept;
  // Sets its times and its count.
  void RecordHazard(const Hazard& hazard) noexcept;

  // Call it before the exception unwinds: it copies the pool's live buffers. A failure with the same figures
  // and op as a kept one replaces that one's copy and text, and raises its count. `inputs` are the addresses
  // of those that the failing call was given.
  void RecordFailure(const FailureFigures& figures, std::string_view op, std::string_view text,
                     std::span<const uint64_t> inputs = {}) noexcept;

 private:
  using State = WriterState;
  explicit Writer(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace ttmem::ledger
