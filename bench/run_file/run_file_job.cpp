// A job for `ttmem run -o` to record: it writes EVENTS allocations, frees, launches and uses straight to its
// ledger. Sizes, lifetimes and stacks are random, which is harder to pack, draw and replay than a model's
// loop.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "analysis/whatif/first_fit.h"
#include "ledger/writer.h"

namespace {

using namespace ttmem::ledger;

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
    sites.push_back(writer.WithFact(writer.InternStack(frames), NodeKind::kRole, 0,
                                    static_cast<uint64_t>(Role::kTensor)));
  }
  return sites;
}

}  // namespace

int main(int argc, char** argv) {
  Writer* writer = argc == 2 || argc == 3 ? Writer::Current() : nullptr;
  if (writer == nullptr) {
    std::fputs("usage: ttmem run -o RUN -- run_file_job EVENTS [PER_MILLISECOND]\n", stderr);
    return 2;
  }
  const ChipNumber chips[] = {0};
  writer->SetChip({.mock = true, .arch = "wormhole_b0"});
  const auto group = writer->AddGroup(chips);
  const auto pool = writer->OpenPool({.group = group, .banks = 12, .capacity_per_bank = kSlots * kSlotBytes});
  const auto l1 = writer->OpenPool({.group = group, .kind = PoolKind::kL1, .capacity_per_bank = 1 << 20});
  LaunchedProgram program{.chips = writer->InternChipSet(group, chips)};
  const std::vector<FactsId> sites = InternSites(*writer);

  ttmem::FirstFit allocator({0, kSlots * kSlotBytes});
  std::vector<ttmem::Range> live(kSlots);
  const uint64_t events = std::strtoull(argv[1], nullptr, 10);
  const uint64_t pace = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : kEventsPerMillisecond;
  std::minstd_rand random(events);
  for (uint64_t written = 0, paused_at = 0; written < events;) {
    ttmem::Range& slot = live[random() % kSlots];
    if (slot.size() != 0) {
      writer->Free(pool, slot.begin);
      allocator.Free(std::exchange(slot, {}));
      ++written;
    } else {
      // Each tensor is read once, by the next line, and then kept: there is advice for every site.
      const uint64_t site = random() % kSites, bytes = 32 * (1 + random() % (kSlotBytes / 32));
      const Operand tensor{pool, allocator.Allocate(bytes, /*top_down=*/false).value().address};
      slot = {tensor.address, tensor.address + bytes};
      writer->Allocate(pool, tensor.address, bytes, 0, sites[site]);
      program.end = 32 * (1 + site);
      writer->Launch({sites[(site + 1) % kSites], pool, l1, {}, {&program, 1}, site + 1, {&tensor, 1}});
      written += 3;
    }
    if (written < paused_at + pace) continue;
    paused_at = written;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  writer->MarkExit(0);
}
