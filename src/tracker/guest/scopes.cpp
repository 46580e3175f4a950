#include "tracker/guest/scopes.h"

#include <atomic>
#include <utility>

#include "ledger/write/guest.h"

namespace ttmem::tracker {
namespace {

using namespace python;

struct Scope {
  const ledger::Writer* writer;  // The name means nothing in a forked child's ledger.
  ledger::StringId name;
  uint32_t depth;
};
constinit thread_local Scope scope{};

constinit std::atomic<Address> scope_variable{nullptr};
constinit std::atomic<size_t> context_offset{0};  // In a thread's state.

// A context's variables are a trie that never changes, and it has few, so we search them all. A node is
// either 32 children, or pairs: a variable and its value, or null and a child.
Address Search(Address node, Address variable) {
  constexpr size_t kChildren = 16, kChildCount = 32, kPairs = 32;
  if (!node) return nullptr;
  const bool has_pairs = Load<size_t>(Load<Address>(node, kObjectType), kTypeItemSize) != 0;
  const size_t count = has_pairs ? Load<size_t>(node, kObjectSize) / 2 : kChildCount;
  for (size_t i = 0; i < count; ++i) {
    const Address key = has_pairs ? Load<Address>(node, kPairs + 16 * i) : nullptr;
    const auto value = Load<Address>(node, has_pairs ? kPairs + 16 * i + 8 : kChildren + 8 * i);
    if (key == variable) return value;
    if (const Address found = key ? nullptr : Search(value, variable)) return found;
  }
  return nullptr;
}

Address ValueIn(Address context, Address variable) {
  constexpr size_t kVariables = 24, kRoot = 16;
  return context ? Search(Load<Address>(Load<Address>(context, kVariables), kRoot), variable) : nullptr;
}

bool IsRunning(const Thread& thread, Address frame_object) {
  const size_t offset = thread.layout->frame_object;
  bool found = false;
  Walk(*thread.layout, thread.state, [&](Address frame, Address, int64_t) {
    found = found || frame_object == (offset ? Load<Address>(frame, offset) : frame);
  });
  return found;
}

[[gnu::noinline]] ledger::StringId PythonScope(ledger::Writer& writer, const Thread& thread,
                                               Address variable) {
  static const Address none = TypeNamed("_Py_NoneStruct");
  const Address scopes = ValueIn(Load<Address>(thread.state, context_offset), variable);
  std::array<char, ledger::Writer::kMaxTextBytes> path;
  size_t size = 0;
  for (size_t i = 0; scopes && i < Load<size_t>(scopes, kObjectSize); ++i) {
    const Address entry = Item(*thread.layout, scopes, i);
    const Address name = Item(*thread.layout, entry, 0), frame = Item(*thread.layout, entry, 1);
    if (frame != none && !IsRunning(thread, frame)) continue;
    if (size != 0 && size < path.size()) path[size++] = '/';
    const std::string_view text(name + kBytesData, Load<size_t>(name, kObjectSize));
    size += text.copy(path.data() + size, path.size() - size);
  }
  return writer.InternFactText({path.data(), size});
}

}  // namespace

ledger::StringId EnterScope(const ledger::Writer& writer, ledger::StringId name) noexcept {
  if (scope.writer != &writer) scope = {&writer};
  ++scope.depth;
  return std::exchange(scope.name, name);
}

void LeaveScope(const ledger::Writer& writer, ledger::StringId former) noexcept {
  if (scope.writer == &writer && scope.depth > 0) scope = {&writer, former, scope.depth - 1};
}

// Each version keeps the context in another place, but no other word of a thread's state points to one.
bool FollowScopeVariable(const void* variable) noexcept {
  constexpr size_t kLastOffset = 256;
  const ledger::Discreet discreet;
  const Address state = ThisThread().state, context_type = TypeNamed("PyContext_Type");
  for (size_t offset = 0; state && context_type && offset <= kLastOffset; offset += sizeof state) {
    Probe probe;
    const auto word = probe.Read<Address>(state, offset);
    if (probe.Read<Address>(word, kObjectType) != context_type) continue;
    if (!ValueIn(word, static_cast<Address>(variable))) return false;
    context_offset = offset;
    scope_variable = static_cast<Address>(variable);
    return true;
  }
  return false;
}

ledger::StringId ScopeOf(ledger::Writer& writer, const Thread& thread) noexcept {
  if (const Scope& own = scope; own.writer == &writer && own.name != 0) return own.name;
  const Address variable = scope_variable.load(std::memory_order_acquire);
  return variable && thread.state ? PythonScope(writer, thread, variable) : 0;
}

}  // namespace ttmem::tracker
