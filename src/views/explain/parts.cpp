#include "views/explain/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "analysis/ranks.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kSourceWidth = 80;  // Where no terminal sets the limit.
constexpr size_t kFunctionWidth = 48, kMostCells = 72, kFewestCells = 20;
constexpr size_t kLetters = 26;

std::string NameIn(std::string_view file, const Frame& frame) {
  std::string name(file.empty() ? "?" : file);
  if (frame.line != 0) name += fmt::format(":{}", frame.line);
  return frame.function.empty() ? name : name + " in " + Shorten(Printable(frame.function), kFunctionWidth);
}

std::vector<std::string> WithSiteHeadings(std::vector<std::string> headings) {
  headings.insert(headings.end(), {"SITE", "?~SOURCE"});
  return headings;
}

std::string SourceCell(const Frame& frame, const ExplainOptions& options) {
  return Shorten(Printable(SourceText(frame)), options.width != 0 ? options.width : kSourceWidth);
}

char Letter(size_t rank, const ExplainOptions& options) {
  return rank < std::min(kLetters, options.rows) ? static_cast<char>('A' + rank) : '#';
}

// Divides a range into the cells of a picture.
class Scale {
 public:
  Scale(Range range, size_t most_cells)
      : range_(range), cell_(std::max<Bytes>(1, (range.size() - 1) / most_cells + 1)) {}

  size_t cells() const { return (range_.size() - 1) / cell_ + 1; }
  Bytes cell_bytes() const { return cell_; }

  // Calls visit(cell, bytes of `part` in it).
  template <typename Visit>
  void Cover(Range part, const Visit& visit) const {
    const Bytes end = std::min(part.end, range_.end);
    for (Bytes at = std::max(part.begin, range_.begin); at < end;) {
      const Bytes offset = at - range_.begin;
      const Bytes bytes = std::min(end - at, cell_ - offset % cell_);
      visit(offset / cell_, bytes);
      at += bytes;
    }
  }

 private:
  Range range_;
  Bytes cell_;
};

std::string DrawCells(const Picture& picture, const Scale& scale, const ExplainOptions& options) {
  std::unordered_map<const Facts*, size_t> ranks;
  for (size_t rank = 0; rank < picture.holders.size(); ++rank) {
    for (const Facts* facts : picture.holders[rank].members) ranks[facts] = rank;
  }
  std::vector<std::map<char, Bytes>> shares(scale.cells());
  for (const Buffer& buffer : picture.buffers) {
    const char letter = Letter(ranks[&picture.job.facts[buffer.facts]], options);
    scale.Cover(AddressRange(buffer), [&](size_t cell, Bytes bytes) { shares[cell][letter] += bytes; });
  }
  std::string line(scale.cells(), '.');
  for (const Range& range : picture.traced) scale.Cover(range, [&](size_t cell, Bytes) { line[cell] = '~'; });
  scale.Cover(picture.programs, [&](size_t cell, Bytes) { line[cell] = '='; });
  for (size_t cell = 0; cell < line.size(); ++cell) {
    Bytes total = 0, most = 0;
    for (const auto& [letter, bytes] : shares[cell]) {
      total += bytes;
      if (bytes > most) line[cell] = letter;
      most = std::max(most, bytes);
    }
    if (total < scale.cell_bytes() / 2)
      line[cell] = line[cell] == '#' ? '+' : static_cast<char>(std::tolower(line[cell]));
  }
  return line;
}

}  // namespace

std::string FrameName(const Frame& frame) {
  return frame.file.empty() && frame.function.empty() ? "(unknown)" : NameIn(frame.ShortFile(), frame);
}

std::string SiteName(const Site& site, const Grouping& grouping) {
  std::string name = FrameName(ShownFrame(site, grouping));
  if (!site.scope.empty()) name += " [" + site.scope + ']';
  return Qualifier(site.role).empty() ? name : fmt::format("{} ({})", name, Qualifier(site.role));
}

std::string_view SourceText(const Frame& frame) {
  return frame.changed ? "(the file has changed)" : Trim(frame.source);
}

std::string StackText(const Site& site, int indent) {
  std::string text;
  for (const Frame& frame : site.frames) {
    text += fmt::format("{:{}}at {}\n", "", indent, Printable(NameIn(frame.file, frame)));
  }
  return text;
}

SiteTable::SiteTable(std::vector<std::string> headings, const ExplainOptions& options)
    : options_(options), table_(WithSiteHeadings(std::move(headings))) {}

void SiteTable::Add(std::vector<std::string> cells, const Site* site) {
  if (site != nullptr) {
    cells.push_back(SiteName(*site, options_.grouping));
    cells.push_back(SourceCell(ShownFrame(*site, options_.grouping), options_));
  }
  table_.Add(std::move(cells));
  sites_.push_back(site);
}

