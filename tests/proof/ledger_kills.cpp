// ledger_kills FOLDER SEED SIGNALS: stops and kills a busy writer at random moments, and checks what a reader
// then sees.
//
// Each thread's steps follow from a seed. The threads count the steps that they have begun and ended in
// memory that they share with us, and from those counts alone we work out what must be live.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <map>
#include <random>
#include <thread>

#include "ledger/fixture.h"
#include "require.h"

namespace ttmem::ledger {
namespace {

constexpr uint32_t kThreads = 4;
constexpr uint32_t kPlaces = 2048;  // For each thread: enough to make the tables and the file grow.
// Thread N also has pool N + 1 to itself, whose peak is predictable.
constexpr PoolId kCommonPool = kThreads + 1;
constexpr FactsId kStacks = 16;  // The first ids, and 0.
constexpr uint32_t kLabels = 5000;

struct Progress {
  struct alignas(64) Counts {
    std::atomic<uint64_t> begun;
    std::atomic<uint64_t> ended;
  };
  std::array<Counts, kThreads> threads;
  std::atomic<bool> ready;
};

struct Content {
  uint64_t bytes = 0;  // 0 if nothing is live there.
  uint32_t label = 0;
  bool operator==(const Content&) const = default;
};
using Places = std::array<Content, kPlaces>;

// One thread's life. Without a writer it only keeps the record.
struct Script {
  Script(uint32_t seed, uint32_t number) : random(seed * kThreads + number + 1), thread(number) {}

  void Step(Writer* writer) {
    ++steps;
    const uint32_t place = random() % (random() % 2 != 0 ? kPlaces : 4);
    const bool own = place % 2 == 0;
    const PoolId pool = own ? thread + 1 : kCommonPool;
    const uint64_t address = (thread * kPlaces + place) * 64;
    Content& content = places[place];
    if (content.bytes == 0) {
      content = {1 + random() % 100'000};
      used += own ? content.bytes : 0;
      peak = std::max(peak, used);
      if (writer != nullptr)
        writer->Allocate(pool, address, content.bytes, 2 * content.bytes, content.bytes % kStacks);
    } else if (random() % 4 == 0) {
      content.label = 1 + random() % kLabels;
      if (writer != nullptr) writer->Describe(pool, address, NodeKind::kLabel, std::to_string(content.label));
    } else {
      used -= own ? content.bytes : 0;
      content = {};
      if (writer != nullptr) writer->Free(pool, address);
    }
    if (writer != nullptr && steps % 8192 == 512) writer->RecordFailure({.pool = pool}, "op", "text");
  }

  std::minstd_rand random;
  uint32_t thread;
  uint64_t steps = 0;
  Places places;
  uint64_t used = 0;
  uint64_t peak = 0;
};

[[noreturn]] void Work(const std::string& folder, uint32_t seed, Progress& progress) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto writer = Writer::Create({folder, "", 64});  // A short ring, so that blocks change hands.
  REQUIRE(writer);
  for (FactsId stack = 1; stack < kStacks; ++stack)
    REQUIRE(writer->InternStack(std::array{Frame{.position = stack}}) == stack);
  // The opaque pools, the common one among them, spread over all shards. Each other keeps to one.
  for (PoolId pool = 1; pool <= kCommonPool; ++pool)
    REQUIRE(writer->OpenPool({.opaque = pool % 2 == kCommonPool % 2}) == pool);
  const auto run = [&](uint32_t thread) {
    for (Script script(seed, thread);;) {
      ++progress.threads[thread].begun;
      script.Step(writer.get());
      ++progress.threads[thread].ended;
    }
  };
  for (uint32_t thread = 0; thread < kThreads; ++thread) std::thread(run, thread).detach();
  progress.ready = true;
  for (;;) pause();
}

struct Score {
  int signals = 0;
  int kills = 0;
  int inside_an_event = 0;  // The ring had an event that the pool's total had not.
};

class Checker {
 public:
  Checker(const std::string& path, uint32_t seed) : reader_(Reader::Open(path)) {
    for (uint32_t thread = 0; thread < kThreads; ++thread) scripts_.emplace_back(seed, thread);
  }

