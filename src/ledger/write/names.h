#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "ledger/write/file.h"
#include "ledger/write/index.h"
#include "ledger/writer.h"

namespace ttmem::ledger {

// Strings and sites, each stored once and for good. Thread-safe; its lock comes after the shards'.
class Names {
 public:
  explicit Names(File& file) : file_(file), sites_(file, file.header().sites) {}

  StringId Intern(std::string_view text);
  StringId Intern(std::span<const ChipNumber> chips);
  SiteId InternSite(std::span<const Frame> innermost_first, StringId scope);

  // These two take no lock. The first knows only strings that were interned lately.
  std::optional<StringId> Recall(std::string_view text) const;
  std::string_view Text(StringId id) const;

 private:
  // A job that gives each buffer a new label or stack must not fill the host's memory.
  static constexpr uint64_t kMaxStringBytes = 64 << 20;
  static constexpr uint32_t kMaxSiteNodes = 2'000'000;

  const layout::Blob* BlobOf(StringId id) const;
  StringId Store(std::string_view text);
  SiteId InternNode(const layout::SiteNode& node);

  File& file_;
  std::array<std::atomic<const layout::Blob*>, 1024> recent_{};
  Lock lock_;
  Index string_index_;
  Index site_index_;
  SharedArray<layout::SiteNode> sites_;
  uint64_t string_bytes_ = 0;
};

}  // namespace ttmem::ledger
