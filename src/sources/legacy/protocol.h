// The wire format of the prototype allocation server. docs/legacy.md gives the layout.
//
// Frames have no length, magic or version, and programs in use send them in four sizes. But all that a
// request says is in its first 40 bytes, of which the first is never 0, and the rest is zeros. So the next
// byte that is not 0 begins the next frame, and the size matters only when a reply is due.
#pragma once

#include "model/snapshot.h"

namespace ttmem::legacy {

enum class Type : uint8_t {
  kAllocate = 1,
  kFree,
  kQuery,
  kResponse,
  kDumpBuffers,
  kDeviceQuery,
  kDeviceResponse,
  kCircularAllocate,
  kCircularFree,
  kKernelLoad,
  kKernelUnload,
  kDumpKernels,
};

constexpr size_t kHeaderBytes = 40;
constexpr std::array<size_t, 4> kFrameSizes = {72, 112, 128, 144};

// The header's pid and time are left out: the sender is known from the connection, which cannot lie.
struct Request {
  Type type = Type::kAllocate;
  uint8_t code = 0;  // The type of the buffer, or of the kernel.
  int32_t device = 0;
  uint64_t size = 0, id = 0;
  size_t frame_bytes = 0;  // Of a query only: the size of its reply.

  bool is_query() const { return type == Type::kQuery || type == Type::kDeviceQuery; }
  bool is_dump() const { return type == Type::kDumpBuffers || type == Type::kDumpKernels; }
};

// Cuts the bytes of one connection into requests, wherever its reads happen to end.
class Decoder {
 public:
  // Appends each report once its header is whole, and each query once its end is certain. False, for good,
  // at the first byte that no legacy client would send.
  bool Feed(std::string_view bytes, std::vector<Request>& requests);

  // A query has paused at a possible frame size. Its sender waits for the reply, or else will send the rest.
  bool paused_in_query() const { return query_ && at_frame_end(); }
  // Once it is, queries of that size end without a pause.
  bool frame_size_is_known() const { return frame_bytes_.has_value(); }
  // Takes a paused query to be whole.
  void EndQuery(std::vector<Request>& requests);
  // False if an end of the stream here would cut a frame.
  bool at_frame_end() const;

 private:
  bool BeginFrame(uint8_t type, std::vector<Request>& requests);
  void EndHeader(std::vector<Request>& requests);

  std::array<char, kHeaderBytes> header_{};
  size_t offset_ = 0;                  // Bytes since the start of the latest frame.
  std::optional<size_t> frame_bytes_;  // That of the frame before.
  std::optional<Request> query_;
  bool broken_ = false;
};

// Exactly query.frame_bytes long.
std::string MakeReply(const Request& query, const Snapshot& snapshot);

}  // namespace ttmem::legacy
