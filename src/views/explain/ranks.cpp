#include "views/explain/ranks.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/ranks.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/json.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

using RankUses = std::span<const RankUse>;

std::string RankName(RankUses ranks, uint32_t rank) {
  const std::string& host = std::ranges::find(ranks, rank, &RankUse::rank)->host;
  return fmt::format("rank {}{}", rank, host.empty() ? "" : " on " + host);
}

std::vector<Kind> UsedKinds(RankUses ranks) {
  std::vector<Kind> kinds;
  for (const Kind kind : kKinds) {
    if (kind == Kind::kDram || PeakSpread(ranks, kind)) kinds.push_back(kind);
  }
  return kinds;
}

std::string FullestLine(RankUses ranks, Kind kind, const Spread& spread) {
  if (spread.bytes() == 0)
    return fmt::format("{} peaked at {} in every rank.", Title(kind), FormatBytes(spread.most.bytes));
  return fmt::format("Fullest in {}: {}, with {}, which is {} more than rank {}.", Title(kind),
                     RankName(ranks, spread.most.rank), FormatBytes(spread.most.bytes),
                     FormatBytes(spread.bytes()), spread.least.rank);
}

std::string FirstToFailLine(RankUses ranks, const Grouping& grouping) {
  const std::optional<FirstFailure> first = FirstToFail(ranks);
  if (!first) return "";
  const auto& [job, failure, lead] = *first;
  return fmt::format("First to fail: {}, at {}{}{}.", RankName(ranks, job->identity.rank.value_or(0)),
                     SiteName(job->SiteOf(failure->facts), grouping),
                     lead ? fmt::format(", {} before the next", FormatDuration(*lead)) : "",
                     failure->survived ? "; the job survived it" : "");
}

std::string RankTable(RankUses ranks, const ExplainOptions& options) {
  const std::vector<Kind> kinds = UsedKinds(ranks);
  const bool margins = std::ranges::any_of(
      ranks, [](const RankUse& use) { return use.least_margin_bytes_per_core.has_value(); });
  std::vector<std::string> headings{"RANK", "~HOST"};
  for (const Kind kind : kinds) headings.push_back(fmt::format(">{} PEAK", Title(kind)));
  if (margins) headings.emplace_back("?>L1 MARGIN");
  headings.insert(headings.end(), {">FAILURES", "?STATE"});

  // Ranks with the same figures share a row.
  std::vector<std::vector<std::string>> rows;
  std::map<std::vector<std::string>, std::vector<int32_t>> ranks_of_row;
  for (const RankUse& use : ranks) {
    std::vector<std::string> row{"", OrUnknown(use.host)};
    for (const Kind kind : kinds) row.push_back(ShareText(use.peak_bytes[kind], std::nullopt, use.quality));
    if (margins) row.push_back(MarginText(use.least_margin_bytes_per_core));
    row.insert(row.end(), {std::to_string(use.failure_count), StateName(use.state)});
    if (!ranks_of_row.contains(row)) rows.push_back(row);
    ranks_of_row[row].push_back(static_cast<int32_t>(use.rank));
  }
  Table table(std::move(headings));
  for (std::vector<std::string>& row : rows) {
    row.front() = NumberRanges(ranks_of_row[row]);
    table.Add(std::move(row));
  }
  return table.Render(0, options.width);
}

std::string UnevenSitesText(RankUses ranks, Kind kind, const ExplainOptions& options) {
  const std::vector<SiteSpread> sites = UnevenSites(ranks, kind, options.grouping);
  if (sites.empty()) return "";
  const auto share = [](const RankShare& each) {
    return fmt::format("{} in rank {}", FormatBytes(each.bytes), each.rank);
  };
  SiteTable table({">DIFFERENCE", ">MOST", ">LEAST"}, options);
  const size_t shown = std::min(sites.size(), options.rows);
  for (const auto& [site, spread] : std::span(sites).first(shown))
    table.Add({FormatBytes(spread.bytes()), share(spread.most), share(spread.least)}, site);
  return fmt::format("Where ranks differ at their {} peaks:\n", Title(kind)) + table.Render(2) +
         (shown < sites.size() ? fmt::format("  and {}\n", Counted(sites.size() - shown, "more site")) : "") +
         '\n';
}

void WriteSpread(JsonWriter& out, const Spread& spread) {
  out.Key("most_rank").Value(spread.most.rank);
  out.Key("most_bytes").Value(spread.most.bytes);
  out.Key("least_rank").Value(spread.least.rank);
  out.Key("least_bytes").Value(spread.least.bytes);
}

