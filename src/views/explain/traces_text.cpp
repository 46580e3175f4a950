// Traces, the regions that a run needed, and hazards.
#include <fmt/core.h>

#include "analysis/settings.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

// A buffer that a shared helper made is known only by who called that.
constexpr size_t kMostCallers = 2;

std::string Party(std::string_view part, const Site& site, const ExplainOptions& options) {
  const Frame& shown = ShownFrame(site, options.grouping);
  std::string text = fmt::format("  {} {}\n", part, Printable(SiteName(site, options.grouping)));
  const auto quote = [&](const Frame& frame) {
    if (!SourceText(frame).empty()) text += "      " + Printable(SourceText(frame)) + '\n';
  };
  quote(shown);
  if (options.stacks) return text + StackText(site, 8);
  size_t callers = 0;
  bool outside = false;
  for (const Frame& frame : site.frames) {
    if (outside && !frame.runtime && callers++ < kMostCallers) {
      text += "    from " + Printable(FrameName(frame)) + '\n';
      quote(frame);
    }
    outside = outside || &frame == &shown;
  }
  return text;
}

std::string HazardText(const FoldedHazard& folded, const ExplainOptions& options) {
  const Job& job = *folded.job;
  const Hazard& hazard = *folded.first;
  std::string text = fmt::format("  {}, {} to {}, {}", PoolName(job, folded.pool()), Address(hazard.begin),
                                 Address(hazard.end), FormatTime(job.Unix(hazard.time)));
  if (folded.count > 1)
    text += fmt::format("; {} times, until {}", folded.count, FormatTime(job.Unix(folded.last_time)));
  text += '\n' + Party(fmt::format("The buffer of {} was made at", FormatBytes(job.UsedBytes(hazard.buffer))),
                       folded.site(), options);
  if (hazard.type == HazardType::kMeshOverlap) {
    const std::string chips =
        hazard.other_pool ? ", on " + ChipsName(job, job.pools[*hazard.other_pool].chips) + ',' : "";
    text += Party("The other mesh" + chips + " has one there from", folded.other_site(), options);
  } else {
    text +=
        Party(hazard.by_program ? "Replays put a program's buffers there, for" : "Replays write there for",
              folded.other_site(), options);
    if (const Trace* trace = folded.trace())
      text +=
          Party(fmt::format("That is in trace {}, begun at", trace->id), job.SiteOf(trace->facts), options);
  }
  if (folded.read_at != nullptr) text += Party("It was read afterwards, at", *folded.read_at, options);
  if (folded.read == false)
    text += "  Nothing read it while it was overwritten, so this run came to no harm.\n";
  return text + "  Advice: " + AdviceText(folded) + '\n';
}

}  // namespace

std::string Headline(const FoldedHazard& hazard) {
  return hazard.first->type == HazardType::kMeshOverlap ? "two meshes hold the same addresses on one chip"
                                                        : "a replay writes over a live buffer";
}

std::string HazardsText(const Run& run, const ExplainOptions& options) {
  const std::vector<FoldedHazard> all = FoldHazards(run, options.grouping);
  const size_t shown = std::min(all.size(), options.rows);
  std::vector<std::string> parts;
  for (size_t i = 0; i < shown; ++i) {
    const std::string number = all.size() > 1 ? fmt::format(" {} of {}", i + 1, all.size()) : "";
    parts.push_back(fmt::format("Hazard{} ({}): {}\n", number, Name(all[i].first->type), Headline(all[i])) +
                    HazardText(all[i], options));
  }
  if (shown < all.size())
    parts.push_back(
        fmt::format("Not shown: {}; see 'ttmem why --all'.\n", Counted(all.size() - shown, "later hazard")));
  return Join(parts, "\n");
}

std::string TracesTable(const Job& job, std::span<const Trace* const> traces, const ExplainOptions& options,
                        int indent) {
  SiteTable table({">TRACE", ">SIZE", ">COUNTED", "?>LAUNCHES", ">REPLAYS", "STATE"}, options);
  const size_t rest = traces.size() - std::min(traces.size(), options.rows);
  for (const Trace* trace : traces.subspan(rest)) {
    table.Add({std::to_string(trace->id), FormatBytes(trace->bytes()),
               trace->ended ? FormatBytes(trace->counted_bytes) : "N/A",
               trace->ended ? std::to_string(trace->launches) : "N/A", std::to_string(trace->replays),
               std::string(Name(trace->state))},
              &job.SiteOf(trace->facts));
  }
  return table.Render(indent) +
         (rest > 0 ? fmt::format("{:{}}and {}\n", "", indent, Counted(rest, "earlier trace")) : "");
}

std::string TracesText(const Job& job, const ExplainOptions& options) {
  if (job.traces.empty()) return "";
  std::vector<const Trace*> all;
  all.reserve(job.traces.size());
  for (const Trace& trace : job.traces) all.push_back(&trace);
  return fmt::format("Traces of {}:\n", ProcessName(job)) + TracesTable(job, all, options, 2);
}

std::string SettingsText(const Run& run, const ExplainOptions& options) {
  Table table({"SETTING", ">GIVEN", ">NEEDED"});
  const auto number = [](std::optional<Bytes> bytes) { return bytes ? std::to_string(*bytes) : "N/A"; };
  for (const Kind region : kRegions) {
    const auto [given, needed, at_least] = FindSetting(run, region);
    if (given.value_or(0) == 0 && needed.value_or(0) == 0) continue;
    table.Add({std::string(SettingName(region)), number(given),
               (needed && at_least ? "at least " : "") + number(needed)});
  }
  return table.empty() ? ""
                       : "Regions, in bytes as open_device takes them:\n" + table.Render(2, options.width);
}

}  // namespace ttmem
