#include "analysis/scene/scene.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace ttmem {
namespace {

constexpr size_t kMostSlivers = 1200;  // Of each axis: about a screen's pixels.
constexpr size_t kMomentsOfSliver = 3;

// The first moment at or after a step.
uint32_t MomentFrom(const Scene& scene, StepId step) {
  return std::ranges::lower_bound(scene.moments, step, {}, &Scene::Moment::step) - scene.moments.begin();
}

class MomentFinder {
 public:
  MomentFinder(const Schedule& schedule, const Ruler& ruler, const SceneQuery& query)
      : schedule_(schedule),
        ruler_(ruler),
        query_(query),
        end_(std::min(query.to + 1, schedule.PartOf(*schedule.pools[query.pool].job).kept)) {}

  void Find(Scene& scene) const {
    size_t count = 0;
    for (StepId step = query_.from; step < end_ && count <= query_.most; ++step) count += Shows(step);
    scene.whole = count <= query_.most;

    const std::vector<StepId> pinned = Pinned(), edges = scene.whole ? pinned : Edges(pinned);
    Bytes used = UsedBefore();
    StepId step = query_.from;
    for (const StepId edge : edges) {
      Scene::Moment highest, largest_program, last;
      Bytes program_bytes = 0;
      const auto add = [&](const Scene::Moment& moment) {
        if (scene.moments.empty() || moment.step > scene.moments.back().step) scene.moments.push_back(moment);
      };
      for (; step <= edge && step < end_; ++step) {
        if (!Shows(step)) continue;
        last = {step, used += Change(step)};
        if (scene.whole) add(last);
        if (used > highest.used_bytes) highest = last;
        const Schedule::Program* program = ProgramAt(schedule_, step, query_.pool);
        if (program != nullptr && program->bytes_per_core > program_bytes)
          std::tie(program_bytes, largest_program) = std::pair(program->bytes_per_core, last);
      }
      if (highest.step > largest_program.step) std::swap(highest, largest_program);
      for (const Scene::Moment& moment : {highest, largest_program, last}) {
        if (moment.step > query_.from) add(moment);
      }
      if (std::ranges::binary_search(pinned, edge)) add({edge, used});
    }
  }

 private:
  int64_t Change(StepId id) const {
    const RunStep step = schedule_.steps[id];
    if (step.type() > EventType::kFree) return 0;
    const Life& life = schedule_.lives[step.subject];
    const auto bytes = life.pool == query_.pool ? static_cast<int64_t>(schedule_.UsedBytes(life)) : 0;
    return step.type() == EventType::kAllocate ? bytes : -bytes;
  }

  bool Shows(StepId step) const {
    return Change(step) != 0 || ProgramAt(schedule_, step, query_.pool) != nullptr ||
           schedule_.steps[step].type() == EventType::kTraceReplay;
  }

  Bytes UsedBefore() const {
    Bytes used = 0;
    for (const Life& life : schedule_.lives) {
      if (life.begin >= query_.from) break;
      if (life.pool == query_.pool && life.end >= query_.from) used += schedule_.UsedBytes(life);
    }
    return used;
  }

  std::vector<StepId> Pinned() const {
    std::vector<StepId> steps = query_.marks;
    std::erase_if(steps, [&](StepId step) { return step < query_.from || step > query_.to; });
    steps.insert(steps.end(), {query_.from, query_.to});
    std::ranges::sort(steps);
    return steps;
  }

  // The last step of each sliver.
  std::vector<StepId> Edges(std::vector<StepId> edges) const {
    const size_t slivers = std::clamp<size_t>(query_.most / (2 * kMomentsOfSliver), 10, kMostSlivers);
    const double first_op = ruler_.Op(query_.from), ops = ruler_.Op(query_.to) - first_op;
    const Nanos start = ruler_.Time(query_.from), duration = ruler_.Time(query_.to) - start;
    for (size_t i = 1; i < slivers; ++i) {
      const double share = static_cast<double>(i) / static_cast<double>(slivers);
      const auto time = start + static_cast<Nanos>(share * static_cast<double>(duration));
      for (const StepId step : {ruler_.AtOp(first_op + share * ops), ruler_.AtTime(time)})
        edges.push_back(std::clamp(step, query_.from, query_.to));
    }
    std::ranges::sort(edges);
    return edges;
  }

  const Schedule& schedule_;
  const Ruler& ruler_;
  const SceneQuery& query_;
  const StepId end_;
};

class BlockFinder {
 public:
  BlockFinder(const Schedule& schedule, const SceneQuery& query, Scene& scene)
      : schedule_(schedule), query_(query), scene_(scene) {}

