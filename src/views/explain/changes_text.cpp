// How memory changed: within a run, and between two.
#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

std::string Held(const Holder& holder) {
  if (holder.site == nullptr) return "nothing";
  const std::string tensors = TensorsText(holder);
  return fmt::format("{} in {}", FormatBytes(holder.used_bytes),
                     tensors.empty() ? std::to_string(holder.count) : tensors);
}

std::string PeakChangeText(const PeakChange& change, const ExplainOptions& options) {
  const Peak &before = change.before, &after = change.after;
  std::string text = fmt::format("{} peak: {} -> {}", Title(after.kind),
                                 ShareText(before.bytes, std::nullopt, before.quality),
                                 ShareText(after.bytes, std::nullopt, after.quality));
  if (before.bytes && after.bytes) {
    text += before.bytes == after.bytes
                ? " (the same)"
                : fmt::format(" ({})", SignedBytes(static_cast<int64_t>(*after.bytes - *before.bytes)));
  }
  text += '\n';
  SiteTable table({">CHANGE", ">BEFORE", ">AFTER"}, options);
  const size_t shown = std::min(change.sites.size(), options.rows);
  for (const SiteChange& site : std::span(change.sites).first(shown)) {
    table.Add({SignedBytes(site.bytes()), Held(site.before), Held(site.after)}, &site.site());
  }
  const std::span<const SiteChange> same = change.unchanged_sites;
  for (const SiteChange& site : same.first(options.unchanged_sites ? same.size() : 0))
    table.Add({"none", Held(site.before), Held(site.after)}, &site.site());
  if (shown > 0 || (options.unchanged_sites && !same.empty())) text += table.Render(2);
  if (shown < change.sites.size())
    text += fmt::format("  and {}\n", Counted(change.sites.size() - shown, "smaller change"));
  if (!same.empty()) text += fmt::format("  {} held the same.\n", Counted(same.size(), "site"));
  return text;
}

}  // namespace

std::string LeaksText(const LeakSearch& search, const ExplainOptions& options) {
  const std::vector<Leak>& leaks = search.leaks;
  std::string notes;
  for (const std::string& doubt : search.doubts) notes += "Note: " + Printable(doubt) + '\n';
  if (leaks.empty())
    return (search.certain ? "No site keeps growing.\n" : "Cannot tell whether any site keeps growing.\n") +
           notes;
  if (std::ranges::any_of(leaks, &Leak::may_be_load)) {
    notes +=
        "Note: \"growing?\" marks a site that grew while the job did next to nothing else, as a load does "
        "too.\n";
  }
  for (const Kind kind : kKinds) {
    const auto of_cache = [&](const Leak& leak) {
      return leak.kind == kind && leak.holder.site->role == Role::kProgramCache;
    };
    if (std::ranges::any_of(leaks, of_cache))
      notes += fmt::format(
          "Note: in {}, the program cache holds the buffers so marked; they are not the job's tensors. {}\n",
          Title(kind), CacheCures(kind));
  }
  SiteTable table({"REASON", "?PROCESS", "KIND", ">HELD", "?>BUFFERS", ">RATE", "?>OLDEST"}, options);
  const size_t shown = std::min(leaks.size(), options.rows);
  for (const Leak& leak : std::span(leaks).first(shown)) {
    const std::string rate =
        leak.bytes_per_second
            ? FormatBytes(static_cast<Bytes>(std::min(*leak.bytes_per_second, 0x1p63))) + "/s"
            : "";
    table.Add(
        {std::string(Name(leak.reason)) + (leak.may_be_load ? "?" : ""), ProcessName(*leak.job),
         std::string(Title(leak.kind)), FormatBytes(leak.holder.used_bytes),
         std::to_string(leak.holder.count), rate, leak.oldest_age ? FormatDuration(*leak.oldest_age) : ""},
        leak.holder.site);
  }
  return table.Render(0) +
         (shown < leaks.size() ? fmt::format("and {}\n", Counted(leaks.size() - shown, "more site")) : "") +
         notes;
}

std::string AllowanceText(const std::vector<PeakChange>& changes, const Allowance& allowance,
                          std::string_view as_given) {
  std::string text;
  for (const PeakChange& change : changes) {
    const std::optional<bool> rose = RoseBeyond(change, allowance);
    const std::string_view kind = Title(change.after.kind);
    if (!rose) {
      text += fmt::format("The {} peak could not be checked: {}.\n", kind,
                          change.before.cut_short || change.after.cut_short ? "a run did not get to its end"
                                                                            : "memory may have been missed");
    }
    if (rose == true)
      text += fmt::format("The {} peak rose by {}, which is more than {}.\n", kind,
                          FormatBytes(*change.after.bytes - *change.before.bytes), Printable(as_given));
  }
  return '\n' + (text.empty() ? fmt::format("No peak rose by more than {}.\n", Printable(as_given)) : text);
}

std::vector<std::string> Mishaps(const Run& before, const Run& after) {
  std::vector<std::string> lines;
  for (const Run* run : {&before, &after}) {
    uint64_t failures = 0, hazards = 0;
    for (const Job& job : run->jobs) {
      failures += FailureCount(job);
      hazards += Sum(job.hazard_counts);
    }
    std::vector<std::string> parts;
    if (failures > 0) parts.push_back("had " + Counted(failures, "failure"));
    if (hazards > 0) parts.push_back("had " + Counted(hazards, "hazard"));
    if (run->exit_status.value_or(0) != 0)
      parts.push_back(fmt::format("ended with status {}", *run->exit_status));
    if (!parts.empty())
      lines.push_back(
          fmt::format("The {} run {}.", run == &before ? "earlier" : "later", Join(parts, ", and ")));
  }
  return lines;
}

std::string DiffText(const std::vector<PeakChange>& changes, const ExplainOptions& options) {
  std::vector<std::string> parts;
  for (const PeakChange& change : changes) {
    const bool used = change.before.bytes.value_or(0) > 0 || change.after.bytes.value_or(0) > 0;
    if (used || change.after.kind == Kind::kDram) parts.push_back(PeakChangeText(change, options));
  }
  return Join(parts, "\n");
}

}  // namespace ttmem