void SiteTable::AddCaller(std::vector<std::string> cells, const Frame* frame) {
  cells.push_back("  from " + (frame != nullptr ? FrameName(*frame) : "elsewhere"));
  if (frame != nullptr) cells.push_back(SourceCell(*frame, options_));
  Add(std::move(cells), nullptr);
}

std::string SiteTable::Render(int indent) const {
  std::string table = table_.Render(indent, options_.width);
  if (!options_.stacks) return table;
  std::string text;
  const std::vector<std::string_view> lines = Split(table, '\n');
  for (size_t line = 0; line < lines.size(); ++line) {
    text.append(lines[line]) += '\n';
    if (line > 0 && sites_[line - 1] != nullptr) text += StackText(*sites_[line - 1], indent + 6);
  }
  return text;
}

void SiteTable::AddBuffer(std::vector<std::string> cells, const Site& site) {
  const std::vector<std::string> blanks(cells.size());
  Add(std::move(cells), &site);
  if (const Frame* receiver = Receiver(site, options_.grouping); receiver != nullptr && !options_.stacks)
    AddCaller(blanks, receiver);
}

std::string TensorsText(const Holder& holder) {
  if (holder.tensors.empty()) return "";
  const TensorShare& largest = holder.tensors.front();
  std::string text =
      (largest.count > 1 ? fmt::format("{} x ", largest.count) : "") + TensorText(*largest.tensor);
  return largest.count < holder.count ? text + fmt::format(" and {} more", holder.count - largest.count)
                                      : text;
}

std::string TensorText(const Job& job, const Buffer& buffer, bool in_full) {
  const Tensor* const tensor = job.facts[buffer.facts].tensor.get();
  return tensor != nullptr ? TensorText(*tensor, in_full) : "";
}

std::string PlaceText(const Facts& facts, std::string_view op, const ExplainOptions& options) {
  std::string text = "  at " + Printable(SiteName(facts.site, options.grouping));
  if (!op.empty()) text += ", op " + Printable(op);
  text += '\n';
  const std::string_view source = SourceText(ShownFrame(facts.site, options.grouping));
  if (!source.empty()) text += "      " + Printable(source) + '\n';
  if (options.stacks) text += StackText(facts.site, 8);
  return facts.module->empty() ? text : text + "  in " + Printable(*facts.module) + '\n';
}

std::string HoldersText(const std::vector<Holder>& holders, const ExplainOptions& options, int indent,
                        bool lettered) {
  if (holders.empty()) return "";
  const std::span<const Holder> shown = std::span(holders).first(std::min(holders.size(), options.rows));
  const bool tensors =
      std::ranges::any_of(shown, [](const Holder& holder) { return !holder.tensors.empty(); });
  const auto cells = [&](std::string letter, std::string used, std::string count, std::string tensor) {
    std::vector<std::string> row{std::move(used), std::move(count)};
    if (lettered) row.insert(row.begin(), std::move(letter));
    if (tensors) row.push_back(std::move(tensor));
    return row;
  };
  SiteTable table(cells("", ">USED", ">BUFFERS", "?TENSORS"), options);
  const auto add_caller = [&](const Caller& caller) {
    table.AddCaller(cells(" ", FormatBytes(caller.used_bytes), std::to_string(caller.count), ""),
                    caller.frame);
  };
  std::vector<std::string> helpers;
  for (const Holder& holder : shown) {
    table.Add(cells({Letter(&holder - shown.data(), options)}, FormatBytes(holder.used_bytes),
                    std::to_string(holder.count), TensorsText(holder)),
              holder.site);
    Caller rest{nullptr, holder.count, holder.used_bytes};
    for (const Caller& caller : holder.callers) {
      add_caller(caller);
      rest = {nullptr, rest.count - caller.count, rest.used_bytes - caller.used_bytes};
    }
    if (!holder.callers.empty() && rest.count > 0) add_caller(rest);
    if (!holder.passed.empty() && std::ranges::count(helpers, FrameName(*holder.passed.back())) == 0)
      helpers.push_back(FrameName(*holder.passed.back()));
  }
  std::string text = table.Render(indent);
  if (const std::span<const Holder> rest = std::span(holders).subspan(shown.size()); !rest.empty()) {
    text += fmt::format("{:{}}and {} at {}\n", "", indent, FormatBytes(Total(rest).used_bytes),
                        Counted(rest.size(), "more site"));
  }
  for (const std::string& helper : helpers)
    text += fmt::format("{:{}}{} holds most, so its callers are shown.\n", "", indent, Printable(helper));
  return text;
}

