// Adds memory up by the place in the code that allocated it.
// Here and in the rest of this folder, results point into the Run or Job that they were made from.
#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "model/job.h"

namespace ttmem {

// Which sites count as one. Those of different scopes or roles never do.
struct Grouping {
  std::vector<std::string> skip_frames;  // As for UserFrame().
  bool by_stack = false;                 // Only equal stacks; otherwise all that are shown by the same frame.
  // A line that holds most of a tally, for several callers, gives way to those.
  bool look_past = false;
  // These lines give way to their callers whatever they hold, so that two tallies can be compared.
  std::set<std::string> helpers;
};

// Names a line in Grouping::helpers, through most edits to its file.
std::string HelperKey(const Frame& frame, Role role);
// The site without its helpers' frames. None if it is shown by no helper, or by one that has no caller.
std::optional<Site> PastHelpers(const Site& site, const Grouping& grouping);

// UserFrame(), or an empty frame if the stack is unknown.
const Frame& ShownFrame(const Site& site, const Grouping& grouping = {});
// Whether the line only hands its result to its caller, as a `return` or a lambda does.
bool Returns(const Frame& frame);
// The caller that gets the result of a line that only returns it. Null for any other line.
const Frame* Receiver(const Site& site, const Grouping& grouping);
// What to join sites by, outside this process: it depends on the file, line, function, scope and role alone.
uint64_t SiteKey(const Frame& frame, std::string_view scope, Role role = Role::kUnknown);

// Numbers the groups from 0, in the order in which they are met. Sites may come from several jobs. Their
// frames and scopes must outlive it.
class SiteGroups {
 public:
  explicit SiteGroups(Grouping grouping) : grouping_(std::move(grouping)) {}
  size_t Of(const Site& site);

 private:
  // Numbers the frames that count: the one that is shown, or all. Each stack is looked at once.
  size_t PathOf(const Stack& stack);

  Grouping grouping_;
  std::unordered_map<const void*, size_t> by_stack_;
  std::map<std::tuple<size_t, uint32_t, std::string_view, std::string_view>, size_t> paths_;
  std::map<std::tuple<size_t, std::string_view, std::string_view>, size_t>
      groups_;  // By path, scope and role.
};

// The part of a holder that was reached through one frame.
struct Caller {
  const Frame* frame = nullptr;
  uint64_t count = 0;
  Bytes used_bytes = 0;
};

// The part of a holder that is tensors of one shape, type and layout.
struct TensorShare {
  const Tensor* tensor = nullptr;
  uint64_t count = 0;
  Bytes used_bytes = 0;
};

constexpr size_t kMostTensorsListed = 8;  // Of a holder, in JSON.

struct Holder {
  const Site* site = nullptr;  // Never null in a result. Of a group, the first that was met.
  uint64_t count = 0;
  Bytes used_bytes = 0;
  // If its stacks differ in a frame of the user's, the largest few parts by the first such frame.
  std::vector<Caller> callers;
  std::vector<TensorShare> tensors;   // Largest first.
  std::vector<const Facts*> members;  // Those of its buffers.
  std::vector<const Frame*> passed;   // The helper that has been looked past, if any, and its wrappers.
  std::shared_ptr<const Site> past;   // Then this holds `site`, which lacks their frames.
};

// The op or the module that all of a holder's buffers have. Empty if they differ.
std::string_view Common(const Holder& holder, SharedText Facts::* fact);

class Tally {
 public:
  explicit Tally(Grouping grouping) : grouping_(std::move(grouping)) {}
  void Add(const Job& job, const Buffer& buffer);
  void Add(const Job& job, const Share& share);
  std::vector<Holder> LargestFirst() const;

  // The buffers with the same facts.
  struct Entry {
    const Facts* facts = nullptr;
    uint64_t count = 0;
    Bytes used_bytes = 0;
  };

 private:
  Grouping grouping_;
  std::vector<Entry> entries_;
  std::unordered_map<const Facts*, size_t> places_;
};

// Largest first.
std::vector<Holder> GroupBySite(const Job& job, std::span<const Buffer> buffers,
                                const Grouping& grouping = {});
std::vector<Holder> GroupBySite(const Job& job, std::span<const Share> shares, const Grouping& grouping = {});
// Their counts and bytes, with no site.
Holder Total(std::span<const Holder> holders);

}  // namespace ttmem
