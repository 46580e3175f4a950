// Reads back the JSON of `ttmem report` and `ttmem run`, as far as a comparison of peaks needs it.
#pragma once

#include "model/run.h"

namespace ttmem {

// Whether the file begins as JSON does.
bool IsReportFile(const std::string& path);
// A run of one made-up job, which has the report's peaks and their holders. Throws an Error.
Run ReadReportFile(const std::string& path);

}  // namespace ttmem
