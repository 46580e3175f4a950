// The runtime exports no way to its device manager, but it has functions that hand it on. So a few of its own
// imports are pointed here for the length of such a call. Other threads' calls go straight through.
#include "tracker/hooks/open_devices.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>

#include "tracker/hooks/libraries.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {
namespace {

using Mesh = std::shared_ptr<void>;

constexpr int kMostDevices = 1024;

struct Question {
  void* context = nullptr;  // The one that is asked about.
  void* heard = nullptr;
};
constinit thread_local Question* question = nullptr;

class Eavesdropping {
 public:
  template <typename Function>
  Eavesdropping(Symbol symbol, Function* replacement)
      : name_(kSymbols[static_cast<size_t>(symbol)].mangled),
        real_(reinterpret_cast<void*>(Real<Function>(symbol))) {
    if (real_ && !RebindRuntime({name_, reinterpret_cast<void*>(replacement)}))
      throw std::runtime_error("the runtime does not import it");
  }
  Eavesdropping(const Eavesdropping&) = delete;
  ~Eavesdropping() {
    if (real_) RebindRuntime({name_, real_});
  }

 private:
  const char* name_;
  void* real_;
};

// A context that has opened no device has no manager, which the real function would not survive.
bool HearManager(void* manager, int id) {
  if (question == nullptr) return Real<decltype(HearManager)>(Symbol::kIsDeviceOpen)(manager, id);
  question->heard = manager;
  return false;
}

int HearDescriptor(void* descriptor, int id) {
  if (question != nullptr) question->heard = descriptor;
  return Real<decltype(HearDescriptor)>(Symbol::kDescribedBoard)(descriptor, id);
}

void* HearManagers(void* managers) {
  if (question != nullptr && managers == nullptr) throw std::runtime_error("the mesh is closing");
  if (question != nullptr) question->heard = managers;
  return Real<decltype(HearManagers)>(Symbol::kDefaultSubDevices)(managers);
}

struct HeardArena : std::exception {
  explicit HeardArena(const void* heard) : arena(heard) {}
  const void* arena;
};

void HearArena(void* arena, uint64_t base, uint64_t limit, const void* cores) {
  if (question != nullptr) throw HeardArena(arena);
  Real<decltype(HearArena)>(Symbol::kArenaCreate)(arena, base, limit, cores);
}

void* NameContext(int number) {
  return question ? question->context : Real<decltype(NameContext)>(Symbol::kContext)(number);
}

// Says of a static that it has been made, so that a context that does not exist yet stays all zeros.
int MakeNothing(void* guard) {
  return question ? 0 : Real<decltype(MakeNothing)>(Symbol::kGuardStatic)(guard);
}

void* ManagerOf(void* context) {
  const Eavesdropping manager(Symbol::kIsDeviceOpen, HearManager), named(Symbol::kContext, NameContext);
  Question asked{context};
  const Scoped asking(question, &asked);
  Real<void*(int)>(Symbol::kDefaultOpenDevice)(0);
  return asked.heard;
}

// The function returns a reference to the owner's pointer.
void* AllocatorOf(Symbol function, void* owner) { return *Real<void* const*(void*)>(function)(owner); }

void AddDevices(void* context, void* manager, std::vector<FoundDevice>& devices) {
  for (int id = 0; manager != nullptr && id < kMostDevices; ++id) {
    void* const device = Real<void*(void*, int)>(Symbol::kDeviceById)(manager, id);
    if (device == nullptr) continue;
    const bool open = Real<bool(void*, int)>(Symbol::kIsDeviceOpen)(manager, id);
    devices.push_back(
        {device, id, context, open ? AllocatorOf(Symbol::kAllocatorOfDevice, device) : nullptr});
  }
}

// An array of pointers, as long as its symbol says.
std::span<void* const> AllContexts() {
  void* const array = reinterpret_cast<void*>(Real<void()>(Symbol::kContexts));
  Dl_info library{};
  void* entry = nullptr;
  if (array == nullptr || dladdr1(array, &library, &entry, RTLD_DL_SYMENT) == 0 || entry == nullptr)
    return {};
  return {static_cast<void* const*>(array), static_cast<const ElfW(Sym)*>(entry)->st_size / sizeof(void*)};
}

// A MeshDevice has a table of functions, a weak pointer to itself, and then its MeshDeviceImpl, which is
// known by its own table. Only the kernel follows that pointer before it is known.
void* ImplOf(const void* mesh) {
  void* const impl = static_cast<void* const*>(mesh)[3];
  void* const* const table = reinterpret_cast<void* const*>(Real<void()>(Symbol::kMeshTable));
  const bool readable = access(static_cast<const char*>(impl), F_OK) == 0 || errno != EFAULT;
  return readable && *static_cast<void* const* const*>(impl) == table + 2 ? impl : nullptr;
}

// A mesh says that it is open for a moment after its close has taken its pools away.
std::optional<OpenMesh> IfOpen(const Mesh& mesh) try {
  if (!Real<bool(void*)>(Symbol::kIsMeshOpen)(mesh.get())) return std::nullopt;
  Question asked;
  const Scoped asking(question, &asked);
  void* const allocator = AllocatorOf(Symbol::kAllocatorOfMesh, mesh.get());
  return OpenMesh{mesh, ImplOf(mesh.get()), asked.heard, allocator};
} catch (const std::runtime_error&) {
  return std::nullopt;
}

void AddFamily(const Mesh& mesh, std::vector<Mesh>& seen, std::vector<OpenMesh>& open) {
  if (!mesh || std::ranges::count(seen, mesh) > 0) return;
  seen.push_back(mesh);
  if (std::optional<OpenMesh> found = IfOpen(mesh)) open.push_back(std::move(*found));
  // The vector's memory is the runtime's, so its pointers are moved out and it is never destroyed.
  union Kept {
    std::vector<Mesh> submeshes;
    ~Kept() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.
  } kept{Real<std::vector<Mesh>(void*)>(Symbol::kSubmeshes)(mesh.get())};
  for (Mesh& submesh : kept.submeshes) AddFamily(std::exchange(submesh, nullptr), seen, open);
  if (Delete* const release = RuntimeDelete()) release(kept.submeshes.data());
}

// No function returns an allocator's arena, so a spare allocator is begun, and abandoned when it comes to its
// arena. A whole one could not be destroyed, since it would have no banks.
size_t OffsetOfArena(const void* like) {
  constexpr size_t kAmpleBytes = 64 << 10;
  std::vector<std::max_align_t> spare(kAmpleBytes / sizeof(std::max_align_t));
  const Eavesdropping arena(Symbol::kArenaCreate, HearArena);
  Question asked;
  const Scoped asking(question, &asked);
  const void* const config = Real<const void*(const void*)>(Symbol::kAllocatorConfig)(like);
  try {
    Real<void(void*, const void*)>(Symbol::kAllocatorCreate)(spare.data(), config);
  } catch (const HeardArena& heard) {
    const size_t offset =
        reinterpret_cast<uintptr_t>(heard.arena) - reinterpret_cast<uintptr_t>(spare.data());
    if (offset < kAmpleBytes) return offset;
  }
  throw std::runtime_error("the arena lies elsewhere");
}

}  // namespace

