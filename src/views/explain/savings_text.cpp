// The text of `ttmem advise`.
#include <fmt/core.h>

#include <cctype>

#include "analysis/settings.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/whatif.h"
#include "views/words.h"

namespace ttmem {
namespace {

using Type = Saving::Type;

constexpr size_t kSourceWidth = 100;

bool IsOfAName(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

// "`k_cache` (16 of up to [32,8] bf16) from model.py:3 in f"
std::string Subject(const Saving& saving, const Grouping& grouping) {
  const std::string name = AssignedName(ShownFrame(saving.site, grouping));
  std::string text = !name.empty() ? '`' + name + '`' : saving.count > 1 ? "the tensors" : "the tensor";
  if (saving.tensor != nullptr)
    text += fmt::format(" ({}{})", saving.count > 1 ? fmt::format("{} of up to ", saving.count) : "",
                        TensorText(*saving.tensor));
  text += " from " + SiteName(saving.site, grouping);
  for (const Site& other : saving.other_sites) text += " or " + SiteName(other, grouping);
  return text;
}

// The names in a piece of Python, each with its attributes: "self.x".
std::vector<std::string_view> NamesIn(std::string_view code) {
  std::vector<std::string_view> names;
  for (auto at = code.begin(); (at = std::find_if(at, code.end(), IsOfAName)) != code.end();
       at += names.back().size())
    names.emplace_back(at, std::find_if_not(at, code.end(), IsOfAName));
  return names;
}

// The name that a line both reads and assigns, as in "x = f(x)". Empty if it has none, or reads `spared` too.
std::string_view Rebound(std::string_view source, std::string_view spared) {
  const size_t equals = source.substr(0, source.find('(')).find("= ");
  if (equals == source.npos) return {};
  const std::vector<std::string_view> read = NamesIn(source.substr(equals));
  const auto is_read = [&](std::string_view name) {
    return std::ranges::any_of(read, [&](std::string_view each) {
      return each == name || each.starts_with(std::string(name) + '.');
    });
  };
  for (const std::string_view name : NamesIn(source.substr(0, equals))) {
    const bool in_place = source[equals - 1] != ' ';  // x += y
    if ((in_place || is_read(name)) && (name == spared || !is_read(spared))) return name;
  }
  return {};
}

std::string LastUse(const Saving& saving, const Grouping& grouping) {
  const std::string name = saving.other_sites.empty() ? AssignedName(ShownFrame(saving.site, grouping)) : "";
  std::string text =
      !name.empty() ? "its last use." : fmt::format("where its last use is as input {}.", saving.input + 1);
  const std::string_view rebound = Rebound(Trim(ShownFrame(*saving.free_after, grouping).source), name);
  if (rebound.empty()) return text;
  return fmt::format("{} That line assigns to `{}`, so first keep the old tensor under another name.", text,
                     rebound);
}

std::string ShardedAxis(const Saving& saving) {
  const std::vector<uint32_t>& shape = saving.tensor->shape;
  return std::to_string(std::ranges::mismatch(shape, saving.becomes->shape).in1 - shape.end());
}

std::string Change(const Saving& saving, const Grouping& grouping) {
  const std::string subject = Subject(saving, grouping);
  const std::string after = saving.free_after ? SiteName(*saving.free_after, grouping) : "";
  switch (saving.type) {
    case Type::kLateFree:
      return fmt::format("Free {} after {}, {}", subject, after, LastUse(saving, grouping));
    case Type::kUnused:
      return fmt::format("Nothing uses {}. {}", subject,
                         saving.free_after ? "Free it right after that line." : "Remove that line.");
    case Type::kPadding:
      return fmt::format("Reshape {} to {}. It has {} of data, and the rest is the padding of its {}.",
                         subject, ShapeText(saving.becomes->shape), FormatBytes(DataBytes(*saving.tensor)),
                         saving.tensor->layout == "tile" ? "tiles" : "rows");
    case Type::kReplicated:
      return fmt::format(
          "Shard {} along dimension {}, since each chip has all of it. The ops that use it must then take a "
          "{} each.",
          subject, ShardedAxis(saving), ShapeText(saving.becomes->shape));
    case Type::kDtype:
      return fmt::format("Use {1} for {0}. The model's accuracy is then yours to check.", subject,
                         saving.becomes->dtype);
    case Type::kProgramCache:
      return fmt::format(
          "Call device.clear_program_cache() after {}. The cache holds {} at the peak, most of it for {}; "
          "what runs again is built again.",
          after, Counted(saving.count, "buffer"), FrameName(ShownFrame(saving.site, grouping)));
    case Type::kRegion:
      break;
  }
  return fmt::format("Open the device with {}={} at {}: it was given {}.", SettingName(saving.kind),
                     saving.size, SiteName(saving.site, grouping), saving.given_size);
}

std::string Gain(const Saving& saving) {
  std::string text = fmt::format("{} off the {} peak", FormatBytes(saving.bytes), Title(saving.kind));
  if (saving.type == Type::kRegion)
    text = fmt::format("{} more {}", FormatBytes(saving.bytes), saving.kind == Kind::kTrace ? "DRAM" : "L1");
  if (saving.margin_gain.value_or(0) == 0) return text;
  const std::string margin = SignedBytes(*saving.margin_gain) + " of L1 margin per core";
  return saving.bytes > 0 ? text + ", and " + margin : margin;
}

std::string PieceText(const Saving& saving, const ExplainOptions& options) {
  std::string text = fmt::format("{} ({})\n   {}\n", Gain(saving), Name(saving.type),
                                 Printable(SavingText(saving, options.grouping)));
  const auto quote = [&](const Site& site) {
    const Frame& frame = ShownFrame(site, options.grouping);
    if (!SourceText(frame).empty())
      text += fmt::format("   {:>6}  {}\n", frame.line, Shorten(Printable(SourceText(frame)), kSourceWidth));
    if (options.stacks) text += StackText(site, 12);
  };
  if (saving.type != Type::kProgramCache) quote(saving.site);
  if (saving.free_after && saving.type != Type::kUnused) quote(*saving.free_after);
  return text;
}

std::string TogetherText(const Savings& savings) {
  std::vector<std::string> parts;
  for (const Kind kind : kKinds) {
    if (const auto& peak = savings.peaks[kind]; peak && peak->after != peak->before)
      parts.push_back(fmt::format("the {} peak falls from {} to {}", Title(kind), FormatBytes(peak->before),
                                  FormatBytes(peak->after)));
  }
  if (savings.margin && savings.margin->after != savings.margin->before)
    parts.push_back(fmt::format("the least L1 margin goes from {} to {}", MarginText(savings.margin->before),
                                MarginText(savings.margin->after)));
  const char* verdict = !savings.would_fit   ? ""
                        : *savings.would_fit ? " The job would then fit."
                                             : " The job would still not fit.";
  return parts.empty() ? "" : fmt::format("\nWith all of them, {}.{}\n", Join(parts, ", and "), verdict);
}

}  // namespace

std::string AssignedName(const Frame& frame) {
  const std::string_view source = Trim(frame.source);
  std::string_view name = Trim(source.substr(0, std::min(source.find(" = "), source.find(':'))));
  if (source.find(" = ") == source.npos || !std::ranges::all_of(name, IsOfAName)) return "";
  if (name == "try" || name == "else" || name == "except" || name == "finally") return "";  // "try: x = ..."
  if (name.starts_with("self.")) name.remove_prefix(std::string_view("self.").size());
  return std::string(name);
}

std::string SavingText(const Saving& saving, const Grouping& grouping) {
  const std::string text = Change(saving, grouping);
  return saving.garbage ? text + ' ' + kGarbageText : text;
}

std::string SavingsText(const Savings& savings, const ExplainOptions& options) {
  std::vector<std::string> pieces;
  for (const Saving& saving : savings.pieces) {
    if (pieces.size() < options.rows)
      pieces.push_back(fmt::format("{}. {}", pieces.size() + 1, PieceText(saving, options)));
  }
  const bool judged = savings.faithful ||
                      std::ranges::any_of(savings.peaks, [](const auto& peak) { return peak.has_value(); });
  std::string text = !pieces.empty() ? Join(pieces, "\n")
                     : judged        ? "No change was found that would lower a peak.\n"
                                     : "No peak could be judged.\n";
  if (const size_t rest = savings.pieces.size() - pieces.size(); rest > 0)
    text += fmt::format("\nNot shown: {}; --all shows them.\n", Counted(rest, "smaller change"));
  text += TogetherText(savings);
  for (const std::string& notice : savings.notices) text += "Note: " + Printable(notice) + '\n';
  return text;
}

std::string BestSavingText(const Run& run, const ExplainOptions& options) try {
  constexpr Bytes kNotableFraction = 20;
  const Savings savings = FindSavings(run, options.grouping);
  for (const Saving& saving : savings.pieces) {
    // A region's room is measured against all the memory that it is cut out of.
    const Kind kind = saving.type != Type::kRegion  ? saving.kind
                      : saving.kind == Kind::kTrace ? Kind::kDram
                                                    : Kind::kL1;
    if (const auto& peak = savings.peaks[kind];
        peak && saving.bytes > 0 && saving.bytes >= peak->before / kNotableFraction)
      return "Advice: " + PieceText(saving, options) +
             (savings.pieces.size() > 1 ? "   'ttmem advise' has more.\n" : "");
  }
  return "";
} catch (const Error&) {
  return "";  // It has no events, or not all. `ttmem advise` says so.
}

}  // namespace ttmem
