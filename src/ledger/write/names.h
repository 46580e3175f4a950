#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "ledger/write/file.h"
#include "ledger/write/index.h"
#include "ledger/writer.h"

namespace ttmem::ledger {

// Strings and nodes, each stored once and for good. Thread-safe; its lock comes after the shards'.
class Names {
 public:
  explicit Names(File& file)
      : file_(file), nodes_(file, file.header().nodes), witnesses_(file, file.header().witnesses) {}

  // See Writer for these.
  StringId Intern(std::string_view text) { return Intern(text, string_room_); }
  StringId Intern(std::span<const ChipNumber> chips);
  StringId InternFactText(std::string_view text) { return Intern(text, fact_string_room_); }
  FactsId InternStack(std::span<const Frame> innermost_first);
  FactsId WithFact(FactsId facts, NodeKind kind, StringId text, uint64_t number = 0);

  // The rest take no lock. The first two know only what was interned lately.
  std::optional<StringId> Recall(std::string_view text) const;
  std::optional<FactsId> RecallWithFact(FactsId facts, NodeKind kind, StringId text,
                                        uint64_t number = 0) const;
  std::string_view Text(StringId id) const;
  const layout::Node* FindFact(FactsId facts, NodeKind kind) const;

 private:
  const layout::Blob* BlobOf(StringId id) const;
  StringId Intern(std::string_view text, uint64_t& room);
  StringId Store(std::string_view text, uint64_t& room);
  std::optional<FactsId> RecallNode(const layout::Node& node) const;
  FactsId InternNode(layout::Node node, uint32_t& room, const Witness& witness = {});
  template <typename Place>
  std::optional<FactsId> Replace(FactsId facts, layout::Node fact, Place place) const;

  File& file_;
  std::array<std::atomic<const layout::Blob*>, 1024> recent_{};
  std::array<std::atomic<FactsId>, 4096> recent_facts_{};
  SharedArray<layout::Node> nodes_;
  alignas(layout::kCacheLine) Lock lock_;
  Index string_index_;
  Index node_index_;
  SharedArray<Witness> witnesses_;
  // A job that gives each buffer a new label or stack must not fill the host's memory.
  uint64_t string_room_ = 64 << 20;
  uint64_t fact_string_room_ = 128 << 20;
  uint32_t frame_room_ = 2'000'000;
  uint32_t fact_room_ = 4'000'000;
};

}  // namespace ttmem::ledger
