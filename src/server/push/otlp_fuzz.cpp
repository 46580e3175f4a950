// What the exporter reads from outside: a collector's answer, and a job's TRACEPARENT.
#include <cstdlib>

#include "server/push/otlp.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  ttmem::OtlpRejection(input);
  ttmem::OtlpRefusal(input);
  const auto parent = ttmem::ParseTraceParent(input);
  if (parent && (parent->trace_id.size() != 16 || parent->span_id.size() != 8)) std::abort();
  return 0;
}
