// A model of tt-metal's allocator: the lowest hole that is large enough, at its start, or from the top down
// the highest, at its end.
#pragma once

#include "model/address_space.h"

namespace ttmem {

class FirstFit {
 public:
  explicit FirstFit(Range range);

  struct Placed {
    Bytes address = 0;
    Bytes left = 0;  // Of its hole.
  };
  // `size` is above 0, and has been rounded as the runtime rounds it. None if no hole is large enough.
  std::optional<Placed> Allocate(Bytes size, bool top_down);
  void Free(Range block);  // One that Allocate() gave.

  // The address of the lowest buffer, or the top if there is none.
  Bytes lowest_used() const;

 private:
  // Neighbouring holes, so that a search can pass over many at once. None is empty.
  struct Cluster {
    std::vector<Range> holes;
    Bytes largest = 0;
  };

  // After a change to its holes.
  void Tidy(size_t cluster);

  Range range_;
  std::vector<Cluster> clusters_;
};

}  // namespace ttmem
