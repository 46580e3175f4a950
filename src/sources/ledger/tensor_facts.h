#pragma once

#include "ledger/reader.h"
#include "model/facts.h"

namespace ttmem {

// Of a kTensor node. A number that we have no name for is unknown.
Tensor TensorOf(const ledger::Node& node);
// Of a kPlacement node.
std::string_view PlacementOf(const ledger::Node& node);

// The tracker numbers every instance. This takes the number from each that has no sibling of its class.
void DropLoneNumbers(std::vector<Facts>& all);

}  // namespace ttmem
