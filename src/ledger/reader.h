// The monitor's side of the ledger. Link ttmem_ledger.
#pragma once

#include <sys/types.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ledger/records.h"

namespace ttmem::ledger {

// What the file says of its process. Only Reader::owner() does not rest on the writer's word.
struct Identity {
  uint32_t version = 0;
  pid_t pid = 0;               // In the process's own namespace.
  uint64_t pid_namespace = 0;  // The inode of /proc/self/ns/pid; 0 if unknown.
  uint64_t start_ticks = 0;    // Field 22 of /proc/self/stat; 0 if unknown.
  std::string boot_id;
  Nanos start = 0;  // When the ledger was made, on both clocks.
  Nanos start_unix = 0;
  std::vector<std::string> command;
  // When the process started, or the tracked one from which it was forked, to within 10 ms.
  Nanos process_start_unix = 0;
  std::string cwd;        // When the ledger was made.
  std::string first_cwd;  // When the tracker was loaded; empty if unknown.
  std::string run_id;
};

// Differs from an earlier one if anything has happened since.
struct Stamp {
  // Rises with each change to chips, pools' shapes and lives, kernels, failures or the notice.
  uint64_t revision = 0;
  uint64_t events = 0;    // Ever written.
  uint64_t launches = 0;  // In version 1, where they need not be events.
  Losses losses;
  bool operator==(const Stamp&) const = default;
};

struct Status : Stamp {
  Nanos last_event = 0;
  std::optional<Nanos> exit_time;  // Set if the process left through exit().
  std::optional<int> exit_status;
  Nanos found_ended = 0;  // When a later process found this one gone; 0 if none has.
  uint32_t missing = 0;   // Flags of Missing.
  std::string notice;     // Lines.
  GroupId groups = 0;     // The highest id of each sort.
  PoolId pools = 0;
  KernelId kernels = 0;
  FactsId nodes = 0;
  std::array<uint64_t, 2> hazards{};  // By HazardType.
  uint64_t dropped_traces = 0;
};

struct Group {
  GroupId id = 0;
  std::vector<ChipNumber> chips;
  ProgramExtent latest;
  ProgramExtent highest;
};

struct ChipSetRecord : ChipSet {
  std::vector<ChipNumber> numbers;
};

struct OpList {
  std::vector<Op> ops;  // Their ids count from 1.
  std::vector<TracedOp> traced;
  uint64_t unlisted_launches = 0;
};

struct Pool {
  PoolId id = 0;
  PoolShape shape;
  Nanos opened = 0;
  std::optional<Nanos> closed;
  // The writer's own counters. A writer that was stopped inside an event has yet to add that one: for the
  // last word on a dead process, add up CopyTable(), and raise the peak to that sum.
  uint64_t used_per_bank = 0;
  uint64_t peak_per_bank = 0;
  Nanos peak_time = 0;
  std::optional<uint64_t> given;  // See Writer::SetGivenSize().
  uint64_t reach_per_bank = 0;
  FactsId opened_at = 0;
  bool overfull = false;
};

// The buffers with the same facts in one pool, now and at the pool's peak. The share of the peak can be off
// by the events that other threads had under way at that instant.
struct SiteShare {
  PoolId pool = 0;
  FactsId facts = 0;
  uint64_t bytes_per_bank = 0;
  uint64_t count = 0;
  uint64_t peak_bytes_per_bank = 0;
  uint64_t peak_count = 0;
};

// The facts of an id are its node and all that is under it. How long that chain is, is the writer's word.
struct Node {
  FactsId under = 0;  // A lower id, or 0.
  NodeKind kind = NodeKind::kScope;
  std::string file;  // Native: the module's path.
  std::string text;  // The function, the module's build id in hex if it has one, or a fact's text.
  // Python: the line. Native: the return address less the module's load bias. Or a fact's number.
  uint64_t position = 0;
  Witness witness;
  std::string folder;  // The text of witness.folder.
};

struct Kernel {
  KernelId id = 0;
  std::string name;
  uint64_t bytes = 0;
  KernelType type = KernelType::kApplication;
  std::vector<ChipNumber> chips;
  FactsId facts = 0;
  Nanos time = 0;       // Of the latest load.
  uint32_t loaded = 0;  // Loads less unloads: it takes `bytes` this many times on each of its chips.
};

struct Failure {
  uint32_t id = 0;  // A repeat keeps it.
  FailureFigures figures;
  uint64_t count = 0;
  Nanos first_time = 0;
  Nanos time = 0;  // Of the latest repeat, as is all that follows.
  std::string op;
  std::string text;
  std::optional<PoolShape> shape;
  uint64_t used_per_bank = 0;
  std::optional<std::vector<Buffer>> buffers;  // By address. Nothing if there was no room for the copy.
  std::vector<uint64_t> inputs;  // The addresses of those that the failing call was given, in order.
  bool went_on = false;          // The process has allocated a buffer since.
};

struct Batch {
  std::vector<Event> events;  // In time order.
  // Events that were overwritten before we came. If there are any, `events` is empty: call Resync().
  uint64_t lost = 0;
};

struct Table {
  struct Shard {
    uint64_t events = 0;  // Ever written, up to the instant of the copy.
    Nanos last_event = 0;
  };

