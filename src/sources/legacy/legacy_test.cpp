#include <gtest/gtest.h>

#include <cstring>

#include "sources/legacy/legacy_source.h"

namespace ttmem::legacy {
namespace {

std::string Frame(Type type, size_t frame_bytes, uint64_t id = 0) {
  std::string frame(frame_bytes, '\0');
  frame[0] = static_cast<char>(type);
  std::memcpy(frame.data() + 24, &id, sizeof id);
  return frame;
}

Request Allocate(int32_t device, uint64_t id, Bytes size, uint8_t code = 0) {
  return {.type = Type::kAllocate, .code = code, .device = device, .size = size, .id = id};
}

Request Free(int32_t device, uint64_t id) { return {.type = Type::kFree, .device = device, .id = id}; }

Bytes Used(const Account& account, int32_t device) {
  return *account.devices().at(device).footprint.memory[Kind::kDram].used_bytes;
}

TEST(Decoder, FindsFramesOfEachSizeWhereverReadsEnd) {
  for (const size_t size : kFrameSizes) {
    const std::string stream = Frame(Type::kQuery, size) + Frame(Type::kAllocate, size, 7) +
                               Frame(Type::kFree, size, 8) + Frame(Type::kQuery, size);
    for (size_t read = 1; read <= stream.size(); ++read) {
      Decoder decoder;
      std::vector<Request> requests;
      for (size_t at = 0; at < stream.size(); at += read)
        ASSERT_TRUE(decoder.Feed(stream.substr(at, read), requests));
      ASSERT_EQ(requests.size(), 4u) << size << " by " << read;
      EXPECT_EQ(requests[0].frame_bytes, size);
      EXPECT_EQ(requests[1].id, 7u);
      EXPECT_EQ(requests[2].type, Type::kFree);
      EXPECT_EQ(requests[3].frame_bytes, size);
    }
  }
}

TEST(Decoder, LeavesAFirstQueryOpenUnlessItHasTheLargestSize) {
  Decoder decoder;
  std::vector<Request> requests;
  const std::string query = Frame(Type::kDeviceQuery, 144);
  decoder.Feed(query.substr(0, 72), requests);
  EXPECT_FALSE(decoder.paused_in_query());  // This type is newer than that size.
  decoder.Feed(query.substr(72, 40), requests);
  EXPECT_TRUE(decoder.paused_in_query());
  EXPECT_TRUE(requests.empty());
  decoder.Feed(query.substr(112), requests);
  EXPECT_EQ(requests.at(0).frame_bytes, 144u);
}

TEST(Decoder, RefusesWhatNoClientSends) {
  const std::string good = Frame(Type::kAllocate, 72);
  for (const std::string& stream :
       {std::string("QUERY_ALL\n"), std::string(1, '\0'), Frame(Type::kQuery, 120) + good,
        Frame(Type::kAllocate, 145), good + Frame(Type{13}, 72)}) {
    Decoder decoder;
    std::vector<Request> requests;
    EXPECT_FALSE(decoder.Feed(stream, requests));
    EXPECT_FALSE(decoder.Feed(good, requests));
  }
}

TEST(Account, CountsAnAliasOnceUntilItsLastFree) {
  Account account;
  for (const Request& report : {Allocate(0, 64, 100), Allocate(0, 64, 100), Free(0, 64)}) {
    account.Apply(report);
    EXPECT_EQ(Used(account, 0), 100u);
  }
  account.Apply(Free(0, 64));
  EXPECT_EQ(Used(account, 0), 0u);
  EXPECT_EQ(account.record_count(), 0u);
}

TEST(Account, FindsTheDeviceOfAFreeOnlyIfIdsAreSerialNumbers) {
  Account serial, mesh;
  serial.Apply(Allocate(2, 1, 100));
  serial.Apply(Allocate(3, 2, 100));
  EXPECT_EQ(serial.Apply(Free(0, 2)), Outcome::kApplied);
  EXPECT_EQ(Used(serial, 2) - Used(serial, 3), 100u);

  for (const Request& report : {Allocate(0, 64, 100), Allocate(1, 64, 100), Free(0, 64)}) mesh.Apply(report);
  EXPECT_EQ(mesh.Apply(Free(0, 64)), Outcome::kUnknownFree);
  EXPECT_EQ(Used(mesh, 1), 100u);
}

TEST(Account, TakesOnlyRepeatsAndFreesWhenThereIsNoRoom) {
  Account account;
  account.Apply(Allocate(0, 1, 100));
  EXPECT_EQ(account.Apply(Allocate(0, 2, 100), false), Outcome::kOverLimit);
  EXPECT_EQ(account.Apply(Allocate(0, 1, 100), false), Outcome::kApplied);
  EXPECT_EQ(account.Apply(Free(0, 1), false), Outcome::kApplied);
}

TEST(LegacySource, CountsWhatItDropsAndMarksTheSenderLossy) {
  LegacySource source;
  const auto greedy = source.Join({.pid = 1}, false), modest = source.Join({.pid = 2}, false);
  for (uint64_t id = 1; id <= kMaxRecordsPerClient + 2; ++id) source.Apply(*greedy, Allocate(0, id, 1));
  for (const Request& invalid : {Allocate(-1, 1, 1), Allocate(0, 1, UINT64_MAX), Allocate(0, 1, 1, 5)}) {
    source.Apply(*greedy, invalid);
  }
  source.Apply(*modest, Allocate(0, 1, 7));

  Observation seen;
  source.Observe(seen);
  EXPECT_EQ(seen.counters[Counter::kLegacyDroppedReports], 5u);
  const auto dram = [&](size_t process) {
    return seen.processes.at(process).chips.at(0).footprint.memory[Kind::kDram];
  };
  EXPECT_EQ(dram(0).used_bytes, kMaxRecordsPerClient);
  EXPECT_EQ(dram(0).quality, Quality::kLossy);
  EXPECT_EQ(dram(1).used_bytes, 7u);
  EXPECT_EQ(dram(1).quality, Quality::kApproximate);
}

TEST(LegacySource, OneUsersProcessesLeaveRoomForOthers) {
  LegacySource source({.per_user = 2, .in_all = 3});
  const auto first = source.Join({.uid = 1}, false), second = source.Join({.uid = 1}, false),
             other = source.Join({.uid = 2}, false);
  for (const uint64_t id : {1, 2}) EXPECT_EQ(source.Apply(*first, Allocate(0, id, 1)), Outcome::kApplied);
  EXPECT_EQ(source.Apply(*second, Allocate(0, 1, 1)), Outcome::kOverLimit);
  EXPECT_EQ(source.Apply(*other, Allocate(0, 1, 1)), Outcome::kApplied);
  EXPECT_EQ(source.Apply(*other, Allocate(0, 2, 1)), Outcome::kOverLimit);
  source.Leave(first);
  EXPECT_EQ(source.Apply(*second, Allocate(0, 1, 1)), Outcome::kApplied);
  EXPECT_EQ(source.Apply(*other, Allocate(0, 2, 1)), Outcome::kApplied);
}

}  // namespace
}  // namespace ttmem::legacy
