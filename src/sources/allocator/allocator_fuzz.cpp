// The input is a list of edits to a sound job, of which some happen in the middle of a look. SampleProcess
// aborts at a read outside its mappings.
#include "sources/allocator/reader.h"
#include "sources/allocator/sample_process.h"

namespace ttmem::allocator {
namespace {

struct Edit {
  uint16_t place, target;
  uint8_t form, delay;
};

void Apply(const Edit& edit, SampleProcess& process) {
  const auto word = [&](uint16_t number) {
    return SampleProcess::kCode + number * kWord % (process.top() - SampleProcess::kCode);
  };
  const Address at = word(edit.place), other = word(edit.target);
  const std::array<Word, 8> values{other,
                                   process.Get(other),
                                   edit.target,
                                   Word{edit.target} << edit.form / 4,
                                   ~Word{edit.target},
                                   process.Get(at) + static_cast<int16_t>(edit.target),
                                   process.Get(at) ^ Word{1} << edit.target % 64,
                                   SampleProcess::kWindow + static_cast<int16_t>(edit.target)};
  process.Set(at, {values[edit.form % values.size()]});
}

void Check(const Sight& sight) {
  for (const Sight::Pool& pool : sight.pools) {
    Bytes reached = pool.blocks->range.begin, used = 0;
    for (const Range& block : pool.blocks->taken) {
      if (block.begin < std::exchange(reached, block.end)) std::abort();
      used += block.size();
    }
    if (reached > pool.blocks->range.end || used != pool.blocks->used || pool.chips.empty() ||
        std::ranges::max(pool.chips) >= sight.chips.size())
      std::abort();
  }
}

void Run(std::span<const Edit> edits) {
  SampleProcess process;
  const SampleProcess::Mesh mesh = process.OpenMesh({0, 1});
  process.Fill(mesh.lists[Kind::kDram], {{0, 64}, {128, 256}, {256, 512}});
  process.Fill(process.LoadSubDevice(process.OpenMesh({1}, &mesh)), {{32, 64}});
  uint8_t waited = 0;
  process.before_copy = [&] {
    for (; !edits.empty() && waited++ >= edits.front().delay; edits = edits.subspan(1), waited = 0)
      Apply(edits.front(), process);
  };
  Reader reader(process);
  for (int look = 0; look < 3; ++look) {
    try {
      reader.Hurry();
      Check(*reader.Look(0));
    } catch (const Unreadable&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace ttmem::allocator

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ttmem::allocator;
  ReadableMappings({reinterpret_cast<const char*>(data), size});
  std::vector<Edit> edits(size / sizeof(Edit));
  std::copy_n(data, edits.size() * sizeof(Edit), reinterpret_cast<uint8_t*>(edits.data()));
  Run(edits);
  return 0;
}
