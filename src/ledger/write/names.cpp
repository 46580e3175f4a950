#include "ledger/write/names.h"

#include <algorithm>
#include <functional>
#include <tuple>

namespace ttmem::ledger {
namespace {

static_assert(Writer::kMaxTextBytes == layout::kMaxBlobBytes && Writer::kMaxFrames == layout::kMaxFrames);

uint32_t HashText(std::string_view text) { return std::hash<std::string_view>{}(text); }
std::string_view TextOf(const layout::Blob* blob) {
  return {reinterpret_cast<const char*>(blob + 1), blob->size};
}

uint32_t HashNode(const layout::Node& node) {
  return Hash(Hash(node.position + node.kind, node.under), uint64_t{node.file} << 32 | node.text);
}
auto Key(const layout::Node& node) {
  return std::tuple(node.position, node.under, node.file, node.text, uint32_t{node.kind});
}
NodeKind KindOf(const layout::Node& node) { return static_cast<NodeKind>(node.kind); }

}  // namespace

const layout::Blob* Names::BlobOf(StringId id) const {
  return reinterpret_cast<const layout::Blob*>(file_.At(id * layout::kBlobAlignment));
}

std::string_view Names::Text(StringId id) const { return id != 0 ? TextOf(BlobOf(id)) : ""; }

std::optional<StringId> Names::Recall(std::string_view text) const {
  if (text.empty()) return 0;
  const layout::Blob* const blob = recent_[HashText(text) % recent_.size()].load(std::memory_order_acquire);
  if (blob != nullptr && TextOf(blob) == text) return blob->id;
  return std::nullopt;
}

StringId Names::Store(std::string_view text, uint64_t& room) {
  const uint64_t size = sizeof(layout::Blob) + text.size() + 1;
  if (size > room) return 0;
  const Region region = file_.Allocate(size, layout::kBlobAlignment);
  if (!region) return 0;
  room -= size;
  auto* const blob = reinterpret_cast<layout::Blob*>(region.data);
  *blob = {static_cast<uint32_t>(text.size()), static_cast<StringId>(region.offset / layout::kBlobAlignment)};
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(blob + 1));
  return blob->id;
}

StringId Names::Intern(std::string_view text, uint64_t& room) {
  text = text.substr(0, layout::kMaxBlobBytes);
  if (const std::optional<StringId> id = Recall(text)) return *id;
  const uint32_t hash = HashText(text);
  const Hold hold(lock_);
  const StringId id = string_index_.FindOrInsert(
      hash, [&](StringId known) { return Text(known) == text; }, [&] { return Store(text, room); });
  if (id != 0) {
    recent_[hash % recent_.size()].store(BlobOf(id), std::memory_order_release);
  } else {
    Add(file_.header().pulse.losses.details, 1);
  }
  return id;
}

StringId Names::Intern(std::span<const ChipNumber> chips) {
  return Intern(std::string_view(reinterpret_cast<const char*>(chips.data()), chips.size_bytes()));
}

FactsId Names::InternNode(layout::Node node, uint32_t& room, const Witness& witness) {
  const auto append = [&]() -> FactsId {
    if (room == 0) return 0;
    if (witness.seen_unix != 0) {
      node.witness = witnesses_.Append(witness);
      if (node.witness == 0) return 0;
    }
    --room;
    return nodes_.Append(node);
  };
  const FactsId id = node_index_.FindOrInsert(
      HashNode(node), [&](FactsId known) { return Key(nodes_[known - 1]) == Key(node); }, append);
  if (id == 0) Add(file_.header().pulse.losses.details, 1);
  return id;
}

FactsId Names::InternStack(std::span<const Frame> innermost_first) {
  const Hold hold(lock_);
  FactsId stack = 0;
  for (size_t i = std::min(innermost_first.size(), layout::kMaxFrames); i-- > 0;) {
    const Frame& frame = innermost_first[i];
    stack = InternNode({frame.position, stack, frame.file, frame.function, static_cast<uint8_t>(frame.kind)},
                       frame_room_, frame.witness);
    if (stack == 0) return 0;
  }
  return stack;
}

const layout::Node* Names::FindFact(FactsId facts, NodeKind kind) const {
  const layout::Node* node = nodes_.Find(facts);
  while (node != nullptr && !IsFrame(KindOf(*node)) && node->under < facts) {
    if (KindOf(*node) == kind) return node;
    facts = node->under;
    node = nodes_.Find(facts);
  }
  return nullptr;
}

// `place` gives the id of a node, or nothing to give up.
template <typename Place>
std::optional<FactsId> Names::Replace(FactsId facts, layout::Node fact, Place place) const {
  const NodeKind kind = KindOf(fact);
  if (const layout::Node* const former = FindFact(facts, kind)) {
    layout::Node top = nodes_[facts - 1];
    if (KindOf(top) != kind) {
      const std::optional<FactsId> under = Replace(top.under, fact, place);
      if (!under) return std::nullopt;
      top.under = *under;
      return place(top);
    }
    facts = former->under;
  }
  if (fact.text == 0 && fact.position == 0) return facts;
  fact.under = facts;
  return place(fact);
}

std::optional<FactsId> Names::RecallNode(const layout::Node& node) const {
  const FactsId id = recent_facts_[HashNode(node) % recent_facts_.size()].load(std::memory_order_acquire);
  return id != 0 && Key(nodes_[id - 1]) == Key(node) ? std::optional(id) : std::nullopt;
}

std::optional<FactsId> Names::RecallWithFact(FactsId facts, NodeKind kind, StringId text,
                                             uint64_t number) const {
  return Replace(facts, {.position = number, .text = text, .kind = static_cast<uint8_t>(kind)},
                 [&](const layout::Node& node) { return RecallNode(node); });
}

FactsId Names::WithFact(FactsId facts, NodeKind kind, StringId text, uint64_t number) {
  const auto place = [&](const layout::Node& node) -> std::optional<FactsId> {
    if (const std::optional<FactsId> known = RecallNode(node)) return known;
    const Hold hold(lock_);
    const FactsId id = InternNode(node, fact_room_);
    if (id == 0) return node.under;
    recent_facts_[HashNode(node) % recent_facts_.size()].store(id, std::memory_order_release);
    return id;
  };
  return Replace(facts, {.position = number, .text = text, .kind = static_cast<uint8_t>(kind)}, place)
      .value_or(facts);
}

}  // namespace ttmem::ledger