  void Find() {
    const StepId kept = schedule_.PartOf(*schedule_.pools[query_.pool].job).kept;
    uint32_t begin = 0;
    LifeId id = 0;
    for (auto life = schedule_.lives.begin(); life != schedule_.lives.end() && life->begin <= query_.to;
         ++life, ++id) {
      const StepId until = life->end < kept ? life->end : kNone;
      if (life->pool != query_.pool || until <= query_.from) continue;
      while (scene_.moments[begin].step < life->begin) ++begin;
      if (until > scene_.moments[begin].step) {
        AddSingle({{id, begin, MomentFrom(scene_, until)}, life->bytes_per_bank});
      } else if (!least_.first) {
        AddBrief({{id, begin - 1, begin, 1}, life->bytes_per_bank}, *life);
      }
      if (candidates_.size() > 2 * query_.most) KeepLargest();
    }
    KeepLargest();
    scene_.blocks.assign(candidates_.begin(), candidates_.end());
    std::ranges::sort(scene_.blocks, {}, &Scene::Block::life);
  }

 private:
  struct Candidate : Scene::Block {
    Bytes bytes_per_bank = 0;
    // Single buffers come first, since what is live at a moment is made of them.
    std::pair<bool, Bytes> rank() const { return {count == 0, bytes_per_bank * (end - begin)}; }
  };

  void AddSingle(const Candidate& single) {
    if (single.rank() > least_) candidates_.push_back(single);
  }

  void AddBrief(const Candidate& brief, const Life& life) {
    const auto [run, fresh] = runs_.try_emplace({life.address, life.bytes_per_bank, life.facts});
    if (fresh || candidates_[run->second].end + 2 * kMomentsOfSliver < brief.end) {
      run->second = candidates_.size();
      return candidates_.push_back(brief);
    }
    candidates_[run->second].end = brief.end;
    ++candidates_[run->second].count;
  }

  void KeepLargest() {
    if (candidates_.size() <= query_.most) return;
    std::ranges::nth_element(candidates_, candidates_.begin() + query_.most, std::greater(),
                             &Candidate::rank);
    least_ = candidates_[query_.most].rank();
    candidates_.resize(query_.most);
    runs_.clear();
    scene_.whole = false;
  }

  const Schedule& schedule_;
  const SceneQuery& query_;
  Scene& scene_;
  std::vector<Candidate> candidates_;
  std::pair<bool, Bytes> least_;  // The highest rank that has been dropped.
  std::map<std::tuple<Bytes, Bytes, uint32_t>, size_t>
      runs_;  // The latest block of each sort of brief buffer.
};

}  // namespace

Scene MakeScene(const Schedule& schedule, const Ruler& ruler, const SceneQuery& query) {
  Scene scene;
  MomentFinder(schedule, ruler, query).Find(scene);
  BlockFinder(schedule, query, scene).Find();
  return scene;
}

const Schedule::Program* ProgramAt(const Schedule& schedule, StepId step, uint32_t pool) {
  if (step >= schedule.size() || schedule.steps[step].type() != EventType::kLaunch) return nullptr;
  const Schedule::Program& program = schedule.programs[schedule.steps[step].subject];
  const Schedule::JobPool &its = schedule.pools[program.l1_pool], &asked = schedule.pools[pool];
  return its.job == asked.job && its.pool->group == asked.pool->group ? &program : nullptr;
}

std::vector<int64_t> SavedBytes(const Schedule& schedule, const Scene& scene, uint32_t pool,
                                const Edits& edits) {
  const StepId kept = schedule.PartOf(*schedule.pools[pool].job).kept;
  std::vector<int64_t> saved(scene.moments.size() + 1);
  const auto add = [&](const Life& life, int64_t sign) {
    if (life.pool != pool || life.begin >= life.end) return;
    const int64_t bytes = sign * static_cast<int64_t>(schedule.UsedBytes(life));
    saved[MomentFrom(scene, life.begin)] += bytes;
    saved[MomentFrom(scene, life.end < kept ? life.end : kNone)] -= bytes;
  };
  for (const Edit& edit : edits) {
    if (edit.life != kNone) add(schedule.lives[edit.life], 1);
    add(edit.becomes, -1);
  }
  std::partial_sum(saved.begin(), saved.end(), saved.begin());
  saved.pop_back();
  return saved;
}

}  // namespace ttmem
