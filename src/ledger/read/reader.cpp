#include "ledger/reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "ledger/read/failures.h"
#include "ledger/read/follower.h"
#include "ledger/read/sites.h"
#include "ledger/read/view.h"

namespace ttmem::ledger {
namespace {

using layout::Header;

constexpr size_t kMaxChips = 4096;
constexpr size_t kMaxCachedStrings = 1024;
constexpr size_t kMaxKernelListBytes = 256 << 20;

// Opening a device can have effects, and anyone may swap the name for one between a check and the open. So
// the check is made on a descriptor that opens nothing, and the file is then opened through that.
Fd OpenRegular(const std::string& path, int folder, struct stat& status) {
  const Fd handle(openat(folder, path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!handle || fstat(handle.get(), &status) != 0) throw SystemError("cannot open " + path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " is not a regular file");
  Fd fd(open(("/proc/self/fd/" + std::to_string(handle.get())).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!fd) throw SystemError("cannot open " + path);
  fcntl(fd.get(), F_SETFL, O_NONBLOCK | O_NOATIME);  // Makes each read cheaper, where it is allowed.
  return fd;
}

layout::Origin ReadOrigin(View& view, const std::string& path) {
  layout::Origin origin{};
  if (!view.ReadBytes(0, &origin, offsetof(layout::Origin, pid))) throw Error(path + " is truncated");
  if (origin.magic != layout::kMagic) throw Error(path + " is not a ledger");
  if (origin.version < layout::kOldestVersion || origin.version > layout::kVersion) {
    throw Error(path + " is a ledger of version " + std::to_string(origin.version) +
                ", and this ttmem reads versions " + std::to_string(layout::kOldestVersion) + " to " +
                std::to_string(layout::kVersion) +
                (origin.version > layout::kVersion ? ": use a newer ttmem" : ""));
  }
  if (!view.Read(0, origin) || !view.Holds(sizeof(Header))) throw Error(path + " is truncated");
  if (origin.pid <= 0 || origin.block_count < layout::kMinBlocks || origin.block_count > layout::kMaxBlocks ||
      origin.blocks < layout::kOldestHeaderBytes || origin.blocks > layout::kMaxFileBytes) {
    throw Error(path + " is corrupt: its header is malformed");
  }
  if (!view.Holds(origin.blocks + origin.block_count * sizeof(layout::Block)))
    throw Error(path + " is truncated");
  return origin;
}

std::vector<std::string> SplitArguments(std::string_view text) {
  std::vector<std::string> arguments;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\0'), text.size());
    arguments.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return arguments;
}

// The pid that /proc/locks gives for the exclusive flock on this file.
std::optional<pid_t> FindLockHolder(const struct stat& file) {
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    int pid = 0;
    unsigned high = 0;
    unsigned low = 0;
    unsigned long long inode = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote these numbers.
    if (std::sscanf(line.c_str(), "%*d: FLOCK ADVISORY WRITE %d %x:%x:%llu", &pid, &high, &low, &inode) != 4)
      continue;
    if (pid > 0 && inode == file.st_ino && makedev(high, low) == file.st_dev) return pid;
  }
  return std::nullopt;
}

// The kernel counts a process's start in ticks since the boot, on a clock that ours follows until a suspend.
// This is the end of that tick, so that a script that was written just before does not seem newer.
Nanos ProcessStart(const layout::Origin& origin) {
  const auto within_reason = [](Nanos time) { return std::clamp<Nanos>(time, 0, INT64_MAX / 2); };
  const auto ticks = static_cast<Nanos>(std::min<uint64_t>(origin.start_ticks, uint64_t{1} << 38));
  const Nanos age =
      ticks != 0 ? within_reason(origin.start) - (ticks + 1) * (kSecond / sysconf(_SC_CLK_TCK)) : 0;
  const Nanos start = within_reason(origin.start_unix) - std::max<Nanos>(age, 0);
  return origin.loaded_unix != 0 ? std::min(start, origin.loaded_unix) : start;
}

Stamp StampOf(const layout::Pulse& pulse) {
  Stamp stamp{.revision = pulse.revision, .launches = pulse.launches, .losses = pulse.losses};
  for (const layout::ShardPulse& shard : pulse.shards) stamp.events += shard.head.count();
  return stamp;
}

}  // namespace

struct Reader::State {
  State(Fd fd, const std::string& path)
      : view(std::make_shared<const Fd>(std::move(fd))), origin(ReadOrigin(view, path)) {}
  // Reads only what never changes, since `other` may be in use.
  explicit State(const State* other)
      : view(other->view.shared_fd()), origin(other->origin), identity(other->identity), file(other->file) {}

