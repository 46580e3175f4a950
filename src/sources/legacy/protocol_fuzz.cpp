#include <cstdlib>

#include "sources/legacy/account.h"

namespace ttmem::legacy {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

std::vector<Request> Decode(std::string_view stream, size_t read_bytes) {
  Decoder decoder;
  std::vector<Request> requests;
  for (size_t at = 0; at < stream.size(); at += read_bytes)
    decoder.Feed(stream.substr(at, read_bytes), requests);
  decoder.EndQuery(requests);
  return requests;
}

void CheckTotals(const Account& account) {
  size_t records = 0;
  for (const auto& [number, device] : account.devices()) {
    PerKind<Bytes> sums;
    for (const auto& [id, record] : device.buffers) sums[static_cast<Kind>(record.category)] += record.bytes;
    for (const Kind kind : kKinds) Require(device.footprint.memory[kind].used_bytes == sums[kind]);
    records += device.buffers.size() + device.circular_buffers.size() + device.kernels.size();
  }
  Require(records == account.record_count());
}

void Check(std::string_view stream, size_t read_bytes) {
  const std::vector<Request> whole = Decode(stream, stream.size()), cut = Decode(stream, read_bytes);
  Require(whole.size() == cut.size());
  Account account;
  for (size_t i = 0; i < whole.size(); ++i) {
    const Request& request = whole[i];
    Require(request.type == cut[i].type && request.id == cut[i].id &&
            request.frame_bytes == cut[i].frame_bytes);
    if (request.is_query()) {
      Require(request.frame_bytes >= kFrameSizes.front() &&
              MakeReply(request, {}).size() == request.frame_bytes);
    } else {
      account.Apply(request);
    }
  }
  CheckTotals(account);
}

}  // namespace
}  // namespace ttmem::legacy

// The first byte sets the size of the reads, which must not change what the rest decodes to.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) ttmem::legacy::Check({reinterpret_cast<const char*>(data) + 1, size - 1}, data[0] + 1);
  return 0;
}
