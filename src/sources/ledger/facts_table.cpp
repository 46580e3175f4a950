#include "sources/ledger/facts_table.h"

#include <map>

#include "sources/ledger/site_resolver.h"
#include "sources/ledger/tensor_facts.h"

namespace ttmem {
namespace {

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
      AddFact(node, facts);
      facts_.push_back(std::move(facts));
    }
  }
  std::vector<Facts> all = facts_;
  DropLoneNumbers(all);
  return all;
}

void FactsTable::AddFact(const ledger::Node& node, Facts& facts) {
  using enum ledger::NodeKind;
  const auto share = [&](Tensor tensor) {
    std::shared_ptr<const Tensor>& shared = tensors_[tensor];
    if (!shared) shared = std::make_shared<const Tensor>(std::move(tensor));
    return shared;
  };
  if (node.kind == kScope) facts.site.scope = node.text;
  if (node.kind == kLabel) facts.label = node.text;
  if (node.kind == kTopDown) facts.top_down = true;
  if (node.kind == kRole)
    facts.site.role = static_cast<Role>(std::min(node.position, static_cast<uint64_t>(Role::kOther)));
  if (node.kind == kOp || node.kind == kModule)
    (node.kind == kOp ? facts.op : facts.module) = texts_.try_emplace(node.text, node.text).first->second;
  if (node.kind == kTensor) facts.tensor = share(TensorOf(node));
  if (node.kind == kPlacement && facts.tensor) {
    Tensor placed = *facts.tensor;
    placed.placement = PlacementOf(node);
    facts.tensor = share(std::move(placed));
  }
}

}  // namespace ttmem
