// What a runtime has open: its chips, and the free lists of its meshes on them. Fields that move between
// releases are found by the pointers that lead back to their owners, and all others are checked.
#pragma once

#include "model/memory.h"
#include "sources/allocator/search.h"

namespace ttmem::allocator {

struct Layout {
  struct Device {
    Address address = 0;
    int32_t id = 0;
    // The pointers to its context, which come before its id. Releases that have one context have none.
    Extent context;
    bool mock = false;
    bool known = false;  // Whether all pools that it is under were found.
    bool operator==(const Device&) const = default;
  };
  struct Pool {
    Kind kind = Kind::kDram;
    uint32_t group = 0, banks = 0;
    std::vector<uint32_t> devices;
    Address list = 0;
    Word vtable = 0;
    bool operator==(const Pool&) const = default;
  };

  std::vector<Device> devices;  // The open ones.
  std::vector<Pool> pools;
  std::vector<Address> meshes;
  bool hybrid = false;  // Single cores have lists of their own, which are not read.

  bool operator==(const Layout&) const = default;
};

// `hints` may be meshes. A Device knows only its latest, so those are what leads to the parent of a submesh
// that is gone. Throws kNotUnderstood.
Layout ReadLayout(View& view, Module& module, std::span<const Route> routes, std::span<const Address> hints,
                  Witnesses& witnesses);

}  // namespace ttmem::allocator
