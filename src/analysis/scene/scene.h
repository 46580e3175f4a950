// A stretch of one pool's life, in as much detail as a drawing has room for.
#pragma once

#include "analysis/scene/ruler.h"

namespace ttmem {

struct SceneQuery {
  uint32_t pool = 0;          // An index into Schedule::pools.
  StepId from = 0, to = 0;    // Both are moments of the scene. The step after a job's last is its end.
  size_t most = 0;            // Moments, and as many blocks; a few more if it is under 100.
  std::vector<StepId> marks;  // Those in the stretch are moments too.
};

struct Scene {
  // The pool after one step.
  struct Moment {
    StepId step = 0;
    Bytes used_bytes = 0;
  };
  // One buffer, which is live from the moment `begin` up to the moment `end`. Or, with a count, so many equal
  // buffers that came and went at one address between those moments, and are live at none.
  struct Block {
    LifeId life = 0;
    uint32_t begin = 0, end = 0, count = 0;
  };

  // Each allocation, free and launch if there is room. Otherwise each sliver of either axis has its highest
  // level, its largest program and its last step, so that no peak is lost.
  std::vector<Moment> moments;
  std::vector<Block> blocks;  // By their beginning. If there is no room for all, those of the largest area.
  bool whole = true;          // A closer look would show nothing more.
};

Scene MakeScene(const Schedule& schedule, const Ruler& ruler, const SceneQuery& query);

// Null unless the step is a launch on the mesh of that pool.
const Schedule::Program* ProgramAt(const Schedule& schedule, StepId step, uint32_t pool);
// How much less the pool would hold at each moment, with these edits.
std::vector<int64_t> SavedBytes(const Schedule& schedule, const Scene& scene, uint32_t pool,
                                const Edits& edits);

}  // namespace ttmem
