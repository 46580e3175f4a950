#include "tracker/guest/sites.h"

#include <atomic>
#include <utility>

#include "tracker/guest/native_stack.h"
#include "tracker/guest/process.h"
#include "tracker/guest/python_stack.h"

namespace ttmem::tracker {
namespace {

// Maps a stack's hash to its site. An entry is one word, the hash's upper 40 bits above the site, so threads
// need no lock. With the 14 bits that choose the set, two stacks are confused with a chance of 2^-54.
class SiteCache {
 public:
  ledger::SiteId Find(uint64_t hash) const {
    for (const std::atomic<uint64_t>& entry : sets_[hash % kSets]) {
      const uint64_t difference = entry.load(std::memory_order_acquire) ^ (hash & ~kSiteMask);
      if (difference <= kSiteMask) [[likely]] {
        return static_cast<ledger::SiteId>(difference);
      }
    }
    return 0;
  }

  void Add(uint64_t hash, ledger::SiteId site) {
    if (site == 0 || site > kSiteMask) return;
    auto& set = sets_[hash % kSets];
    size_t way = 0;
    while (way < kWays && set[way].load(std::memory_order_relaxed) != 0) ++way;
    if (way == kWays) way = evictions_.fetch_add(1, std::memory_order_relaxed) % kWays;
    set[way].store((hash & ~kSiteMask) | site, std::memory_order_release);
  }

 private:
  static constexpr size_t kSets = 1 << 14, kWays = 8;
  static constexpr uint64_t kSiteMask = (1 << 24) - 1;

  alignas(64) std::array<std::array<std::atomic<uint64_t>, kWays>, kSets> sets_{};
  std::atomic<size_t> evictions_{0};
};

constinit SiteCache cache;  // Its pages cost nothing until they are touched.

struct Scope {
  const ledger::Writer* writer;  // The name means nothing in a forked child's ledger.
  ledger::StringId name;
  uint32_t depth;
};
constinit thread_local Scope scope{};

ledger::StringId ScopeName(const ledger::Writer& writer) { return scope.writer == &writer ? scope.name : 0; }

ledger::SiteId Intern(ledger::Writer& writer, const NativeStack* native, bool python) {
  std::vector<ledger::Frame> frames;
  for (const uintptr_t address : native ? native->addresses() : std::span<const uintptr_t>()) {
    const NativeFrame frame = Locate(address);
    frames.push_back({ledger::FrameKind::kNative, writer.Intern(frame.module), writer.Intern(frame.build_id),
                      frame.offset});
  }
  if (python) {
    for (const PythonFrame& frame : ReadPythonStack()) {
      frames.push_back(
          {ledger::FrameKind::kPython, writer.Intern(frame.file), writer.Intern(frame.function), frame.line});
    }
  } else if (native) {
    if (const std::string problem = PythonProblem(); !problem.empty())
      Warn(ledger::kMissingPythonSites, problem);
  }
  return writer.InternSite(frames, ScopeName(writer));
}

[[gnu::cold, gnu::noinline]] ledger::SiteId Learn(ledger::Writer& writer, uint64_t hash,
                                                  const NativeStack* native, bool python) {
  ledger::SiteId site = 0;
  Quietly([&] { site = Intern(writer, native, python); });
  cache.Add(hash, site);
  return site;
}

ledger::SiteId FindOrIntern(ledger::Writer& writer, uint64_t hash, const NativeStack* native, bool python) {
  const ledger::SiteId site = cache.Find(hash);
  return site != 0 ? site : Learn(writer, hash, native, python);
}

// Apart, so that a Python site does not pay for the room that a native stack takes.
[[gnu::cold, gnu::noinline]] ledger::SiteId WithNativeStack(ledger::Writer& writer, uint64_t hash,
                                                            bool python) {
  const NativeStack native;
  return FindOrIntern(writer, MixHash(hash, native.Hash()), &native, python);
}

}  // namespace

ledger::SiteId CaptureSite(ledger::Writer& writer) noexcept {
  const Settings& settings = GetSettings();
  const ledger::StringId name = ScopeName(writer);
  if (!settings.sites && name == 0) return 0;

  const uint64_t python = settings.sites ? HashPythonStack() : 0;
  // The writer's address keeps a forked child from finding its parent's entries.
  const uint64_t hash = MixHash(MixHash(python, reinterpret_cast<uintptr_t>(&writer)), name);
  if (settings.sites && (python == 0 || settings.native)) return WithNativeStack(writer, hash, python != 0);
  return FindOrIntern(writer, hash, nullptr, python != 0);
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
