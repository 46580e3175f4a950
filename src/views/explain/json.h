// The shapes that several JSON documents share. docs/openapi.yaml describes each, under the same name.
#pragma once

#include "analysis/buffers.h"
#include "analysis/failures.h"
#include "analysis/peaks.h"
#include "analysis/traces.h"
#include "views/explain/options.h"
#include "views/status_json.h"

namespace ttmem {

inline std::optional<uint64_t> UnlessZero(uint64_t number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

template <typename T>
std::span<const T> First(std::span<const T> all, size_t count) {
  return all.first(std::min(all.size(), count));
}

// These write the members of one object.
void WriteFrame(JsonWriter& out, const Frame& frame);
void WriteSite(JsonWriter& out, const Site& site, const ExplainOptions& options = {});
// Of a site that was stored as its frame and scope alone.
void WriteSite(JsonWriter& out, const Frame& frame, const std::string& scope, Role role = Role::kUnknown);
void WriteFacts(JsonWriter& out, const Facts& facts);  // All but the site.
void WriteChips(JsonWriter& out, const Job& job, const std::vector<uint32_t>& chips);
void WriteHolder(JsonWriter& out, const Holder& holder, const ExplainOptions& options);
void WritePlacement(JsonWriter& out, const Job& job, const Buffer& buffer, const ExplainOptions& options);
void WriteBuffer(JsonWriter& out, const LiveBuffer& live, const ExplainOptions& options);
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
void WriteMarginAt(JsonWriter& out, const char* key, const Job* job, const Margin* margin,
                   const ExplainOptions& options);
void WriteFailures(JsonWriter& out, const Run& run, const ExplainOptions& options);

JsonObject Document(const std::function<void(JsonWriter&)>& members);

}  // namespace ttmem
