// ledger_bench WHAT COUNT [THREADS]: prints one figure for bench/suites/event.py or threads.py.
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <thread>
#include <vector>

#include "ledger/writer.h"

namespace ttmem::ledger {
namespace {

constexpr uint64_t kLive = 10'000;
constexpr uint64_t kSites = 64;

// Keeps `live` buffers, and replaces them in a scattered order. Each step is one event.
class Churn {
 public:
  Churn(Writer& writer, PoolId pool, uint64_t live, uint64_t base = 0)
      : writer_(writer), pool_(pool), live_(live), base_(base) {
    for (place_ = 0; place_ < live; ++place_) Allocate();
    place_ = 0;
  }

  void Free() {
    place_ += stride_;
    if (place_ >= live_) place_ -= live_;
    writer_.Free(pool_, Address());
  }
  void Allocate() { writer_.Allocate(pool_, Address(), 2048, 24000, 1 + place_ % kSites); }
  void Label() {
    writer_.Describe(pool_, Address(), NodeKind::kLabel, place_ % 2 != 0 ? "weights" : "activations");
  }

 private:
  uint64_t Address() const { return base_ + place_ * 2048; }

  Writer& writer_;
  const PoolId pool_;
  const uint64_t live_;
  const uint64_t base_;
  const uint64_t stride_ = 7919 % live_;
  uint64_t place_ = 0;
};

double PerEvent(Nanos start, uint64_t events) {
  return static_cast<double>(Now() - start) / static_cast<double>(events);
}

double MeanNanos(Writer& writer, uint64_t events, uint64_t live, bool opaque = false) {
  Churn churn(writer, writer.OpenPool({.opaque = opaque}), live);
  const Nanos start = Now();
  for (uint64_t i = 0; i < events / 2; ++i) {
    churn.Free();
    churn.Allocate();
  }
  return PerEvent(start, events);
}

// Includes one reading of the clock.
double TailNanos(Writer& writer, uint64_t events) {
  Churn churn(writer, writer.OpenPool({}), kLive);
  std::vector<Nanos> times(events);
  for (uint64_t i = 0; i < events; ++i) {
    const Nanos start = Now();
    i % 2 == 0 ? churn.Free() : churn.Allocate();
    times[i] = Now() - start;
  }
  const auto tail = times.begin() + static_cast<ptrdiff_t>(events - 1 - events / 1000);
  std::nth_element(times.begin(), tail, times.end());
  return static_cast<double>(*tail);
}

double Mebibytes(Writer& writer, uint64_t events) {
  MeanNanos(writer, events, kLive);
  struct stat status{};
  stat(writer.path().c_str(), &status);
  return static_cast<double>(status.st_size) / (1 << 20);
}

// The prototype allocation server's way: one frame for each event, to a process that reads them one by one.
double SocketNanos(uint64_t events) {
  std::array<int, 2> ends{};
  std::array<char, 112> frame{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) std::abort();
  const pid_t server = fork();
  if (server == 0) {
    close(ends[0]);
    while (recv(ends[1], frame.data(), frame.size(), MSG_WAITALL) > 0) continue;
    _exit(0);
  }
  const Nanos start = Now();
  for (uint64_t i = 0; i < events; ++i) {
    if (send(ends[0], frame.data(), frame.size(), 0) < 0) std::abort();
  }
  const double nanos = PerEvent(start, events);
  close(ends[0]);
  waitpid(server, nullptr, 0);
  return nanos;
}

// Threads allocate, label and free in one pool of the client API, whose total they all update.
double MillionsPerSecond(Writer& writer, uint64_t events, uint64_t thread_count) {
  const PoolId pool = writer.OpenPool({.opaque = true});
  std::latch ready(static_cast<ptrdiff_t>(thread_count));
  std::vector<Nanos> starts(thread_count);
  std::vector<std::jthread> threads(thread_count);
  for (uint64_t t = 0; t < thread_count; ++t) {
    threads[t] = std::jthread([&, t] {
      Churn churn(writer, pool, kLive / thread_count, t << 32);
      ready.arrive_and_wait();
      starts[t] = Now();
      for (uint64_t i = 0; i < events / 3 / thread_count; ++i) {
        churn.Free();
        churn.Allocate();
        churn.Label();
      }
    });
  }
  threads.clear();
  return 1000 / PerEvent(*std::min_element(starts.begin(), starts.end()), events);
}

std::optional<double> Measure(Writer& writer, std::string_view what, uint64_t events, uint64_t threads) {
  for (uint64_t line = 1; line <= kSites; ++line) writer.InternStack(std::array{Frame{.position = line}});
  if (what == "one-address") return MeanNanos(writer, events, 1);
  if (what == "scattered") return MeanNanos(writer, events, kLive);
  if (what == "opaque") return MeanNanos(writer, events, kLive, true);
  if (what == "tail") return TailNanos(writer, events);
  if (what == "size") return Mebibytes(writer, events);
  if (what == "socket") return SocketNanos(events);
  if (what == "threads") return MillionsPerSecond(writer, events, threads);
  return std::nullopt;
}

}  // namespace
}  // namespace ttmem::ledger

int main(int argc, char** argv) {
  ttmem::ledger::Writer* const writer = argc >= 3 ? ttmem::ledger::Writer::Current() : nullptr;
  if (writer == nullptr) return 2;
  const auto figure =
      ttmem::ledger::Measure(*writer, argv[1], std::stoull(argv[2]), argc > 3 ? std::stoull(argv[3]) : 1);
  unlink(writer->path().c_str());
  if (!figure) return 2;
  std::printf("%f\n", *figure);
}