std::vector<FoundDevice> FindDevices() {
  std::vector<FoundDevice> devices;
  if (auto* const only_context = Real<void*()>(Symbol::kContext66)) {
    void* context = nullptr;
    void* manager = nullptr;
    {
      const Eavesdropping guard(Symbol::kGuardStatic, MakeNothing);
      Question unanswered;
      const Scoped asking(question, &unanswered);
      context = only_context();
      manager = ManagerOf(context);
    }
    AddDevices(context, manager, devices);
  }
  for (void* const context : AllContexts()) {
    if (context != nullptr) AddDevices(context, ManagerOf(context), devices);
  }
  return devices;
}

void* FindDescriptor(int id) {
  auto* const only_context = Real<void*()>(Symbol::kContext66);
  auto* const cluster_of = Real<void*(void*)>(Symbol::kContextCluster);
  auto* const board_of = Real<int(void*, int)>(Symbol::kBoard);
  if (only_context == nullptr || cluster_of == nullptr || board_of == nullptr) return nullptr;
  const Eavesdropping descriptor(Symbol::kDescribedBoard, HearDescriptor);
  Question asked;
  const Scoped asking(question, &asked);
  board_of(cluster_of(only_context()), id);
  return asked.heard;
}

// A device knows the youngest mesh on it that is open.
std::vector<OpenMesh> FindOpenMeshes(const std::vector<FoundDevice>& devices) {
  auto* const parent_of = Real<const Mesh&(void*)>(Symbol::kParentMesh);
  const Eavesdropping managers(Symbol::kDefaultSubDevices, HearManagers);
  std::vector<Mesh> seen;
  std::vector<OpenMesh> open;
  for (const FoundDevice& device : devices) {
    if (device.allocator == nullptr) continue;
    Mesh root = Real<Mesh(void*)>(Symbol::kMeshOfDevice)(device.device);
    while (root && parent_of(root.get())) root = Mesh(parent_of(root.get()));
    AddFamily(root, seen, open);
  }
  return open;
}

bool MayHoldPersistentL1(const std::vector<void*>& allocators) try {
  if (allocators.empty() || !Real<void()>(Symbol::kArenaAllocate)) return false;
  auto* const blocks_of = Real<Blocks(const void*)>(Symbol::kArenaBlocks);
  if (!blocks_of || !Real<void()>(Symbol::kAllocatorConfig) || !Real<void()>(Symbol::kAllocatorCreate))
    return true;
  const size_t offset = OffsetOfArena(allocators.front());
  return std::ranges::any_of(allocators, [&](void* allocator) {
    return !CopyResult(RuntimeDelete(), [&] {
              return blocks_of(static_cast<char*>(allocator) + offset);
            }).empty();
  });
} catch (const std::runtime_error&) {
  return true;
}

}  // namespace ttmem::tracker
