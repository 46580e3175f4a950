#include "tracker/guest/modules.h"

#include <bitset>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/python_files.h"
#include "tracker/guest/id_cache.h"
#include "tracker/guest/process.h"
#include "tracker/module_tree.h"

namespace ttmem::tracker {
namespace {

using namespace python;

// Which frames of a stack are the job's own methods, innermost first.
using Methods = std::bitset<kMaxPythonFrames>;

constexpr uint64_t kMethodsSalt = 1, kOwnersSalt = 2;
constexpr uint32_t kNoMethods = 1;

constinit std::array<Methods, 32'768> method_sets{};  // By id. Stacks are many, and their sets few.

// A forked child makes its own, so it never meets a lock that its parent held.
struct Known {
  const ledger::Writer* writer = nullptr;
  std::mutex mutex;
  std::unordered_map<Methods, uint32_t> method_ids{{Methods(), kNoMethods}};
  ModuleTree tree;
};

Known& KnownTo(const ledger::Writer& writer) {
  static std::atomic<Known*> current;
  Known* known = current;
  if (known != nullptr && known->writer == &writer) return *known;
  auto fresh = std::make_unique<Known>();
  fresh->writer = &writer;
  return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

bool IsOwnMethod(const Layout& layout, Address code) {
  return Load<int32_t>(code, layout.argument_count) > 0 &&
         Text(layout, Item(layout, Load<Address>(code, layout.local_names), 0)) == "self" &&
         !InHarness(Text(layout, Load<Address>(code, layout.file)));
}

[[gnu::cold, gnu::noinline]] uint32_t LearnMethods(ledger::Writer& writer, const Thread& thread) noexcept {
  uint32_t id = kNoMethods;
  Quietly([&] {
    Methods methods;
    size_t depth = 0;
    Walk(*thread.layout, thread.state,
         [&](Address, Address code, int64_t) { methods[depth++] = IsOwnMethod(*thread.layout, code); });
    Known& known = KnownTo(writer);
    const std::lock_guard lock(known.mutex);
    if (const auto found = known.method_ids.find(methods); found != known.method_ids.end()) {
      id = found->second;
    } else if (const size_t next = known.method_ids.size() + 1; next < method_sets.size()) {
      method_sets[next] = methods;
      id = known.method_ids[methods] = next;
    } else {
      Warn(0, "the job has too many shapes of stack; some buffers have no module");
    }
  });
  return id;
}

// Python 3.10 moves a captured argument to a cell among those that follow the locals.
Address MovedSelf(const Layout& layout, Address frame, Address code) {
  constexpr size_t kCellNames = 88;
  const auto arguments = Load<Address>(code, layout.cell_arguments);
  const auto cells = arguments ? Load<size_t>(Load<Address>(code, kCellNames), kObjectSize) : 0;
  for (size_t cell = 0; cell < cells; ++cell) {
    if (Load<int64_t>(arguments, cell * sizeof(int64_t)) == 0)
      return Load<Address>(frame, layout.locals + (Load<int32_t>(code, layout.local_count) + cell) * 8);
  }
  return nullptr;
}

// Calls visit(object), innermost first. The frame keeps it alive. An object that calls itself counts once.
template <typename Visit>
void ForEachOwner(const Thread& thread, const Methods& methods, Visit visit) {
  constexpr size_t kCellContent = 16;
  static const Address cell_type = TypeNamed("PyCell_Type");
  const Layout& layout = *thread.layout;
  size_t depth = 0;
  Address inner = nullptr;
  Walk(layout, thread.state, [&](Address frame, Address code, int64_t) {
    if (!methods[depth++]) return;
    Address self = layout.Untagged(Load<Address>(frame, layout.locals));
    if (!self && layout.cell_arguments) self = MovedSelf(layout, frame, code);
    if (self && Load<Address>(self, kObjectType) == cell_type) self = Load<Address>(self, kCellContent);
    if (self && self != std::exchange(inner, self)) visit(self);
  });
}

[[gnu::cold, gnu::noinline]] ledger::StringId LearnModule(ledger::Writer& writer, const Thread& thread,
                                                          const Methods& methods) noexcept {
  ledger::StringId module = 0;
  Quietly([&] {
    std::vector<Owner> owners;
    ForEachOwner(thread, methods, [&](Address self) {
      const auto type = Load<Address>(self, kObjectType);
      const auto name = Load<Address>(type, kTypeName);
      const Address dot = std::strrchr(name, '.');
      owners.push_back({self, type, dot ? dot + 1 : name});
    });
    std::ranges::reverse(owners);
    Known& known = KnownTo(writer);
    const std::lock_guard lock(known.mutex);
    module = writer.InternFactText(known.tree.PathOf(owners));
  });
  return module;
}

}  // namespace

ledger::StringId ModuleOf(ledger::Writer& writer, const Thread& thread, uint64_t stack) noexcept {
  const uint32_t id =
      known_ids.FindOr(MixHash(stack, kMethodsSalt), [&] { return LearnMethods(writer, thread); });
  if (id == kNoMethods) return 0;
  uint64_t owners = MixHash(reinterpret_cast<uintptr_t>(&writer), kOwnersSalt);
  ForEachOwner(thread, method_sets[id], [&](Address self) {
    owners = MixHash(MixHash(owners, reinterpret_cast<uintptr_t>(self)), Load<uintptr_t>(self, kObjectType));
  });
  return known_ids.FindOr(owners, [&] { return LearnModule(writer, thread, method_sets[id]); });
}

}  // namespace ttmem::tracker
