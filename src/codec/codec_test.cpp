#include "codec/codec.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace ttmem {
namespace {

Job SmallJob() {
  Job job{.id = "ttmem.1", .identity = {.pid = 7}};
  job.chips = {{.unique_id = UINT64_MAX}};
  job.footprints.resize(1);
  job.footprints[0].memory[Kind::kTrace].used_bytes = 0;
  job.pools = {{.kind = Kind::kL1, .chips = {0}, .banks = 64}};
  job.facts.push_back({.site = {{{.file = "model.py", .line = 88}}}, .label = "weights", .top_down = true});
  job.buffers = {{.facts = 1, .address = 4096}};
  return job;
}

TEST(Codec, KeepsValuesAndTellsUnknownFromZero) {
  const Job job = DecodeJob(Encode(SmallJob()));
  EXPECT_EQ(job.chips.at(0).unique_id, UINT64_MAX);
  EXPECT_EQ(job.footprints[0].memory[Kind::kTrace].used_bytes, 0U);
  EXPECT_EQ(job.footprints[0].memory[Kind::kDram].used_bytes, std::nullopt);
  EXPECT_EQ(job.SiteOf(1).frames.front().line, 88U);
  EXPECT_EQ(job.facts.at(job.buffers.at(0).facts).label, "weights");
  EXPECT_TRUE(job.facts[1].top_down);
  EXPECT_EQ(Encode(job), Encode(SmallJob()));
}

TEST(Codec, IgnoresFieldsOfALaterRelease) { EXPECT_EQ(DecodeJob(R"({"id":"a","novelty":[1]})").id, "a"); }

TEST(Codec, RefusesTimesThatWouldOverflow) {
  for (const Nanos absurd : {INT64_MIN, INT64_MAX}) {
    Job job = SmallJob();
    for (Nanos* time : {&job.started, &job.started_unix, &job.as_of, &job.timeline.start,
                        &job.pools[0].opened, &job.pools[0].peak_time, &job.buffers[0].time}) {
      *time = absurd;
      EXPECT_THROW(DecodeJob(Encode(job)), Error);
      *time = 0;
    }
  }
}

TEST(Codec, RefusesDamage) {
  Job stray = SmallJob();
  stray.buffers[0].pool = 1;
  EXPECT_THROW(DecodeJob(Encode(stray)), Error);
  for (const char* text : {"", "[]", R"({"id":7})", R"({"sites":[]})", R"({"buffers":[[1]]})"}) {
    EXPECT_THROW(DecodeJob(text), Error) << text;
  }
  EXPECT_THROW(DecodeSnapshot(R"({"processes":[{"chips":[{"chip":0}]}]})"), Error);
}

}  // namespace
}  // namespace ttmem
