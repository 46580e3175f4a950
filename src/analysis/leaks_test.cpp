#include "analysis/leaks.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analysis/replay.h"
#include "analysis/sample_job.h"
#include "model/timeline_builder.h"

namespace ttmem {
namespace {

enum Line : uint8_t { kWeights = 1, kCache, kSawtooth, kTemporary, kLeak, kLines };
constexpr Bytes kBlock = 4096;
using Lines = std::set<uint32_t>;

// Plays a job whose sleeps are as uneven as on a loaded machine.
class Player {
 public:
  explicit Player(unsigned seed) : random_(seed) {
    for (uint32_t line = kWeights; line < kLines; ++line) AddLine(job, line);
  }

  void Allocate(FactsId site, Bytes bytes = kBlock) {
    held_[site].push_back(bytes);
    builder_.Allocate(now_, 0, site, bytes);
  }
  void Free(FactsId site, size_t count = 1) {
    for (; count > 0; --count) {
      builder_.Free(now_, 0, site, held_[site].back());
      held_[site].pop_back();
    }
  }
  void FreeAll(FactsId site) { Free(site, held_[site].size()); }
  void Launch() {
    if (++launches_ % 16 == 0) builder_.Add(now_, {.launches = 16});
  }
  void Sleep(int milliseconds) {
    now_ += milliseconds * kMillisecond / 2 + random_() % (milliseconds * kMillisecond);
  }

  // An op whose result is a temporary. It takes next to no time.
  void Op(Bytes bytes = kBlock) {
    Allocate(kTemporary, bytes);
    Launch();
    now_ += 20'000;
    Free(kTemporary);
  }
  // One turn of a loop that uses a temporary. One in a hundred stalls.
  void Work(Line line = kTemporary) {
    Allocate(line, 1000 * kBlock);
    Sleep(random_() % 100 == 0 ? 150 : 2);
    Free(line);
    Sleep(10);
  }

  void Close() {
    for (auto& [site, buffers] : held_) FreeAll(site);
    Sleep(500);
  }

  LeakSearch Search() {
    job.timeline = builder_.Build();
    job.as_of = now_;
    run_ = RunOf(job);
    return FindLeaks(run_);
  }

  Lines Growing() {
    Lines lines;
    for (const Leak& leak : Search().leaks) lines.insert(leak.holder.site->frames.front().line);
    return lines;
  }

  Job job = SampleJob();

