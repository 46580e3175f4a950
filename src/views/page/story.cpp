// web/src/job/scene.ts reads what this writes.
#include "views/page/story.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/failures.h"
#include "analysis/ops.h"

namespace ttmem {
namespace {

constexpr StepId kMostStepsAdvised = 3'000'000;  // It takes half a second for a million.
constexpr size_t kMostPieces = 30, kMostMarks = 40;
constexpr double kOpFractions = 1e7;
constexpr int kUnknownUse = -1, kNoUse = -2;

// Each as its difference from the one before, which takes far fewer digits.
void WriteDeltas(JsonWriter& out, const char* key, const Scene& scene, const auto& value_of) {
  int64_t previous = 0;
  out.Key(key).Array(scene.moments, [&](const Scene::Moment& moment) {
    const auto value = static_cast<int64_t>(value_of(moment));
    out.Value(value - std::exchange(previous, value));
  });
}

}  // namespace

Story::Story(const Run& run, const Grouping& grouping)
    : schedule_(run, /*with_times=*/true), uses_(schedule_, run) {
  for (const Schedule::Part& part : schedule_.parts) rulers_.emplace_back(schedule_, part);
  if (!run.read_events) return;
  if (!schedule_.whole) {
    no_advice_ = "some events were missed, so the run cannot be replayed";
  } else if (schedule_.size() > kMostStepsAdvised) {
    no_advice_ = "this run is too long for a page to advise on; 'ttmem advise' does";
  } else {
    savings_ = FindSavings(run, schedule_, grouping);
    if (savings_->pieces.size() <= kMostPieces) return;
    savings_->pieces.resize(kMostPieces);
    savings_->notices.emplace_back("'ttmem advise' has further, smaller pieces");
  }
}

int64_t Story::Micros(const Job& job, StepId step) const {
  return (RulerOf(job).Time(step) - job.started) / 1000;
}

void Story::WritePosition(JsonWriter& out, const Job& job, Nanos time) const {
  const StepId step = time < job.as_of ? StepAt(job, time) : end_step(job);
  out.Object([&] {
    out.Key("step").Value(step);
    out.Key("time").Value(Seconds(time - job.started));
    out.Key("ops").Value(RulerOf(job).Op(step));
  });
}

Scene Story::Draw(const Job& job, PoolId pool, StepId from, StepId to, size_t most) const {
  from = std::clamp(from, first_step(job), end_step(job));
  SceneQuery query{schedule_.PartOf(job).pools + pool, from, std::clamp(to, from, end_step(job)), most};
  for (const Failure& failure : std::span(job.failures).last(std::min(job.failures.size(), kMostMarks)))
    query.marks.push_back(StepAt(job, LatestTime(failure)));
  if (const Margin* least = LeastMarginOf(job)) query.marks.push_back(StepAt(job, least->time));
  return MakeScene(schedule_, RulerOf(job), query);
}

void Story::WriteScene(JsonWriter& out, const Job& job, PoolId pool, const Scene& scene,
                       PageTables& tables) const {
  out.Key("whole").Value(scene.whole);
  WriteBlocks(out, job, scene, tables);
  WriteMoments(out, job, schedule_.PartOf(job).pools + pool, scene, tables);
  WriteEffects(out, schedule_.PartOf(job).pools + pool, scene);
}

void Story::WriteMoments(JsonWriter& out, const Job& job, uint32_t pool, const Scene& scene,
                         PageTables& tables) const {
  using Moment = const Scene::Moment&;
  WriteDeltas(out, "steps", scene, [](Moment moment) { return moment.step; });
  WriteDeltas(out, "micros", scene, [&](Moment moment) { return Micros(job, moment.step); });
  WriteDeltas(out, "ops", scene,
              [&](Moment moment) { return std::llround(RulerOf(job).Op(moment.step) * kOpFractions); });
  WriteDeltas(out, "used", scene, [](Moment moment) { return moment.used_bytes; });
  out.Key("launches").Array(scene.moments, [&](Moment moment) {
    const Schedule::Program* program = ProgramAt(schedule_, moment.step, pool);
    if (program == nullptr) return;
    out.Value(&moment - scene.moments.data());
    out.Value(tables.Of(*schedule_.facts[schedule_.steps[moment.step].facts]));
    out.Value(program->bytes_per_core);
  });
}

void Story::WriteBlocks(JsonWriter& out, const Job& job, const Scene& scene, PageTables& tables) const {
  const auto micros_of = [&](size_t moment) {
    return Micros(job, scene.moments[std::min(moment, scene.moments.size() - 1)].step);
  };
  out.Key("blocks").Array(scene.blocks, [&](const Scene::Block& block) {
    const Life& life = schedule_.lives[block.life];
    const int64_t born = Micros(job, life.begin);
    for (const Bytes figure : {Bytes{block.begin}, Bytes{block.end - block.begin}, Bytes{block.count},
                               life.address, life.bytes_per_bank, Bytes{tables.Of(schedule_.FactsOf(life))}})
      out.Value(figure);
    out.Value(born - micros_of(block.begin));
    life.end < end_step(job) ? out.Value(Micros(job, life.end) - micros_of(block.end)) : out.Null();
    const StepId use = uses_.step[block.life];
    use != kNone ? out.Value(tables.Of(*schedule_.facts[schedule_.steps[use].facts]))
                 : out.Value(uses_.unknown[block.life] ? kUnknownUse : kNoUse);
    out.Value(use != kNone ? Micros(job, use) - born : 0);
  });
}

// For each piece of advice, and then for all together: the moments at which its saving changes.
void Story::WriteEffects(JsonWriter& out, uint32_t pool, const Scene& scene) const {
  std::vector<const Edits*> changes;
  if (savings_) {
    for (const Saving& piece : savings_->pieces) changes.push_back(&piece.edits);
    changes.push_back(&savings_->edits);
  }
  out.Key("effects").Array(changes, [&](const Edits* edits) {
    const std::vector<int64_t> saved = SavedBytes(schedule_, scene, pool, *edits);
    int64_t previous = 0;
    out.Array(saved, [&](const int64_t& bytes) {
      if (bytes == std::exchange(previous, bytes)) return;
      out.Value(&bytes - saved.data());
      out.Value(bytes);
    });
  });
}

}  // namespace ttmem
