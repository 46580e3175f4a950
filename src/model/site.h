#pragma once

#include <iterator>
#include <memory>

#include "model/memory.h"

namespace ttmem {

struct Frame {
  std::string file;   // Of a native frame without line information, its module.
  uint32_t line = 0;  // 0 if unknown.
  std::string function;
  std::string source;  // The text of the line, if the job's owner could read it.
  bool native = false;
  bool runtime = false;        // Inside ttnn, tt-metal, the interpreter or the C library: not the user's.
  bool changed = false;        // The file is no longer what the job ran, so there is no `source`.
  bool continues = false;      // Its Python statement began on an earlier line.
  uint32_t folders_shown = 0;  // Set by TellFilesApart().

  // The shortest end of the path that tells this file from the others of its run.
  std::string_view ShortFile() const;
};

// A call stack, innermost first. It never changes, so copies share it, and stacks share their outer frames.
class Stack {
  struct Node;

 public:
  static constexpr size_t kMostFrames = 4096;

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Frame;
    using difference_type = ptrdiff_t;
    using pointer = const Frame*;
    using reference = const Frame&;

    explicit Iterator(const Node* node = nullptr) : node_(node) {}
    const Frame& operator*() const;
    const Frame* operator->() const { return &**this; }
    Iterator& operator++();
    Iterator operator++(int);
    bool operator==(const Iterator&) const = default;

   private:
    const Node* node_;
  };

  Stack() = default;
  Stack(std::initializer_list<Frame> frames) : Stack(std::vector(frames)) {}
  explicit Stack(const std::vector<Frame>& frames);
  // Throws an Error past kMostFrames.
  Stack(std::shared_ptr<const Frame> innermost, Stack callers);

  Iterator begin() const { return Iterator(node_.get()); }
  Iterator end() const { return Iterator(); }
  bool empty() const { return node_ == nullptr; }
  size_t size() const;
  // These three need a frame.
  const Frame& front() const { return *begin(); }
  const std::shared_ptr<const Frame>& shared_front() const;
  const Stack& callers() const;
  // The same for all copies of a stack, and so a cheap key.
  const void* identity() const { return node_.get(); }

 private:
  std::shared_ptr<const Node> node_;
};

// What a buffer is for. The numbers are stored.
enum class Role : uint8_t { kUnknown, kTensor, kTemporary, kProgramCache, kTrace, kOther };
std::string_view Name(Role role);  // "program_cache"; empty if it is unknown.
// What tells a line's buffers of this role from its tensors: "program cache". Empty for those.
std::string_view Qualifier(Role role);

struct Site {
  Stack frames;
  std::string scope;  // The name that the job gave to what it was doing, if any.
  Role role = Role::kUnknown;
};

// The frame that a site is shown by: the innermost that is the user's and whose file or function matches
// none of the globs, or else the innermost of all. Null if the stack is unknown.
const Frame* UserFrame(const Site& site, const std::vector<std::string>& skip_frames = {});

// Sets Frame::folders_shown, where files of these sites have the same name.
void TellFilesApart(const std::vector<Site*>& sites);

}  // namespace ttmem
