#include "analysis/whatif/trials.h"

#include <algorithm>
#include <cmath>

#include "analysis/whatif/placement.h"
#include "base/numbers.h"

namespace ttmem {
namespace {

const std::vector<Kind> kPredicted = {Kind::kDram, Kind::kL1Small, Kind::kTrace};

double Between(double x0, double y0, double x1, double y1, double x) {
  return y0 + (y1 - y0) * (x - x0) / (x1 - x0);
}

// Pairs the buffers of two runs, and lets each dimension of each tensor grow in a line. Padding, the rounding
// to banks, sizes that grow with a square, and holes then all come out of the replay.
class GrowingShapes {
 public:
  GrowingShapes(const Trial& base, const Trial& other)
      : base_(base), other_(other), schedule_(base.run), others_(other.run) {
    std::map<uint64_t, std::deque<LifeId>> waiting;
    const std::vector<uint64_t> other_keys = KeysOf(others_), keys = KeysOf(schedule_);
    for (LifeId id = 0; id < others_.lives.size(); ++id)
      waiting[other_keys[others_.lives[id].facts]].push_back(id);
    for (LifeId id = 0; id < schedule_.lives.size(); ++id) {
      std::deque<LifeId>& alike = waiting[keys[schedule_.lives[id].facts]];
      if (alike.empty()) continue;
      pairs_.emplace_back(id, alike.front());
      alike.pop_front();
    }
  }

  // It is not, if the number of buffers grows.
  bool ExplainsTheOther() const {
    constexpr double kTolerance = 0.01;
    const Placement placement = Place(schedule_, {.kinds = kPredicted, .unbounded = true}, At(other_.index));
    PerKind<double> predicted;
    for (size_t id = 0; id < placement.pools.size(); ++id) {
      const Pool& pool = *schedule_.pools[id].pool;
      predicted[pool.kind] = std::max(
          predicted[pool.kind], static_cast<double>(placement.pools[id].needed_bytes_per_bank * pool.banks));
    }
    return std::ranges::all_of(kPredicted, [&](Kind kind) {
      const auto needed = [&](const Trial& trial) {
        return static_cast<double>(trial.fit.needs[kind].needed_bytes.value_or(0));
      };
      const bool at_stake = kind == Kind::kDram || base_.fit.needs[kind].over || other_.fit.needs[kind].over;
      return !at_stake || std::abs(predicted[kind] - needed(other_)) <=
                              kTolerance * std::abs(needed(base_) - needed(other_));
    });
  }

  bool Fits(int64_t index) const { return !Place(schedule_, {kPredicted}, At(index)).refused(); }

 private:
  static std::vector<uint64_t> KeysOf(const Schedule& schedule) {
    std::vector<uint64_t> keys;
    for (const Facts* facts : schedule.facts) {
      uint64_t key = std::hash<std::string>()(*facts->op) + static_cast<uint64_t>(facts->site.role);
      for (const Frame& frame : facts->site.frames) key = key * 0x9e3779b97f4a7c15 + SiteKey(frame, "");
      keys.push_back(key);
    }
    return keys;
  }

  double Grow(uint64_t at_base, uint64_t at_other, int64_t index) const {
    const auto real = [](auto number) { return static_cast<double>(number); };
    constexpr double kSlack = 1e-6;
    return std::max(1.0, std::ceil(Between(real(base_.index), real(at_base), real(other_.index),
                                           real(at_other), real(index)) -
                                   kSlack));
  }

  Bytes SizeAt(const Life& life, const Life& other, int64_t index) const {
    const Pool& pool = schedule_.PoolOf(life);
    const Tensor *const a = schedule_.FactsOf(life).tensor.get(), *const b =
                                                                      others_.FactsOf(other).tensor.get();
    const auto size_of = [&](const Tensor& tensor) {
      return BytesPerBank(tensor, pool.banks, pool.alignment);
    };
    if (a != nullptr && b != nullptr && a->shape == b->shape) return life.bytes_per_bank;
    if (a == nullptr || b == nullptr || a->shape.size() != b->shape.size() ||
        size_of(*a) != life.bytes_per_bank || size_of(*b) != other.bytes_per_bank)
      return RoundUp(
          static_cast<Bytes>(std::min(Grow(life.bytes_per_bank, other.bytes_per_bank, index), 0x1p56)),
          pool.alignment);
    std::vector<uint32_t> shape = a->shape;
    double volume = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = static_cast<uint32_t>(std::min(Grow(a->shape[axis], b->shape[axis], index), 0x1p31));
      volume *= shape[axis];
    }
    return volume < 0x1p48 ? size_of(WithShape(*a, shape)).value_or(life.bytes_per_bank) : Bytes{1} << 48;
  }

  Edits At(int64_t index) const {
    Edits edits;
    for (const auto& [id, other] : pairs_) {
      Life life = schedule_.lives[id];
      life.bytes_per_bank = SizeAt(life, others_.lives[other], index);
      if (life.bytes_per_bank != schedule_.lives[id].bytes_per_bank) edits.push_back({id, life});
    }
    return edits;
  }

