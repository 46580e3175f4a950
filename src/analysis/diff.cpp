#include "analysis/diff.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

namespace ttmem {
namespace {

constexpr size_t kMostPairsToWeigh = 1'000'000;

// The lines of one run that allocate. They are numbered as SiteGroups numbers them.
struct Lines {
  Lines(const Run& run, const Grouping& grouping) : groups(grouping) {
    for (const Job& job : run.jobs) {
      for (const Facts& facts : job.facts) {
        if (groups.Of(facts.site) < frames.size()) continue;
        const Site site = PastHelpers(facts.site, grouping).value_or(facts.site);
        const Frame* frame = UserFrame(site, grouping.skip_frames);
        frames.push_back(frame != nullptr ? *frame : Frame{});
        frames.back().function +=
            '\0' + site.scope + '\0' + std::string(Qualifier(site.role));  // So that every key has them.
      }
    }
    partners.resize(frames.size());
  }

  SiteGroups groups;
  std::vector<Frame> frames;
  std::vector<std::optional<size_t>> partners;  // The same line in the other run.
};

std::string BaseName(const Frame& frame) { return frame.file.substr(frame.file.rfind('/') + 1); }

class Matcher {
 public:
  Matcher(Lines& before, Lines& after) : before_(before), after_(after) {}

  // Pairs those of the lines still unpaired that have the same key.
  void Match(const std::function<std::string(const Frame&)>& key) {
    std::map<std::string, std::pair<Ids, Ids>> alike;
    for (const size_t id : Unpaired(before_)) alike[key(before_.frames[id])].first.push_back(id);
    for (const size_t id : Unpaired(after_)) alike[key(after_.frames[id])].second.push_back(id);
    for (const auto& [name, sides] : alike) {
      if (sides.first.size() != sides.second.size()) {
        PairByShift(sides.first, sides.second);
        continue;
      }
      for (size_t i = 0; i < sides.first.size(); ++i) Pair(sides.first[i], sides.second[i]);
    }
  }

 private:
  using Ids = std::vector<size_t>;

  // From the top of the file down.
  static Ids Unpaired(const Lines& lines) {
    Ids ids;
    for (size_t id = 0; id < lines.frames.size(); ++id) {
      if (!lines.partners[id]) ids.push_back(id);
    }
    std::stable_sort(ids.begin(), ids.end(),
                     [&](size_t a, size_t b) { return lines.frames[a].line < lines.frames[b].line; });
    return ids;
  }

  void Pair(size_t old_id, size_t new_id) {
    before_.partners[old_id] = new_id;
    after_.partners[new_id] = old_id;
  }

  // One side has more of these lines. The shift that lines most of them up tells which are the same.
  void PairByShift(const Ids& old_ids, const Ids& new_ids) {
    std::map<int64_t, size_t> votes{{0, 0}};
    if (old_ids.size() * new_ids.size() <= kMostPairsToWeigh) {
      for (const size_t old_id : old_ids) {
        for (const size_t new_id : new_ids)
          ++votes[int64_t{after_.frames[new_id].line} - before_.frames[old_id].line];
      }
    }
    const int64_t shift =
        std::max_element(votes.begin(), votes.end(), [](const auto& a, const auto& b) {
          return std::pair(a.second, -std::abs(a.first)) < std::pair(b.second, -std::abs(b.first));
        })->first;
    std::map<int64_t, size_t> by_line;
    for (const size_t new_id : new_ids) by_line[after_.frames[new_id].line] = new_id;
    for (const size_t old_id : old_ids) {
      if (const auto found = by_line.extract(before_.frames[old_id].line + shift))
        Pair(old_id, found.mapped());
    }
  }

