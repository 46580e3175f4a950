#include "tracker/guest/python_stack.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <string_view>

#include "base/fd.h"
#include "ledger/write/guest.h"

namespace ttmem::tracker {
namespace {

using Address = const char*;

// Offsets in CPython's private structures, for 64-bit builds with a GIL. 0 marks what a version lacks,
// except in the two fields that say otherwise.
struct Layout {
  std::string_view version;
  // PyThreadState. Its frame is behind a _PyCFrame if `cframe` is set; `frame` is then in that, and may be 0.
  size_t thread_id, cframe, frame;
  // The frame; `code` may be 0. `instruction` is a pointer, or in 3.10 an index.
  size_t previous, code, instruction, owner;
  // PyCodeObject
  size_t file, name, line_table, first_line, code_version, first_traceable, bytecode;
  // Where the characters of a compact str begin.
  size_t ascii_data, wide_data;
};

constexpr Layout k310{.version = "3.10.",
                      .thread_id = 176,
                      .frame = 24,
                      .previous = 24,
                      .code = 32,
                      .instruction = 96,
                      .file = 104,
                      .name = 112,
                      .line_table = 120,
                      .first_line = 40,
                      .ascii_data = 48,
                      .wide_data = 72};
constexpr Layout k311{.version = "3.11.",
                      .thread_id = 152,
                      .cframe = 56,
                      .frame = 8,
                      .previous = 48,
                      .code = 32,
                      .instruction = 56,
                      .owner = 69,
                      .file = 112,
                      .name = 120,
                      .line_table = 136,
                      .first_line = 72,
                      .first_traceable = 168,
                      .bytecode = 184,
                      .ascii_data = 48,
                      .wide_data = 72};
constexpr Layout k312{.version = "3.12.",
                      .thread_id = 136,
                      .cframe = 56,
                      .frame = 0,
                      .previous = 8,
                      .code = 0,
                      .instruction = 56,
                      .owner = 70,
                      .file = 112,
                      .name = 120,
                      .line_table = 136,
                      .first_line = 68,
                      .code_version = 92,
                      .first_traceable = 176,
                      .bytecode = 192,
                      .ascii_data = 40,
                      .wide_data = 56};
constexpr Layout k313{.version = "3.13.",
                      .thread_id = 152,
                      .frame = 72,
                      .previous = 8,
                      .code = 0,
                      .instruction = 56,
                      .owner = 70,
                      .file = 112,
                      .name = 120,
                      .line_table = 136,
                      .first_line = 68,
                      .code_version = 92,
                      .first_traceable = 184,
                      .bytecode = 200,
                      .ascii_data = 40,
                      .wide_data = 56};

constexpr size_t kObjectType = 8, kObjectSize = 16, kStringHash = 24, kStringState = 32, kBytesData = 32;
constexpr size_t kTypeFlags = 168;
constexpr uint64_t kIsBytes = 1 << 27, kIsString = 1 << 28;  // Bits of tp_flags.
constexpr uint8_t kCompact = 1 << 5, kAscii = 1 << 6;        // Bits of a str's state.
constexpr uint8_t kOwnedByC = 3;                             // A shim where C code entered the interpreter.
constexpr int kCodeUnit = 2;
constexpr int64_t kMaxText = 4096;

template <typename T>
T Load(Address object, size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof value);
  return value;
}

Address TopFrame(const Layout& layout, Address thread) {
  const Address holder = layout.cframe ? Load<Address>(thread, layout.cframe) : thread;
  return holder ? Load<Address>(holder, layout.frame) : nullptr;
}

// Calls visit(code, byte offset of the current instruction) for each frame, innermost first.
template <typename Visit>
[[gnu::always_inline]] inline void Walk(const Layout& layout, Address thread, Visit visit) {
  size_t depth = 0;
  for (Address frame = TopFrame(layout, thread); frame && depth < kMaxPythonFrames;
       frame = Load<Address>(frame, layout.previous)) {
    if (layout.owner && Load<uint8_t>(frame, layout.owner) == kOwnedByC) continue;
    const auto code = Load<Address>(frame, layout.code);
    visit(code, layout.bytecode ? Load<Address>(frame, layout.instruction) - (code + layout.bytecode)
                                : int64_t{Load<int32_t>(frame, layout.instruction)} * kCodeUnit);
    ++depth;
  }
}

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
  Walk(kLayout, thread, [&](Address code, int64_t offset) {
    const uint64_t place = reinterpret_cast<uintptr_t>(code) ^ std::rotl(static_cast<uint64_t>(offset), 44);
    hash = MixHash(hash, place + Fingerprint(kLayout, code) * 0xff51afd7ed558ccd);
  });
  return hash;
}

