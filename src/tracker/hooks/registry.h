// Links the runtime's objects to the ledger's groups and pools.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "ledger/writer.h"
#include "tracker/hooks/audit.h"
#include "tracker/lowest_address.h"

namespace ttmem::tracker {

// Guards what the hooks share, apart from the path of an allocation or a free. It is never held while a
// hooked function runs, nor while a symbol is looked up: that takes the loader's lock, under which a
// library's initializer may call a hook. It is safe across fork.
[[nodiscard]] std::unique_lock<std::mutex> LockRegistry();

inline size_t HashOf(const void* object) {
  return reinterpret_cast<uintptr_t>(object) * 0x9e3779b97f4a7c15 >> 32;
}

// Whether to track: tracking is on, and the runtime has the hooks that buffers need. The first call warns of
// all that it lacks.
bool Tracking() noexcept;

// A device, a mesh or a set of sub-devices, from its opening to its close. Its methods need the registry's
// lock.
class Group {
 public:
  enum class Type { kDevice, kMesh, kSubDevices };

  // The sizes that its chips were opened with.
  struct Regions {
    uint64_t l1_small = 0, trace = 0;
  };

  Group(Type type, std::vector<ledger::Chip> chips, std::shared_ptr<Group> parent = nullptr);

  Type type() const { return type_; }
  const std::vector<ledger::Chip>& chips() const { return chips_; }
  const std::vector<ledger::ChipNumber>& numbers() const { return numbers_; }
  const Group& mesh() const {
    return parent_ ? *parent_ : *this;
  }  // Of sub-devices, the one that they divide.

  // Enters the group in this ledger if it is not there yet, as in a forked child.
  ledger::GroupId Id(ledger::Writer& writer);
  ledger::PoolId OpenPool(ledger::Writer& writer, ledger::PoolShape shape);
  ledger::PoolId Pool(const ledger::Writer& writer, ledger::PoolKind kind) const;
  // The kernel stays loaded until the close.
  void KeepKernel(ledger::KernelId kernel) { kernels_.push_back(kernel); }
  // The flags that would call each kind of which it holds buffers uncounted.
  uint32_t KindsHeld() const;
  // Of its own L1, or of that of its sub-devices.
  void AddL1List(const FreeList& list);
  ledger::Ceiling CeilingAbove(uint64_t program_end) const;
  void Close();

  // While set, the group's buffers are left alone, so that those which the job never freed go with their
  // pool.
  std::atomic<bool> closing{false};
  std::atomic<bool> closed{false};  // Set before its pools are emptied.
  std::optional<Regions> regions;
  ledger::FactsId opened_at = 0;

 private:
  Type type_;
  std::vector<ledger::Chip> chips_;
  std::vector<ledger::ChipNumber> numbers_;
  std::shared_ptr<Group> parent_;
  // The ids are those of this ledger.
  ledger::Writer* writer_ = nullptr;
  ledger::GroupId id_ = 0;
  std::vector<std::pair<ledger::PoolKind, ledger::PoolId>> pools_;
  std::vector<ledger::KernelId> kernels_;
  std::vector<const FreeList*> l1_lists_;
};

// A BufferType of tt-metal; none for host memory.
std::optional<ledger::PoolKind> KindOf(int buffer_type);

// The open group of a Device, MeshDevice, MeshDeviceImpl or SubDeviceManager, or null. Needs the lock.
std::shared_ptr<Group> FindGroup(const void* object);

// These need the lock too.
bool IsChipOpen(ledger::ChipNumber chip);
std::shared_ptr<Group> LatestMesh();  // Of those that are open.

// The group that this thread is opening, or null. Pools made outside one are the runtime's throw-aways.
std::shared_ptr<Group> OpeningGroup() noexcept;

// One FreeListOpt. The runtime serializes the calls on each, so its fields need no lock of ours.
struct FreeList {
  enum class Use : uint8_t {
    kUnknown,  // The constructor of its BankManager was not seen.
    kHost,
    kAllBanks,
    kOneCore,  // One of hybrid mode's lists for a single bank.
  };

  std::shared_ptr<Group> group;      // Null if the list is not tracked.
  ledger::Writer* writer = nullptr;  // The ledger that `pool` is in.
  ledger::PoolId pool = 0;
  Use use = Use::kUnknown;
  bool left_alone = false;  // It has been called while its group was closing.
  uint32_t stand_ins = 0;   // How many blocks it has made up; see overfill.h.
  uint64_t minimum = 0;
  ledger::PoolShape shape;
  Audit audit;
  LowestAddress lowest;  // Only of L1.
  uint64_t shrunk = 0;
  const void* object = nullptr;

  uint64_t BlockSize(uint64_t bytes) const {
    return (std::max(bytes, minimum) + shape.alignment - 1) / shape.alignment * shape.alignment;
  }
};

// Takes no lock. Null if the constructor of this list was not seen.
FreeList* FindFreeList(const void* object) noexcept;
// A blank record for a list that has just been constructed. Needs the lock.
FreeList& AddFreeList(const void* object);

// Unloads the application kernels of a group that closes, and forgets its launches. Needs the lock.
void ForgetPrograms(const Group& group);

}  // namespace ttmem::tracker
