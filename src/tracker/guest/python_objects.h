// CPython's private structures, as the tracker reads them without the GIL.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "tracker/guest/python_stack.h"

namespace ttmem::tracker::python {

using Address = const char*;

// Offsets in CPython's private structures, for 64-bit builds with a GIL. 0 marks what a version lacks,
// except in the two fields that say otherwise.
struct Layout {
  std::string_view version;
  // PyThreadState. Its frame is behind a _PyCFrame if `cframe` is set; `frame` is then in that, and may be 0.
  size_t thread_id, cframe, frame;
  // The frame; `code` may be 0. `instruction` is a pointer, or in 3.10 an index.
  size_t previous, code, instruction, owner, locals, frame_object;
  // PyCodeObject
  size_t file, name, line_table, first_line, code_version, first_traceable, bytecode;
  size_t argument_count, local_names;
  size_t local_count, cell_arguments;  // Only 3.10 moves a captured argument from its place.
  // Where the characters of a compact str begin.
  size_t ascii_data, wide_data;
  size_t tuple_items = 24;
  uintptr_t tag_bits;  // From 3.14, a frame keeps flags in these bits of its references.

  Address Untagged(Address reference) const {
    return reference - (reinterpret_cast<uintptr_t>(reference) & tag_bits);
  }
};

inline constexpr Layout k310{.version = "3.10.",
                             .thread_id = 176,
                             .frame = 24,
                             .previous = 24,
                             .code = 32,
                             .instruction = 96,
                             .locals = 352,
                             .file = 104,
                             .name = 112,
                             .line_table = 120,
                             .first_line = 40,
                             .argument_count = 16,
                             .local_names = 72,
                             .local_count = 28,
                             .cell_arguments = 96,
                             .ascii_data = 48,
                             .wide_data = 72};
inline constexpr Layout k311{.version = "3.11.",
                             .thread_id = 152,
                             .cframe = 56,
                             .frame = 8,
                             .previous = 48,
                             .code = 32,
                             .instruction = 56,
                             .owner = 69,
                             .locals = 72,
                             .frame_object = 40,
                             .file = 112,
                             .name = 120,
                             .line_table = 136,
                             .first_line = 72,
                             .first_traceable = 168,
                             .bytecode = 184,
                             .argument_count = 56,
                             .local_names = 96,
                             .ascii_data = 48,
                             .wide_data = 72};
inline constexpr Layout k312{.version = "3.12.",
                             .thread_id = 136,
                             .cframe = 56,
                             .frame = 0,
                             .previous = 8,
                             .code = 0,
                             .instruction = 56,
                             .owner = 70,
                             .locals = 72,
                             .frame_object = 48,
                             .file = 112,
                             .name = 120,
                             .line_table = 136,
                             .first_line = 68,
                             .code_version = 92,
                             .first_traceable = 176,
                             .bytecode = 192,
                             .argument_count = 52,
                             .local_names = 96,
                             .ascii_data = 40,
                             .wide_data = 56};
inline constexpr Layout k313{.version = "3.13.",
                             .thread_id = 152,
                             .frame = 72,
                             .previous = 8,
                             .code = 0,
                             .instruction = 56,
                             .owner = 70,
                             .locals = 72,
                             .frame_object = 48,
                             .file = 112,
                             .name = 120,
                             .line_table = 136,
                             .first_line = 68,
                             .code_version = 92,
                             .first_traceable = 184,
                             .bytecode = 200,
                             .argument_count = 52,
                             .local_names = 96,
                             .ascii_data = 40,
                             .wide_data = 56};
inline constexpr Layout k314{.version = "3.14.",
                             .thread_id = 152,
                             .frame = 72,
                             .previous = 8,
                             .code = 0,
                             .instruction = 56,
                             .owner = 74,
                             .locals = 80,
                             .frame_object = 48,
                             .file = 112,
                             .name = 120,
                             .line_table = 136,
                             .first_line = 68,
                             .code_version = 92,
                             .first_traceable = 192,
                             .bytecode = 208,
                             .argument_count = 52,
                             .local_names = 96,
                             .ascii_data = 40,
                             .wide_data = 56,
                             .tuple_items = 32,
                             .tag_bits = 3};

inline constexpr size_t kObjectType = 8, kObjectSize = 16, kStringHash = 24, kStringState = 32,
                        kBytesData = 32;
inline constexpr size_t kTypeName = 24, kTypeItemSize = 40, kTypeFlags = 168;
inline constexpr uint64_t kIsTuple = 1 << 26, kIsBytes = 1 << 27, kIsString = 1 << 28;  // Bits of tp_flags.
inline constexpr uint8_t kCompact = 1 << 5, kAscii = 1 << 6;  // Bits of a str's state.
inline constexpr uint8_t kOwnedByC =
    3;  // This owner and those after it mark shims, which run no code of the job.
inline constexpr int kCodeUnit = 2;
inline constexpr int64_t kMaxText = 4096;

template <typename T>
T Load(Address object, size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof value);
  return value;
}

inline Address Item(const Layout& layout, Address tuple, size_t index) {
  return Load<Address>(tuple, layout.tuple_items + index * sizeof tuple);
}

inline Address TopFrame(const Layout& layout, Address thread) {
  const Address holder = layout.cframe ? Load<Address>(thread, layout.cframe) : thread;
  return holder ? Load<Address>(holder, layout.frame) : nullptr;
}

// Calls visit(frame, code, byte offset of the current instruction) for each frame, innermost first.
template <typename Visit>
[[gnu::always_inline]] inline void Walk(const Layout& layout, Address thread, Visit visit) {
  size_t depth = 0;
  for (Address frame = TopFrame(layout, thread); frame && depth < kMaxPythonFrames;
       frame = Load<Address>(frame, layout.previous)) {
    if (layout.owner && Load<uint8_t>(frame, layout.owner) >= kOwnedByC) continue;
    const auto code = layout.Untagged(Load<Address>(frame, layout.code));
    visit(frame, code,
          layout.bytecode ? Load<Address>(frame, layout.instruction) - (code + layout.bytecode)
                          : int64_t{Load<int32_t>(frame, layout.instruction)} * kCodeUnit);
    ++depth;
  }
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

// Of a str, in UTF-8.
std::string Text(const Layout& layout, Address string);

struct Thread {
  const Layout* layout = nullptr;
  Address state = nullptr;  // Null if it has none, or the interpreter is not laid out as we assume.
};
Thread ThisThread() noexcept;

// The address of one of the interpreter's types, such as "PyCell_Type"; null if it has none.
Address TypeNamed(const char* symbol);

}  // namespace ttmem::tracker::python
