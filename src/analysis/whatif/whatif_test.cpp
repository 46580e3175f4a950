#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analysis/sample_job.h"
#include "analysis/whatif/levels.h"
#include "analysis/whatif/placement.h"
#include "analysis/whatif/savings.h"
#include "analysis/whatif/search.h"

namespace ttmem {
namespace {

// First fit as it is defined, over every unit of memory.
class BruteAllocator {
 public:
  explicit BruteAllocator(Range range) : base_(range.begin), used_(range.size(), '.') {}

  std::optional<Bytes> Allocate(Bytes size, bool top_down) {
    const std::string room(size, '.');
    const size_t at = top_down ? used_.rfind(room) : used_.find(room);
    if (at == used_.npos) return std::nullopt;
    used_.replace(at, size, size, '#');
    return base_ + at;
  }
  void Free(Range block) { used_.replace(block.begin - base_, block.size(), block.size(), '.'); }
  Bytes lowest_used() const { return base_ + std::min(used_.find('#'), used_.size()); }

 private:
  Bytes base_;
  std::string used_;
};

TEST(FirstFit, AgreesWithItsDefinitionAmongHundredsOfHoles) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  FirstFit model({100, 6100});
  BruteAllocator brute({100, 6100});
  std::vector<Range> live;
  for (int step = 0; step < 24'000; ++step) {
    const bool filling = step / 3000 % 2 == 0;
    if (!live.empty() && random() % 10 < (filling ? 1U : 9U)) {
      std::swap(live[random() % live.size()], live.back());
      model.Free(live.back());
      brute.Free(live.back());
      live.pop_back();
    } else {
      const Bytes size = 1 + random() % 5;
      const bool top_down = random() % 3 == 0;
      const auto placed = model.Allocate(size, top_down);
      ASSERT_EQ(placed ? std::optional(placed->address) : std::nullopt, brute.Allocate(size, top_down));
      if (placed) live.push_back({placed->address, placed->address + size});
    }
    ASSERT_EQ(model.lowest_used(), brute.lowest_used());
  }
}

Run WithEvents(Job job, std::vector<Event> events) {
  Run run = RunOf(std::move(job));
  run.exit_status = 0;
  run.read_events = [events = std::move(events)](size_t, const EventVisitor& visit) { visit(events); };
  return run;
}

// Two pools, of which only the first has events.
Run RandomRun(std::mt19937& random) {
  Job job = SampleJob(1000, 4000);
  job.pools.push_back({.kind = Kind::kL1, .chips = {0}, .capacity_bytes_per_bank = 4000});
  job.pools[0].peak_bytes = 1;
  job.facts.push_back({.top_down = true});
  BruteAllocator allocator(AddressRange(job.pools[0]));
  std::vector<Event> events, live;
  for (int step = 0; step < 700; ++step) {
    if (random() % 8 == 0) events.push_back({.type = EventType::kLaunch, .pool = 1});
    if (!live.empty() && random() % 100 < 47) {
      std::swap(live[random() % live.size()], live.back());
      events.emplace_back(live.back()).type = EventType::kFree;
      allocator.Free({live.back().address, live.back().address + live.back().bytes_per_bank});
      live.pop_back();
    } else {
      const Bytes size = 1 + random() % 20;
      const FactsId facts = random() % 4 == 0 ? 1 : 0;
      live.push_back({0, EventType::kAllocate, 0, facts, allocator.Allocate(size, facts == 1).value(), size});
      events.push_back(live.back());
    }
  }
  return WithEvents(job, events);
}

Edits RandomEdits(const Schedule& schedule, std::mt19937& random) {
  Edits edits;
  for (LifeId id = 0; id < schedule.lives.size(); id += 1 + random() % 30) {
    Life life = schedule.lives[id];
    if (random() % 2 == 0) life.end = life.begin + 1 + random() % (life.end - life.begin);
    if (random() % 2 == 0) life.bytes_per_bank = random() % 30;
    if (random() % 5 == 0) life.pool = 1;
    edits.push_back({id, life});
  }
  for (StepId id = 0; id < schedule.size(); ++id) {
    if (schedule.steps[id].type() == EventType::kLaunch && random() % 20 == 0)
      edits.push_back({kNone, {0, 50, 0, id, static_cast<StepId>(id + 1 + random() % 40)}});
  }
  return edits;
}

TEST(WhatIf, PeaksAreThoseOfAddingUpEveryStep) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20; ++round) {
    const ttmem::Run run = RandomRun(random);
    const Schedule schedule(run);
    const Edits edits = RandomEdits(schedule, random);
    std::vector<Life> lives(schedule.lives.begin(), schedule.lives.end());
    for (const Edit& edit : edits)
      (edit.life != kNone ? lives[edit.life] : lives.emplace_back()) = edit.becomes;
    for (const Kind kind : {Kind::kDram, Kind::kL1}) {
      std::vector<Bytes> levels(schedule.size() + 50);
      for (const Life& life : lives) {
        for (StepId step = life.begin; step < life.end && schedule.PoolOf(life).kind == kind; ++step)
          levels[step] += schedule.UsedBytes(life);
      }
      EXPECT_EQ(Levels(schedule, kind).PeakWith(edits), std::ranges::max(levels));
    }
  }
}

