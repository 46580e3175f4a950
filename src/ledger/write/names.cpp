#include "ledger/write/names.h"

#include <algorithm>
#include <functional>

namespace ttmem::ledger {
namespace {

static_assert(Writer::kMaxTextBytes == layout::kMaxBlobBytes && Writer::kMaxFrames == layout::kMaxFrames);

uint32_t HashText(std::string_view text) { return std::hash<std::string_view>{}(text); }
std::string_view TextOf(const layout::Blob* blob) {
  return {reinterpret_cast<const char*>(blob + 1), blob->size};
}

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

StringId Names::Store(std::string_view text) {
  const uint64_t size = sizeof(layout::Blob) + text.size() + 1;
  if (string_bytes_ + size > kMaxStringBytes) return 0;
  const Region region = file_.Allocate(size, layout::kBlobAlignment);
  if (!region) return 0;
  string_bytes_ += size;
  auto* const blob = reinterpret_cast<layout::Blob*>(region.data);
  *blob = {static_cast<uint32_t>(text.size()), static_cast<StringId>(region.offset / layout::kBlobAlignment)};
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(blob + 1));
  return blob->id;
}

StringId Names::Intern(std::string_view text) {
  text = text.substr(0, layout::kMaxBlobBytes);
  if (const std::optional<StringId> id = Recall(text)) return *id;
  const uint32_t hash = HashText(text);
  const Hold hold(lock_);
  const StringId id = string_index_.FindOrInsert(
      hash, [&](StringId known) { return Text(known) == text; }, [&] { return Store(text); });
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

SiteId Names::InternNode(const layout::SiteNode& node) {
  const uint32_t hash = Hash(Hash(node.position, node.caller), uint64_t{node.file} << 32 | node.function);
  const SiteId id = site_index_.FindOrInsert(
      hash, [&](SiteId known) { return sites_[known - 1] == node; },
      [&] { return sites_.size() < kMaxSiteNodes ? sites_.Append(node) : 0; });
  if (id == 0) Add(file_.header().pulse.losses.details, 1);
  return id;
}

SiteId Names::InternSite(std::span<const Frame> innermost_first, StringId scope) {
  const Hold hold(lock_);
  SiteId site = 0;
  for (size_t i = std::min(innermost_first.size(), layout::kMaxFrames); i-- > 0;) {
    const Frame& frame = innermost_first[i];
    site = InternNode({frame.position, site, frame.file, frame.function, static_cast<uint32_t>(frame.kind)});
    if (site == 0) return 0;
  }
  return scope != 0 ? InternNode({0, site, 0, scope, layout::SiteNode::kScope}) : site;
}

}  // namespace ttmem::ledger
