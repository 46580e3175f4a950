#pragma once

#include "ledger/write/file.h"
#include "ledger/write/index.h"
#include "ledger/writer.h"

namespace ttmem::ledger {

// The records of ops and of the chips that ran them. The caller holds the first shard's lock.
class LaunchLog {
 public:
  explicit LaunchLog(File& file)
      : header_(file.header()), chip_sets_(file, header_.chip_sets), ops_(file, header_.ops) {}

  ChipSetId InternChipSet(GroupId group, StringId chips);  // 0 if there is no room.
  Op* Find(OpId id) const { return ops_.Find(id); }

  // Returns its op, or 0 if there is no room for that. `used` is of DRAM and L1.
  OpId Add(const LaunchInfo& launch, Nanos time, const std::array<uint64_t, 2>& used);
  // Whether Tighten() would change anything.
  bool IsTighter(OpId op, ChipSetId chips, int64_t margin) const;
  void Tighten(OpId op, ChipSetId chips, const Margin& margin);
  // Gives the buffer its present facts where a margin of this op lies against it.
  void Redescribe(Op& op, const Buffer& buffer);

 private:
  OpId LookUp(const LaunchInfo& launch);
  OpId OpOf(const LaunchInfo& launch);

  layout::Header& header_;
  Op* last_ = nullptr;
  SharedArray<ChipSet> chip_sets_;
  SharedArray<Op> ops_;
  Index op_index_, chip_set_index_;
};

}  // namespace ttmem::ledger
