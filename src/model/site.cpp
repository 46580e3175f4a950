#include "model/site.h"

#include <fnmatch.h>

#include <algorithm>

namespace ttmem {
namespace {

bool Matches(const Frame& frame, const std::string& glob) {
  const char* base_name = frame.file.c_str() + (frame.file.rfind('/') + 1);
  for (const char* text : {frame.file.c_str(), base_name, frame.function.c_str()}) {
    if (fnmatch(glob.c_str(), text, 0) == 0) return true;
  }
  return false;
}

}  // namespace

const Frame* UserFrame(const Site& site, const std::vector<std::string>& skip_frames) {
  for (const Frame& frame : site.frames) {
    const auto skips = [&](const std::string& glob) { return Matches(frame, glob); };
    if (!frame.runtime && std::none_of(skip_frames.begin(), skip_frames.end(), skips)) return &frame;
  }
  return site.frames.empty() ? nullptr : &site.frames.front();
}

}  // namespace ttmem
