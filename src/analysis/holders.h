// Adds memory up by the place in the code that allocated it.
// Here and in the rest of this folder, results point into the Run or Job that they were made from.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "model/job.h"

namespace ttmem {

// Which sites count as one. Those of different scopes never do.
struct Grouping {
  std::vector<std::string> skip_frames;  // As for UserFrame().
  bool by_stack = false;                 // Only equal stacks; otherwise all that are shown by the same frame.
};

// Numbers the groups from 0, in the order in which they are met. Sites may come from several jobs.
class SiteGroups {
 public:
  explicit SiteGroups(Grouping grouping) : grouping_(std::move(grouping)) {}
  size_t Of(const Site& site);

 private:
  Grouping grouping_;
  std::unordered_map<const Site*, size_t> by_site_;
  std::map<std::string, size_t> by_name_;
};

struct Holder {
  const Site* site = nullptr;  // Never null in a result. Of a group, the first that was met.
  uint64_t count = 0;
  Bytes used_bytes = 0;
  Bytes padding_bytes = 0;  // Used but not requested, where the runtime tells both.
};

class Tally {
 public:
  explicit Tally(const Grouping& grouping) : groups_(grouping) {}
  void Add(const Job& job, const Buffer& buffer);
  void Add(const Job& job, const Share& share);
  std::vector<Holder> LargestFirst() const;

 private:
  Holder& HolderOf(const Site& site);

  SiteGroups groups_;
  std::vector<Holder> holders_;
};

// Largest first.
std::vector<Holder> GroupBySite(const Job& job, std::span<const Buffer> buffers,
                                const Grouping& grouping = {});
std::vector<Holder> GroupBySite(const Job& job, std::span<const Share> shares, const Grouping& grouping = {});

}  // namespace ttmem
