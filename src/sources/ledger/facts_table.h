#pragma once

#include <map>
#include <mutex>

#include "ledger/reader.h"
#include "model/facts.h"
#include "sources/ledger/owner_files.h"

namespace ttmem {

// A ledger's nodes as Facts, under the same ids. Each is resolved once. Any thread may use it.
class FactsTable {
 public:
  static constexpr size_t kMostFacts = 2'500'000;

  // All that the ledger has now.
  std::vector<Facts> Read(ledger::Reader& reader, const OwnerFiles& files);

 private:
  void AddFact(const ledger::Node& node, Facts& facts);

  std::mutex mutex_;
  std::map<std::string, SharedText> texts_;
  std::map<Tensor, std::shared_ptr<const Tensor>> tensors_;
  std::vector<Facts> facts_{1};
};

}  // namespace ttmem
