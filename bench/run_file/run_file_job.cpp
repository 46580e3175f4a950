// A job for `ttmem run -o` to record: it writes EVENTS allocations, frees and launches straight to its
// ledger, at random addresses and from many deep stacks, which is harder to pack and to draw than a model's
// regular loop.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "ledger/writer.h"

namespace {

using ttmem::ledger::FactsId;
using ttmem::ledger::Frame;
using ttmem::ledger::Writer;

constexpr uint64_t kSlots = 20'000, kSlotBytes = 48 << 10, kSites = 500, kFrames = 12;
constexpr uint64_t kEventsPerMillisecond = 500;

std::vector<FactsId> InternSites(Writer& writer) {
  std::vector<FactsId> sites;
  for (uint64_t site = 0; site < kSites; ++site) {
    std::vector<Frame> frames;
    frames.reserve(kFrames);
    for (uint64_t depth = 0; depth < kFrames; ++depth) {
      frames.push_back({.file = writer.Intern("models/part" + std::to_string(depth) + ".py"),
                        .function = writer.Intern("forward"),
                        .position = 1 + (site >> depth)});
    }
    sites.push_back(writer.InternStack(frames));
  }
  return sites;
}

}  // namespace

int main(int argc, char** argv) {
  Writer* writer = argc == 2 ? Writer::Current() : nullptr;
  if (writer == nullptr) {
    std::fputs("usage: ttmem run -o RUN -- run_file_job EVENTS\n", stderr);
    return 2;
  }
  const ttmem::ledger::ChipNumber chips[] = {0};
  writer->SetChip({.mock = true, .arch = "wormhole_b0"});
  const auto group = writer->AddGroup(chips);
  const auto pool = writer->OpenPool({.group = group, .banks = 12, .capacity_per_bank = kSlots * kSlotBytes});
  const auto l1 =
      writer->OpenPool({.group = group, .kind = ttmem::ledger::PoolKind::kL1, .capacity_per_bank = 1 << 20});
  ttmem::ledger::LaunchedProgram program{.chips = writer->InternChipSet(group, chips)};
  const std::vector<FactsId> sites = InternSites(*writer);

  std::minstd_rand random(std::random_device{}());
  std::vector<bool> live(kSlots);
  const uint64_t events = std::strtoull(argv[1], nullptr, 10);
  for (uint64_t event = 1; event <= events; ++event) {
    const uint64_t slot = random() % kSlots, bytes = 32 * (1 + random() % (kSlotBytes / 32));
    if (event % 3 == 0) {
      program.end = bytes;
      writer->Launch({sites[random() % kSites], pool, l1, {}, {&program, 1}});
    } else if (live[slot]) {
      writer->Free(pool, slot * kSlotBytes);
      live[slot] = false;
    } else {
      writer->Allocate(pool, slot * kSlotBytes, bytes, 0, sites[random() % kSites]);
      live[slot] = true;
    }
    if (event % kEventsPerMillisecond == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  writer->MarkExit(0);
}
