// Hooks for kernel binaries. A program's kernels are read on worker threads while its own thread waits in
// ProgramImpl::compile; the device that both name links them, and the waiting thread's stack is the site.
#include <algorithm>
#include <functional>
#include <list>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/programs.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"
#include "tracker/hooks/workloads.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {
namespace {

struct Kernel {
  std::string name;
  uint64_t bytes = 0;  // Of all its binaries: a compute kernel has one for each of three processors.
};

constinit thread_local Kernel* reading = nullptr;

// A call of ProgramImpl::compile that is under way, and the kernels read for it so far.
class Compilation {
 public:
  explicit Compilation(const void* device) noexcept {
    Quietly([&] {
      const auto lock = LockRegistry();
      entry_ = All().insert(All().begin(), {device, {}});
    });
  }
  Compilation(const Compilation&) = delete;
  ~Compilation() { Finish(); }

  // Programs that compile at once on one device are parts of one workload, and so have one life.
  static void Add(const void* device, Kernel kernel) {
    const auto lock = LockRegistry();
    const auto found =
        std::find_if(All().begin(), All().end(), [&](const Entry& entry) { return entry.device == device; });
    if (found != All().end()) found->kernels.push_back(std::move(kernel));
  }

  std::vector<Kernel> Finish() noexcept {
    if (!entry_) return {};
    const auto lock = LockRegistry();
    std::vector<Kernel> kernels = std::move((*entry_)->kernels);
    All().erase(*std::exchange(entry_, std::nullopt));
    return kernels;
  }

 private:
  struct Entry {
    const void* device;
    std::vector<Kernel> kernels;
  };

  // On the heap, since a forked child reuses the stacks of the threads that it lacks.
  static std::list<Entry>& All() {
    static auto* const all = new std::list<Entry>;
    return *all;
  }

  std::optional<std::list<Entry>::iterator> entry_;
};

// The system's kernels are built for single devices. An op on a mesh may bring a fabric kernel of its own.
ledger::KernelType TypeOf(std::string_view name, const Group& group) {
  if (group.type() != Group::Type::kDevice) return ledger::KernelType::kApplication;
  if (name.starts_with("cq_")) return ledger::KernelType::kDispatch;
  return name.find("fabric") != std::string_view::npos ? ledger::KernelType::kFabric
                                                       : ledger::KernelType::kApplication;
}

void RecordKernels(const void* program, const void* device, const std::vector<Kernel>& kernels) {
  ledger::Writer* writer = Ledger();
  if (!writer) return;
  if (std::getenv("TTMEM_MOCK_SFPI") != nullptr) writer->AddNotice(ledger::kMissingKernelSizes, "");
  const ledger::FactsId facts = CaptureFacts(*writer);
  const auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(device);
  if (!group) return;
  group->Id(*writer);
  for (const Kernel& kernel : kernels) {
    const ledger::KernelType type = TypeOf(kernel.name, *group);
    // The system's kernels are compiled on threads of the runtime's own, while a device opens.
    const ledger::FactsId site = type == ledger::KernelType::kApplication ? facts : group->opened_at;
    const ledger::KernelId id = writer->LoadKernel({kernel.name, kernel.bytes, type, group->numbers(), site});
    if (type == ledger::KernelType::kApplication) {
      ProgramOf(program).kernels.push_back({group.get(), writer, id});
    } else {
      group->KeepKernel(id);
    }
  }
}

uint64_t BinaryBytes(const void* binary) {
  using Visitor =
      std::function<void(std::vector<uint32_t>::const_iterator, uint64_t address, uint32_t words)>;
  uint64_t bytes = 0;
  if (auto* visit = Real<void(const void*, const Visitor&)>(Symbol::kBinarySpans)) {
    visit(binary, [&](auto, uint64_t, uint32_t words) { bytes += uint64_t{words} * sizeof(uint32_t); });
  }
  return bytes;
}

template <typename... Arguments>
void Read(void (*read)(void*, void*, Arguments...), void* object, void* device, Arguments... arguments) {
  Kernel kernel;
  {
    const Scoped collecting(reading, Tracking() ? &kernel : nullptr);
    read(object, device, arguments...);
  }
  if (!kernel.name.empty()) Quietly([&] { Compilation::Add(device, std::move(kernel)); });
}

}  // namespace

TTMEM_HOOK(Compile, void, (void* program, void* device, bool slow_dispatch)) {
  if (!Tracking()) return TTMEM_REAL(Compile)(program, device, slow_dispatch);
  Compilation compilation(device);
  TTMEM_REAL(Compile)(program, device, slow_dispatch);
  Quietly([&] {
    if (std::vector<Kernel> kernels = compilation.Finish(); !kernels.empty())
      OnCallingThread(device, Errand::kRecord,
                      [=, read = std::move(kernels)] { RecordKernels(program, device, read); });
  });
}

TTMEM_HOOK(LoadBinary, const void*, (const std::string& path, uint8_t loading, const void* update)) {
  const void* binary = TTMEM_REAL(LoadBinary)(path, loading, update);
  if (reading) {  // Otherwise it is firmware.
    Quietly([&] {
      reading->name = KernelName(path);
      reading->bytes += BinaryBytes(binary);
    });
  }
  return binary;
}

TTMEM_HOOK(ReadMover, void, (void* kernel, void* device, const void* root)) {
  Read(TTMEM_REAL(ReadMover), kernel, device, root);
}
TTMEM_HOOK(ReadCompute, void, (void* kernel, void* device, const void* root)) {
  Read(TTMEM_REAL(ReadCompute), kernel, device, root);
}
TTMEM_HOOK(ReadEthernet, void, (void* kernel, void* device, const void* root)) {
  Read(TTMEM_REAL(ReadEthernet), kernel, device, root);
}
TTMEM_HOOK(ReadDram, void, (void* kernel, void* device, const void* root)) {
  Read(TTMEM_REAL(ReadDram), kernel, device, root);
}
TTMEM_HOOK(ReadMover68, void, (void* kernel, void* device)) { Read(TTMEM_REAL(ReadMover68), kernel, device); }
TTMEM_HOOK(ReadCompute68, void, (void* kernel, void* device)) {
  Read(TTMEM_REAL(ReadCompute68), kernel, device);
}
TTMEM_HOOK(ReadEthernet68, void, (void* kernel, void* device)) {
  Read(TTMEM_REAL(ReadEthernet68), kernel, device);
}

}  // namespace ttmem::tracker