// Reads memory that may not be mapped, by having the kernel copy it through a pipe.
class Probe {
 public:
  Probe() {
    int ends[2];
    ok_ = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0;
    if (!ok_) return;
    out_.Reset(ends[0]);
    in_.Reset(ends[1]);
  }
  bool ok() const { return ok_; }

  // After a failure, this and all later reads give 0.
  template <typename T>
  T Read(Address object, size_t offset) {
    T value{};
    ok_ = ok_ && object && write(in_.get(), object + offset, sizeof value) == sizeof value &&
          read(out_.get(), static_cast<void*>(&value), sizeof value) == sizeof value;
    return ok_ ? value : T{};
  }
  bool HasTypeFlag(Address object, uint64_t flag) {
    return Read<uint64_t>(Read<Address>(object, kObjectType), kTypeFlags) & flag;
  }

 private:
  Fd in_, out_;
  bool ok_;
};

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
    if (layout.owner && probe.Read<uint8_t>(frame, layout.owner) == kOwnedByC) continue;
    const auto code = probe.Read<Address>(frame, layout.code);
    if (probe.Read<Address>(code, kObjectType) != code_type ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.file), kIsString) ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.name), kIsString) ||
        !probe.HasTypeFlag(probe.Read<Address>(code, layout.line_table), kIsBytes)) {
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

// Static and shared builds both export these, since extension modules need them.
[[gnu::cold, gnu::noinline]] Interpreter FindInterpreter() {
  Interpreter python;
  const char* (*get_version)() = nullptr;
  if (!Find("Py_GetVersion", get_version)) return python;
  python.version = get_version();
  if (Find("Py_IsInitialized", python.is_initialized) &&
      Find("PyGILState_GetThisThreadState", python.this_thread) && Find("PyCode_Addr2Line", python.line_of) &&
      Find("PyCode_Type", python.code_type)) {
    Match<k310>(python);
    Match<k311>(python);
    Match<k312>(python);
    Match<k313>(python);
    Find("PyCode_Addr2Location", python.place_of);
  }
  return python;
}

const Interpreter& Python() {
  static const Interpreter python = FindInterpreter();
  return python;
}

std::atomic<Verdict> verdict{Verdict::kUnchecked};

void AppendUtf8(std::string& text, uint32_t point) {
  const bool raw_byte = point >= 0xdc80 && point <= 0xdcff;  // Of a file name that is not UTF-8.
  if (point < 0x80 || raw_byte) {
    text += static_cast<char>(point);
    return;
  }
  const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80 >> more) | (point >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3f));
}

std::string Text(const Layout& layout, Address string) {
  const auto state = Load<uint8_t>(string, kStringState);
  if (!(state & kCompact)) return "?";  // An instance of a subclass of str.
  const int64_t size = std::min(Load<int64_t>(string, kObjectSize), kMaxText);
  if (state & kAscii) return {string + layout.ascii_data, static_cast<size_t>(size)};
  const int width = (state >> 2) & 7;
  std::string text;
  for (int64_t i = 0; i < size; ++i) {
    const size_t at = layout.wide_data + i * width;
    AppendUtf8(text, width == 1   ? Load<uint8_t>(string, at)
                     : width == 2 ? Load<uint16_t>(string, at)
                                  : Load<uint32_t>(string, at));
  }
  return text;
}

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

uint64_t HashPythonStack() noexcept {
  const Interpreter& python = Python();
  // Shutdown clears this flag before it frees the frames of daemon threads.
  if (!python.layout || !python.is_initialized()) return 0;
  const Address thread = python.this_thread();
  if (!thread) return 0;
  Verdict known = verdict.load(std::memory_order_relaxed);
  if (known == Verdict::kUnchecked) [[unlikely]] {
    known = CheckLayout(*python.layout, thread, python.code_type);
    if (known != Verdict::kUnchecked) verdict.store(known, std::memory_order_relaxed);
  }
  return known == Verdict::kGood ? python.hash(thread) : 0;
}

std::vector<PythonFrame> ReadPythonStack() {
  const Interpreter& python = Python();
  const Layout& layout = *python.layout;
  std::vector<PythonFrame> frames;
  const Address thread = python.is_initialized() ? python.this_thread() : nullptr;
  if (!thread) return frames;
  Walk(layout, thread, [&](Address code, int64_t offset) {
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
         (python.layout ? " (not a standard build)" : " (3.10 to 3.13 are supported)") +
         ", so sites are native stacks";
}

}  // namespace ttmem::tracker
