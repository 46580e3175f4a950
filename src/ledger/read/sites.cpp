#include "ledger/read/sites.h"

namespace ttmem::ledger {

FactsId SiteFinder::FirstOfSite(FactsId facts) {
  if (facts < sites_.size()) return sites_[facts]->second;
  for (const layout::Node& node : nodes_.ReadFrom(sites_.size() - 1, facts + 1 - sites_.size())) {
    const FactsId id = sites_.size();
    Site site = sites_[node.under < id ? node.under : 0]->first;
    const auto kind = static_cast<NodeKind>(node.kind);
    if (IsFrame(kind)) site.stack = id;
    if (kind == NodeKind::kScope) site.scope = node.text;
    if (kind == NodeKind::kLabel) site.label = node.text;
    if (kind == NodeKind::kRole) site.role = static_cast<Role>(node.position);
    if (site.role == Role::kTemporary) site.role = Role::kTensor;
    sites_.emplace_back(firsts_.try_emplace(site, id).first);
  }
  return facts < sites_.size() ? sites_[facts]->second : facts;
}

}  // namespace ttmem::ledger