  Lines& before_;
  Lines& after_;
};

// From the surest likeness to the loosest. Line numbers only ever break ties.
void MatchLines(Lines& before, Lines& after) {
  std::set<std::string> old_files, common_files;
  for (const Frame& frame : before.frames) old_files.insert(BaseName(frame));
  for (const Frame& frame : after.frames) {
    if (old_files.contains(BaseName(frame))) common_files.insert(BaseName(frame));
  }
  // A file that only one run has may have been renamed.
  const auto place = [&](const Frame& frame) {
    return (common_files.contains(BaseName(frame)) ? BaseName(frame) : "/") + '\0' + frame.function + '\0';
  };
  Matcher matcher(before, after);
  matcher.Match([](const Frame& frame) { return frame.file + '\0' + frame.function + '\0' + frame.source; });
  matcher.Match([&](const Frame& frame) { return place(frame) + frame.source; });
  // An edited statement still assigns to the same name, or calls the same function.
  matcher.Match([&](const Frame& frame) {
    return place(frame) + frame.source.substr(0, frame.source.find_first_of("=("));
  });
  // Where either run lacks a file's text, only the order of the lines is left.
  std::set<std::string> textless;
  for (const Lines* lines : {&before, &after}) {
    for (const Frame& frame : lines->frames) {
      if (frame.source.empty()) textless.insert(place(frame));
    }
  }
  matcher.Match([&](const Frame& frame) {
    return place(frame) + (textless.contains(place(frame)) ? "" : frame.source);
  });
}

void CompareHolders(PeakChange& change, Lines& before, Lines& after) {
  std::map<size_t, SiteChange> by_new_line;
  std::vector<SiteChange> all;
  for (const Holder& holder : change.after.holders) by_new_line[after.groups.Of(*holder.site)].after = holder;
  for (const Holder& holder : change.before.holders) {
    const std::optional<size_t> partner = before.partners[before.groups.Of(*holder.site)];
    (partner ? by_new_line[*partner] : all.emplace_back()).before = holder;
  }
  for (const auto& [line, site] : by_new_line) all.push_back(site);
  const auto is_same = [](const SiteChange& site) { return site.bytes() == 0 && !site.TensorsDiffer(); };
  std::ranges::copy_if(all, std::back_inserter(change.unchanged_sites), is_same);
  std::ranges::stable_sort(change.unchanged_sites, std::greater(),
                           [](const SiteChange& site) { return site.after.used_bytes; });
  std::erase_if(all, is_same);
  const auto size = [](const SiteChange& site) {
    return std::max(site.before.used_bytes, site.after.used_bytes) -
           std::min(site.before.used_bytes, site.after.used_bytes);
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const SiteChange& a, const SiteChange& b) { return size(a) > size(b); });
  change.sites = std::move(all);
}

}  // namespace

bool SiteChange::TensorsDiffer() const {
  // A stored report lists only the largest.
  const auto has_new = [](const Holder& holder, const Holder& other) {
    const std::span largest(holder.tensors.data(), std::min(holder.tensors.size(), kMostTensorsListed));
    return std::ranges::any_of(largest, [&](const TensorShare& own) {
      return std::ranges::none_of(other.tensors, [&](const TensorShare& its) {
        return own.tensor->shape == its.tensor->shape && own.tensor->dtype == its.tensor->dtype;
      });
    });
  };
  return !before.tensors.empty() && !after.tensors.empty() &&
         (has_new(before, after) || has_new(after, before));
}

Allowance ParseAllowance(std::string_view text) {
  text = Trim(text);
  if (!text.ends_with('%')) return {.bytes = ParseBytes(text)};
  const std::optional<double> percent = ParseNumber<double>(Trim(text.substr(0, text.size() - 1)));
  if (!percent || !(*percent >= 0 && *percent <= 1e9))
    throw UsageError("'" + std::string(text) + "' is not a share; write it like 2% or 0.5%");
  return {.fraction = *percent / 100};
}

std::optional<bool> RoseBeyond(const PeakChange& change, const Allowance& allowance) {
  const Peak &before = change.before, &after = change.after;
  if (!before.bytes || !after.bytes) return std::nullopt;
  const Bytes allowed =
      allowance.bytes + static_cast<Bytes>(static_cast<double>(*before.bytes) * allowance.fraction);
  const bool rose = *after.bytes > *before.bytes && *after.bytes - *before.bytes > allowed;
  return (rose ? before : after).certain() ? std::optional(rose) : std::nullopt;
}

std::vector<PeakChange> Diff(const Run& before, const Run& after, const Grouping& asked) {
  const Grouping grouping = FixHelpers(before, after, asked);
  Lines old_lines(before, grouping), new_lines(after, grouping);
  MatchLines(old_lines, new_lines);
  std::vector<PeakChange> changes;
  for (const Kind kind : kKinds) {
    changes.push_back({FindPeak(before, kind, grouping), FindPeak(after, kind, grouping)});
    // A server may end by a signal each time, so a status tells only beside the other's.
    if (before.exit_status && after.exit_status && before.exit_status != after.exit_status) {
      changes.back().before.cut_short |= before.exit_status != 0;
      changes.back().after.cut_short |= after.exit_status != 0;
    }
    CompareHolders(changes.back(), old_lines, new_lines);
  }
  return changes;
}

}  // namespace ttmem
