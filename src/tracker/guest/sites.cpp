#include "tracker/guest/sites.h"

#include <unistd.h>

#include <atomic>
#include <climits>
#include <utility>

#include "tracker/guest/native_stack.h"
#include "tracker/guest/process.h"
#include "tracker/guest/python_stack.h"

namespace ttmem::tracker {
namespace {

// Maps a hash to its facts. An entry is one word, the hash's upper 40 bits above the id, so threads
// need no lock. With the 14 bits that choose the set, two stacks are confused with a chance of 2^-54.
class FactsCache {
 public:
  ledger::FactsId Find(uint64_t hash) const {
    for (const std::atomic<uint64_t>& entry : sets_[hash % kSets]) {
      const uint64_t difference = entry.load(std::memory_order_acquire) ^ (hash & ~kIdMask);
      if (difference <= kIdMask) [[likely]] {
        return static_cast<ledger::FactsId>(difference);
      }
    }
    return 0;
  }

  void Add(uint64_t hash, ledger::FactsId facts) {
    if (facts == 0 || facts > kIdMask) return;
    auto& set = sets_[hash % kSets];
    size_t way = 0;
    while (way < kWays && set[way].load(std::memory_order_relaxed) != 0) ++way;
    if (way == kWays) way = evictions_.fetch_add(1, std::memory_order_relaxed) % kWays;
    set[way].store((hash & ~kIdMask) | facts, std::memory_order_release);
  }

 private:
  static constexpr size_t kSets = 1 << 14, kWays = 8;
  static constexpr uint64_t kIdMask = (1 << 24) - 1;

  alignas(64) std::array<std::array<std::atomic<uint64_t>, kWays>, kSets> sets_{};
  std::atomic<size_t> evictions_{0};
};

constinit FactsCache cache;  // Its pages cost nothing until they are touched.

struct Scope {
  const ledger::Writer* writer;  // The name means nothing in a forked child's ledger.
  ledger::StringId name;
  uint32_t depth;
};
constinit thread_local Scope scope{};

ledger::StringId ScopeName(const ledger::Writer& writer) { return scope.writer == &writer ? scope.name : 0; }

// What is known besides the stack.
struct Extras {
  ledger::StringId scope = 0;
  BufferFacts buffer;

  uint64_t Word() const {
    return uint64_t{scope} << 16 | static_cast<uint64_t>(buffer.role) << 8 | uint64_t{buffer.top_down};
  }
  uint64_t Hash(uint64_t stack) const { return MixHash(stack, Word()); }
};

ledger::StringId WorkingFolder(ledger::Writer& writer) {
  std::vector<char> path(PATH_MAX);
  return getcwd(path.data(), path.size()) != nullptr ? writer.Intern(path.data()) : 0;
}

ledger::FactsId InternStack(ledger::Writer& writer, const NativeStack* native, bool python) {
  std::vector<ledger::Frame> frames;
  for (const uintptr_t address : native ? native->addresses() : std::span<const uintptr_t>()) {
    const NativeFrame frame = Locate(address);
    frames.push_back({ledger::NodeKind::kNative, writer.Intern(frame.module), writer.Intern(frame.build_id),
                      frame.offset});
  }
  if (python) {
    const Nanos now = UnixNow();
    for (PythonFrame& frame : ReadPythonStack()) {
      frame.witness.seen_unix = now;
      if (!frame.file.starts_with('/') && !frame.file.starts_with('<'))
        frame.witness.folder = WorkingFolder(writer);
      frames.push_back({ledger::NodeKind::kPython, writer.Intern(frame.file), writer.Intern(frame.function),
                        frame.line, frame.witness});
    }
  } else if (native) {
    if (const std::string problem = PythonProblem(); !problem.empty())
      Warn(ledger::kMissingPythonSites, problem);
  }
  return writer.InternStack(frames);
}

// The stack is cached by itself too, so that a new scope does not have it read again.
[[gnu::cold, gnu::noinline]] ledger::FactsId Learn(ledger::Writer& writer, uint64_t stack, Extras extras,
                                                   const NativeStack* native, bool python) {
  ledger::FactsId facts = cache.Find(Extras().Hash(stack));
  if (facts == 0) {
    Quietly([&] { facts = InternStack(writer, native, python); });
    cache.Add(Extras().Hash(stack), facts);
  }
  if (extras.Word() == 0) return facts;
  facts = writer.WithFact(facts, ledger::NodeKind::kTopDown, 0, extras.buffer.top_down);
  facts = writer.WithFact(facts, ledger::NodeKind::kRole, 0, static_cast<uint64_t>(extras.buffer.role));
  facts = writer.WithFact(facts, ledger::NodeKind::kScope, extras.scope);
  cache.Add(extras.Hash(stack), facts);
  return facts;
}

ledger::FactsId FindOrLearn(ledger::Writer& writer, uint64_t stack, Extras extras, const NativeStack* native,
                            bool python) {
  const ledger::FactsId facts = cache.Find(extras.Hash(stack));
  return facts != 0 ? facts : Learn(writer, stack, extras, native, python);
}

// Apart, so that a Python stack does not pay for the room that a native one takes.
[[gnu::cold, gnu::noinline]] ledger::FactsId WithNativeStack(ledger::Writer& writer, uint64_t stack,
                                                             Extras extras, bool python) {
  const NativeStack native;
  return FindOrLearn(writer, MixHash(stack, native.Hash()), extras, &native, python);
}

}  // namespace

ledger::FactsId CaptureFacts(ledger::Writer& writer, BufferFacts buffer) noexcept {
  const Settings& settings = GetSettings();
  const Extras extras{ScopeName(writer), buffer};
  if (!settings.sites && extras.Word() == 0) return 0;

  const uint64_t python = settings.sites ? HashPythonStack() : 0;
  // The writer's address keeps a forked child from finding its parent's entries.
  const uint64_t stack = MixHash(python, reinterpret_cast<uintptr_t>(&writer));
  if (settings.sites && (python == 0 || settings.native))
    return WithNativeStack(writer, stack, extras, python != 0);
  return FindOrLearn(writer, stack, extras, nullptr, python != 0);
}

ledger::StringId EnterScope(const ledger::Writer& writer, ledger::StringId name) noexcept {
  if (scope.writer != &writer) scope = {&writer};
  ++scope.depth;
  return std::exchange(scope.name, name);
}

void LeaveScope(const ledger::Writer& writer, ledger::StringId former) noexcept {
  if (scope.writer == &writer && scope.depth > 0) scope = {&writer, former, scope.depth - 1};
}

}  // namespace ttmem::tracker