  const Trial &base_, &other_;
  const Schedule schedule_, others_;
  std::vector<std::pair<LifeId, LifeId>> pairs_;
};

// By a line or a parabola through what they needed.
bool FitsByCurve(const std::vector<const Trial*>& points, int64_t index) {
  return std::ranges::all_of(kPredicted, [&](Kind kind) {
    double needed = 0;
    for (const Trial* point : points) {
      auto term = static_cast<double>(point->fit.needs[kind].needed_bytes.value_or(0));
      for (const Trial* other : points) {
        if (other != point)
          term *=
              static_cast<double>(index - other->index) / static_cast<double>(point->index - other->index);
      }
      needed += term;
    }
    const Bytes capacity = points.front()->fit.needs[kind].capacity_bytes.value_or(0);
    return needed < static_cast<double>(capacity) + 1;
  });
}

// Up to three whole trials, the nearest to the bounds first. Those that lie close together would tell only of
// rounding.
std::vector<const Trial*> ChoosePoints(std::span<const Trial> trials, const Search& search) {
  constexpr int64_t kCloseFraction = 16;
  std::vector<const Trial*> all, chosen;
  for (const Trial& trial : trials) {
    if (trial.fit.whole && trial.fit.needs[Kind::kDram].needed_bytes) all.insert(all.begin(), &trial);
  }
  const auto distance = [&](const Trial* trial) {
    return std::max(search.fits() - trial->index, trial->index - search.fails());
  };
  std::ranges::stable_sort(all, {}, distance);
  for (const Trial* trial : all) {
    const auto is_close = [&](const Trial* other) {
      return std::abs(other->index - trial->index) * kCloseFraction < other->index;
    };
    if (chosen.size() < 3 && std::ranges::none_of(chosen, is_close)) chosen.push_back(trial);
  }
  return chosen;
}

// Of all that a run allocated, at its peaks or not.
uint64_t SumOfSizes(const Run& run) {
  uint64_t sum = 0;
  for (size_t job = 0; job < run.jobs.size(); ++job) {
    run.read_events(job, [&](std::span<const Event> events) {
      for (const Event& event : events) {
        if (event.type == EventType::kAllocate) sum += event.bytes_per_bank + event.requested_bytes;
      }
    });
  }
  return sum;
}

const Trial* At(std::span<const Trial> trials, int64_t index) {
  const auto found = std::ranges::find(trials, index, &Trial::index);
  return found != trials.end() ? &*found : nullptr;
}

}  // namespace

std::optional<int64_t> PredictLargest(std::span<const Trial> trials, const Search& search) {
  const std::vector<const Trial*> points = ChoosePoints(trials, search);
  if (points.size() < 2) return std::nullopt;
  const GrowingShapes shapes(*points[0], *points[1]);
  const bool by_shapes = shapes.ExplainsTheOther();
  int64_t fits = search.fits(), fails = search.fails();
  while (fails > fits + 1) {
    const int64_t middle = (fits + fails) / 2;
    ((by_shapes ? shapes.Fits(middle) : FitsByCurve(points, middle)) ? fits : fails) = middle;
  }
  // If L1 sets the limit, nothing here knows where.
  const Trial* const failed = At(trials, search.fails());
  if (fails == search.fails() && failed != nullptr && failed->fit.outcome == Fit::Outcome::kRefused)
    return std::nullopt;
  return fits;
}

bool AreAlike(std::span<const Trial> trials) {
  const auto is_same = [](const PeakChange& change) {
    return change.before.bytes == change.after.bytes && change.sites.empty();
  };
  return std::ranges::all_of(trials.subspan(1), [&](const Trial& trial) {
    return trial.fit.outcome == trials.front().fit.outcome &&
           std::ranges::all_of(Diff(trials.front().run, trial.run), is_same) &&
           SumOfSizes(trial.run) == SumOfSizes(trials.front().run);
  });
}

std::optional<Cost> FindCost(std::span<const Trial> trials, const Search& search, const Grouping& grouping) {
  const Trial *const from = At(trials, 0), *const failed = At(trials, search.fails());
  const Trial* const to = search.fits() > 0 ? At(trials, search.fits()) : failed;
  if (from == nullptr || to == nullptr || to == from || !to->fit.whole) return std::nullopt;
  Kind kind = Kind::kDram;
  if (failed != nullptr && failed->fit.outcome == Fit::Outcome::kRefused) kind = Kind::kL1;
  for (const Kind region : {Kind::kL1Small, Kind::kTrace}) {
    if (failed != nullptr && failed->fit.needs[region].over && !failed->fit.needs[Kind::kDram].over)
      kind = region;
  }
  PeakChange change = std::move(Diff(from->run, to->run, grouping)[static_cast<size_t>(kind)]);
  std::erase_if(change.sites, [](const SiteChange& site) { return site.bytes() <= 0; });
  if (change.after.bytes <= change.before.bytes) return std::nullopt;
  return Cost{from, to, std::move(change)};
}

}  // namespace ttmem
