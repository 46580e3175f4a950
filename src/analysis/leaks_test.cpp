#include "analysis/leaks.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analysis/replay.h"
#include "analysis/sample_job.h"

namespace ttmem {
namespace {

enum Line : uint8_t { kWeights = 1, kCache, kSawtooth, kTemporary, kLeak, kLines };
constexpr Bytes kBlock = 4096;
using Lines = std::set<uint32_t>;

// Plays a job whose sleeps are as uneven as on a loaded machine, and draws its timeline.
class Player {
 public:
  explicit Player(unsigned seed) : random_(seed) {}

  void Allocate(Line line, Bytes bytes = kBlock) { Set(line, held_[line] + bytes); }
  void Free(Line line, Bytes bytes) { Set(line, held_[line] - bytes); }
  void FreeAll(Line line) { Set(line, 0); }
  void Sleep(int milliseconds) {
    now_ += milliseconds * kMillisecond / 2 + random_() % (milliseconds * kMillisecond);
  }

  // One turn of a loop that uses a temporary. One in a hundred stalls.
  void Work(Line line = kTemporary) {
    Allocate(line, 1000 * kBlock);
    Sleep(random_() % 100 == 0 ? 150 : 2);
    Free(line, 1000 * kBlock);
    Sleep(10);
  }

  void Close() {
    for (int line = kWeights; line < kLines; ++line) FreeAll(static_cast<Line>(line));
    Sleep(500);
  }

  std::vector<Leak> Leaks() {
    Job job = SampleJob();
    Timeline& timeline = job.timeline;
    for (timeline.step = 5 * kMillisecond; now_ / timeline.step >= 256;) timeline.step *= 2;
    timeline.pools.push_back(Draw(0, timeline.step));
    for (SiteId line = kWeights; line < kLines; ++line) {
      AddLine(job, line);
      timeline.sites.push_back(Draw(line, timeline.step));
    }
    run_ = RunOf(job);
    return FindLeaks(run_);
  }

  Lines Growing() {
    Lines lines;
    for (const Leak& leak : Leaks()) lines.insert(leak.holder.site->frames[0].line);
    return lines;
  }

 private:
  void Set(Line line, Bytes bytes) {
    held_[0] += bytes - std::exchange(held_[line], bytes);
    changes_[line].emplace_back(now_, bytes);
    changes_[0].emplace_back(now_, held_[0]);
  }

  Series Draw(SiteId line, Nanos step) const {
    Series series{.site = line};
    auto change = changes_[line].begin();
    Bytes value = 0;
    for (Nanos begin = 0; begin <= now_; begin += step) {
      series.low.push_back(value);
      series.high.push_back(value);
      for (; change != changes_[line].end() && change->first < begin + step; ++change) {
        value = change->second;
        series.low.back() = std::min(series.low.back(), value);
        series.high.back() = std::max(series.high.back(), value);
      }
    }
    return series;
  }

  std::mt19937 random_;
  Nanos now_ = 0;
  std::array<Bytes, kLines> held_{};  // The first is the pool's total.
  std::array<std::vector<std::pair<Nanos, Bytes>>, kLines> changes_;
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
      if (turn % 30 == 0) job.Free(kLeak, 25 * kBlock);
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
    job.Free(kLeak, kBlock);
    job.Sleep(5);
  }
  const std::vector<Leak> leaks = job.Leaks();
  ASSERT_EQ(leaks.size(), 1U);
  EXPECT_EQ(leaks[0].holder.used_bytes, 300 * kBlock);
  EXPECT_NEAR(*leaks[0].bytes_per_second, 100.0 * kBlock, 10.0 * kBlock);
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
                             {10 * kSecond, EventType::kPoolEmpty}});
  };
  return run;
}

TEST(Old, AreTheBuffersThatWereKeptUntilTheWorkWasDone) {
  const ttmem::Run run = EndedRun();
  EXPECT_TRUE(FindLeaks(run).empty());
  const std::vector<Leak> leaks = FindLeaks(run, {}, 5 * kSecond);
  ASSERT_EQ(leaks.size(), 2U);
  EXPECT_EQ(leaks[0].holder.site->frames[0].line, 3U);
  EXPECT_EQ(leaks[0].oldest_age, 10 * kSecond);
  EXPECT_EQ(leaks[1].holder.used_bytes, 40U);
  EXPECT_EQ(leaks[1].oldest_age, 9 * kSecond);
}

TEST(Rewind, GivesTheBuffersOfThePeakByAddress) {
  ttmem::Run run = EndedRun();
  RewindToPeaks(run);
  std::vector<SiteId> sites;
  sites.reserve(3);
  for (const Buffer& buffer : run.jobs[0].buffers) sites.push_back(buffer.site);
  EXPECT_EQ(sites, (std::vector<SiteId>{1, 2, 3}));
}

}  // namespace
}  // namespace ttmem