  const std::string& String(StringId id) {
    if (const auto found = strings.find(id); found != strings.end()) return found->second;
    if (strings.size() == kMaxCachedStrings) strings.clear();
    return strings[id] = view.ReadBlob(id);
  }

  std::vector<ChipNumber> ChipList(StringId id) {
    const std::string& bytes = String(id);
    std::vector<ChipNumber> list(bytes.size() / sizeof(ChipNumber));
    std::copy_n(bytes.begin(), list.size() * sizeof(ChipNumber), reinterpret_cast<char*>(list.data()));
    return list;
  }

  std::optional<Pool> Expand(PoolId id, const layout::PoolRecord& record) {
    if (record.shape.kind > PoolKind::kTrace) {
      view.Fault("a pool is malformed");
      return std::nullopt;
    }
    // The total rises a moment before the peak does.
    Pool pool{id,          layout::Unpack(record.shape),       record.opened,   {},
              record.used, std::max(record.peak, record.used), record.peak_time};
    if (record.closed != 0) pool.closed = record.closed;
    if (record.given != 0) pool.given = record.given - 1;
    pool.reach_per_bank = record.reach;
    pool.opened_at = record.opened_at;
    pool.overfull = record.overfull != 0;
    return pool;
  }

  std::optional<Kernel> Expand(KernelId id, const layout::KernelRecord& record) {
    if (record.type > static_cast<uint32_t>(KernelType::kFabric)) {
      view.Fault("a kernel is malformed");
      return std::nullopt;
    }
    return Kernel{id,
                  String(record.name),
                  record.bytes,
                  static_cast<KernelType>(record.type),
                  ChipList(record.chips),
                  record.facts,
                  record.time,
                  record.loaded};
  }

