#include "tracker/module_tree.h"

#include <gtest/gtest.h>

namespace ttmem::tracker {
namespace {

Owner Object(const char* class_name, uintptr_t address) {
  return {reinterpret_cast<const void*>(address), class_name, class_name};
}

TEST(ModuleTree, RequestsThatEachRunAModelStopAddingModulesAndLeaveItsLayersNumbered) {
  ModuleTree tree;
  std::string last;
  for (uintptr_t request = 1; request <= 2000; ++request) {
    for (uintptr_t layer = 1; layer <= 80; ++layer)
      last = tree.PathOf(std::vector{Object("Request", request), Object("Llama", 1), Object("Layer", layer)});
  }
  EXPECT_EQ(last, "Request[*]/Llama[0]/Layer[79]");
  EXPECT_LT(tree.size(), ModuleTree::kMostDescendants + 200);
}

TEST(ModuleTree, NeitherRecursionNorEndlessClassesGrowItPastItsLimits) {
  ModuleTree tree;
  const std::string deep = tree.PathOf(std::vector(100, Object("A", 1)));
  EXPECT_EQ(deep.size(), ModuleTree::kMostDepth * std::string("A[0]/").size() - 1);
  for (uintptr_t n = 0; n < ModuleTree::kMostModules + 10; ++n) {
    const std::string name = "Made" + std::to_string(n);
    tree.PathOf(std::vector{Object(name.c_str(), n)});
  }
  EXPECT_EQ(tree.size(), ModuleTree::kMostModules);
}

}  // namespace
}  // namespace ttmem::tracker
