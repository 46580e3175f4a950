// The JSON of each explaining command, with its "schema". A document refers to its arguments.
#pragma once

#include "analysis/diff.h"
#include "analysis/groups.h"
#include "analysis/leaks.h"
#include "views/explain/json.h"

namespace ttmem {

JsonObject ReportJson(const Run& run, const ExplainOptions& options = {}, const Verdicts* verdicts = nullptr);
JsonObject FailuresJson(const Run& run, const ExplainOptions& options = {}, const std::string& notice = "");
JsonObject LeaksJson(const LeakSearch& search, const ExplainOptions& options = {});
// Lists the first `limit` buffers; its "sites" cover all.
JsonObject BuffersJson(const BufferSelection& selection, const ExplainOptions& options = {},
                       size_t limit = kAllRows, const Groups* groups = nullptr);
// With a `moment`, it lists the buffers that were live then.
JsonObject OpsJson(const Run& run, std::span<const OpRow> rows, const ExplainOptions& options = {},
                   const Moment* moment = nullptr);
JsonObject MapJson(const Moment& moment, std::optional<Kind> kind = std::nullopt,
                   const ExplainOptions& options = {});
JsonObject DiffJson(const std::vector<PeakChange>& changes, const ExplainOptions& options = {},
                    const Allowance* allowance = nullptr);

}  // namespace ttmem
