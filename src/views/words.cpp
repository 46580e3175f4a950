#include "views/words.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace ttmem {

std::string OrUnknown(const std::string& text) { return text.empty() ? "N/A" : text; }

std::string Quantity(std::optional<double> value, std::string_view unit, int digits) {
  return value ? fmt::format("{:.{}f}{}", *value, digits, unit) : "N/A";
}

std::string StateName(JobState state) {
  if (state == JobState::kRunning) return "running";
  return state == JobState::kKilled ? "killed" : "exited";
}

std::string BoardName(const Chip& chip) {
  return OrUnknown(chip.board) + (chip.mock ? " (" + Unreal(chip) + ')' : "");
}

std::string ShapeText(const std::vector<uint32_t>& shape) {
  std::string sizes;
  for (const uint32_t size : shape) sizes += (sizes.empty() ? "" : ",") + std::to_string(size);
  return '[' + sizes + ']';
}

std::string TensorText(const Tensor& tensor, bool in_full) {
  constexpr std::pair<std::string_view, std::string_view> kShort[] = {
      {"bfloat16", "bf16"}, {"float32", "f32"}, {"bfloat8_b", "bf8"}, {"bfloat4_b", "bf4"}};
  std::string text = ShapeText(tensor.shape);
  const auto add = [&](std::string_view word) { text.append(word.empty() ? "" : " ").append(word); };
  const auto* const known =
      std::ranges::find(kShort, tensor.dtype, [](const auto& names) { return names.first; });
  add(known != std::end(kShort) ? known->second : tensor.dtype);
  if (!in_full) return text;
  add(tensor.layout);
  if (tensor.memory_layout != "interleaved") add(tensor.memory_layout);
  if (tensor.cores != 0) add("on " + Counted(tensor.cores, "core"));
  return tensor.placement.empty() ? text : text + ", " + tensor.placement;
}

std::string ShortOp(std::string_view op) {
  for (const std::string_view end : {"Operation", "Device"}) {
    if (op.ends_with(end) && op != end) op.remove_suffix(end.size());
  }
  return std::string(op);
}

std::string MarginText(std::optional<int64_t> bytes) {
  if (!bytes) return "N/A";
  const auto bits = static_cast<Bytes>(*bytes);
  return *bytes < 0 ? '-' + FormatBytes(0 - bits) : FormatBytes(bits);
}

std::string PidText(const Identity& identity) { return identity.pid ? std::to_string(*identity.pid) : "N/A"; }

std::string CommandWithoutFolder(const std::string& command) {
  return command.substr(command.rfind('/', command.find(' ')) + 1);
}

}  // namespace ttmem