 private:
  std::mt19937 random_;
  Nanos now_ = 0;
  uint64_t launches_ = 0;
  std::map<FactsId, std::vector<Bytes>> held_;
  TimelineBuilder builder_{0};
  Run run_;
};

// Each story is played with many seeds, both as a running job and as one that has freed everything.
void Expect(const Lines& growing, const std::function<void(Player&)>& story) {
  for (unsigned seed = 0; seed < 25; ++seed) {
    Player player(seed);
    story(player);
    EXPECT_EQ(player.Growing(), growing) << "while running, seed " << seed;
    player.Close();
    EXPECT_EQ(player.Growing(), growing) << "after the close, seed " << seed;
  }
}

void LoadWeights(Player& job, int layers, int milliseconds) {
  for (int layer = 0; layer < layers; ++layer) {
    job.Allocate(kWeights, 5000 * kBlock);
    job.Sleep(milliseconds);
  }
}

void Serve(Player& job, int turns, int leak_every) {
  for (int turn = 0; turn < turns; ++turn) {
    job.Work();
    if (turn < turns / 2) job.Allocate(kCache);
    if (turn % 60 == 0) job.FreeAll(kSawtooth);
    job.Allocate(kSawtooth);
    if (leak_every > 0 && turn % leak_every == 0) job.Allocate(kLeak);
  }
}

TEST(Growing, NotWeightsNorAFullCacheNorASawtooth) {
  for (const int turns : {150, 240, 299}) {
    Expect({}, [&](Player& job) {
      LoadWeights(job, 40, 25);
      Serve(job, turns, 0);
    });
  }
}

TEST(Growing, ALeakAmongThoseHoweverSmallOrRare) {
  for (const int every : {1, 20}) {
    Expect({kLeak}, [&](Player& job) {
      LoadWeights(job, 40, 25);
      Serve(job, 300, every);
    });
  }
}

TEST(Growing, NotWeightsThatTookMostOfTheRunToLoad) {
  Expect({kLeak}, [](Player& job) {
    LoadWeights(job, 100, 200);
    Serve(job, 400, 1);
  });
}

TEST(Growing, NotWeightsOfAJobThatThenIdles) {
  Expect({}, [](Player& job) {
    LoadWeights(job, 40, 25);
    job.Sleep(3000);
  });
}

TEST(Growing, NotABurstAtTheEnd) {
  Expect({}, [](Player& job) { LoadWeights(job, 100, 1); });
}

TEST(Growing, NotACacheThatFillsForMostOfTheRun) {
  Expect({}, [](Player& job) {
    for (int turn = 0; turn < 300; ++turn) {
      job.Work();
      if (turn < 250) job.Allocate(kCache);
    }
  });
}

TEST(Growing, ALeakOnTheLineOfMuchLargerTemporaries) {
  Expect({kLeak}, [](Player& job) {
    for (int turn = 0; turn < 200; ++turn) {
      job.Work(kLeak);
      job.Allocate(kLeak);
    }
  });
}

TEST(Growing, ALeakUnderASawtooth) {
  Expect({kLeak}, [](Player& job) {
    for (int turn = 1; turn <= 310; ++turn) {
      job.Work();
      job.Allocate(kLeak);
      if (turn % 30 == 0) job.Free(kLeak, 25);
    }
  });
}

TEST(Growing, ALeakThatBeginsLateOnTheLineOfTheWeights) {
  Expect({kWeights}, [](Player& job) {
    LoadWeights(job, 10, 1);
    for (int turn = 0; turn < 400; ++turn) {
      job.Work();
      if (turn > 240) job.Allocate(kWeights);
    }
  });
}

TEST(Growing, ASlowCleanUpHidesNeitherTheLeakNorItsSize) {
  Player job(1);
  for (int turn = 0; turn < 300; ++turn) {
    job.Allocate(kLeak);
    job.Sleep(10);
  }
  for (int turn = 0; turn < 300; ++turn) {
    job.Free(kLeak);
    job.Sleep(5);
  }
  const std::vector<Leak> leaks = job.Search().leaks;
  ASSERT_EQ(leaks.size(), 1U);
  EXPECT_EQ(leaks[0].holder.used_bytes, 300 * kBlock);
  EXPECT_NEAR(*leaks[0].bytes_per_second, 100.0 * kBlock, 10.0 * kBlock);
}

// Each weight is sent in 32 bits and converted on the device, or else sent as it is.
void LoadSlowly(Player& job, bool converts) {
  for (int layer = 0; layer < 40; ++layer) {
    job.Sleep(100);
    if (converts) job.Allocate(kTemporary, 400 * kBlock);
    job.Allocate(kWeights, 100 * kBlock);
    if (!converts) continue;
    job.Launch();
    job.Free(kTemporary);
  }
}

TEST(Growing, NotASlowLoadBeforeQuickWorkButAQuickLeakInIt) {
  for (const bool converts : {false, true}) {
    for (const bool leaks : {false, true}) {
      Expect(leaks ? Lines{kLeak} : Lines{}, [&](Player& job) {
        LoadSlowly(job, converts);
        for (int token = 0; token < 20; ++token) {
          for (int layer = 0; layer < 40; ++layer) job.Op();
          if (leaks) job.Allocate(kLeak);
        }
      });
    }
  }
}

TEST(Growing, NotASlowLoadBeforeLaunchesThatAllocateNothing) {
  Expect({}, [](Player& job) {
    LoadSlowly(job, false);
    for (int launch = 0; launch < 40; ++launch) job.Launch();
  });
}

TEST(Growing, ALeakAmidWorkHoweverLongTheJobThenRests) {
  Expect({kLeak}, [](Player& job) {
    for (int turn = 0; turn < 100; ++turn) {
      job.Allocate(kLeak);
      job.Launch();
    }
    job.Sleep(60'000);
  });
}

TEST(Growing, CannotTellAConvertingLoadThatRestsFromALeak) {
  Player job(1);
  LoadSlowly(job, true);
  job.Sleep(60'000);
  EXPECT_TRUE(job.Search().leaks.empty());
  EXPECT_FALSE(job.Search().certain);
}

TEST(Growing, CannotTellOfAJobThatNobodyFollowed) {
  Job job = SampleJob();
  job.state = JobState::kExited;
  job.pools[0].peak_bytes = kBlock;
  EXPECT_FALSE(FindLeaks(RunOf(job)).certain);
}

TEST(Growing, GivesAnAmountThatWasHeldThoughSizesDiffer) {
  Player job(1);
  Bytes total = 0;
  for (int turn = 0; turn < 120; ++turn) {
    for (int op = 0; op < 30; ++op) job.Op();
    job.Allocate(kLeak, (1 + turn % 7) * kBlock);
    total += (1 + turn % 7) * kBlock;
  }
  job.Close();
  const std::vector<Leak> leaks = job.Search().leaks;
  ASSERT_EQ(leaks.size(), 1U);
  EXPECT_EQ(leaks[0].holder.count, 120U);
  EXPECT_EQ(leaks[0].holder.used_bytes, total);
}

TEST(Growing, OneBufferUnderEachOfManyScopesButNotACacheThatEachRequestFrees) {
  Player player(1);
  for (int request = 0; request < 10'000; ++request) {
    const auto scoped = [&](Line line) {
      player.job.facts.push_back({{player.job.SiteOf(line).frames, "request " + std::to_string(request)}});
      return static_cast<FactsId>(player.job.facts.size() - 1);
    };
    const FactsId cache = scoped(kCache);
    for (int token = 0; token < 8; ++token) player.Allocate(cache);
    player.Op(100 * kBlock);
    player.FreeAll(cache);
    if (request >= 9000) player.Allocate(scoped(kLeak));
  }
  const std::vector<Leak> leaks = player.Search().leaks;
  ASSERT_EQ(leaks.size(), 1U);
  EXPECT_EQ(leaks[0].holder.site->frames.front().line, kLeak);
  EXPECT_EQ(leaks[0].holder.site->scope, "");
  EXPECT_EQ(leaks[0].holder.count, 1000U);
}

TEST(Growing, NotTheWeightsThatCameThroughTheSameHelper) {
  Player player(1);
  const Frame helper{.file = "util.py", .line = 9};
  const FactsId weights = AddSite(player.job, {helper, {.file = "model.py", .line = 1}});
  const FactsId leak = AddSite(player.job, {helper, {.file = "model.py", .line = 2}});
  for (int layer = 0; layer < 40; ++layer) player.Allocate(weights, 100 * kBlock);
  for (int turn = 0; turn < 50; ++turn) {
    player.Work();
    player.Allocate(leak);
  }
  const std::vector<Leak> leaks = player.Search().leaks;
  ASSERT_EQ(leaks.size(), 1U);
  EXPECT_EQ(leaks[0].holder.used_bytes, 50 * kBlock);
}

// Lines 1 to 3 allocate at second 0. Line 1's buffer goes while the job is at work, line 2's after its last
// allocation, and line 3's with the pool. Line 4's comes late.
Run EndedRun() {
  Job job = SampleJob();
  for (uint32_t line = 1; line <= 4; ++line) AddLine(job, line);
  job.state = JobState::kExited;
  job.as_of = 100 * kSecond;
  Run run = RunOf(job);
  run.read_events = [](size_t, const EventVisitor& visit) {
    visit(std::vector<Event>{{0, EventType::kAllocate, 0, 3, 1300, 30},
                             {0, EventType::kAllocate, 0, 1, 1100, 10},
                             {0, EventType::kAllocate, 0, 2, 1200, 20},
                             {7 * kSecond, EventType::kFree, 0, 1, 1100, 10},
                             {8 * kSecond, EventType::kAllocate, 0, 4, 1100, 5},
                             {9 * kSecond, EventType::kFree, 0, 2, 1200, 20},
                             {10 * kSecond, EventType::kFree, 0, 3, 1300, 30},
                             {10 * kSecond, EventType::kFree, 0, 4, 1100, 5}});
  };
  return run;
}

TEST(Old, AreTheBuffersThatWereKeptUntilTheWorkWasDone) {
  const ttmem::Run run = EndedRun();
  EXPECT_TRUE(FindLeaks(run).leaks.empty());
  const std::vector<Leak> leaks = FindLeaks(run, {}, 5 * kSecond).leaks;
  ASSERT_EQ(leaks.size(), 2U);
  EXPECT_EQ(leaks[0].holder.site->frames.front().line, 3U);
  EXPECT_EQ(leaks[0].oldest_age, 10 * kSecond);
  EXPECT_EQ(leaks[1].holder.used_bytes, 40U);
  EXPECT_EQ(leaks[1].oldest_age, 9 * kSecond);
}

}  // namespace
}  // namespace ttmem
