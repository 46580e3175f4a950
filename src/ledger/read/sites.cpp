#include "ledger/read/sites.h"

namespace ttmem::ledger {

FactsId SiteFinder::ReadUpTo(FactsId facts) {
  for (const layout::Node& node : nodes_.ReadFrom(sites_.size() - 1, facts + 1 - sites_.size())) {
    const FactsId id = sites_.size();
    Site site = sites_[node.under < id ? node.under : 0]->first;
    const auto kind = static_cast<NodeKind>(node.kind);
    if (IsFrame(kind)) site.stack = id;
    if (kind == NodeKind::kScope) site.scope = node.text;
    if (kind == NodeKind::kLabel) site.label = node.text;
    if (kind == NodeKind::kRole) site.role = static_cast<Role>(node.position);
    if (site.role == Role::kTemporary) site.role = Role::kTensor;
    answers_.push_back(sites_.emplace_back(firsts_.try_emplace(site, id).first)->second);
  }
  return facts < answers_.size() ? answers_[facts] : facts;
}

}  // namespace ttmem::ledger
