#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/error.h"
#include "model/counters.h"
#include "model/event.h"
#include "model/telemetry.h"

namespace ttmem {
namespace {

template <typename Enum>
std::string_view Pick(Enum value, std::initializer_list<std::string_view> names) {
  const auto place = static_cast<size_t>(value);
  return place < names.size() ? names.begin()[place] : "unknown";
}

}  // namespace

std::string_view Name(Kind kind) { return Pick(kind, {"dram", "l1", "l1_small", "trace"}); }
std::string_view Title(Kind kind) { return Pick(kind, {"DRAM", "L1", "L1_SMALL", "TRACE"}); }
std::string_view Name(KernelType type) { return Pick(type, {"application", "dispatch", "fabric"}); }
std::string_view Name(Quality quality) {
  return Pick(quality, {"exact", "approximate", "lossy", "untracked"});
}

std::string_view Name(CounterClass type) {
  return Pick(type, {"missing", "loss", "refusal", "activity", "failure", "hazard"});
}

std::string_view Name(FailureCause cause) {
  return Pick(cause, {"out_of_memory", "l1_clash", "program_too_large", "trace_region", "other",
                      "trace_overlap", "kernel_config", "l1_refused"});
}

std::string_view Name(Role role) {
  return Pick(role, {"", "tensor", "temporary", "program_cache", "trace", "other"});
}

std::string_view Qualifier(Role role) {
  return Pick(role, {"", "", "temporary", "program cache", "trace", "no tensor"});
}

std::string_view Name(TraceState state) { return Pick(state, {"capturing", "ready", "released", "failed"}); }
std::string_view Name(HazardType type) { return Pick(type, {"trace_overwrite", "mesh_overlap"}); }

std::string_view Name(EventType type) {
  return Pick(type, {"allocate", "free", "describe", "kernel_load", "kernel_unload", "failure", "gap",
                     "trace_begin", "trace_end", "trace_replay", "trace_release", "hazard", "launch", "input",
                     "to_host", "from_host", "expose", "collect"});
}

std::string_view Name(TelemetryState state) {
  return Pick(state, {"ok", "suspect", "stale", "eth_busy", "offline", "unavailable"});
}

Kind ParseKind(std::string_view name) {
  std::string plain(name);
  for (char& c : plain) c = c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const Kind kind : kKinds) {
    if (Name(kind) == plain) return kind;
  }
  throw UsageError("'" + std::string(name) + "' is not a kind of memory; use dram, l1, l1_small or trace");
}

Bytes HighestSum(const std::vector<Stay>& stays) {
  std::vector<std::tuple<Nanos, bool, Bytes>> changes;  // At one moment, arrivals come first.
  for (const Stay& stay : stays) {
    changes.emplace_back(stay.from, false, stay.bytes);
    changes.emplace_back(std::max(stay.from, stay.until), true, stay.bytes);
  }
  std::sort(changes.begin(), changes.end());
  Bytes sum = 0, highest = 0;
  for (const auto& [time, leaves, bytes] : changes) {
    sum = leaves ? sum - bytes : sum + bytes;
    highest = std::max(highest, sum);
  }
  return highest;
}

Bytes& KernelBytes::operator[](KernelType type) {
  if (type == KernelType::kDispatch) return dispatch_bytes;
  return type == KernelType::kFabric ? fabric_bytes : application_bytes;
}

}  // namespace ttmem
