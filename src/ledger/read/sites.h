#pragma once

#include <map>
#include <vector>

#include "ledger/read/view.h"

namespace ttmem::ledger {

// Tells which facts differ only in their op, module or tensor. See Reader::FirstOfSite().
class SiteFinder {
 public:
  explicit SiteFinder(ArrayView<layout::Node>& nodes) : nodes_(nodes) {}
  FactsId FirstOfSite(FactsId facts) { return facts < answers_.size() ? answers_[facts] : ReadUpTo(facts); }

 private:
  struct Site {
    FactsId stack = 0;
    StringId scope = 0, label = 0;
    Role role = Role::kUnknown;
    auto operator<=>(const Site&) const = default;
  };
  using Firsts = std::map<Site, FactsId>;

  [[gnu::noinline]] FactsId ReadUpTo(FactsId facts);

  ArrayView<layout::Node>& nodes_;
  std::vector<FactsId> answers_{0};  // By id, side by side: each event asks.
  Firsts firsts_{{Site(), 0}};
  std::vector<Firsts::const_iterator> sites_{firsts_.begin()};  // By id.
};

}  // namespace ttmem::ledger
