// Changes to what a line's tensors are: their shapes, their placement on a mesh, and their dtypes.
#include <algorithm>

#include "analysis/whatif/proposals.h"

namespace ttmem {
namespace {

// A line is worth a change to its tensors from this fraction of what is live.
constexpr Bytes kNotableFraction = 50;
// So is a tensor's padding, from this fraction of its data.
constexpr Bytes kPaddedFraction = 10;
constexpr Bytes kLargeBytes = 1 << 20;

// Of these shapes, the one that takes least; of equals, the first.
std::optional<Tensor> Smallest(const Tensor& tensor, const Pool& pool,
                               const std::vector<std::vector<uint32_t>>& shapes) {
  std::optional<Tensor> best;
  Bytes least = BytesPerBank(tensor, pool.banks, pool.alignment).value_or(0);
  for (const std::vector<uint32_t>& shape : shapes) {
    Tensor other = WithShape(tensor, shape);
    const Bytes bytes = BytesPerBank(other, pool.banks, pool.alignment).value_or(least);
    if (bytes < least) std::tie(least, best) = std::pair(bytes, std::move(other));
  }
  return best;
}

// The same numbers as a matrix, as square as it can be.
std::optional<Tensor> WithoutPadding(const Tensor& tensor, const Pool& pool) {
  constexpr uint64_t kMostColumns = 1 << 16;
  if (PaddingOf(tensor, pool.alignment).bytes <= DataBytes(tensor).value_or(0) / kPaddedFraction)
    return std::nullopt;
  uint64_t volume = 1;
  for (const uint32_t side : tensor.shape) volume *= side;
  std::vector<std::vector<uint32_t>> shapes;
  for (uint64_t columns = 1; columns * columns <= volume && columns <= kMostColumns; ++columns) {
    if (volume % columns == 0 && volume / columns <= UINT32_MAX)
      shapes.push_back({static_cast<uint32_t>(volume / columns), static_cast<uint32_t>(columns)});
  }
  std::ranges::reverse(shapes);
  return Smallest(tensor, pool, shapes);
}

std::optional<Tensor> Sharded(const Tensor& tensor, const Pool& pool) {
  if (tensor.placement != "replicated") return std::nullopt;
  std::vector<std::vector<uint32_t>> shapes;
  for (size_t axis = tensor.shape.size(); axis-- > 0;) {
    if (pool.chips.size() > 1 && tensor.shape[axis] % pool.chips.size() == 0)
      shapes.emplace_back(tensor.shape)[axis] /= pool.chips.size();
  }
  return Smallest(tensor, pool, shapes);
}

// One step: block formats need tiles, and few models bear four bits.
std::optional<Tensor> Narrower(const Tensor& tensor, const Pool& /*pool*/) {
  Tensor narrower = tensor;
  if (tensor.dtype == "float32") narrower.dtype = "bfloat16";
  if (tensor.dtype == "bfloat16" && tensor.layout == "tile") narrower.dtype = "bfloat8_b";
  return narrower.dtype != tensor.dtype ? std::optional(narrower) : std::nullopt;
}

// Tells the buffers that were live for half of their job's work.
class Longevity {
 public:
  explicit Longevity(const Schedule& schedule) : schedule_(schedule) {
    for (const EventType work : {EventType::kLaunch, EventType::kAllocate}) {
      if (!work_.empty()) break;
      for (StepId id = 0; id < schedule.size(); ++id) {
        if (schedule.steps[id].type() == work) work_.push_back(id);
      }
    }
  }

  bool IsLong(const Life& life) const {
    const Schedule::Part& part = schedule_.PartOf(*schedule_.pools[life.pool].job);
    return 2 * Between(life.begin, life.end) >= Between(part.begin, part.end);
  }

 private:
  ptrdiff_t Between(StepId begin, StepId end) const {
    return std::ranges::lower_bound(work_, end) - std::ranges::lower_bound(work_, begin);
  }

