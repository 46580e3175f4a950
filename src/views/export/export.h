// A run in the formats of other tools. All but the page stream: memory grows with live buffers alone.
#pragma once

#include "analysis/holders.h"
#include "model/run.h"
#include "views/json_writer.h"

namespace ttmem {

struct ExportOptions {
  std::optional<Kind> kind;  // Only pools of this kind.
  Grouping grouping{.look_past = true};

  bool Wants(Kind other) const { return !kind || kind == other; }
};

// One self-contained page, whose size has a bound however long the run.
void WriteHtml(const Run& run, const ExportOptions& options, const Sink& sink);
void WritePerfetto(const Run& run, const ExportOptions& options, const Sink& sink);
// What each pool held at its peak: "pool;[scope];outer;inner bytes".
void WriteFolded(const Run& run, const ExportOptions& options, const Sink& sink);
// One row for each event.
void WriteCsv(const Run& run, const ExportOptions& options, const Sink& sink);

}  // namespace ttmem