std::string PictureText(const Picture& picture, const ExplainOptions& options, int indent) {
  const Range range = picture.range;
  if (range.size() == 0) return "";
  const std::string margin(indent, ' '), begin = Address(range.begin), end = Address(range.end);
  const size_t frame = fmt::format("{}{} || {}", margin, begin, end).size();
  const size_t room = options.width == 0 ? kMostCells : options.width - std::min(options.width, frame);
  const Scale scale(range, std::clamp(room, kFewestCells, kMostCells));
  const std::string cells = DrawCells(picture, scale, options);
  std::string text = fmt::format("{}{} |{}| {}\n", margin, begin, cells, end);

  std::string marks;
  scale.Cover(picture.marked, [&](size_t cell, Bytes) {
    marks.resize(cell, ' ');
    marks += '^';
  });
  if (!marks.empty()) text += fmt::format("{}{:{}}{}\n", margin, "", begin.size() + 2, marks);

  const auto drawn = [&](const char* characters) {
    return cells.find_first_of(characters) != std::string::npos;
  };
  std::vector<std::string> keys{". free", "lower case under half full"};
  if (drawn("#+")) keys.emplace_back("# and + other sites");
  if (drawn("=")) keys.emplace_back("= program buffers");
  if (drawn("~")) keys.emplace_back("~ written by replays");
  if (!marks.empty()) keys.push_back("^ " + picture.mark);
  const std::string size = fmt::format("One character is {} per bank:", FormatBytes(scale.cell_bytes()));
  const std::string legend = Join(keys, ", ");
  const bool fits = options.width == 0 || margin.size() + size.size() + legend.size() < options.width;
  return text + margin + size + (fits ? " " : '\n' + margin) + legend + '\n';
}

std::string ChipRanges(std::vector<int32_t> numbers) {
  if (numbers.empty()) return "no known chip";
  const char* noun = numbers.size() == 1 ? "chip " : "chips ";
  return noun + NumberRanges(std::move(numbers));
}

std::string ChipsName(const Job& job, const std::vector<uint32_t>& chips) {
  std::vector<int32_t> numbers;
  std::string sort;
  for (const uint32_t chip : chips) {
    numbers.push_back(job.chips[chip].logical_id);
    if (job.chips[chip].mock) sort = Unreal(job.chips[chip]) + ' ';
  }
  return sort + ChipRanges(std::move(numbers));
}

std::string ProcessName(const Job& job) {
  const std::optional<uint32_t> rank = RankOf(job.identity);
  return (job.identity.pid ? fmt::format("pid {}", *job.identity.pid) : "job " + Printable(job.id)) +
         (rank ? fmt::format(" in rank {}", *rank) : "");
}

std::string PoolName(const Job& job, const Pool& pool) {
  return fmt::format("{} of {} on {}", Title(pool.kind), ProcessName(job), ChipsName(job, pool.chips));
}

std::string ShareText(std::optional<Bytes> bytes, std::optional<Bytes> capacity, Quality quality) {
  std::string text = FormatBytes(bytes);
  if (bytes && capacity.value_or(0) > 0) {
    text += fmt::format(" of {} ({:.0f}%)", FormatBytes(capacity),
                        100.0 * static_cast<double>(*bytes) / static_cast<double>(*capacity));
  }
  return bytes && quality != Quality::kExact ? fmt::format("{}, {}", text, Name(quality)) : text;
}

std::string SignedBytes(int64_t bytes) {
  const auto bits = static_cast<Bytes>(bytes);
  return bytes < 0 ? '-' + FormatBytes(0 - bits) : (bytes > 0 ? "+" : "") + FormatBytes(bits);
}

std::string Address(Bytes address) { return fmt::format("{:#x}", address); }

std::string HeadroomText(const PoolState& state, const ExplainOptions& options, int indent) {
  if (state.programs == nullptr) return "";
  const L1Layout layout = DescribeL1(state);
  const ProgramExtent& extent = *state.programs;
  SiteTable table({"PROGRAM BUFFERS", ">PER CORE", "?>END", ">HEADROOM"}, options);
  const auto add = [&](const char* which, Range range, int64_t headroom, FactsId site) {
    table.Add({which, FormatBytes(range.size()), Address(range.end), MarginText(headroom)},
              &state.job->SiteOf(site));
  };
  add("latest", layout.latest, layout.headroom, extent.facts);
  add("largest", layout.largest, layout.peak_headroom, extent.peak_facts);
  const std::string ceiling = layout.lowest_buffer
                                  ? "the lowest live L1 buffer, at " + Address(*layout.lowest_buffer)
                                  : "the top of L1, since no L1 buffer is live";
  return table.Render(indent) + fmt::format("{:{}}Headroom is measured to {}.\n", "", indent, ceiling);
}

}  // namespace ttmem
