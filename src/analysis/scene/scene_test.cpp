#include "analysis/scene/scene.h"

#include <gtest/gtest.h>

#include <random>

namespace ttmem {
namespace {

// A slow load, and then ops whose outputs live for a while. The last ones are kept.
Run RandomRun(uint32_t seed, size_t ops) {
  std::minstd_rand random(seed);
  std::vector<Event> events;
  std::vector<Bytes> live;
  Nanos now = 0;
  for (size_t op = 0; op < ops; ++op) {
    now += op < 10 ? kSecond : 1000;
    const Bytes address = (op % 64) << 10;
    if (std::ranges::count(live, address) == 0) {
      events.push_back(
          {now, EventType::kAllocate, 0, 0, live.emplace_back(address), 32 * (1 + random() % 30)});
    }
    if (op >= 10) events.push_back({now + 1, EventType::kLaunch, 0, 0, 1, random() % 1000});
    for (Nanos later = 2; live.size() > 10 && random() % 2 == 0; ++later) {
      const auto freed = live.begin() + 10 + random() % (live.size() - 10);
      events.push_back({now + later, EventType::kFree, 0, 0, *freed});
      live.erase(freed);
    }
  }
  Job job{.as_of = now + kSecond, .chips = {{}}, .pools = {{.kind = Kind::kL1, .chips = {0}, .banks = 2}}};
  return {.jobs = {job}, .read_events = [events](size_t, const EventVisitor& visit) { visit(events); }};
}

Bytes UsedAfter(const Schedule& schedule, StepId step) {
  Bytes used = 0;
  step = std::min(step, schedule.parts[0].kept - 1);
  for (const Life& life : schedule.lives) used += life.Spans(step) ? schedule.UsedBytes(life) : 0;
  return used;
}

TEST(Scene, AtAnyDetailEachMomentHasItsBuffersAndNoPeakIsLost) {
  for (uint32_t seed = 1; seed <= 30; ++seed) {
    const auto run = RandomRun(seed, 1500);
    const Schedule schedule(run, /*with_times=*/true);
    const Ruler ruler(schedule, schedule.parts[0]);
    const StepId end = schedule.parts[0].kept, from = seed % 2 * seed * 20, to = seed % 3 > 0 ? end : end / 2;
    const size_t most = std::array{9000, 1400, 1400, 1400, 100}[seed % 5];
    const Scene scene = MakeScene(schedule, ruler, {0, from, to, most, {from + 7}});
    EXPECT_EQ(scene.whole, seed % 5 == 0);
    EXPECT_LE(std::max(scene.moments.size(), scene.blocks.size()), most);
    ASSERT_EQ(scene.moments.front().step, from);
    ASSERT_EQ(scene.moments.back().step, to);
    EXPECT_EQ(std::ranges::count(scene.moments, from + 7, &Scene::Moment::step), 1);

    Bytes peak = 0;
    for (StepId step = from; step <= to; ++step) peak = std::max(peak, UsedAfter(schedule, step));
    EXPECT_EQ(std::ranges::max(scene.moments, {}, &Scene::Moment::used_bytes).used_bytes, peak);
    for (uint32_t i = 0; i < scene.moments.size(); ++i) {
      Bytes drawn = 0;
      for (const auto& [life, begin, until, count] : scene.blocks)
        drawn += count == 0 && begin <= i && i < until ? schedule.UsedBytes(schedule.lives[life]) : 0;
      ASSERT_EQ(scene.moments[i].used_bytes, UsedAfter(schedule, scene.moments[i].step)) << seed;
      ASSERT_LE(drawn, scene.moments[i].used_bytes) << seed;
      ASSERT_TRUE(drawn == scene.moments[i].used_bytes || scene.blocks.size() == most) << seed;
    }
  }
}

TEST(Scene, TheAxisOfOpsGivesASlowLoadTheWidthOfOne) {
  const auto run = RandomRun(1, 100);
  const Schedule schedule(run, /*with_times=*/true);
  const Ruler ruler(schedule, schedule.parts[0]);
  const StepId loaded = ruler.AtTime(10 * kSecond);
  EXPECT_EQ(loaded, 9U);
  EXPECT_LT(ruler.Op(loaded), 1);
  EXPECT_EQ(schedule.steps[ruler.AtOp(50)].type(), EventType::kLaunch);
  EXPECT_EQ(ruler.Op(ruler.AtOp(50)), 50);
  EXPECT_EQ(ruler.Op(schedule.parts[0].kept), 91);
}

TEST(Scene, AnEarlierFreeSavesItsBytesFromThenOn) {
  const auto run = RandomRun(1, 100);
  const Schedule schedule(run, /*with_times=*/true);
  const Ruler ruler(schedule, schedule.parts[0]);
  const Scene scene = MakeScene(schedule, ruler, {0, 0, schedule.parts[0].kept, 1000});
  Life weight = schedule.lives[0];
  weight.end = 20;
  const std::vector<int64_t> saved = SavedBytes(schedule, scene, 0, {{0, weight}});
  for (size_t i = 0; i < saved.size(); ++i)
    EXPECT_EQ(saved[i], scene.moments[i].step < 20 ? 0 : schedule.UsedBytes(weight));
}

}  // namespace
}  // namespace ttmem
