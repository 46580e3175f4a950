// Reads back the JSON of `ttmem report` and `ttmem run`, as far as a comparison of peaks needs it.
#pragma once

#include "model/run.h"

namespace ttmem {

// Whether the file begins as JSON does.
bool IsReportFile(const std::string& path);
// A run with a made-up job for each report, which has its peaks and their holders. Throws an Error.
Run ReadReportFiles(const std::vector<std::string>& paths);  // Several are those of one run's ranks.

}  // namespace ttmem
