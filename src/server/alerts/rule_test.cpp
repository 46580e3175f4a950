#include "server/alerts/rule.h"

#include <gtest/gtest.h>

namespace ttmem {
namespace {

// One value a second. In the result, # is a second in which the rule fires.
std::string Firing(const AlertRule& rule, const std::vector<std::optional<double>>& values) {
  Trigger trigger;
  std::string marks;
  for (const auto& value : values) {
    trigger.Update(rule, value, std::ssize(marks) * kSecond);
    marks += trigger.firing() ? '#' : '.';
  }
  return marks;
}

TEST(Trigger, StaysUntilTheValueIsBackWithinClear) {
  EXPECT_EQ(Firing({.threshold = 90, .clear = 80}, {90, 91, 85, 91, 80, 85, 91}), ".###..#");
}

TEST(Trigger, HoldsInBothDirections) {
  EXPECT_EQ(
      Firing({.threshold = 90, .clear = 80, .hold = 2 * kSecond}, {95, 95, 0, 95, 95, 95, 0, 95, 0, 0, 0}),
      ".....#####.");
}

TEST(Trigger, UnknownIsNeitherGoodNorBad) {
  EXPECT_EQ(Firing({.threshold = 90, .clear = 80, .hold = kSecond}, {95, {}, 95, 95, {}, {}, {}}), "...####");
}

TEST(Trigger, AForecastFiresBelowItsThreshold) {
  EXPECT_EQ(Firing({.condition = Condition::kForecast, .threshold = 60, .clear = 120}, {90, 50, 90, 130}),
            ".##.");
}

}  // namespace
}  // namespace ttmem
