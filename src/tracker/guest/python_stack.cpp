#include "tracker/guest/python_stack.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <string_view>

#include "ledger/write/guest.h"
#include "tracker/guest/python_objects.h"

namespace ttmem::tracker {
namespace {

using namespace python;

// A code object's address can be reused, so a stack's hash needs more than that. From 3.12 each has a serial
// number. Before, this samples its name, the end of its file name and both ends of its line table.
[[gnu::always_inline]] inline uint64_t Fingerprint(const Layout& layout, Address code) {
  if (layout.code_version) return Load<uint32_t>(code, layout.code_version);
  const auto file = Load<Address>(code, layout.file), table = Load<Address>(code, layout.line_table);
  const auto file_size = Load<uint64_t>(file, kObjectSize), table_size = Load<uint64_t>(table, kObjectSize);
  const bool compact = Load<uint8_t>(file, kStringState) & kCompact;
  // Where the text is shorter than a word, these loads begin in the object's header.
  const uint64_t file_end = compact ? Load<uint64_t>(file, layout.ascii_data + file_size - 8) : 0;
  const auto table_end = Load<uint64_t>(table, kBytesData + table_size - 8);
  return Load<uint64_t>(Load<Address>(code, layout.name), kStringHash) + file_end * 31 + (file_size << 48) +
         std::rotl(table_end, 17) + (table_size << 32) + Load<uint32_t>(code, layout.first_line);
}

// A template, so that the offsets are constants in the one loop that runs at every allocation.
template <const Layout& kLayout>
[[gnu::hot]] uint64_t HashFrames(Address thread) {
  uint64_t hash = 0;
  Walk(kLayout, thread, [&](Address, Address code, int64_t offset) {
    const uint64_t place = reinterpret_cast<uintptr_t>(code) ^ std::rotl(static_cast<uint64_t>(offset), 44);
    hash = MixHash(hash, place + Fingerprint(kLayout, code) * 0xff51afd7ed558ccd);
  });
  return hash;
}

enum class Verdict { kUnchecked, kGood, kBad };

// Follows every pointer that the fast code will follow, and checks that each leads to what it should.
[[gnu::cold, gnu::noinline]] Verdict CheckLayout(const Layout& layout, Address thread, Address code_type) {
  const ledger::Discreet discreet;
  Probe probe;
  if (!probe.ok()) return Verdict::kUnchecked;
  if (probe.Read<pthread_t>(thread, layout.thread_id) != pthread_self()) return Verdict::kBad;
  auto frame =
      probe.Read<Address>(layout.cframe ? probe.Read<Address>(thread, layout.cframe) : thread, layout.frame);
  size_t checked = 0;
  for (size_t i = 0; frame && i < kMaxPythonFrames;
       ++i, frame = probe.Read<Address>(frame, layout.previous)) {
    if (layout.owner && probe.Read<uint8_t>(frame, layout.owner) >= kOwnedByC) continue;
    const auto code = layout.Untagged(probe.Read<Address>(frame, layout.code));
    if (probe.Read<Address>(code, kObjectType) != code_type ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.file), kIsString) ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.name), kIsString) ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.line_table), kIsBytes) ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.local_names), kIsTuple)) {
      return Verdict::kBad;
    }
    if (layout.bytecode) {
      const int64_t offset = probe.Read<Address>(frame, layout.instruction) - (code + layout.bytecode);
      if (offset < -kCodeUnit || offset > probe.Read<int64_t>(code, kObjectSize) * kCodeUnit)
        return Verdict::kBad;
    }
    ++checked;
  }
  if (!probe.ok()) return Verdict::kBad;
  return checked ? Verdict::kGood : Verdict::kUnchecked;
}

// The interpreter's functions that are safe to call without the GIL.
struct Interpreter {
  int (*is_initialized)() = nullptr;
  Address (*this_thread)() = nullptr;
  int (*line_of)(Address code, int offset) = nullptr;
  // From 3.11.
  int (*place_of)(Address code, int offset, int* line, int* column, int* end_line, int* end_column) = nullptr;
  Address code_type = nullptr;
  const char* version = nullptr;  // Null if the process has no interpreter.
  const Layout* layout = nullptr;
  uint64_t (*hash)(Address thread) = nullptr;
};

template <typename Pointer>
bool Find(const char* name, Pointer& pointer) {
  pointer = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  if (!pointer) dlerror();
  return pointer != nullptr;
}

