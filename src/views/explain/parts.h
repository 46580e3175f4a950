// What the texts of the explaining commands are put together from.
#pragma once

#include "analysis/layout.h"
#include "model/run.h"
#include "views/explain/options.h"
#include "views/table.h"

namespace ttmem {

// A table whose rows end in a site and its source line, with its stack beneath on request.
class SiteTable {
 public:
  SiteTable(std::vector<std::string> headings, const ExplainOptions& options);
  void Add(std::vector<std::string> cells, const Site* site);
  void AddBuffer(std::vector<std::string> cells, const Site& site);    // With a helper's caller beneath.
  void AddCaller(std::vector<std::string> cells, const Frame* frame);  // Null for all the others.
  std::string Render(int indent) const;

 private:
  const ExplainOptions& options_;
  Table table_;
  std::vector<const Site*> sites_;
};

// With `lettered`, rows begin with the letters that Picture() draws their buffers with.
std::string HoldersText(const std::vector<Holder>& holders, const ExplainOptions& options, int indent,
                        bool lettered = false);
// "10 x [32,8,16384,64] bf16", with a word of any others. Empty if none is known.
std::string TensorsText(const Holder& holder);
// A buffer's tensor; empty if it is unknown.
std::string TensorText(const Job& job, const Buffer& buffer, bool in_full = false);
// "  at model.py:8 in f, op X", with its source and its module beneath.
std::string PlaceText(const Facts& facts, std::string_view op, const ExplainOptions& options);
std::string StackText(const Site& site, int indent);

// A pool's address range as one line of characters, with its legend.
struct Picture {
  const Job& job;
  Range range;
  std::span<const Buffer> buffers;
  const std::vector<Holder>& holders;
  Range programs;  // These two are drawn where no buffer lies.
  std::vector<Range> traced;
  Range marked;  // Underlined, and explained by `mark`.
  std::string mark;
};
std::string PictureText(const Picture& picture, const ExplainOptions& options, int indent);

// "DRAM of pid 4242 on mock chips 0-7", by the job's own numbers.
std::string PoolName(const Job& job, const Pool& pool);
std::string ProcessName(const Job& job);
std::string ChipsName(const Job& job, const std::vector<uint32_t>& chips);
// "chip 3", "chips 0-3,6".
std::string ChipRanges(std::vector<int32_t> numbers);
// "1.50 GiB of 12.0 GiB (13%)", with the quality if it is not exact.
std::string ShareText(std::optional<Bytes> bytes, std::optional<Bytes> capacity,
                      Quality quality = Quality::kExact);
std::string SignedBytes(int64_t bytes);
std::string Address(Bytes address);
// The program buffers in an L1 pool, and the room above them. Empty if there has been no program.
std::string HeadroomText(const PoolState& state, const ExplainOptions& options, int indent);

}  // namespace ttmem