  void Check(const Progress& progress, bool alive, Score& score) {
    REQUIRE(reader_.Alive() == alive);
    Batch batch;
    reader_.Drain(batch);
    const Table table = reader_.Resync();
    REQUIRE(table.consistent && table.skipped == batch.lost);

    std::vector<Places> seen(kThreads);
    Totals totals{};
    for (const Buffer& buffer : table.buffers) {
      const uint64_t thread = buffer.address / 64 / kPlaces;
      const uint64_t place = buffer.address / 64 % kPlaces;
      REQUIRE(thread < kThreads && buffer.pool == (place % 2 == 0 ? thread + 1 : kCommonPool));
      const Node label =
          buffer.facts < kStacks ? Node{buffer.facts} : reader_.ReadNodes(buffer.facts, 1).at(0);
      REQUIRE(buffer.requested_bytes == 2 * buffer.bytes_per_bank &&
              label.under == buffer.bytes_per_bank % kStacks);
      REQUIRE(seen[thread][place].bytes == 0);
      seen[thread][place] = {buffer.bytes_per_bank, static_cast<uint32_t>(std::stoul("0" + label.text))};
      totals[buffer.pool] += buffer.bytes_per_bank;
    }

    for (uint32_t thread = 0; thread < kThreads; ++thread) {
      while (scripts_[thread].steps < progress.threads[thread].ended) scripts_[thread].Step(nullptr);
      Script expected = scripts_[thread];  // The step under way has happened wholly, or not at all.
      if (expected.places != seen[thread] && expected.steps < progress.threads[thread].begun)
        expected.Step(nullptr);
      REQUIRE(expected.places == seen[thread]);
      REQUIRE(std::max(reader_.ReadPool(thread + 1).value().peak_per_bank, totals[thread + 1]) ==
              expected.peak);
    }

    for (const Event& event : batch.events) {
      if (event.kind == EventKind::kAllocate) folded_.at(event.id) += event.bytes;
      if (event.kind == EventKind::kFree) folded_.at(event.id) -= event.bytes;
    }
    REQUIRE(batch.lost != 0 || folded_ == totals);
    folded_ = totals;
    CheckFailures();
    REQUIRE(reader_.damage().empty() && reader_.ReadStatus().losses == Losses{});

    const std::vector<Pool> pools = reader_.ReadPools();
    score.inside_an_event += std::any_of(
        pools.begin(), pools.end(), [&](const Pool& pool) { return pool.used_per_bank != totals[pool.id]; });
    score.kills += !alive;
    ++score.signals;
  }

 private:
  using Totals = std::array<uint64_t, kCommonPool + 1>;

  void CheckFailures() {
    uint64_t recorded = 0;
    for (const Failure& failure : reader_.ReadFailures()) {
      uint64_t copied = 0;
      for (const Buffer& buffer : failure.buffers.value()) copied += buffer.bytes_per_bank;
      REQUIRE(copied == failure.used_per_bank && failure.text == "text");
      recorded += failure.count;
    }
    uint64_t ended = 0;
    for (const Script& script : scripts_) ended += (script.steps + 8192 - 512) / 8192;
    REQUIRE(recorded >= ended && recorded <= ended + kThreads);
  }

  Reader reader_;
  std::vector<Script> scripts_;
  Totals folded_{};
};

// Stops one writer up to twice, then kills it.
void Round(const std::string& parent_folder, std::mt19937& random, Score& score) {
  const ScratchFolder folder(parent_folder);
  void* const shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(shared != MAP_FAILED);
  Progress& progress = *new (shared) Progress{};
  const uint32_t seed = random() % 1'000'000;
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) Work(folder.path(), seed, progress);
  while (!progress.ready) {
    REQUIRE(waitpid(child, nullptr, WNOHANG) == 0);
    usleep(50);
  }
  Checker checker(folder.Files().at(0), seed);
  for (int stops = static_cast<int>(random() % 3); stops >= 0; --stops) {
    kill(child, SIGCONT);
    usleep(random() % 2000);
    kill(child, stops > 0 ? SIGSTOP : SIGKILL);
    int status = 0;
    REQUIRE(waitpid(child, &status, WUNTRACED) == child);
    REQUIRE(stops > 0 ? WIFSTOPPED(status) : WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    checker.Check(progress, stops > 0, score);
  }
  munmap(shared, sizeof(Progress));
}

}  // namespace
}  // namespace ttmem::ledger

int main(int argc, char** argv) {
  REQUIRE(argc == 4);
  std::mt19937 random(std::stoul(argv[2]));
  ttmem::ledger::Score score;
  while (score.signals < std::stoi(argv[3])) ttmem::ledger::Round(argv[1], random, score);
  std::printf("{\"signals\": %d, \"kills\": %d, \"inside_an_event\": %d}\n", score.signals, score.kills,
              score.inside_an_event);
}
