// allocator_looks PID COUNT: looks at a process until COUNT looks were good, or it has gone. For each it
// prints a digest of the blocks of the first pool, as tests/jobs/restless.py makes it, and "-" for one that
// failed.
#include <fmt/core.h>
#include <unistd.h>

#include "base/numbers.h"
#include "sources/allocator/process_reader.h"

int main(int count, char** words) {
  using namespace ttmem;
  if (count != 3) return 2;
  allocator::ProcessReader reader(ParseNumber<int32_t>(words[1]).value_or(0));
  for (int left = ParseNumber<int>(words[2]).value_or(0); left > 0;) {
    usleep(20);  // A job that shares our core goes on, and is then interrupted anywhere.
    const allocator::Reading& reading = reader.Look(/*insist=*/false);
    if (reading.problem == allocator::Problem::kGone) break;
    if (reading.problem || reading.sight->pools.empty()) {
      fmt::print("-\n");
      continue;
    }
    uint64_t digest = 0;
    for (const Range& block : reading.sight->pools[0].blocks->taken) {
      const uint64_t mixed = block.begin * 0x9e37'79b9'7f4a'7c15 + block.size();
      digest += mixed * (mixed >> 31);
    }
    fmt::print("{}\n", digest);
    --left;
  }
  return 0;
}
