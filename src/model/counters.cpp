#include "model/counters.h"

#include <algorithm>
#include <array>

namespace ttmem {
namespace {

#define TTMEM_DESCRIBE(enumerator, name, counter_class, help) \
  CounterType{name, CounterClass::counter_class, help},
constexpr std::array kTypes = {TTMEM_COUNTERS(TTMEM_DESCRIBE)};

}  // namespace

const CounterType& TypeOf(Counter counter) { return kTypes.at(static_cast<size_t>(counter)); }

std::optional<Counter> CounterNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kTypes, name, &CounterType::name);
  return found != kTypes.end() ? std::optional(static_cast<Counter>(found - kTypes.begin())) : std::nullopt;
}

}  // namespace ttmem
