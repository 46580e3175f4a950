#include "views/explain/whatif.h"

namespace ttmem {
namespace {

using Options = const ExplainOptions&;

void WriteByKind(JsonWriter& out, const char* key, const auto& figure_of) {
  out.Key(key).Object([&] {
    for (const Kind kind : kKinds) out.Key(Name(kind)).Value(std::optional<Bytes>(figure_of(kind)));
  });
}

void WriteSaving(JsonWriter& out, const Saving& saving, Options options) {
  out.Key("type").Value(Name(saving.type));
  out.Key("kind").Value(Name(saving.kind));
  WriteSiteAt(out, "site", saving.site, options);
  out.Key("other_sites").Objects(saving.other_sites, [&](const Site& site) {
    WriteSite(out, site, options);
  });
  saving.free_after ? WriteSiteAt(out, "free_after", *saving.free_after, options)
                    : out.Key("free_after").Null();
  out.Key("saves_bytes").Value(saving.bytes);
  out.Key("l1_margin_gain_bytes_per_core").Value(saving.margin_gain);
  out.Key("count").Value(saving.count);
  WriteTensorAt(out, "tensor", saving.tensor);
  WriteTensorAt(out, "becomes", saving.becomes ? &*saving.becomes : nullptr);
  out.Key("size").Value(saving.type == Saving::Type::kRegion ? std::optional(saving.size) : std::nullopt);
  out.Key("garbage").Value(saving.garbage);
  out.Key("text").Value(SavingText(saving, options.grouping));
}

void WriteCost(JsonWriter& out, const BoardFit& board, Options options) {
  const auto cost =
      board.range != nullptr ? FindCost(board.trials, board.search, options.grouping) : std::nullopt;
  if (!cost) return out.Key("cost").Null();
  out.Key("cost").Object([&] {
    const auto units = static_cast<double>(board.range->Value(cost->to->index) - board.range->low);
    out.Key("kind").Value(Name(cost->change.after.kind));
    out.Key("bytes_per_unit")
        .Value(static_cast<double>(*cost->change.after.bytes - cost->change.before.bytes.value_or(0)) /
               units);
    out.Key("sites").Objects(cost->change.sites, [&](const SiteChange& site) {
      WriteSiteAt(out, "site", site.site(), options);
      out.Key("bytes_per_unit").Value(static_cast<double>(site.bytes()) / units);
    });
  });
}

void WriteBoard(JsonWriter& out, const BoardFit& board, Options options) {
  static const Trial nothing;
  const Trial& shown = board.shown() != nullptr ? *board.shown() : nothing;
  const Trial& failed = board.failed() != nullptr ? *board.failed() : shown;
  out.Key("board").Value(board.board);
  out.Key("fits").Value(board.fits());
  out.Key("problem").TextOrNull(board.problem);
  WriteByKind(out, "peak_bytes", [&](Kind kind) { return shown.fit.needs[kind].peak_bytes; });
  WriteByKind(out, "needed_bytes", [&](Kind kind) { return shown.fit.needs[kind].needed_bytes; });
  WriteByKind(out, "capacity_bytes", [&](Kind kind) { return shown.fit.needs[kind].capacity_bytes; });
  out.Key("whole").Value(shown.fit.whole);
  out.Key("largest").Value(board.largest());
  out.Key("runs").Value(board.runs);
  out.Key("trials").Objects(board.trials, [&](const Trial& trial) {
    out.Key("value").Value(board.range != nullptr ? std::optional(board.range->Value(trial.index))
                                                  : std::nullopt);
    out.Key("outcome").Value(Name(trial.fit.outcome));
    WriteByKind(out, "needed_bytes", [&](Kind kind) { return trial.fit.needs[kind].needed_bytes; });
  });
  WriteCost(out, board, options);
  out.Key("peaks").Objects(
      kKinds, [&](Kind kind) { WritePeak(out, FindPeak(shown.run, kind, options.grouping), options); });
  out.Key("settings").Object([&] { WriteSettings(out, shown.run); });
  WriteFailures(out, failed.run, options);
  out.Key("notices").Values(Caveats(shown.run));
}

}  // namespace

JsonObject SavingsJson(const Savings& savings, Options options) {
  return Document([&savings, options](JsonWriter& out) {
    out.Key("advice").Objects(savings.pieces,
                              [&](const Saving& saving) { WriteSaving(out, saving, options); });
    const auto& peaks = savings.peaks;
    WriteByKind(out, "peak_bytes",
                [&](Kind kind) { return peaks[kind] ? std::optional(peaks[kind]->before) : std::nullopt; });
    out.Key("together").Object([&] {
      WriteByKind(out, "peak_bytes",
                  [&](Kind kind) { return peaks[kind] ? std::optional(peaks[kind]->after) : std::nullopt; });
      out.Key("l1_margin_bytes_per_core")
          .Value(savings.margin ? std::optional(savings.margin->after) : std::nullopt);
      out.Key("fits").Value(savings.would_fit);
    });
    out.Key("replays_exactly").Value(savings.faithful);
    out.Key("notices").Values(savings.notices);
  });
}

JsonObject FitJson(std::span<const BoardFit> boards, const std::string& log, Options options) {
  return Document([boards, log, options](JsonWriter& out) {
    out.Key("boards").Objects(boards, [&](const BoardFit& board) { WriteBoard(out, board, options); });
    out.Key("log").Value(log);
  });
}

}  // namespace ttmem
