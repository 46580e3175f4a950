#include "model/site.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/error.h"

namespace ttmem {
namespace {

bool Matches(const Frame& frame, const std::string& glob) {
  const char* base_name = frame.file.c_str() + (frame.file.rfind('/') + 1);
  for (const char* text : {frame.file.c_str(), base_name, frame.function.c_str()}) {
    if (fnmatch(glob.c_str(), text, 0) == 0) return true;
  }
  return false;
}

std::string_view EndOfPath(std::string_view path, uint32_t folders) {
  size_t slash = path.rfind('/');
  for (; folders > 0 && slash != path.npos; --folders) slash = path.substr(0, slash).rfind('/');
  return path.substr(slash + 1);
}

// For each of the user's files that has a namesake, how many folders it takes to tell it from all of those.
std::map<std::string, uint32_t> FoldersToShow(const std::vector<Site*>& sites) {
  std::unordered_set<const void*> seen;
  std::set<std::string_view> unclear;
  for (const Site* site : sites) {
    for (const Stack* stack = &site->frames; !stack->empty() && seen.insert(stack->identity()).second;
         stack = &stack->callers()) {
      if (!stack->front().runtime) unclear.insert(stack->front().file);
    }
  }
  std::map<std::string, uint32_t> shown;
  for (uint32_t folders = 0; !unclear.empty(); ++folders) {
    std::map<std::string_view, size_t> bearers;
    for (const std::string_view path : unclear) ++bearers[EndOfPath(path, folders)];
    std::erase_if(unclear, [&](std::string_view path) { return bearers[EndOfPath(path, folders)] == 1; });
    for (const std::string_view path : unclear) shown[std::string(path)] = folders + 1;
  }
  return shown;
}

// Makes stacks anew with other frames, and keeps what they shared.
class Renamer {
 public:
  explicit Renamer(std::map<std::string, uint32_t> folders) : folders_(std::move(folders)) {}

  Stack Rename(const Stack& stack) {
    if (stack.empty()) return stack;
    if (const auto done = stacks_.find(stack.identity()); done != stacks_.end()) return done->second.second;
    std::shared_ptr<const Frame>& frame = frames_[&stack.front()];
    if (!frame) {
      Frame renamed = stack.front();
      if (const auto found = folders_.find(renamed.file); found != folders_.end())
        renamed.folders_shown = found->second;
      frame = std::make_shared<const Frame>(std::move(renamed));
    }
    Stack made(frame, Rename(stack.callers()));
    stacks_[stack.identity()] = {stack, made};  // The old one is kept, or its address could come again.
    return made;
  }

 private:
  std::map<std::string, uint32_t> folders_;
  std::unordered_map<const Frame*, std::shared_ptr<const Frame>> frames_;
  std::unordered_map<const void*, std::pair<Stack, Stack>> stacks_;
};

}  // namespace

std::string_view Frame::ShortFile() const { return EndOfPath(file, folders_shown); }

struct Stack::Node {
  std::shared_ptr<const Frame> frame;
  Stack callers;
  size_t depth;
};

const Frame& Stack::Iterator::operator*() const { return *node_->frame; }

Stack::Iterator& Stack::Iterator::operator++() { return *this = node_->callers.begin(); }
Stack::Iterator Stack::Iterator::operator++(int) { return std::exchange(*this, node_->callers.begin()); }

Stack::Stack(const std::vector<Frame>& frames) {
  for (size_t depth = frames.size(); depth-- > 0;)
    *this = Stack(std::make_shared<const Frame>(frames[depth]), *this);
}

Stack::Stack(std::shared_ptr<const Frame> innermost, Stack callers) {
  const size_t depth = callers.size() + 1;
  if (depth > kMostFrames) throw Error("a stack is impossibly deep");  // Its destructor recurses.
  node_ = std::make_shared<const Node>(Node{std::move(innermost), std::move(callers), depth});
}

size_t Stack::size() const { return node_ ? node_->depth : 0; }
const std::shared_ptr<const Frame>& Stack::shared_front() const { return node_->frame; }
const Stack& Stack::callers() const { return node_->callers; }

void TellFilesApart(const std::vector<Site*>& sites) {
  std::map<std::string, uint32_t> folders = FoldersToShow(sites);
  if (folders.empty()) return;
  Renamer renamer(std::move(folders));
  for (Site* site : sites) site->frames = renamer.Rename(site->frames);
}

const Frame* UserFrame(const Site& site, const std::vector<std::string>& skip_frames) {
  for (const Frame& frame : site.frames) {
    const auto skips = [&](const std::string& glob) { return Matches(frame, glob); };
    if (!frame.runtime && std::none_of(skip_frames.begin(), skip_frames.end(), skips)) return &frame;
  }
  return site.frames.empty() ? nullptr : &site.frames.front();
}

}  // namespace ttmem