void WriteRank(JsonWriter& out, const RankUse& use) {
  out.Key("rank").Value(use.rank);
  out.Key("host").TextOrNull(use.host);
  out.Key("jobs").Array(use.jobs, [&](const Job* job) { out.Value(job->id); });
  out.Key("state").Value(StateName(use.state));
  out.Key("quality").Value(Name(use.quality));
  out.Key("peak_bytes").Object([&] {
    for (const Kind kind : kKinds) out.Key(Name(kind)).Value(use.peak_bytes[kind]);
  });
  out.Key("l1_margin_bytes_per_core").Value(use.least_margin_bytes_per_core);
  out.Key("failure_count").Value(use.failure_count);
}

}  // namespace

std::vector<std::string> RankFindings(const Run& run, const Grouping& grouping) {
  const std::vector<RankUse> ranks = UseByRank(run);
  std::vector<std::string> lines;
  if (ranks.size() < 2) return lines;
  for (const Kind kind : kKinds) {
    if (const auto spread = PeakSpread(ranks, kind)) lines.push_back(FullestLine(ranks, kind, *spread));
  }
  if (std::string line = FirstToFailLine(ranks, grouping); !line.empty()) lines.push_back(std::move(line));
  return lines;
}

std::string RanksText(const Run& run, const ExplainOptions& options) {
  const std::vector<RankUse> ranks = UseByRank(run);
  if (ranks.size() < 2) return "";
  std::string text = RankTable(ranks, options) + '\n' + FindingsText(run, options);
  for (const Kind kind : kKinds) text += UnevenSitesText(ranks, kind, options);
  return text;
}

std::string FindingsText(const Run& run, const ExplainOptions& options) {
  std::string text;
  for (const std::string& line : RankFindings(run, options.grouping)) text += Printable(line) + '\n';
  return text.empty() ? text : text + '\n';
}

std::string FirstToFailText(const Run& run, const ExplainOptions& options) {
  const std::vector<RankUse> ranks = UseByRank(run);
  const std::string line = ranks.size() < 2 ? "" : FirstToFailLine(ranks, options.grouping);
  return line.empty() ? "" : Printable(line) + "\n\n";
}

std::string RankChangesText(const Run& before, const Run& after, const ExplainOptions& options) {
  const std::vector<RankUse> old_ranks = UseByRank(before), new_ranks = UseByRank(after);
  if (old_ranks.size() < 2 || new_ranks.size() < 2) return "";
  Table table({"RANK", "KIND", ">BEFORE", ">AFTER", ">CHANGE"});
  std::vector<int32_t> same;
  for (const RankUse& now : new_ranks) {
    const auto then = std::ranges::find(old_ranks, now.rank, &RankUse::rank);
    if (then == old_ranks.end()) continue;
    if (then->peak_bytes == now.peak_bytes) same.push_back(static_cast<int32_t>(now.rank));
    for (const Kind kind : kKinds) {
      const std::optional<Bytes> from = then->peak_bytes[kind], to = now.peak_bytes[kind];
      if (from == to) continue;
      table.Add({std::to_string(now.rank), std::string(Title(kind)),
                 ShareText(from, std::nullopt, then->quality), ShareText(to, std::nullopt, now.quality),
                 from && to ? SignedBytes(static_cast<int64_t>(*to - *from)) : "N/A"});
    }
  }
  std::string text = "\nThe peaks above are those of each run's fullest rank. Rank by rank:\n";
  if (!table.empty()) text += table.Render(2, options.width);
  if (same.empty()) return text;
  return text +
         fmt::format("  Rank{} {} had the same peaks.\n", same.size() > 1 ? "s" : "", NumberRanges(same));
}

void WriteRanks(JsonWriter& out, const char* key, const Run& run, const ExplainOptions& options,
                size_t rows) {
  const std::vector<RankUse> ranks = UseByRank(run);
  if (ranks.empty()) return out.Key(key).Null();
  out.Key(key).Object([&] {
    out.Key("tracked").Objects(ranks, [&](const RankUse& use) { WriteRank(out, use); });
    out.Key("missing").Values(MissingRanks(run.jobs));
    const std::optional<FirstFailure> first = FirstToFail(ranks);
    out.Key("first_to_fail").Value(first ? first->job->identity.rank : std::nullopt);
    out.Key("peaks").Array(kKinds, [&](Kind kind) {
      const std::optional<Spread> spread = PeakSpread(ranks, kind);
      if (!spread) return;
      out.Object([&] {
        out.Key("kind").Value(Name(kind));
        WriteSpread(out, *spread);
        std::vector<SiteSpread> sites = UnevenSites(ranks, kind, options.grouping);
        sites.erase(sites.begin() + std::min(sites.size(), rows), sites.end());
        out.Key("sites").Objects(sites, [&](const SiteSpread& each) {
          out.Key("site").Object([&] { WriteSite(out, *each.site, options); });
          WriteSpread(out, each.spread);
        });
      });
    });
  });
}

}  // namespace ttmem
