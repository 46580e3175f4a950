#include "board.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

namespace n300 {
namespace {

bool FaultIsOn(const char* name) {
  const char* const folder = std::getenv("STANDIN_FAULTS");
  return folder && access((std::string(folder) + "/" + name).c_str(), F_OK) == 0;
}

// The boards of tests/harness/sysfs.py.
constexpr uint32_t kBoardIdHigh = 0x01000146;
uint32_t BoardIdLow() {
  const char* const number = std::getenv("STANDIN_BOARD");
  return 0x1190302b + (number ? std::strtoul(number, nullptr, 10) : 0);
}

constexpr uint32_t kEthernetFirmware = 0x70200;

// The ARC's mailbox, and where it says that its telemetry is.
constexpr uint64_t kResetUnit = kArcRegisters + 0x30000;
constexpr uint64_t kMessageResult = kResetUnit + 0x6c, kMessage = kResetUnit + 0x74,
                   kDoorbell = kResetUnit + 0x100;
constexpr uint64_t kTagTablePointer = kResetUnit + 0x1d0, kTagValuesPointer = kResetUnit + 0x1d4;
constexpr uint64_t kOldTable = kArcMemory, kTagTable = kArcMemory + 0x100, kTagValues = kArcMemory + 0x200;
constexpr uint64_t kOldTableAlias = 0x8'2007'8d60;
constexpr uint64_t kOldHeartbeats[] = {kOldTable + 4 * 19, kOldTable + 4 * 22};
constexpr uint32_t kLiveTags = 6;  // The first so many tags are readings; the first of all is the heartbeat.

// An Ethernet core's status words.
constexpr uint64_t kEthHeartbeat = 0x1c, kEthVersion = 0x210, kLinkState = 0x1104, kOwnPlace = 0x1108;
constexpr uint64_t kPeerPlace = 0x1124, kLinkError = 0x1440, kOwnId = 0x1fc0, kPeerId = 0x1fe0,
                   kPeerChannel = 0x1ff0;

// Its queues of remote requests and replies: four entries each, with counters that run to eight.
constexpr uint64_t kRequestsWritten = 0x110a0, kRequestsRead = 0x110b0, kRequests = 0x110c0;
constexpr uint64_t kRepliesWritten = 0x11220, kReplies = 0x11240, kBlocks = 0x12000;
constexpr uint64_t kEntryBytes = 32, kBlockBytes = 1024, kEntryData = 8, kEntryFlags = 12;
constexpr uint32_t kIsWrite = 1, kHasData = 8, kIsBlock = 0x40;

Core EthernetCore(uint32_t channel) {
  constexpr std::array<uint32_t, 8> kColumns = {9, 1, 8, 2, 7, 3, 6, 4};
  return CoreAt(kColumns[channel % 8], channel < 8 ? 0 : 6);
}

bool IsEthernet(Core core) {
  const uint32_t x = core & 63, y = core >> 6;
  return (y == 0 || y == 6) && x != 0 && x != 5;
}

}  // namespace

Chip::Chip(Chip* behind) : behind_(behind), remote_(behind ? 0 : 1) {
  Word(kArc, kMessage) = 1;  // The firmware has started.
  PublishTables();
  PublishLinks();
}

// 41.5 C, 20 W and 500 MHz, each one more on the remote chip; 800 mV and 25 A.
void Chip::PublishTables() {
  const bool old = FaultIsOn("old_firmware");
  const uint32_t firmware = old ? 0x12030000 : 0x13050000;
  const uint32_t sixteenths = (41 + remote_) * 16 + 8, watts = 20 + remote_, megahertz = 500 + remote_;
  const std::pair<uint32_t, uint32_t> tagged[] = {
      {32, 0},
      {6, 800},
      {7, watts},
      {8, 25},
      {11, sixteenths << 12},
      {14, megahertz},
      {1, kBoardIdHigh},
      {2, BoardIdLow()},
      {28, firmware},
      {52, remote_},
      {24, kEthernetFirmware},
      {21, 0},
      {22, 0},
  };
  Word(kArc, kTagTablePointer) = static_cast<uint32_t>(kTagTable);
  Word(kArc, kTagValuesPointer) = static_cast<uint32_t>(kTagValues);
  Word(kArc, kTagTable) = 1;  // The table's version.
  Word(kArc, kTagTable + 4) = std::size(tagged);
  for (uint32_t i = 0; i < std::size(tagged); ++i) {
    Word(kArc, kTagTable + 8 + 4 * i) = tagged[i].first | i << 16;
    Word(kArc, kTagValues + 4 * i) = tagged[i].second;
  }

  // Older firmware has only this table, in which the high half of a reading is its limit.
  constexpr uint32_t kAllDramTrained = 0x222222;
  const std::pair<uint32_t, uint32_t> fixed[] = {
      {4, kBoardIdHigh},
      {5, BoardIdLow()},
      {11, kEthernetFirmware},
      {14, kAllDramTrained},
      {24, 1000 << 16 | megahertz},
      {28, 800},
      {29, sixteenths},
      {32, 85 << 16 | watts},
      {33, 160 << 16 | 25},
      {49, firmware},
  };
  for (const auto& [index, value] : fixed) Word(kArc, kOldTable + 4 * index) = value;
}

// The gateway's channels 8 and 9 lead to the remote chip's 0 and 1.
void Chip::PublishLinks() {
  constexpr uint32_t kUp = 1, kDown = 2, kNoCable = 11;
  const uint32_t id_low = (kBoardIdHigh & 0xf) << 28 | (BoardIdLow() & 0xfff'ffff), peer = 1 - remote_;
  for (uint32_t channel = 0; channel < 16; ++channel) {
    const Core core = EthernetCore(channel);
    Word(core, kEthVersion) = kEthernetFirmware;
    Word(core, kLinkState) = channel / 2 == 4 * peer ? kUp : kDown;
    Word(core, kLinkError) = kNoCable;
    Word(core, kOwnPlace) = remote_ << 16;
    Word(core, kPeerPlace) = peer << 16;
    Word(core, kOwnId) = Word(core, kPeerId) = id_low;
    Word(core, kOwnId + 4) = 2 + remote_;
    Word(core, kPeerId + 4) = 2 + peer;
    Word(core, kPeerChannel) = channel ^ 8;
  }
}

uint32_t Chip::Read(Core core, uint64_t address) {
  if (IsEthernet(core) && address == kEthHeartbeat) return 0xabcd0000 | (++beats_ & 0xffff);
  if (core == kArc) {
    if (address - kOldTableAlias < kTagTable - kOldTable) address += kOldTable - kOldTableAlias;
    if (address - kTagValues < 4 * kLiveTags && FaultIsOn("dead")) return UINT32_MAX;
    if (address == kTagValues || std::ranges::count(kOldHeartbeats, address) > 0) return ++beats_;
  }
  return Word(core, address);
}

void Chip::Write(Core core, uint64_t address, uint32_t value) {
  Word(core, address) = value;
  if (core == kArc && address == kDoorbell && (value & 1 << 16)) {  // Every message succeeds at once.
    Word(core, kDoorbell) = Word(core, kMessageResult) = 0;
    Word(core, kMessage) &= 0xff;
  }
  if (behind_ && IsEthernet(core) && address == kRequestsWritten && !FaultIsOn("busy")) ServeRequests(core);
}

void Chip::ServeRequests(Core core) {
  const auto advance = [&](uint64_t counter) { Word(core, counter) = (Word(core, counter) + 1) % 8; };
  for (; Word(core, kRequestsRead) != Word(core, kRequestsWritten); advance(kRequestsRead)) {
    const uint32_t slot = Word(core, kRequestsRead) % 4;
    const uint64_t request = kRequests + kEntryBytes * slot;
    const uint64_t target = Word(core, request) | uint64_t{Word(core, request + 4)} << 32;
    const Core far_core = target >> 36 & 0xfff;
    const uint64_t far_address = target & 0xf'ffff'ffff;
    const uint32_t flags = Word(core, request + kEntryFlags);
    // A single word travels in the entry itself. For a block, the entry holds its size.
    const bool block = flags & kIsBlock;
    const uint32_t size = block ? Word(core, request + kEntryData) : 4;

    if (flags & kIsWrite) {
      const uint64_t from = block ? kBlocks + kBlockBytes * slot : request + kEntryData;
      for (uint32_t i = 0; i < size; i += 4) behind_->Write(far_core, far_address + i, Word(core, from + i));
      continue;
    }
    const uint32_t reply_slot = Word(core, kRepliesWritten) % 4;
    const uint64_t reply = kReplies + kEntryBytes * reply_slot;
    const uint64_t to = block ? kBlocks + kBlockBytes * reply_slot : reply + kEntryData;
    for (uint32_t i = 0; i < size; i += 4) Word(core, to + i) = behind_->Read(far_core, far_address + i);
    Word(core, reply + kEntryFlags) = kHasData | (flags & kIsBlock);
    advance(kRepliesWritten);
  }
}

}  // namespace n300
