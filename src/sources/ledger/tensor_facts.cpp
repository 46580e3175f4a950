#include "sources/ledger/tensor_facts.h"

#include <bit>
#include <set>
#include <unordered_map>

#include "base/numbers.h"
#include "base/text.h"

namespace ttmem {
namespace {

std::string_view Pick(size_t number, std::initializer_list<std::string_view> from_one) {
  return number - 1 < from_one.size() ? from_one.begin()[number - 1] : "";
}

std::vector<uint32_t> ParseShape(std::string_view text) {
  std::vector<uint32_t> shape;
  for (const std::string_view size : Split(text, ',')) {
    if (const std::optional<uint32_t> number = ParseNumber<uint32_t>(size)) shape.push_back(*number);
  }
  return shape;
}

// Calls visit(the path up to an instance's bracket, the instance's name, its brackets) from the top down.
void ForEachInstance(std::string_view path, const auto& visit) {
  for (const std::string_view instance : Split(path, '/')) {
    const size_t bracket = std::min(instance.rfind('['), instance.size());
    const size_t start = std::to_address(instance.begin()) - std::to_address(path.begin());
    visit(path.substr(0, start + bracket), instance.substr(0, bracket), instance.substr(bracket));
  }
}

}  // namespace

Tensor TensorOf(const ledger::Node& node) {
  const auto traits = std::bit_cast<ledger::TensorTraits>(node.position);
  const std::string_view text = node.text;
  const size_t slash = std::min(text.find('/'), text.size());
  Tensor tensor{.shape = ParseShape(text.substr(0, slash)),
                .padded_shape = ParseShape(text.substr(std::min(slash + 1, text.size()))),
                .cores = traits.cores};
  tensor.dtype = Pick(traits.dtype, {"bfloat16", "float32", "uint32", "bfloat8_b", "bfloat4_b", "uint8",
                                     "uint16", "int32", "fp8_e4m3", "int8"});
  tensor.layout = Pick(traits.layout, {"row_major", "tile"});
  tensor.memory_layout = Pick(traits.memory_layout, {"interleaved", "", "height_sharded", "width_sharded",
                                                     "block_sharded", "nd_sharded"});
  return tensor;
}

std::string_view PlacementOf(const ledger::Node& node) {
  return Pick(node.position, {"replicated", "sharded"});
}

void DropLoneNumbers(std::vector<Facts>& all) {
  std::unordered_map<const std::string*, SharedText> renamed;
  std::vector<SharedText> paths;
  for (const Facts& facts : all) {
    if (!facts.module->empty() && renamed.try_emplace(&*facts.module).second) paths.push_back(facts.module);
  }
  std::set<std::string_view> several;
  for (const SharedText& path : paths) {
    ForEachInstance(*path, [&](std::string_view family, std::string_view, std::string_view number) {
      if (number != "[0]") several.insert(family);
    });
  }
  for (const SharedText& path : paths) {
    std::string text;
    ForEachInstance(*path, [&](std::string_view family, std::string_view name, std::string_view number) {
      text.append(text.empty() ? "" : "/").append(name).append(several.contains(family) ? number : "");
    });
    renamed[&*path] = SharedText(std::move(text));
  }
  for (Facts& facts : all) {
    if (!facts.module->empty()) facts.module = renamed[&*facts.module];
  }
}

}  // namespace ttmem
