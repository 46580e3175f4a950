// Follows the allocators of one process from look to look. It knows nothing of the process but its memory.
#pragma once

#include <set>

#include "sources/allocator/cluster.h"
#include "sources/allocator/free_list.h"
#include "sources/allocator/layout.h"

namespace ttmem::allocator {

// What a look saw. Each pool was as it says at some moment during the look.
struct Sight {
  struct Pool {
    Kind kind = Kind::kDram;
    uint32_t group = 0, banks = 0;
    std::vector<uint32_t> chips;
    std::shared_ptr<const Blocks> blocks;
  };
  std::vector<JobChip> chips;
  std::vector<uint32_t> unknown_chips;  // They are open, but their pools were not found.
  std::vector<Pool> pools;
  bool hybrid = false, linked_statically = false;
};

// A search that finds nothing new is repeated ever more seldom, and sooner the less it costs.
class Backoff {
 public:
  bool due() const { return Now() >= next_; }
  void Note(Nanos cost, Nanos longest_pause);
  void Reset() { *this = {}; }

 private:
  Nanos next_ = 0, share_ = 0;
};

class Reader {
 public:
  explicit Reader(Memory& memory) : view_(memory) {}

  // Tries a pool that keeps changing again for this much CPU time. Gives the same pointer while nothing has
  // changed, or throws Unreadable.
  std::shared_ptr<const Sight> Look(Nanos patience);
  // Has the next look search anew if the last search found nothing.
  void Hurry();
  // The job's own chips have been found, so other contexts need seldom be searched for. Until then, all that
  // is known may be a compiler's mock.
  void Settle() { settled_ = true; }

  // Rises whenever chips or meshes come or go.
  uint64_t generation() const { return generation_; }
  // Whether that process has the same meshes on the same chips at the same addresses, as after a fork.
  bool IsCopyOf(Memory& other);

 private:
  void Search();
  bool UpdateLayout();
  Layout ReadSettledLayout();
  void Adopt(Layout layout);
  std::optional<Problem> ReadLists(Nanos deadline);
  std::shared_ptr<const Sight> MakeSight();

  View view_;
  std::optional<Module> module_;
  std::vector<Route> routes_;
  Backoff search_, scan_;
  Nanos searched_ = 0;
  bool settled_ = false;
  Problem search_problem_ = Problem::kNoRuntime;  // Why there are no routes.
  std::vector<Address> hints_;

  std::optional<Witnesses> witnesses_;  // None if the layout has to be read again.
  Layout layout_;
  uint64_t generation_ = 0;
  std::vector<JobChip> chips_;   // For each of the layout's devices,
  std::vector<FreeList> lists_;  // and for each of its pools.
  std::shared_ptr<const Sight> sight_;
};

}  // namespace ttmem::allocator
