// daemon_job CHIP BUFFERS: holds that many buffers at real addresses, for bench/suites/daemon.py. For each
// line "EVENTS RATE" of its input it then makes that many events, at RATE a second. It prints a line after
// each.
#include <iostream>
#include <string>
#include <vector>

#include "ledger/writer.h"

namespace ttmem::ledger {
namespace {

constexpr uint64_t kBytes = 4096;
constexpr uint32_t kSites = 64;
constexpr uint64_t kScratchPlaces = 1024, kScratchBuffers = 16;

void SleepUntil(Nanos time) {
  const timespec due = {time / kSecond, time % kSecond};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr);
}

// A few short-lived buffers wander above the lasting ones, so that the holes keep changing.
class Job {
 public:
  Job(Writer& writer, ChipNumber chip, uint64_t buffers) : writer_(writer), scratch_(buffers * kBytes) {
    writer.SetChip({.number = chip});
    pool_ = writer.OpenPool({.group = writer.AddGroup({&chip, 1}), .capacity_per_bank = uint64_t{12} << 30});
    for (uint32_t line = 1; line <= kSites; ++line) {
      const Frame frame = {
          .file = writer.Intern("model.py"), .function = writer.Intern("step"), .position = line};
      sites_.push_back(writer.InternStack({&frame, 1}));
    }
    for (uint64_t i = 0; i < buffers; ++i)
      writer.Allocate(pool_, i * kBytes, kBytes, kBytes, sites_[i % kSites]);
  }

  void Churn(uint64_t events, uint64_t rate) {
    const Nanos start = Now();
    const uint64_t batch = rate / 400 + 1;  // It sleeps about 200 times a second.
    for (uint64_t pair = 0; pair < events / 2; ++pair, ++step_) {
      if (pair % batch == 0) SleepUntil(start + static_cast<Nanos>(2 * pair * kSecond / rate));
      writer_.Allocate(pool_, Address(step_), kBytes, kBytes, sites_[step_ % kSites]);
      if (step_ >= kScratchBuffers) writer_.Free(pool_, Address(step_ - kScratchBuffers));
    }
  }

 private:
  uint64_t Address(uint64_t step) const { return scratch_ + step * 389 % kScratchPlaces * kBytes; }

  Writer& writer_;
  const uint64_t scratch_;
  PoolId pool_ = 0;
  std::vector<FactsId> sites_;
  uint64_t step_ = 0;
};

}  // namespace
}  // namespace ttmem::ledger

int main(int argc, char** argv) {
  ttmem::ledger::Writer* const writer = argc == 3 ? ttmem::ledger::Writer::Current() : nullptr;
  if (writer == nullptr) return 2;
  ttmem::ledger::Job job(*writer, std::stoul(argv[1]), std::stoull(argv[2]));
  const auto ready = [] { return !(std::cout << "{}\n" << std::flush).fail(); };
  for (uint64_t events = 0, rate = 1; ready() && std::cin >> events >> rate;) job.Churn(events, rate);
}