TEST(WhatIf, APoolOfTheNeededCapacityRefusesNothing) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20; ++round) {
    ttmem::Run run = RandomRun(random);
    const Schedule schedule(run);
    EXPECT_TRUE(IsFaithful(schedule, Place(schedule, {{Kind::kDram}})));
    const Edits edits = RandomEdits(schedule, random);
    Bytes& capacity = run.jobs[0].pools[0].capacity_bytes_per_bank;
    capacity =
        Place(schedule, {.kinds = {Kind::kDram}, .unbounded = true}, edits).pools[0].needed_bytes_per_bank;
    EXPECT_FALSE(Place(schedule, {{Kind::kDram}}, edits).refused());
    capacity = Levels(schedule, Kind::kDram).PeakWith(edits) / 2 - 1;
    EXPECT_TRUE(Place(schedule, {{Kind::kDram}}, edits).refused());
  }
}

TEST(WhatIf, SaysSoWhenItDoesNotGiveTheRecordedAddresses) {
  Job job = SampleJob();
  job.state = JobState::kExited;
  job.knows_uses = true;
  const FactsId line = AddLine(job, 7, "x = empty()");
  job.facts[line].site.role = Role::kTensor;
  AddToPeak(job, line, 200);
  const ttmem::Run run = WithEvents(job, {{1, EventType::kAllocate, 0, line, 1500, 100}});
  const Savings savings = FindSavings(run);
  EXPECT_FALSE(savings.faithful);
  EXPECT_EQ(savings.notices.size(), 1);
  ASSERT_EQ(savings.pieces.size(), 1);
  EXPECT_EQ(savings.pieces[0].bytes, 200);
}

TEST(WhatIf, RefusesARunWithAGap) {
  EXPECT_ANY_THROW(FindSavings(WithEvents(SampleJob(), {{.type = EventType::kGap}})));
}

TEST(Search, NeverTakesFourMoreRunsThanBisectionWhateverItIsTold) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  for (const int64_t count : {1, 2, 7, 8, 1000, 1023, 1024}) {
    for (int64_t largest = -1; largest < count; ++largest) {
      const std::array<int64_t, 4> advisers{largest, 0, count, static_cast<int64_t>(random() % count)};
      for (const int64_t predicted : advisers) {
        Search search(count);
        int runs = 0;
        for (; !search.done(); ++runs) {
          const int64_t index = search.Next(runs < 2 ? std::nullopt : std::optional(predicted));
          ASSERT_TRUE(search.fits() < index && index < search.fails());
          search.Note(index, index <= largest);
        }
        ASSERT_EQ(search.fits(), largest);
        ASSERT_LE(runs, predicted == largest ? 4 : std::ceil(std::log2(count + 1)) + 4);
      }
    }
  }
}

}  // namespace
}  // namespace ttmem
