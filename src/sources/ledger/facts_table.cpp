#include "sources/ledger/facts_table.h"

#include <map>

#include "sources/ledger/site_resolver.h"

namespace ttmem {
namespace {

constexpr size_t kMostFacts = 2'500'000;  // More than a tracker writes.
constexpr size_t kBatch = 8192;

static_assert(static_cast<int>(ledger::Role::kOther) == static_cast<int>(Role::kOther));

// Many stacks pass through one line.
class SharedFrames {
 public:
  std::shared_ptr<const Frame> Of(const Frame& frame) {
    std::shared_ptr<const Frame>& shared =
        frames_[{frame.line, frame.function, frame.file, frame.source, frame.changed}];
    if (!shared) shared = std::make_shared<const Frame>(frame);
    return shared;
  }

 private:
  std::map<std::tuple<uint32_t, std::string, std::string, std::string, bool>, std::shared_ptr<const Frame>>
      frames_;
};

}  // namespace

std::vector<Facts> FactsTable::Read(ledger::Reader& reader, const OwnerFiles& files) {
  const std::lock_guard lock(mutex_);
  // The files are read after the last of these nodes was made, so they can show any edit that came before.
  const size_t count = std::min<size_t>(size_t{reader.ReadStatus().nodes} + 1, kMostFacts);
  SiteResolver resolver(files, reader.identity());
  while (facts_.size() < count) {
    const std::vector<ledger::Node> nodes =
        reader.ReadNodes(facts_.size(), std::min(count - facts_.size(), kBatch));
    if (nodes.empty()) break;
    SharedFrames shared;
    for (const ledger::Node& node : nodes) {
      Facts facts = facts_[node.under];
      Stack& stack = facts.site.frames;
      const std::vector<Frame> frames = resolver.Frames(node);
      for (auto frame = frames.rbegin(); frame != frames.rend() && stack.size() < Stack::kMostFrames; ++frame)
        stack = Stack(shared.Of(*frame), stack);
      if (node.kind == ledger::NodeKind::kScope) facts.site.scope = node.text;
      if (node.kind == ledger::NodeKind::kLabel) facts.label = node.text;
      if (node.kind == ledger::NodeKind::kTopDown) facts.top_down = true;
      if (node.kind == ledger::NodeKind::kRole)
        facts.site.role =
            static_cast<Role>(std::min<uint64_t>(node.position, static_cast<uint64_t>(Role::kOther)));
      facts_.push_back(std::move(facts));
    }
  }
  return facts_;
}

}  // namespace ttmem
