#include "sources/legacy/protocol.h"

#include <algorithm>
#include <cstring>

namespace ttmem::legacy {
namespace {

constexpr size_t kDeviceAt = 4, kSizeAt = 8, kCodeAt = 16, kIdAt = 24;

struct UsageFields {
  uint64_t dram, l1, l1_small, trace;
};

struct ProgramFields {  // In frames of 128 bytes and more.
  uint64_t circular_buffers, kernels;
};

struct DeviceFields {  // In frames of 112 bytes and more.
  uint64_t dram_bytes, l1_bytes;
  uint32_t arch, dram_channels, dram_bytes_per_channel, l1_bytes_per_core, available, device_count;
};

static_assert(kHeaderBytes + sizeof(UsageFields) == 72 && 72 + sizeof(DeviceFields) == 112 &&
              112 + sizeof(ProgramFields) == 128);

template <typename T>
T Load(const std::array<char, kHeaderBytes>& header, size_t at) {
  T value;
  std::memcpy(&value, header.data() + at, sizeof value);
  return value;
}

template <typename T>
void Append(std::string& frame, const T& fields) {
  frame.append(reinterpret_cast<const char*>(&fields), sizeof fields);
}

size_t CountZeros(std::string_view bytes) {
  size_t count = 0;
  for (uint64_t word = 0; count + sizeof word <= bytes.size(); count += sizeof word) {
    std::memcpy(&word, bytes.data() + count, sizeof word);
    if (word != 0) break;
  }
  while (count < bytes.size() && bytes[count] == 0) ++count;
  return count;
}

uint32_t ArchCode(std::string_view arch) {
  constexpr std::array<std::string_view, 4> kNames = {"grayskull", "wormhole", "blackhole", "quasar"};
  for (uint32_t place = 0; place < kNames.size(); ++place) {
    if (arch.starts_with(kNames[place])) return place + 1;
  }
  return 0;
}

uint32_t BytesPerBank(const Usage& usage) {
  if (usage.banks.value_or(0) == 0) return 0;
  return std::min<Bytes>(usage.capacity_bytes.value_or(0) / *usage.banks, UINT32_MAX);
}

// Monitors ask about each id below this. A number that only a client has named counts only where no chip is
// known, or one stray report would add dozens of empty rows.
uint32_t CountDevices(const Snapshot& snapshot) {
  uint32_t known = 0, named = 0;
  for (const Chip& chip : snapshot.chips) {
    uint32_t& count = chip.arch.empty() && chip.pci_address.empty() && !chip.device ? named : known;
    count = std::max(count, static_cast<uint32_t>(chip.index) + 1);
  }
  return known > 0 ? known : named;
}

DeviceFields DescribeChip(const Chip& chip) {
  const Usage &dram = chip.footprint.memory[Kind::kDram], &l1 = chip.footprint.memory[Kind::kL1];
  return {.dram_bytes = dram.capacity_bytes.value_or(0),
          .l1_bytes = l1.capacity_bytes.value_or(0),
          .arch = ArchCode(chip.arch),
          .dram_channels = dram.banks.value_or(0),
          .dram_bytes_per_channel = BytesPerBank(dram),
          .l1_bytes_per_core = BytesPerBank(l1),
          .available = 1};
}

}  // namespace

bool Decoder::at_frame_end() const {
  if (offset_ == 0) return true;
  if (query_ && query_->type == Type::kDeviceQuery && offset_ == kFrameSizes.front()) return false;
  return std::find(kFrameSizes.begin(), kFrameSizes.end(), offset_) != kFrameSizes.end();
}

bool Decoder::Feed(std::string_view bytes, std::vector<Request>& requests) {
  while (!broken_ && !bytes.empty()) {
    if (offset_ > 0 && offset_ < kHeaderBytes) {
      const size_t count = bytes.copy(header_.data() + offset_, kHeaderBytes - offset_);
      bytes.remove_prefix(count);
      offset_ += count;
      if (offset_ == kHeaderBytes) EndHeader(requests);
    } else if (bytes.front() != 0 || offset_ == 0 || offset_ == kFrameSizes.back()) {
      broken_ = !BeginFrame(bytes.front(), requests);
      bytes.remove_prefix(1);
    } else {
      const size_t end = offset_ < frame_bytes_ ? *frame_bytes_ : kFrameSizes.back();
      const size_t count = CountZeros(bytes.substr(0, end - offset_));
      bytes.remove_prefix(count);
      offset_ += count;
      if (offset_ == end) EndQuery(requests);
    }
  }
  return !broken_;
}

bool Decoder::BeginFrame(uint8_t type, std::vector<Request>& requests) {
  if (type == 0 || type > static_cast<uint8_t>(Type::kDumpKernels) || !at_frame_end()) return false;
  EndQuery(requests);
  if (offset_ > 0) frame_bytes_ = offset_;
  header_[0] = static_cast<char>(type);
  offset_ = 1;
  return true;
}

void Decoder::EndHeader(std::vector<Request>& requests) {
  const Request request = {.type = Load<Type>(header_, 0),
                           .code = Load<uint8_t>(header_, kCodeAt),
                           .device = Load<int32_t>(header_, kDeviceAt),
                           .size = Load<uint64_t>(header_, kSizeAt),
                           .id = Load<uint64_t>(header_, kIdAt)};
  if (request.is_query()) {
    query_ = request;
  } else {
    requests.push_back(request);
  }
}

void Decoder::EndQuery(std::vector<Request>& requests) {
  if (!paused_in_query()) return;
  query_->frame_bytes = offset_;
  requests.push_back(*query_);
  query_.reset();
}

std::string MakeReply(const Request& query, const Snapshot& snapshot) {
  const auto chip = std::find_if(snapshot.chips.begin(), snapshot.chips.end(),
                                 [&](const Chip& each) { return each.index == query.device; });
  UsageFields usage{};
  ProgramFields programs{};
  DeviceFields device{};
  if (query.type == Type::kDeviceQuery && query.device == -1) {
    device.device_count = CountDevices(snapshot);
    device.available = device.device_count > 0;
  } else if (chip != snapshot.chips.end() && query.type == Type::kDeviceQuery) {
    device = DescribeChip(*chip);
  } else if (chip != snapshot.chips.end()) {
    const Footprint& held = chip->footprint;
    const auto used = [&](Kind kind) { return held.memory[kind].used_bytes.value_or(0); };
    usage = {used(Kind::kDram), used(Kind::kL1), used(Kind::kL1Small), used(Kind::kTrace)};
    programs = {held.program_buffers.bytes_per_core.value_or(0), held.kernels ? held.kernels->total() : 0};
  }

  std::string frame(kHeaderBytes, '\0');
  frame[0] = static_cast<char>(query.type == Type::kQuery ? Type::kResponse : Type::kDeviceResponse);
  std::memcpy(frame.data() + kDeviceAt, &query.device, sizeof query.device);
  Append(frame, usage);
  if (query.frame_bytes >= 128) Append(frame, programs);
  Append(frame, device);
  frame.resize(query.frame_bytes);
  return frame;
}

}  // namespace ttmem::legacy