  const Schedule& schedule_;
  std::vector<StepId> work_;
};

// The tensors that one line gets from one op, or from none: a convolution hands back its weights too.
struct Maker {
  PathId line = 0;
  Bytes held = 0;  // When that matters.
  std::vector<LifeId> lives;
};

std::vector<Maker> FindMakers(const Prospect& prospect) {
  const Schedule& schedule = prospect.schedule;
  Lines& lines = prospect.lines;
  std::map<std::pair<uint32_t, uint32_t>, Maker> by_tail;
  std::vector<Maker*> of_facts(schedule.facts.size());
  Bytes total = 0;
  for (LifeId id = 0; id < schedule.lives.size(); ++id) {
    const Life& life = schedule.lives[id];
    const Bytes held = prospect.Matters(life) ? schedule.UsedBytes(life) : 0;
    total += held;
    const PathId path = lines.OfFacts(life.facts);
    if (schedule.PoolOf(life).kind != prospect.kind || schedule.RoleOf(life) != Role::kTensor ||
        !schedule.FactsOf(life).tensor || path == 0)
      continue;
    const uint32_t facts = life.facts;
    Maker*& maker = of_facts[facts];
    if (maker == nullptr)
      maker = &by_tail
                   .try_emplace({lines.Tail(path, lines.OwnerLevel(path)), lines.OpOf(facts)},
                                Maker{lines.Owner(path)})
                   .first->second;
    maker->held += held;
    maker->lives.push_back(id);
  }
  std::vector<Maker> makers;
  for (auto& [tail, maker] : by_tail) {
    if (maker.held > total / kNotableFraction) makers.push_back(std::move(maker));
  }
  return makers;
}

void Propose(const Prospect& prospect, const Maker& maker, Saving::Type type, Proposal::Reshape reshape) {
  const Schedule& schedule = prospect.schedule;
  Proposal proposal{.saving = {.type = type, .site = {prospect.lines[maker.line].stack, "", Role::kTensor}},
                    .reshape = reshape};
  std::map<std::pair<const Tensor*, uint32_t>, std::optional<Tensor>> known;
  Bytes largest = 0;
  for (const LifeId id : maker.lives) {
    Life life = schedule.lives[id];
    const Tensor* const now = schedule.FactsOf(life).tensor.get();
    const auto [then, fresh] = known.try_emplace({now, life.pool});
    if (fresh) then->second = reshape(*now, schedule.PoolOf(life));
    const std::optional<Bytes> bytes =
        then->second ? BytesAfter(*now, *then->second, life, schedule.PoolOf(life)) : std::nullopt;
    if (!bytes) continue;
    // An op's output has its shape from the model, which is worth changing only for much.
    if (type == Saving::Type::kPadding && !schedule.FactsOf(life).op->empty() &&
        2 * *bytes > life.bytes_per_bank)
      continue;
    if (life.bytes_per_bank > largest) {
      largest = life.bytes_per_bank;
      proposal.saving.tensor = now;
      proposal.saving.becomes = then->second;
    }
    life.bytes_per_bank = *bytes;
    proposal.edits.push_back({id, life});
  }
  proposal.saving.count = proposal.edits.size();
  if (!proposal.edits.empty()) prospect.weigh(std::move(proposal));
}

}  // namespace

std::optional<Bytes> BytesAfter(const Tensor& now, const Tensor& then, const Life& life, const Pool& pool) {
  if (BytesPerBank(now, pool.banks, pool.alignment) == life.bytes_per_bank)
    return BytesPerBank(then, pool.banks, pool.alignment);
  // A shard has as many tiles in any dtype.
  const auto tile_of = [](Tensor tensor) {
    tensor.memory_layout = "interleaved";
    return BytesPerBank(WithShape(tensor, {1, 1}), 1, 1).value_or(0);
  };
  const Bytes tile = tile_of(now);
  if (now.cores == 0 || now.layout != "tile" || now.shape != then.shape || tile == 0 ||
      life.bytes_per_bank % tile != 0)
    return std::nullopt;
  return life.bytes_per_bank / tile * tile_of(then);
}

void ProposeOtherTensors(const Prospect& prospect) {
  const Schedule& schedule = prospect.schedule;
  const Longevity longevity(schedule);
  for (const Maker& maker : FindMakers(prospect)) {
    Propose(prospect, maker, Saving::Type::kPadding, WithoutPadding);
    Bytes lasting = 0;
    for (const LifeId id : maker.lives) {
      const Life& life = schedule.lives[id];
      if (prospect.Matters(life) && longevity.IsLong(life)) lasting += schedule.UsedBytes(life);
    }
    if (lasting < kLargeBytes || 2 * lasting < maker.held) continue;
    Propose(prospect, maker, Saving::Type::kReplicated, Sharded);
    Propose(prospect, maker, Saving::Type::kDtype, Narrower);
  }
}

}  // namespace ttmem
