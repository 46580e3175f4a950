#pragma once

#include "model/memory.h"

namespace ttmem {

struct Frame {
  std::string file;   // Of a native frame without line information, its module.
  uint32_t line = 0;  // 0 if unknown.
  std::string function;
  std::string source;  // The text of the line, if the job's owner could read it.
  bool native = false;
  bool runtime = false;  // Inside ttnn, tt-metal, the interpreter or the C library: not the user's.
};

// An index into Job::sites. Site 0 always exists and has no frames: the stack is unknown.
using SiteId = uint32_t;

struct Site {
  std::vector<Frame> frames;  // Innermost first.
  std::string scope;          // The name that the job gave to what it was doing, if any.
};

// The frame that a site is shown by: the innermost that is the user's and whose file or function matches
// none of the globs, or else the innermost of all. Null if the stack is unknown.
const Frame* UserFrame(const Site& site, const std::vector<std::string>& skip_frames = {});

}  // namespace ttmem
