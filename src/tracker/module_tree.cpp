#include "tracker/module_tree.h"

#include <algorithm>

namespace ttmem::tracker {

const std::string& ModuleTree::PathOf(std::span<const Owner> outermost_first) {
  size_t module = 0;
  for (const Owner& owner : outermost_first.first(std::min(outermost_first.size(), kMostDepth)))
    module = ChildOf(module, owner);
  return modules_[module].path;
}

size_t ModuleTree::ChildOf(size_t parent, const Owner& owner) {
  constexpr size_t kLongestName = 80;
  const std::tuple key(parent, owner.object, owner.type);
  if (const auto known = children_.find(key); known != children_.end()) return known->second;

  std::string name(std::string_view(owner.class_name).substr(0, kLongestName));
  std::ranges::replace(name, '/', '|');
  if (size() >= kMostModules) {
    const auto known = families_.find({parent, name});
    return known != families_.end() && known->second.rest != 0 ? known->second.rest : parent;
  }
  Family& family = families_[{parent, name}];
  if (family.instances < kMostInstances && family.descendants < kMostDescendants && size() < kMostNumbered)
    return children_[key] = Add(parent, family, name + '[' + std::to_string(family.instances++) + ']');
  if (family.rest == 0) family.rest = Add(parent, family, name + "[*]");
  return family.rest;
}

size_t ModuleTree::Add(size_t parent, Family& family, const std::string& name) {
  modules_.push_back({parent == 0 ? name : modules_[parent].path + '/' + name, parent, &family});
  for (size_t module = size() - 1; module != 0; module = modules_[module].parent)
    ++modules_[module].family->descendants;
  return size() - 1;
}

}  // namespace ttmem::tracker
