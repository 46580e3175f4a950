#include "views/page/tables.h"

#include <algorithm>

#include "base/text.h"
#include "views/explain/json.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kLongestText = 600, kMostFrames = 100;

std::string Clean(std::string_view text) { return Shorten(Printable(text), kLongestText); }

// Only a "<" could end the element.
std::string ScriptSafe(const std::function<void(JsonWriter&)>& write) {
  JsonWriter out({.indented_levels = 0, .clean = Clean});
  write(out);
  std::string safe;
  for (const char c : out.Take()) c == '<' ? safe += "\\u003c" : safe += c;
  return safe;
}

}  // namespace

std::string PageObject(const std::function<void(JsonWriter&)>& members) {
  return ScriptSafe([&](JsonWriter& out) { out.Object([&] { members(out); }); });
}

PageTables::PageTables(const Grouping& grouping, size_t room_bytes)
    : grouping_(grouping), room_bytes_(room_bytes) {
  static const Facts others{{{{.file = "other sites"}}}};
  Of(others);
}

template <typename Key>
size_t PageTables::Number(Numbered<Key>& table, const Key& key,
                          const std::function<void(JsonWriter&)>& write) {
  const auto [known, fresh] = table.numbers.try_emplace(key, table.rows.size());
  if (fresh) bytes_ += table.rows.emplace_back(ScriptSafe(write)).size() + 1;
  return known->second;
}

size_t PageTables::Of(const Facts& facts) {
  if (bytes_ > room_bytes_ && !facts_.numbers.contains(&facts)) {
    overflowed_ = true;
    return 0;
  }
  return Number(facts_, &facts, [&](JsonWriter& out) {
    out.Row(StackOf(PastHelpers(facts.site, grouping_).value_or(facts.site)),
            TextOf(std::string(Name(facts.site.role))), TextOf(ShortOp(*facts.op)), TextOf(*facts.module),
            TextOf(facts.tensor ? TensorText(*facts.tensor, true) : ""), TextOf(facts.label));
  });
}

size_t PageTables::StackOf(const Site& site) {
  const Frame& shown = ShownFrame(site, grouping_);
  const size_t number = Number(sites_, SiteKey(shown, site.scope, site.role), [&](JsonWriter& out) {
    out.Object([&] { WriteSite(out, shown, site.scope, site.role); });
  });
  return Number(stacks_, std::pair(site.frames.identity(), number), [&](JsonWriter& out) {
    std::vector<size_t> row{number};
    bool is_caller = false;
    for (const Frame& frame : site.frames) {
      if (is_caller && (!frame.runtime || shown.runtime) && row.size() < kMostFrames) {
        row.push_back(Number(frames_, SiteKey(frame, ""),
                             [&](JsonWriter& its) { its.Object([&] { WriteFrame(its, frame); }); }));
      }
      is_caller = is_caller || &frame == &shown;
    }
    out.Values(row);
  });
}

size_t PageTables::TextOf(const std::string& text) {
  return Number(texts_, text, [&](JsonWriter& out) { out.Value(text); });
}

void PageTables::Write(JsonWriter& out) const {
  const auto write = [&](const char* key, const std::vector<std::string>& rows) {
    out.Key(key).Array(rows, [&](const std::string& row) { out.Plain(row); });
  };
  out.Key("tables").Object([&] {
    write("frames", frames_.rows);
    write("sites", sites_.rows);
    write("stacks", stacks_.rows);
    write("texts", texts_.rows);
    write("facts", facts_.rows);
  });
}

}  // namespace ttmem