  View view;
  const layout::Origin origin;
  Follower follower{view, origin};
  ArrayView<layout::ChipRecord> chips{view, offsetof(Header, chips)};
  ArrayView<layout::GroupRecord> groups{view, offsetof(Header, groups)};
  ArrayView<layout::PoolRecord> pools{view, offsetof(Header, pools)};
  ArrayView<layout::KernelRecord> kernels{view, offsetof(Header, kernels)};
  ArrayView<layout::Node> nodes{view, offsetof(Header, nodes)};
  ArrayView<Witness> witnesses{view, offsetof(Header, witnesses)};
  ArrayView<Trace> traces{view, offsetof(Header, traces)};
  ArrayView<Written> written{view, offsetof(Header, written)};
  ArrayView<Hazard> hazards{view, offsetof(Header, hazards)};
  ArrayView<ChipSet> chip_sets{view, offsetof(Header, chip_sets)};
  ArrayView<Op> ops{view, offsetof(Header, ops)};
  ArrayView<TracedOp> traced_ops{view, offsetof(Header, traced_ops)};
  SiteFinder sites{nodes};
  Identity identity;
  struct stat file{};
  std::unordered_map<StringId, std::string> strings;
  uint64_t failure_count = 0;
  bool ended = false;
};

Reader Reader::Open(const std::string& path, std::optional<int> folder) {
  struct stat file{};
  auto state = std::make_unique<State>(OpenRegular(path, folder.value_or(AT_FDCWD), file), path);
  state->file = file;
  View& view = state->view;
  const layout::Origin& origin = state->origin;
  state->identity = {origin.version,
                     origin.pid,
                     origin.pid_namespace,
                     origin.start_ticks,
                     view.ReadBlob(origin.boot_id),
                     origin.start,
                     origin.start_unix,
                     SplitArguments(view.ReadBlob(origin.command)),
                     ProcessStart(origin),
                     view.ReadBlob(origin.cwd),
                     view.ReadBlob(origin.first_cwd),
                     view.ReadBlob(origin.run_id)};
  if (!view.damage().empty()) throw Error(path + " is corrupt: " + view.damage());
  return Reader(std::move(state));
}

Reader Reader::Another() const { return Reader(std::make_unique<State>(state_.get())); }

Reader::Reader(std::unique_ptr<State> state) : state_(std::move(state)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

const Identity& Reader::identity() const { return state_->identity; }
uid_t Reader::owner() const { return state_->file.st_uid; }
int Reader::fd() const { return state_->view.fd(); }
const std::string& Reader::damage() const { return state_->view.damage(); }

bool Reader::Alive() const {
  if (state_->ended) return false;
  if (flock(fd(), LOCK_SH | LOCK_NB) != 0) return true;
  flock(fd(), LOCK_UN);
  state_->ended = true;
  return false;
}

std::optional<pid_t> Reader::HolderPid() const {
  if (!Alive()) return std::nullopt;
  struct stat ours{};
  if (stat("/proc/self/ns/pid", &ours) == 0 && ours.st_ino == identity().pid_namespace) return identity().pid;
  return FindLockHolder(state_->file);
}

Stamp Reader::ReadStamp() {
  layout::Pulse pulse;
  return state_->view.Read(offsetof(Header, pulse), pulse) ? StampOf(pulse) : Stamp();
}

uint64_t Reader::ring_capacity() const {
  return uint64_t{state_->origin.block_count - layout::kShards} * layout::Block::kEvents;
}

Status Reader::ReadStatus() {
  // The revision is read first, so that whatever it counts is in the rest.
  uint64_t revision = 0;
  layout::Pulse pulse;
  View& view = state_->view;
  if (!view.Read(offsetof(Header, pulse.revision), revision) || !view.Read(offsetof(Header, pulse), pulse))
    return {};
  pulse.revision = revision;
  Status status{StampOf(pulse)};
  status.last_event = std::max<Nanos>(pulse.LastSignOfLife(), 0);
  if (pulse.exit_time != 0) {
    status.exit_time = pulse.exit_time;
    // Read again, since only a later read is sure to see what was stored before the time.
    if (view.Read(offsetof(Header, pulse.exit_status), pulse.exit_status) &&
        pulse.exit_status != layout::Pulse::kNoStatus) {
      status.exit_status = pulse.exit_status;
    }
  }
  status.found_ended = pulse.found_ended;
  status.missing =
      pulse.missing | (identity().version == 1 ? kMissingTraces | kMissingLaunches | kMissingUses : 0U);
  status.hazards = pulse.hazards;
  status.dropped_traces = pulse.dropped_traces;
  status.notice = state_->String(pulse.notice);
  status.groups = state_->groups.Count();
  status.pools = state_->pools.Count();
  status.kernels = state_->kernels.Count();
  status.nodes = state_->nodes.Count();
  return status;
}

void Reader::Drain(Batch& batch) { state_->follower.Drain(batch); }
uint64_t Reader::CountSlots() { return state_->follower.CountSlots(); }
Table Reader::CopyTable() { return state_->follower.CopyTable(false); }
Table Reader::Resync() { return state_->follower.CopyTable(true); }

std::vector<Chip> Reader::ReadChips() {
  using Record = layout::ChipRecord;
  std::map<ChipNumber, Record> latest;
  for (const Record& record : state_->chips.ReadFrom(0)) {
    latest[record.number] = record;
    if (latest.size() > kMaxChips) {
      state_->view.Fault("it has too many chips");
      return {};
    }
  }
  std::vector<Chip> chips;
  for (const auto& [number, record] : latest) {
    Chip& chip = chips.emplace_back();
    chip.number = number;
    if (record.flags & Record::kHasUniqueId) chip.unique_id = record.unique_id;
    if (record.flags & Record::kHasDevice) chip.device = record.device;
    if (record.flags & Record::kHasGateway) chip.gateway = record.gateway;
    chip.remote = record.flags & Record::kRemote;
    chip.mock = record.flags & Record::kMock;
    chip.simulated = record.flags & Record::kSimulated;
    if (record.flags & Record::kHasLogicalId) chip.logical_id = record.logical_id;
    chip.arch = state_->String(record.arch);
    chip.board = state_->String(record.board);
    chip.pci_address = state_->String(record.pci_address);
  }
  return chips;
}

std::optional<Group> Reader::ReadGroup(GroupId id) {
  const std::optional<layout::GroupRecord> record = state_->groups.Find(id);
  if (!record) return std::nullopt;
  if (std::max(record->latest.kind, record->highest.kind) > ProgramBufferKind::kDataflow) {
    state_->view.Fault("a group is malformed");
    return std::nullopt;
  }
  return Group{id, state_->ChipList(record->chips), record->latest, record->highest};
}

std::optional<Pool> Reader::ReadPool(PoolId id) {
  const std::optional<layout::PoolRecord> record = state_->pools.Find(id);
  return record ? state_->Expand(id, *record) : std::nullopt;
}

std::vector<Pool> Reader::ReadPools(PoolId first) {
  std::vector<Pool> pools;
  PoolId id = std::max<PoolId>(first, 1);
  for (const layout::PoolRecord& record : state_->pools.ReadFrom(id - 1)) {
    if (const std::optional<Pool> pool = state_->Expand(id++, record)) pools.push_back(*pool);
  }
  return pools;
}

std::optional<Kernel> Reader::ReadKernel(KernelId id) {
  const std::optional<layout::KernelRecord> record = state_->kernels.Find(id);
  return record ? state_->Expand(id, *record) : std::nullopt;
}

std::vector<Kernel> Reader::ReadLoadedKernels() {
  std::vector<Kernel> kernels;
  KernelId id = 0;
  size_t bytes = 0;  // Short records can all name one long string.
  for (const layout::KernelRecord& record : state_->kernels.ReadFrom(0)) {
    ++id;
    std::optional<Kernel> kernel = record.loaded != 0 ? state_->Expand(id, record) : std::nullopt;
    if (!kernel) continue;
    bytes += sizeof(Kernel) + kernel->name.size() + kernel->chips.size() * sizeof(ChipNumber);
    if (bytes > kMaxKernelListBytes) {
      state_->view.Fault("it has too many kernels");
      return {};
    }
    kernels.push_back(std::move(*kernel));
  }
  return kernels;
}

std::vector<SiteShare> Reader::ReadSiteShares() {
  std::vector<layout::Tally> tallies;
  for (uint32_t shard = 0; shard < layout::kShards; ++shard) {
    ArrayView<layout::Tally> array(state_->view, offsetof(Header, tallies) + shard * sizeof(layout::Array));
    const std::vector<layout::Tally> more = array.ReadFrom(0);
    tallies.insert(tallies.end(), more.begin(), more.end());
    if (!state_->view.Holds(tallies.size() * sizeof(layout::Tally))) {
      state_->view.Fault("a table is longer than the file");
      return {};
    }
  }
  const auto key = [](const auto& of) { return std::pair(of.pool, of.facts); };
  std::sort(tallies.begin(), tallies.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });

  std::vector<SiteShare> shares;
  PoolId pool = 0;
  uint64_t peak = 0;
  for (const layout::Tally& tally : tallies) {
    if (tally.pool == 0) continue;
    if (std::exchange(pool, tally.pool) != tally.pool)
      peak = state_->pools.Find(pool).value_or(layout::PoolRecord{}).peak;
    if (shares.empty() || key(shares.back()) != key(tally)) shares.push_back({tally.pool, tally.facts});
    SiteShare& share = shares.back();
    const bool saved = tally.saved_at_peak == peak;
    share.bytes_per_bank += tally.bytes;
    share.count += tally.count;
    share.peak_bytes_per_bank += saved ? tally.saved_bytes : tally.bytes;
    share.peak_count += saved ? tally.saved_count : tally.count;
  }
  return shares;
}

std::vector<Failure> Reader::ReadFailures(Nanos since) {
  std::vector<Failure> failures = CopyFailures(state_->view, since);
  for (Failure& failure : failures) {
    if (identity().version > 1) continue;
    failure.figures.trace = 0;  // Other things lay in the places of these two.
    failure.inputs.clear();
  }
  return failures;
}

std::vector<Trace> Reader::ReadTraces(std::vector<Written>& written) {
  if (identity().version == 1) return {};
  std::vector<Trace> traces = state_->traces.ReadFrom(0, layout::kMaxTraces);
  written = state_->written.ReadFrom(0, layout::kMaxWritten);
  uint64_t named = 0;
  for (Trace& trace : traces) {
    if (trace.state == static_cast<uint32_t>(TraceState::kCapturing))
      trace.first_written = trace.written_count = 0;
    named += trace.written_count;
  }
  const auto is_whole = [&](const Trace& trace) {
    return trace.state <= static_cast<uint32_t>(TraceState::kFailed) &&
           uint64_t{trace.first_written} + trace.written_count <= written.size();
  };
  const auto has_kind = [](const Written& range) { return range.kind <= PoolKind::kTrace; };
  if (named <= written.size() && std::ranges::all_of(traces, is_whole) &&
      std::ranges::all_of(written, has_kind))
    return traces;
  state_->view.Fault("a trace is malformed");
  return {};
}

std::vector<MeasuredShare> Reader::ReadMeasured() {
  uint32_t count = 0;
  if (identity().version == 1 || !state_->view.Read(offsetof(layout::Header, measured_count), count))
    return {};
  return ArrayView<MeasuredShare>(state_->view, offsetof(layout::Header, measured))
      .ReadFrom(0, std::min(count, layout::kMaxMeasured));
}

std::vector<Hazard> Reader::ReadHazards() {
  if (identity().version == 1) return {};
  std::vector<Hazard> hazards = state_->hazards.ReadFrom(0, layout::kMaxHazards);
  if (std::ranges::all_of(hazards, [](const Hazard& each) { return each.type <= HazardType::kMeshOverlap; }))
    return hazards;
  state_->view.Fault("a hazard is malformed");
  return {};
}

std::vector<ChipSetRecord> Reader::ReadChipSets() {
  if (identity().version == 1) return {};
  std::vector<ChipSetRecord> records;
  for (const ChipSet& each : state_->chip_sets.ReadFrom(0, layout::kMaxChipSets))
    records.push_back({each, state_->ChipList(each.chips)});
  return records;
}

OpList Reader::ReadOps() {
  if (identity().version == 1) return {};
  OpList list{.traced = state_->traced_ops.ReadFrom(0, layout::kMaxTracedOps)};
  list.ops = state_->ops.ReadFrom(0, layout::kMaxOps);
  state_->view.Read(offsetof(Header, unlisted_launches), list.unlisted_launches);
  return list;
}

FactsId Reader::FirstOfSite(FactsId facts) { return state_->sites.FirstOfSite(facts); }

uint64_t Reader::CountFailures() {
  state_->failure_count = std::max(state_->failure_count, LatestFailureSerial(state_->view));
  return state_->failure_count;
}

std::vector<Node> Reader::ReadNodes(FactsId first, size_t most) {
  const std::vector<layout::Node> records = state_->nodes.ReadFrom(first - 1, most);
  std::vector<Node> nodes(records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    const layout::Node& record = records[i];
    if (record.under >= first + i || record.kind > static_cast<uint32_t>(kLastNodeKind)) {
      state_->view.Fault("a node is malformed");
      continue;
    }
    Node& node = nodes[i];
    node.under = record.under;
    node.kind = static_cast<NodeKind>(record.kind);
    node.file = state_->String(record.file);
    node.text = state_->String(record.text);
    node.position = record.position;
    if (state_->origin.version > 1) node.witness = state_->witnesses.Find(record.witness).value_or(Witness{});
    node.folder = state_->String(node.witness.folder);
  }
  return nodes;
}

std::string Reader::ReadString(StringId id) { return state_->String(id); }

}  // namespace ttmem::ledger
