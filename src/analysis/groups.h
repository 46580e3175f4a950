// Adds buffers up by their module, scope, op or role.
#pragma once

#include "analysis/buffers.h"

namespace ttmem {

enum class GroupKey : uint8_t { kModule, kScope, kOp, kRole };

// Its figures include its parts', and are those of each of its instances.
struct Group {
  std::string name;        // "Layer[1-15]". Empty for the buffers that have no such fact.
  uint64_t instances = 1;  // Siblings that differ only in a number, and have equal figures, are one.
  uint64_t count = 0;
  Bytes used_bytes = 0;
  Bytes highest_bytes = 0;   // At any moment, in one process.
  std::vector<Group> parts;  // Largest first.

  bool operator==(const Group&) const = default;
};

struct Groups {
  PerKind<std::vector<Group>> of_kind;
  // Not without all the events. The highest are then what each held at its pool's peak or holds now.
  bool knows_highest = false;
};

// Of the buffers that `query` has selected. Their highest are of all that it would have matched at any age.
Groups GroupBuffers(const Run& run, const BufferSelection& selection, const BufferQuery& query, GroupKey key);
constexpr size_t PassesToGroup(GroupKey key) { return key == GroupKey::kRole ? 2 : 1; }

}  // namespace ttmem
