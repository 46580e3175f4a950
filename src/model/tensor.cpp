#include "model/tensor.h"

#include <span>

#include "base/numbers.h"

namespace ttmem {
namespace {

constexpr uint32_t kTileSide = 32;

std::optional<Bytes> BytesOf(std::span<const uint32_t> shape, std::string_view dtype) {
  constexpr Bytes kBlock = 16;
  constexpr std::pair<std::string_view, Bytes> kBytesPerBlock[] = {
      {"bfloat16", 32}, {"float32", 64}, {"uint32", 64},   {"int32", 64},     {"uint16", 32},
      {"uint8", 16},    {"int8", 16},    {"fp8_e4m3", 16}, {"bfloat8_b", 17}, {"bfloat4_b", 9}};
  Bytes volume = 1;
  for (const uint32_t size : shape) volume *= size;
  for (const auto& [name, bytes] : kBytesPerBlock) {
    if (name == dtype) return (volume * bytes + kBlock - 1) / kBlock;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bytes> DataBytes(const Tensor& tensor) { return BytesOf(tensor.shape, tensor.dtype); }

Padding PaddingOf(const Tensor& tensor, uint32_t alignment) {
  const std::vector<uint32_t>&shape = tensor.shape, &padded = tensor.padded_shape;
  const Bytes data = DataBytes(tensor).value_or(0);
  if (data == 0 || shape.empty() || padded.size() < shape.size()) return {};
  Padding padding;
  if (tensor.layout == "tile") {
    padding.bytes = std::max(data, *BytesOf(padded, tensor.dtype)) - data;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (padded[axis + padded.size() - shape.size()] > shape[axis]) padding.axes.push_back(axis);
    }
  } else if (tensor.memory_layout == "interleaved" && alignment != 0) {
    const Bytes row = *BytesOf(std::span(shape).last(1), tensor.dtype);
    if (row % alignment != 0) padding = {data / row * (alignment - row % alignment), {shape.size() - 1}, row};
  }
  return padding;
}

Tensor WithShape(Tensor tensor, std::vector<uint32_t> shape) {
  std::vector<uint32_t>& padded = tensor.padded_shape = shape;
  if (tensor.layout == "tile") {
    if (padded.size() < 2) padded.insert(padded.begin(), 2 - padded.size(), 1);
    for (uint32_t& side : std::span(padded).last(2)) side = RoundUp(side, kTileSide);
  }
  tensor.shape = std::move(shape);
  return tensor;
}

// Its pages, which are tiles or rows, are dealt to the banks in turn, and each bank takes as many as the
// first.
std::optional<Bytes> BytesPerBank(const Tensor& tensor, uint32_t banks, uint32_t alignment) {
  if (tensor.memory_layout != "interleaved" || tensor.padded_shape.empty()) return std::nullopt;
  const std::array page_shape = {tensor.layout == "tile" ? kTileSide * kTileSide
                                                         : tensor.padded_shape.back()};
  const std::optional<Bytes> page = BytesOf(page_shape, tensor.dtype);
  if (page.value_or(0) == 0) return std::nullopt;
  const Bytes pages = *BytesOf(tensor.padded_shape, tensor.dtype) / *page;
  return RoundUp(pages, banks) / banks * RoundUp(*page, alignment);
}

}  // namespace ttmem
