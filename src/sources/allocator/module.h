// The runtime's library as it is loaded: its variables, and the classes of its objects. It needs no symbols,
// and opens no file, so a stripped library in a container is like any other.
#pragma once

#include "sources/allocator/view.h"

namespace ttmem::allocator {

enum class Class : uint8_t { kOther, kDevice, kMesh, kMeshImpl, kFreeList, kMockAllocator };

class Module {
 public:
  // Throws kNoRuntime, or kNotUnderstood if it is not for x86-64.
  explicit Module(View& view);

  bool IsLoaded(const View& view) const;
  bool linked_statically() const { return linked_statically_; }
  const Extent& variables() const { return variables_; }

  // Of the object that begins with this word, going by the name in its type_info.
  Class ClassOf(View& view, Word vtable);
  bool Is(View& view, Address object, Class wanted) {
    return object != 0 && ClassOf(view, view.At(object)) == wanted;
  }
  // The offset of the field that a virtual function returns. Throws kNotUnderstood if it does anything else.
  size_t FieldOf(View& view, Word vtable, size_t slot) const;

 private:
  bool Load(View& view, const Mapping& first);
  bool InImage(Address address) const { return address >= image_.begin && address < image_.end(); }

  std::string path_;
  Extent image_, relocated_, variables_;
  bool linked_statically_ = false;
  std::unordered_map<Word, Class> classes_;
};

}  // namespace ttmem::allocator
