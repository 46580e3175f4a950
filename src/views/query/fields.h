#pragma once

#include <functional>

#include "model/snapshot.h"

namespace ttmem {

struct QueryRow {
  const Snapshot& snapshot;
  const Chip& chip;
  const Footprint& footprint;  // The process's on this chip, or else the chip's.
  const Process* process = nullptr;
  const Holding* holding = nullptr;
};

struct QueryField {
  std::vector<std::string> names;  // Its own, then nvidia-smi's for the same thing.
  std::string_view unit;
  std::function<std::string(const QueryRow&)> value;  // Ready for CSV; empty if unknown.
  bool of_process = false;
};

const std::vector<QueryField>& QueryFields();

}  // namespace ttmem