  std::vector<Buffer> buffers;  // By pool, then address.
  // False if the writer lapped each of several attempts, or the file is damaged. Then a few buffers may be
  // wrong.
  bool consistent = true;
  uint64_t skipped = 0;  // After Resync(): the events that Drain() will now never give, lost ones included.
  std::array<Shard, kShards> shards{};
};

// Reads one ledger, through pread alone. It takes no lock that the writer wants and never waits for it. One
// thread at a time may use it.
//
// The file is not trusted. After Open() nothing throws: what cannot be read comes back empty, and damage()
// says why. Enums are in range and work is bounded by the file's real size, but figures and ids are the
// writer's word, and strings are any bytes.
class Reader {
 public:
  // Throws Error, naming the path and the cause, for all but a regular file that holds a ledger of a
  // version that we know. Follows no symlink in the last component. A relative `path` starts at the
  // descriptor `folder`, if one is given.
  static Reader Open(const std::string& path, std::optional<int> folder = std::nullopt);
  // A reader for another thread, as if just opened, that shares this one's descriptor. Any thread may ask.
  Reader Another() const;
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  const Identity& identity() const;
  uid_t owner() const;
  int fd() const;
  const std::string& damage() const;  // The first fault found; empty while there is none.

  // Whether the process image that made the ledger still exists. Once it is false, the content is final.
  bool Alive() const;
  // The live writer's pid in our namespace; nothing if we cannot see it. From another namespace this reads
  // /proc/locks, which takes milliseconds: ask once.
  std::optional<pid_t> HolderPid() const;

  // One small read. Whatever it counts is in all that is read after it.
  Stamp ReadStamp();
  // How many events the ring holds at least.
  uint64_t ring_capacity() const;
  Status ReadStatus();

  // Replaces `batch` with the events since the last Drain() or Resync(); at first, since the ledger began.
  void Drain(Batch& batch);
  // No more buffers than this are live.
  uint64_t CountSlots();
  // The live buffers as they were at one instant during the call.
  Table CopyTable();
  // The same, and the next Drain() goes on from that instant.
  Table Resync();

  std::vector<Chip> ReadChips();
  std::optional<Group> ReadGroup(GroupId id);
  std::optional<Pool> ReadPool(PoolId id);
  std::vector<Pool> ReadPools(PoolId first = 1);
  std::optional<Kernel> ReadKernel(KernelId id);
  std::vector<Kernel> ReadLoadedKernels();
  // By pool, then facts. Of closed pools, the latest 64 and the one of each kind with the highest peak have
  // shares.
  std::vector<SiteShare> ReadSiteShares();
  // Oldest first, by their latest repeat; only those whose `time` is after `since`.
  std::vector<Failure> ReadFailures(Nanos since = 0);
  uint64_t CountFailures();  // All that there have been: the kept ones with their repeats, and the dropped.
  // Their ids count from 1. `written` gets the ranges that they name.
  std::vector<Trace> ReadTraces(std::vector<Written>& written);
  std::vector<Hazard> ReadHazards();          // Oldest first.
  std::vector<ChipSetRecord> ReadChipSets();  // Their ids count from 1.
  OpList ReadOps();
  std::vector<MeasuredShare> ReadMeasured();  // Of the window that was read last.
  // The lowest id among those read so far whose facts have the same stack, scope, label and role, taking a
  // temporary for a tensor. It reads no text, and each node once.
  FactsId FirstOfSite(FactsId facts);
  // These never change: keep them. Nodes have the ids from `first`, which is at least 1, with no gap: a
  // malformed one comes back as a scope with no name.
  std::vector<Node> ReadNodes(FactsId first, size_t most);
  std::string ReadString(StringId id);

 private:
  struct State;
  explicit Reader(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace ttmem::ledger
