// The explaining commands' JSON. docs/openapi.yaml describes each shape, under the same name.
#pragma once

#include "analysis/buffers.h"
#include "analysis/diff.h"
#include "analysis/failures.h"
#include "analysis/groups.h"
#include "analysis/leaks.h"
#include "analysis/traces.h"
#include "views/explain/options.h"
#include "views/status_json.h"

namespace ttmem {

// These write the members of one object.
void WriteFrame(JsonWriter& out, const Frame& frame);
void WriteSite(JsonWriter& out, const Site& site, const ExplainOptions& options = {});
// Of a site that was stored as its frame and scope alone.
void WriteSite(JsonWriter& out, const Frame& frame, const std::string& scope, Role role = Role::kUnknown);
void WriteFacts(JsonWriter& out, const Facts& facts);  // All but the site.
void WriteTrace(JsonWriter& out, const Job& job, const Trace& trace, const ExplainOptions& options);
void WriteHazard(JsonWriter& out, const FoldedHazard& folded, const ExplainOptions& options);
// Lists no more than `rows` holders, and as many blockers.
void WriteFailure(JsonWriter& out, const Explanation& e, const ExplainOptions& options,
                  size_t rows = kAllRows);
void WriteHolders(JsonWriter& out, const char* key, std::span<const Holder> holders,
                  const ExplainOptions& options, size_t rows = kAllRows);
// For the pages, which list only some of the holders.
void WriteTotals(JsonWriter& out, std::span<const Holder> holders);

void WritePeak(JsonWriter& out, const Peak& peak, const ExplainOptions& options);
void WriteSettings(JsonWriter& out, const Run& run);

// These write one member.
void WriteSiteAt(JsonWriter& out, const char* key, const Site& site, const ExplainOptions& options);
void WriteTensorAt(JsonWriter& out, const char* key, const Tensor* tensor);
void WriteFailures(JsonWriter& out, const Run& run, const ExplainOptions& options);

JsonObject Document(const std::function<void(JsonWriter&)>& members);
// Whole documents, each with its "schema". They refer to their arguments.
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
