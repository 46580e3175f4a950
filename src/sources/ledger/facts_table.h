#pragma once

#include <mutex>

#include "ledger/reader.h"
#include "model/facts.h"
#include "sources/ledger/owner_files.h"

namespace ttmem {

// A ledger's nodes as Facts, under the same ids. Each is resolved once. Any thread may use it.
class FactsTable {
 public:
  // All that the ledger has now.
  std::vector<Facts> Read(ledger::Reader& reader, const OwnerFiles& files);

 private:
  std::mutex mutex_;
  std::vector<Facts> facts_{1};
};

}  // namespace ttmem
