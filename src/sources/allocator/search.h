// Finds the way from the runtime's variables to its objects. The cost goes by what those variables reach, not
// by the size of the heap. Objects are taken to be of a fixed size, since only glibc's malloc tells the true
// one; what is found in a neighbour fails its checks later.
#pragma once

#include "sources/allocator/module.h"

namespace ttmem::allocator {

// Leads to a vector of Devices: from a variable, follow the pointer and add the offset, for each offset.
// It outlasts the objects on its way, so it finds those that are made after a close.
struct Route {
  Address variable = 0;
  std::vector<size_t> offsets;
  auto operator<=>(const Route&) const = default;
};

std::vector<Route> FindRoutes(View& view, Module& module);
// The Devices that it leads to now, open or closed.
std::vector<Address> DevicesAlong(const Route& route, View& view, Module& module, Witnesses& witnesses);

// Among the objects that the pointers in `roots` reach, those that have the lowest depth of all that pass.
// `is_likely` sees an object's first words, and spares `is_it` most of them.
std::vector<Address> FindNearest(View& view, const Extent& roots,
                                 const std::function<bool(std::span<const Word>)>& is_likely,
                                 const std::function<bool(Address)>& is_it);

// Objects of this class in the part of the heap that is nearest to an address. Some may be dead.
std::vector<Address> ScanAround(View& view, Module& module, Address centre, Class wanted);

}  // namespace ttmem::allocator
