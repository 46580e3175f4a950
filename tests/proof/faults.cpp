// faults FAULT: commits it, to show that a sanitizer's report reaches the test.
#include <climits>
#include <string_view>
#include <thread>

#include "require.h"

// NOLINTBEGIN(clang-analyzer-*)
int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  const std::string_view fault = argv[1];
  static volatile int number = INT_MAX;
  static char* volatile bytes = new char[1];
  if (fault == "overflow") number = number + 1;
  if (fault == "overrun") bytes[1] = 0;
  if (fault == "leak") std::thread([] { bytes = new char[1], bytes = nullptr; }).join();
  if (fault == "race") {
    const std::jthread first([] { number = 1; });
    const std::jthread second([] { number = 2; });
  }
}
// NOLINTEND(clang-analyzer-*)