template <const Layout& kLayout>
void Match(Interpreter& python) {
  if (!std::string_view(python.version).starts_with(kLayout.version)) return;
  python.layout = &kLayout;
  python.hash = HashFrames<kLayout>;
}

// Its objects have longer headers, and each thread runs a copy of the bytecode.
bool IsFreeThreaded(std::string_view version) {
  return version.find("free-threading") != std::string_view::npos;
}

// Static and shared builds both export these, since extension modules need them.
[[gnu::cold, gnu::noinline]] Interpreter FindInterpreter() {
  Interpreter python;
  const char* (*get_version)() = nullptr;
  if (!Find("Py_GetVersion", get_version)) return python;
  python.version = get_version();
  if (!IsFreeThreaded(python.version) && Find("Py_IsInitialized", python.is_initialized) &&
      Find("PyGILState_GetThisThreadState", python.this_thread) && Find("PyCode_Addr2Line", python.line_of) &&
      Find("PyCode_Type", python.code_type)) {
    Match<k310>(python);
    Match<k311>(python);
    Match<k312>(python);
    Match<k313>(python);
    Match<k314>(python);
    Find("PyCode_Addr2Location", python.place_of);
  }
  return python;
}

const Interpreter& Python() {
  static const Interpreter python = FindInterpreter();
  return python;
}

std::atomic<Verdict> verdict{Verdict::kUnchecked};

ledger::Witness WitnessOf(const Interpreter& python, Address code, int offset) {
  ledger::Witness witness{.first_line = Load<uint32_t>(code, python.layout->first_line)};
  int line = 0, column = 0, end_line = 0, end_column = 0;
  if (python.place_of && python.place_of(code, offset, &line, &column, &end_line, &end_column) != 0 &&
      end_line > 0 && column >= 0 && end_column > 0 && std::max(column, end_column) <= UINT16_MAX) {
    witness.end_line = end_line;
    witness.column = column;
    witness.end_column = end_column;
  }
  return witness;
}

}  // namespace

Thread python::ThisThread() noexcept {
  const Interpreter& interpreter = Python();
  // Shutdown clears this flag before it frees the frames of daemon threads.
  if (!interpreter.layout || !interpreter.is_initialized()) return {};
  const Address state = interpreter.this_thread();
  if (!state) return {};
  Verdict known = verdict.load(std::memory_order_relaxed);
  if (known == Verdict::kUnchecked) [[unlikely]] {
    known = CheckLayout(*interpreter.layout, state, interpreter.code_type);
    if (known != Verdict::kUnchecked) verdict.store(known, std::memory_order_relaxed);
  }
  return known == Verdict::kGood ? Thread{interpreter.layout, state} : Thread();
}

uint64_t HashPythonStack(const Thread& thread) noexcept {
  return thread.state ? Python().hash(thread.state) : 0;
}

std::vector<PythonFrame> ReadPythonStack() {
  const Interpreter& python = Python();
  const Layout& layout = *python.layout;
  std::vector<PythonFrame> frames;
  const Address thread = python.is_initialized() ? python.this_thread() : nullptr;
  if (!thread) return frames;
  Walk(layout, thread, [&](Address, Address code, int64_t offset) {
    // Like a traceback, leave out frames that have not begun, such as the shim below an inlined __init__.
    if (layout.first_traceable && offset < Load<int32_t>(code, layout.first_traceable) * kCodeUnit) return;
    frames.push_back(
        {.file = Text(layout, Load<Address>(code, layout.file)),
         .function = Text(layout, Load<Address>(code, layout.name)),
         .line = static_cast<uint32_t>(std::max(python.line_of(code, static_cast<int>(offset)), 0)),
         .witness = WitnessOf(python, code, static_cast<int>(offset))});
  });
  return frames;
}

std::string PythonProblem() {
  const Interpreter& python = Python();
  if (!python.version || (python.layout && verdict.load(std::memory_order_relaxed) != Verdict::kBad))
    return "";
  const std::string_view version = python.version;
  return "cannot read the frames of Python " + std::string(version.substr(0, version.find(' '))) +
         (python.layout             ? " (not a standard build)"
          : IsFreeThreaded(version) ? " (a free-threaded build)"
                                    : " (3.10 to 3.14 are supported)") +
         ", so sites are native stacks";
}

}  // namespace ttmem::tracker
