// Picks and orders the live buffers of a run.
#pragma once

#include "analysis/holders.h"
#include "analysis/moment.h"

namespace ttmem {

struct BufferQuery {
  enum class Order : uint8_t { kSize, kAge, kAddress };
  Order order = Order::kSize;  // Largest, oldest or lowest first.
  std::optional<Kind> kind;
  Bytes min_used_bytes = 0;
  Nanos min_age = 0;
  std::string match;  // See MatchingFacts().
};

// By id, whether this text or glob is in the label, scope, op or module, or in any frame's "file:line" or
// function. All match an empty one.
std::vector<bool> MatchingFacts(const Job& job, const std::string& pattern);

struct LiveBuffer {
  const Job* job = nullptr;
  const Buffer* buffer = nullptr;
  Nanos age = 0;
  const Pool& pool() const { return job->pools[buffer->pool]; }
  const Site& site() const { return job->SiteOf(buffer->facts); }
  Bytes used_bytes() const { return job->UsedBytes(*buffer); }
};

struct BufferSelection {
  std::vector<LiveBuffer> buffers;
  PerKind<std::vector<Holder>> holders;  // The same buffers by site, largest first.
};
// The result points into the moment too.
BufferSelection SelectBuffers(const Moment& moment, const BufferQuery& query = {},
                              const Grouping& grouping = {});

}  // namespace ttmem
