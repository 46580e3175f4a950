// A writer and a reader together.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <atomic>
#include <barrier>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "base/fd.h"
#include "ledger/layout.h"
#include "ledger/open_fixture.h"

namespace ttmem::ledger {
namespace {

// An opaque pool spreads over the shards, and an allocator's keeps to one.
class EitherPool : public Ledger, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override { opaque_ = GetParam(); }
};
INSTANTIATE_TEST_SUITE_P(Opaque, EitherPool, testing::Bool());

void ExpectTraces(Reader& reader) {
  std::vector<Written> written;
  const Trace trace = reader.ReadTraces(written).at(0);
  EXPECT_EQ(std::tuple(trace.number, trace.replays, trace.capture.counted_bytes), std::tuple(5U, 1U, 24576U));
  EXPECT_EQ(static_cast<TraceState>(trace.state), TraceState::kReleased);
  EXPECT_EQ(written.at(trace.first_written).end, 1536U);
  const std::vector<Hazard> hazards = reader.ReadHazards();
  ASSERT_EQ(hazards.size(), 1U);
  EXPECT_EQ(std::tuple(hazards[0].count, hazards[0].trace, hazards[0].buffer.address),
            std::tuple(2U, 1U, 1024U));
  EXPECT_EQ(reader.ReadStatus().hazards[0], 2U);
}

void ExpectStory(Reader& reader) {
  const Status status = reader.ReadStatus();
  EXPECT_EQ(status.exit_status, 3);
  EXPECT_GE(status.exit_time, status.last_event);
  EXPECT_EQ(status.missing,
            kMissingKernels |
                (reader.identity().version == 1 ? kMissingTraces | kMissingLaunches | kMissingUses : 0U));
  EXPECT_EQ(status.notice, "no kernel hook");
  EXPECT_TRUE(status.losses == Losses{});

  const std::vector<Chip> chips = reader.ReadChips();
  ASSERT_EQ(chips.size(), 2U);
  EXPECT_EQ(chips[0].unique_id, 0x26190302bU);
  EXPECT_EQ(chips[0].device, 2U);
  EXPECT_EQ(chips[0].arch + chips[0].board + chips[0].pci_address, "wormhole_b0n3000000:01:00.0");
  EXPECT_FALSE(chips[0].gateway || chips[0].remote || chips[0].mock || chips[1].unique_id || chips[1].device);
  EXPECT_TRUE(chips[1].gateway == 0U && chips[1].remote && chips[1].mock);

  const Group group = reader.ReadGroup(1).value();
  EXPECT_EQ(group.chips, (std::vector<ChipNumber>{0, 1}));
  EXPECT_EQ(group.latest.bytes, 300U);
  EXPECT_EQ(group.highest.bytes, 900U);
  EXPECT_EQ(group.highest.kind, ProgramBufferKind::kDataflow);

  const std::vector<Pool> pools = reader.ReadPools();
  ASSERT_EQ(pools.size(), 2U);
  EXPECT_EQ(pools[0].shape.capacity_per_bank, 1U << 20);
  EXPECT_EQ(pools[0].shape.banks, 12U);
  EXPECT_EQ(pools[0].used_per_bank, 2048U);
  EXPECT_EQ(pools[0].peak_per_bank, 2560U);
  EXPECT_FALSE(pools[0].closed || pools[1].shape.capacity_per_bank);
  EXPECT_TRUE(pools[1].closed && pools[1].shape.opaque);

  const Table table = reader.CopyTable();
  ASSERT_EQ(table.buffers.size(), 1U);
  EXPECT_EQ(table.buffers[0].requested_bytes, 2000U);
  EXPECT_EQ(LabelOf(reader, table.buffers[0]), "weights");
  const bool first_version = reader.identity().version == 1;
  std::vector<Node> chain = ChainOf(reader, table.buffers[0].facts);
  ASSERT_EQ(chain.size(), first_version ? 3U : 4U);
  std::reverse(chain.begin(), chain.end());
  EXPECT_EQ(chain[0].file + ":" + chain[0].text, "model.py:prefill");
  EXPECT_EQ(chain[0].witness.first_line, first_version ? 0U : 80U);
  EXPECT_EQ(chain[0].folder, first_version ? "" : "/models");
  EXPECT_EQ(chain[1].kind, NodeKind::kNative);
  EXPECT_EQ(chain[1].position, 0x1234U);
  EXPECT_EQ(std::pair(chain[2].kind, chain[2].text), std::pair(NodeKind::kScope, std::string("layer 3")));
  EXPECT_EQ(reader.CountFailures(), 1U);
  EXPECT_EQ(reader.ReadSiteShares().at(0).peak_bytes_per_bank, 512U);

  const Kernel kernel = reader.ReadLoadedKernels().at(0);
  EXPECT_EQ(kernel.name, "router");
  EXPECT_EQ(kernel.type, KernelType::kFabric);
  EXPECT_EQ(kernel.chips, group.chips);

  const Failure failure = reader.ReadFailures().at(0);
  EXPECT_EQ(failure.op + ": " + failure.text, "matmul: Out of Memory");
  EXPECT_EQ(failure.figures.requested_bytes_per_bank, 1U << 20);
  EXPECT_EQ(failure.shape.value().base, 1024U);
  EXPECT_EQ(failure.buffers.value().at(1).address, 4096U);  // Freed since.
  EXPECT_TRUE(failure.went_on);

  Batch batch;
  reader.Drain(batch);
  std::vector<EventKind> kinds;
  kinds.reserve(batch.events.size());
  for (const Event& event : batch.events) kinds.push_back(event.kind);
  using enum EventKind;
  std::vector expected{kPoolOpened,     kPoolOpened,     kAllocate,   kAllocate, kDescribe,
                       kProgramBuffers, kProgramBuffers, kKernelLoad, kFailure,  kFree,
                       kAllocate,       kFree,           kPoolClosed};
  if (first_version) {
    std::erase(expected, kDescribe);
  } else {
    expected.insert(expected.end(),
                    {kTraceBegin, kLaunch, kTraceEnd, kTraceReplay, kHazard, kHazard, kTraceRelease});
    ExpectTraces(reader);
    EXPECT_EQ(reader.ReadOps().ops.at(0).least.bytes, 1024 - 400);
  }
  EXPECT_EQ(kinds, expected);
  EXPECT_EQ(reader.damage(), "");
}

TEST_F(Ledger, ReadsBackOneOfEverything) {
  Start();
  WriteStory(*writer_);
  ExpectStory(*reader_);
}

TEST_F(Ledger, ReadsTheCommittedSampleOfEachVersion) {
  for (uint32_t version = layout::kOldestVersion; version <= layout::kVersion; ++version) {
    const std::string name = "/v" + std::to_string(version) + ".ledger";
    const std::string path = folder_.path() + name;
    // NOLINTNEXTLINE(bugprone-command-processor)
    ASSERT_EQ(std::system(("gzip -dc src/ledger/testdata" + name + ".gz >" + path).c_str()), 0)
        << "run from the project's root";
    Reader reader = Reader::Open(path);
    EXPECT_EQ(reader.identity().version, version);
    EXPECT_EQ(reader.identity().run_id, "sample");
    EXPECT_FALSE(reader.Alive());
    ExpectStory(reader);
  }
}

TEST_F(Ledger, NamesItsProcessAndLivesAsLongAsItsWriter) {
  Start();
  const Identity& identity = reader_->identity();
  EXPECT_EQ(identity.run_id, "run-7");
  EXPECT_EQ(identity.boot_id.size(), 36U);
  EXPECT_EQ(identity.command.at(0), program_invocation_name);
  EXPECT_NE(identity.start_ticks, 0U);
  EXPECT_EQ(identity.first_cwd, identity.cwd);
  EXPECT_LT(identity.process_start_unix, identity.start_unix);
  EXPECT_EQ(reader_->owner(), geteuid());
  EXPECT_EQ(reader_->HolderPid(), getpid());
  struct stat status{};
  ASSERT_EQ(fstat(reader_->fd(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  writer_.reset();
  EXPECT_FALSE(reader_->Alive());
  EXPECT_FALSE(reader_->HolderPid());
  EXPECT_FALSE(reader_->ReadStatus().exit_time);
}

TEST_F(Ledger, TheStampChangesWithEventsRecordsAndLosses) {
  const PoolId pool = StartWithPool();
  Stamp last = reader_->ReadStamp();
  const auto changed = [&] { return std::exchange(last, reader_->ReadStamp()) != reader_->ReadStamp(); };
  Drain();
  EXPECT_FALSE(changed());
  writer_->Allocate(pool, 64, 8, 0, 0);
  EXPECT_TRUE(changed());
  writer_->AddNotice(0, "news");
  EXPECT_TRUE(changed());
  writer_->Free(pool, 128);
  EXPECT_TRUE(changed());
  EXPECT_FALSE(changed());
}

TEST_P(EitherPool, TotalsPeaksAndSitesSharesEqualBruteForce) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const PoolId pool = StartWithPool();
    std::mt19937 random(seed);
    using Shares = std::map<FactsId, std::pair<uint64_t, uint64_t>>;
    std::map<uint64_t, std::pair<uint64_t, FactsId>> live;
    Shares now;
    Shares at_peak;
    uint64_t used = 0;
    uint64_t peak = 0;
    for (int step = 0; step < 5000; ++step) {
      const uint64_t address = random() % (10 << 2 * seed) * 32;
      if (const auto node = live.extract(address)) {
        const auto [bytes, facts] = node.mapped();
        ASSERT_TRUE(writer_->Free(pool, address));
        used -= bytes;
        now[facts] = {now[facts].first - bytes, now[facts].second - 1};
      } else {
        const auto [bytes, facts] = live[address] = {1 + random() % 999, random() % 7};
        writer_->Allocate(pool, address, bytes, 0, facts);
        now[facts] = {now[facts].first + bytes, now[facts].second + 1};
        used += bytes;
        if (used > peak) std::tie(peak, at_peak) = std::pair(used, now);
      }
    }
    EXPECT_EQ(reader_->ReadPool(pool)->used_per_bank, used);
    EXPECT_EQ(reader_->ReadPool(pool)->peak_per_bank, peak);
    const std::vector<SiteShare> shares = reader_->ReadSiteShares();
    EXPECT_EQ(shares.size(), now.size());
    for (const SiteShare& share : shares) {
      EXPECT_EQ(std::pair(share.bytes_per_bank, share.count), now[share.facts]);
      EXPECT_EQ(std::pair(share.peak_bytes_per_bank, share.peak_count), at_peak[share.facts]);
    }
    decltype(live) copied;
    for (const Buffer& buffer : reader_->CopyTable().buffers)
      copied[buffer.address] = {buffer.bytes_per_bank, buffer.facts};
    EXPECT_TRUE(copied == live);
    uint64_t folded = 0;
    uint64_t folded_peak = 0;
    for (const Event& event : Drain().events) {
      folded += event.kind == EventKind::kAllocate ? event.bytes : -event.bytes;
      folded_peak = std::max(folded_peak, folded);
    }
    EXPECT_EQ(std::pair(folded, folded_peak), std::pair(used, peak));
  }
}

TEST_F(Ledger, OneAddressMayHaveAHundredThousandEventsBetweenDrains) {
  const PoolId pool = StartWithPool();
  Drain();
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 50'000; ++i) {
      writer_->Allocate(pool, 4096, 32, 0, 0);
      writer_->Free(pool, 4096);
    }
    const Batch batch = Drain();
    EXPECT_EQ(batch.events.size(), 100'000U);
    EXPECT_GT(batch.events.size(), reader_->ring_capacity() * 8 / 10);
  }
}

TEST_P(EitherPool, AnOverrunIsCountedAndResyncGoesOnFromTheTable) {
  const PoolId pool = StartWithPool(layout::kMinBlocks);
  Drain();
  for (uint64_t i = 0; i < 3000;
       ++i) {  // Fewer events than the blocks hold, but more than one shard can have.
    writer_->Allocate(pool, 64, 8, 0, 0);
    writer_->Free(pool, 64);
  }
  writer_->Allocate(pool, 128, 8, 0, 0);
  EXPECT_EQ(Drain().lost, 6001U);
  const Table table = reader_->Resync();
  EXPECT_TRUE(table.consistent);
  EXPECT_EQ(table.skipped, 6001U);
  EXPECT_EQ(table.buffers.size(), 1U);
  writer_->Free(pool, 128);
  EXPECT_EQ(Drain().events.size(), 1U);
}

// The writer keeps one run of consecutive addresses live, so a copy that mixes two instants has a hole.
TEST_P(EitherPool, ACopyOfABusyTableIsOfOneInstant) {
  constexpr uint64_t kLive = 3000;
  const PoolId pool = StartWithPool();
  for (uint64_t i = 0; i < kLive; ++i) writer_->Allocate(pool, i, i, 0, 0);
  std::atomic<uint64_t> allowed = 0;  // Never enough to lap the reader.
  const std::jthread churn([&](const std::stop_token& stop) {
    for (uint64_t i = 0; !stop.stop_requested();) {
      if (i == allowed) {
        std::this_thread::yield();
        continue;
      }
      writer_->Allocate(pool, i + kLive, i + kLive, 0, 0);
      writer_->Free(pool, i++);
    }
  });
  for (int round = 0; round < 60; ++round) {
    const uint64_t lowest = reader_->Resync().buffers.front().address;
    allowed = std::max(allowed.load(), lowest + 20'000);
    while (writer_->Find(pool, lowest)) std::this_thread::yield();
    const Table table = reader_->Resync();
    ASSERT_TRUE(table.consistent);
    uint64_t next = table.buffers.front().address;
    for (const Buffer& buffer : table.buffers) {
      ASSERT_EQ(buffer.address, next++);
      ASSERT_EQ(buffer.bytes_per_bank, buffer.address);
    }
    ASSERT_LE(table.buffers.size() - kLive, 1U);
    for (const Event& event : Drain().events) {
      if (event.kind == EventKind::kAllocate) {
        ASSERT_EQ(event.address, next++);
      }
    }
  }
}

TEST_P(EitherPool, ThreadsThatShareAPoolLoseNothing) {
  const PoolId pool = StartWithPool();
  {
    std::array<std::jthread, 8> threads;
    for (uint64_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::jthread([&, t] {
        for (uint64_t i = 0; i < 4000; ++i) {
          const uint64_t address = t << 32 | i;
          writer_->Allocate(pool, address, 3, 0, 0);
          EXPECT_TRUE(SetLabel(pool, address, std::to_string(i)));
          if (i % 2 != 0) writer_->Free(pool, address);
          if (i % 1000 == 0) writer_->RecordFailure({.pool = pool}, "", "");
        }
      });
    }
  }
  EXPECT_EQ(writer_->Used(pool), 8 * 2000 * 3U);
  const Table table = reader_->CopyTable();
  EXPECT_EQ(table.buffers.size(), 8 * 2000U);
  for (const Buffer& buffer : table.buffers)
    ASSERT_EQ(LabelOf(*reader_, buffer), std::to_string(buffer.address & 0xffff));
  const Failure failure = reader_->ReadFailures().at(0);
  EXPECT_EQ(failure.count, 32U);
  EXPECT_EQ(failure.buffers->size() * 3, failure.used_per_bank);
}

TEST_P(EitherPool, TenThousandBuffersFitIn8MiBAndAMillionFit) {
  const PoolId pool = StartWithPool();
  for (uint64_t i = 0; i < 1'000'000; ++i) {
    writer_->Allocate(pool, i * 4096, 32, 0, i % 500);
    if (i == 10'000) {
      EXPECT_LE(FileSize(), 8 << 20);
    }
  }
  EXPECT_EQ(reader_->CopyTable().buffers.size(), 1'000'000U);
  EXPECT_EQ(reader_->CountSlots(), 1'000'000U);
  EXPECT_TRUE(reader_->ReadStatus().losses == Losses{});
}

TEST_F(Ledger, AnAllocatorsPoolKeepsToOneShardAndPoolsSpread) {
  const PoolId opaque = StartWithPool();
  for (int i = 0; i < 8; ++i) writer_->OpenPool({});
  std::map<PoolId, std::set<uint64_t>> shards;
  for (PoolId pool = 1; pool <= writer_->pool_count(); ++pool) {
    for (uint64_t address = 0; address < 1000; ++address) {
      writer_->Allocate(pool, address * 2048, 8, 0, 0);
      shards[pool].insert(writer_->Find(pool, address * 2048).value().shard());
    }
  }
  EXPECT_EQ(shards.extract(opaque).mapped().size(), layout::kShards);
  std::set<uint64_t> all;
  for (const auto& [pool, its] : shards) {
    EXPECT_EQ(its.size(), 1U);
    all.insert(its.begin(), its.end());
  }
  EXPECT_EQ(all.size(), shards.size());
  EXPECT_EQ(reader_->CopyTable().buffers.size(), 9000U);
}

TEST_F(Ledger, ACorrectionMovesTheShareOfThePeakOnlyOfABufferThatWasLiveThen) {
  const PoolId pool = StartWithPool();
  const auto role = [&](Role wanted) {
    return writer_->WithFact(0, NodeKind::kRole, 0, static_cast<uint64_t>(wanted));
  };
  const FactsId tensor = role(Role::kTensor), temporary = role(Role::kTemporary);
  writer_->Allocate(pool, 0, 100, 0, tensor);
  writer_->Allocate(pool, 100, 50, 0, tensor);
  writer_->Free(pool, 100);
  writer_->Allocate(pool, 100, 20, 0, tensor);
  for (const uint64_t address : {0, 100})
    EXPECT_TRUE(writer_->Correct(pool, address, NodeKind::kRole, static_cast<uint64_t>(Role::kTemporary)));
  std::map<FactsId, std::pair<uint64_t, uint64_t>> shares;
  for (const SiteShare& share : reader_->ReadSiteShares())
    shares[share.facts] = {share.bytes_per_bank, share.peak_bytes_per_bank};
  EXPECT_EQ(shares, (decltype(shares){{tensor, {0, 50}}, {temporary, {120, 100}}}));
  EXPECT_EQ(reader_->FirstOfSite(temporary), tensor);
}

TEST_F(Ledger, TheEventsOfEveryFailureAndHazardAreRead) {
  Start();
  writer_->RecordFailure({.error = kLastFailureClass}, "", "");
  writer_->RecordHazard({.type = HazardType::kMeshOverlap});
  EXPECT_EQ(Drain().events.size(), 2U);
  EXPECT_EQ(reader_->damage(), "");
}

TEST_F(Ledger, FreesAfterAClearOrACloseAreNoAnomaly) {
  const PoolId pool = StartWithPool();
  const PoolId other = writer_->OpenPool({});
  writer_->Allocate(other, 64, 5, 0, 0);
  writer_->Allocate(pool, 64, 8, 0, 0);
  writer_->ClearPool(pool);
  EXPECT_FALSE(writer_->Free(pool, 64));
  writer_->Allocate(pool, 64, 4, 0, 0);
  EXPECT_EQ(writer_->Used(pool), 4U);
  writer_->ClosePool(pool);
  writer_->Allocate(pool, 64, 4, 0, 0);
  EXPECT_EQ(writer_->Used(pool), 0U);
  EXPECT_EQ(writer_->Used(other), 5U);
  EXPECT_TRUE(reader_->ReadStatus().losses == Losses{});
}

TEST_F(Ledger, AnomaliesAreCountedAndLeaveTheTotalRight) {
  const PoolId pool = StartWithPool();
  writer_->Allocate(pool, 64, 8, 0, 0);
  SetLabel(pool, 64, "old");
  writer_->Allocate(pool, 64, 6, 0, 0);
  EXPECT_EQ(writer_->Label(pool, 64), "");
  EXPECT_FALSE(writer_->Free(pool, 96) || SetLabel(pool, 96, "new") || writer_->Label(pool, 96));
  writer_->Allocate(0, 64, 8, 0, 0);
  EXPECT_EQ(std::pair(writer_->Used(pool), writer_->Peak(pool)), (std::pair<uint64_t, uint64_t>(6, 8)));
  EXPECT_TRUE(reader_->ReadStatus().losses ==
              (Losses{.buffers = 1, .unknown_frees = 1, .reused_addresses = 1}));
}

TEST_F(Ledger, ThousandsOfOpeningsKeepItSmallAndKeepTheHighestPeaksShares) {
  Start();
  for (uint64_t round = 1; round <= 2000; ++round) {
    writer_->SetChip({.number = 0, .arch = "blackhole"});
    const PoolId pool = writer_->OpenPool({writer_->AddGroup({})});
    for (FactsId facts = 0; facts < 100; ++facts)
      writer_->Allocate(pool, facts * 64, round == 5 ? 9 : 1, 0, facts);
    writer_->ClosePool(pool);
  }
  EXPECT_LE(FileSize(), 8 << 20);
  EXPECT_EQ(reader_->ReadPools(1991).size(), 10U);
  const std::vector<SiteShare> shares = reader_->ReadSiteShares();
  EXPECT_EQ(shares.size(), 65 * 100U);
  EXPECT_EQ(shares.at(0).pool, 5U);
  EXPECT_EQ(shares.at(0).peak_bytes_per_bank, 9U);
}

TEST_F(Ledger, ADescribedBufferKeepsItsOtherFactsAndMovesItsShare) {
  const PoolId pool = StartWithPool();
  const FactsId stack = writer_->InternStack(std::array{Frame{.position = 9}});
  const FactsId plain = writer_->WithFact(stack, NodeKind::kTopDown, 0, 1);
  writer_->Allocate(pool, 64, 8, 0, plain);
  Drain();
  SetLabel(pool, 64, "first");
  const Event event = Drain().events.at(0);
  EXPECT_EQ(std::tuple(event.kind, event.id, event.address, event.bytes, event.requested_bytes),
            std::tuple(EventKind::kDescribe, pool, 64U, 8U, plain));
  const std::vector<SiteShare> shares = reader_->ReadSiteShares();
  EXPECT_EQ(std::pair(shares.at(0).bytes_per_bank, shares.at(0).peak_bytes_per_bank), std::pair(0UL, 8UL));
  EXPECT_EQ(std::pair(shares.at(1).facts, shares.at(1).bytes_per_bank), std::pair(event.facts, 8UL));

  const auto texts = [&] {
    std::string all;
    for (const Node& node : ChainOf(*reader_, reader_->CopyTable().buffers.at(0).facts))
      all += node.text + ",";
    return all;
  };
  writer_->Describe(pool, 64, NodeKind::kScope, "step");
  SetLabel(pool, 64, "second");
  EXPECT_EQ(texts(), "step,second,,,");
  EXPECT_EQ(writer_->Label(pool, 64), "second");
  SetLabel(pool, 64, "");
  EXPECT_EQ(texts(), "step,,,");
  writer_->Describe(pool, 64, NodeKind::kScope, "");
  writer_->Free(pool, 64);
  EXPECT_EQ(Drain().events.back().facts, plain);
}

TEST_F(Ledger, AMillionScopesFitAndTooManyFactsLeaveRoomForStacks) {
  Start();
  const auto stack = [&](uint64_t line) {
    return writer_->InternStack(std::array{Frame{.file = writer_->Intern(std::to_string(line) + ".py")}});
  };
  const auto scoped = [&](FactsId under, const std::string& name) {
    return writer_->WithFact(under, NodeKind::kScope, writer_->InternFactText(name));
  };
  const FactsId first = stack(1);
  for (FactsId i = 1; i <= 1'000'000; ++i)
    ASSERT_EQ(scoped(first, "request " + std::to_string(i)), first + i);
  EXPECT_EQ(reader_->ReadNodes(first + 999'999, 5).at(1).text, "request 1000000");
  for (int i = 0; scoped(first, std::to_string(i) + std::string(4000, 'x')) != first;) ++i;
  EXPECT_EQ(reader_->ReadStatus().losses.details, 1U);
  EXPECT_EQ(ChainOf(*reader_, stack(2)).at(0).file, "2.py");
}

TEST_F(Ledger, AnotherReaderHasItsOwnPlaceAndOutlivesTheFirst) {
  const PoolId pool = StartWithPool();
  writer_->Allocate(pool, 64, 8, 0, 0);
  const std::vector<Event> events = Drain().events;
  const int fd = reader_->fd();
  reader_ = reader_->Another();
  EXPECT_EQ(reader_->fd(), fd);
  EXPECT_EQ(reader_->identity().run_id, "run-7");
  EXPECT_EQ(Drain().events.size(), events.size());
  const Table table = reader_->CopyTable();
  const Buffer& buffer = table.buffers.at(0);
  EXPECT_EQ(table.shards[buffer.shard()].events, buffer.position() + 1);
  EXPECT_EQ(table.shards[buffer.shard()].last_event, events.back().time);
}

TEST_F(Ledger, ChipsPoolsKernelsAndTheNoticeCanChange) {
  const PoolId pool = StartWithPool();
  writer_->SetChip({.number = 4});
  writer_->SetChip({.number = 4, .unique_id = 9});
  writer_->SetChip({.number = 4});
  EXPECT_EQ(reader_->ReadChips().at(0).unique_id, 9U);
  writer_->ResizePool(pool, 64, 512);
  EXPECT_EQ(reader_->ReadPool(pool)->shape.capacity_per_bank, 512U);
  const KernelId kernel = writer_->LoadKernel({"reader", 100});
  EXPECT_EQ(writer_->LoadKernel({"reader", 100}), kernel);
  EXPECT_EQ(reader_->ReadKernel(kernel)->loaded, 2U);
  for (int i = 0; i < 3; ++i) writer_->UnloadKernel(kernel);
  EXPECT_TRUE(reader_->ReadLoadedKernels().empty());
  for (const char* line : {"one", "two", "one"}) writer_->AddNotice(0, line);
  EXPECT_EQ(reader_->ReadStatus().notice, "one\ntwo");
}

TEST_F(Ledger, LongStringsAndDeepStacksAreCut) {
  Start();
  EXPECT_EQ(reader_->ReadString(writer_->Intern(std::string(9000, 'x'))).size(), Writer::kMaxTextBytes);
  std::vector<Frame> frames(1000);
  frames[0].position = 42;
  const FactsId id = writer_->InternStack(frames);
  EXPECT_EQ(writer_->InternStack(frames), id);
  const std::vector<Node> chain = ChainOf(*reader_, id);
  EXPECT_EQ(chain.size(), Writer::kMaxFrames);
  EXPECT_EQ(chain.at(0).position, 42U);
}

TEST_F(Ledger, FailuresAreFoldedAndBounded) {
  const PoolId pool = StartWithPool();
  writer_->Allocate(pool, 64, 8, 0, 0);
  const auto fail = [&](uint64_t bytes) {
    writer_->RecordFailure({.pool = pool, .requested_bytes = bytes}, "op", "text");
  };
  for (uint64_t bytes = 1; bytes <= 40; ++bytes) fail(bytes);
  for (int i = 0; i < 1000; ++i) fail(20);
  const std::vector<Failure> failures = reader_->ReadFailures();
  ASSERT_EQ(failures.size(), 32U);
  EXPECT_EQ(failures.front().id, 9U);
  EXPECT_EQ(failures.back().id, 20U);
  EXPECT_EQ(failures.back().count, 1001U);
  EXPECT_FALSE(failures.back().went_on);
  EXPECT_EQ(reader_->ReadFailures(failures[30].time).size(), 1U);
  EXPECT_EQ(reader_->ReadStatus().losses.failures, 8U);
  EXPECT_EQ(reader_->CountFailures(), 1040U);
  for (uint64_t bytes = 101; bytes <= 150; ++bytes) fail(bytes);
  EXPECT_EQ(reader_->CountFailures(), 1090U);
  EXPECT_EQ(reader_->ReadStatus().losses.failures, 1090U - 32);
  EXPECT_LE(FileSize(), 8 << 20);
}

TEST_F(Ledger, LargeFailuresPushOutOlderOnesRatherThanFillTheFolder) {
  const PoolId pool = StartWithPool();
  for (uint64_t i = 0; i < 50'000; ++i) writer_->Allocate(pool, i, 8, 0, 0);
  for (uint64_t bytes = 1; bytes <= 30; ++bytes)
    writer_->RecordFailure({.pool = pool, .requested_bytes = bytes}, "", "");
  const std::vector<Failure> failures = reader_->ReadFailures();
  EXPECT_EQ(failures.back().id, 30U);
  EXPECT_EQ(failures.back().buffers.value().size(), 50'000U);
  EXPECT_EQ(failures.size() + reader_->ReadStatus().losses.failures, 30U);
  EXPECT_LE(FileSize(), 32 << 20);
}

TEST_F(Ledger, AMissingFolderIsNamedAndErrnoIsKept) {
  std::string error;
  errno = EDOM;
  const bool made = Writer::Create({folder_.path() + "/none"}, &error) != nullptr;
  EXPECT_EQ(errno, EDOM);
  EXPECT_FALSE(made);
  EXPECT_EQ(error, "cannot make a ledger in " + folder_.path() + "/none: No such file or directory");
}

}  // namespace
}  // namespace ttmem::ledger
