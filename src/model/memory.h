// The words that every figure is given in. Sizes are bytes on one chip unless the name says per bank.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace ttmem {

using Bytes = uint64_t;
using PoolId = uint32_t;  // An index into Job::pools.

enum class Kind : uint8_t { kDram, kL1, kL1Small, kTrace };
constexpr std::array<Kind, 4> kKinds = {Kind::kDram, Kind::kL1, Kind::kL1Small, Kind::kTrace};

template <typename T>
struct PerKind : std::array<T, kKinds.size()> {
  using Base = std::array<T, kKinds.size()>;
  PerKind() : Base{} {}
  T& operator[](Kind kind) { return Base::operator[](static_cast<size_t>(kind)); }
  const T& operator[](Kind kind) const { return Base::operator[](static_cast<size_t>(kind)); }
};

// From best to worst, so that a sum has the std::max of its terms' qualities.
enum class Quality : uint8_t { kExact, kApproximate, kLossy, kUntracked };

struct Usage {
  std::optional<Bytes> used_bytes, peak_bytes, capacity_bytes, largest_free_bytes_per_bank;
  std::optional<uint32_t> banks;
  Quality quality = Quality::kExact;
  // Pools or processes shared the chip, and it is not known how high their sum was in between.
  bool peak_is_lower_bound = false;

  Quality peak_quality() const { return peak_is_lower_bound ? std::max(quality, Quality::kLossy) : quality; }
};

// A size that lies between these two.
struct Bounds {
  Bytes least = 0, most = 0;
};

// Something that held at most `bytes`, and nothing outside these times.
struct Stay {
  Nanos from = 0, until = 0;
  Bytes bytes = 0;
};
// The most that they can have held together.
Bytes HighestSum(const std::vector<Stay>& stays);

// Circular and dataflow buffers: the latest and the highest extent above the base of L1.
struct ProgramBuffers {
  std::optional<Bytes> bytes_per_core, peak_bytes_per_core;
  std::optional<int64_t> least_margin_bytes_per_core;  // Of any launch; none if there has been none.

  void LowerMargin(std::optional<int64_t> margin) {
    if (margin)
      least_margin_bytes_per_core = std::min(*margin, least_margin_bytes_per_core.value_or(*margin));
  }
};

enum class KernelType : uint8_t { kApplication, kDispatch, kFabric };

struct KernelBytes {
  Bytes application_bytes = 0, dispatch_bytes = 0, fabric_bytes = 0;
  Bytes& operator[](KernelType type);
  Bytes total() const { return application_bytes + dispatch_bytes + fabric_bytes; }
};

// What one process, or all of them, has on one chip.
struct Footprint {
  PerKind<Usage> memory;
  ProgramBuffers program_buffers;
  std::optional<KernelBytes> kernels;
};

// The names in JSON and on the command line: "l1_small", "exact", "fabric".
std::string_view Name(Kind kind);
std::string_view Name(Quality quality);
std::string_view Name(KernelType type);
std::string_view Title(Kind kind);  // "L1_SMALL"
// In any case, with - or _. Throws a UsageError that lists the kinds.
Kind ParseKind(std::string_view name);

}  // namespace ttmem
