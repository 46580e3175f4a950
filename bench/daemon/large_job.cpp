// large_job REQUESTS BUFFERS: a server that holds that many buffers, and gives each request a scope of its
// own, 30 frames deep. The last tenth of the requests each leak one buffer. It prints a line when it is done,
// and ends with its input.
#include <iostream>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include "ledger/writer.h"

int main(int argc, char** argv) {
  using namespace ttmem::ledger;
  Writer* const writer = argc == 3 ? Writer::Current() : nullptr;
  if (writer == nullptr) return 2;
  const uint64_t requests = std::stoull(argv[1]), buffers = std::stoull(argv[2]);
  constexpr uint64_t kBytes = 1024;

  const ChipNumber chip = 0;
  writer->SetChip({.number = chip});
  const PoolId pool =
      writer->OpenPool({.group = writer->AddGroup({&chip, 1}), .capacity_per_bank = uint64_t{32} << 30});
  const auto stack = [&](const char* function, uint64_t line) {
    std::vector<Frame> frames(
        30,
        {.file = writer->Intern("/srv/model/server.py"), .function = writer->Intern("serve"), .position = 1});
    frames[0] = {.file = frames[0].file, .function = writer->Intern(function), .position = line};
    return writer->InternStack(frames);
  };
  const FactsId weights = stack("build", 10), scratch = stack("decode", 20), leak = stack("remember", 30);

  uint64_t top = 0;
  for (; top < buffers; ++top) writer->Allocate(pool, top * kBytes, kBytes, kBytes, weights);
  for (uint64_t request = 0; request < requests; ++request) {
    if (request % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const StringId name = writer->Intern("request " + std::to_string(request));
    writer->Allocate(pool, top * kBytes, 64 * kBytes, 64 * kBytes,
                     writer->WithFact(scratch, NodeKind::kScope, name));
    writer->Free(pool, top * kBytes);
    if (request < requests / 10 * 9) continue;
    writer->Allocate(pool, top++ * kBytes, kBytes, kBytes, writer->WithFact(leak, NodeKind::kScope, name));
  }
  std::cout << "{}" << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}
