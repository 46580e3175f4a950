// ledger_hazards SCENE: a job that treats its ledger roughly, and checks what a reader then sees. The ledger
// is in TTMEM_DIR.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <thread>

#include "ledger/fixture.h"
#include "require.h"

namespace ttmem::ledger {
namespace {

constexpr uint64_t kMany = 300'000;  // Buffers, whose table takes over 16 MiB.

Writer& Start() {
  Writer* const writer = Writer::Current();
  REQUIRE(writer != nullptr && writer->OpenPool({}) == 1);
  return *writer;
}

void Fill(Writer& writer) {
  errno = EDOM;
  for (uint64_t i = 0; i < kMany; ++i) writer.Allocate(1, i * 64, 1, 0, 0);
  REQUIRE(errno == EDOM);
}

void Reap(pid_t child) {
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// Every buffer is either in the table or counted as lost, and what is left of the ledger still works.
void FillBeyondItsRoom(Writer& writer, Reader& reader) {
  Fill(writer);
  const uint64_t lost = reader.ReadStatus().losses.buffers;
  REQUIRE(lost > 0 && lost < kMany && reader.CopyTable().buffers.size() + lost == kMany);
  writer.RecordFailure({.pool = 1}, "op", "text");
  REQUIRE(!reader.ReadFailures().at(0).buffers);
  for (uint64_t i = 0; i < kMany; ++i) writer.Free(1, i * 64);
  writer.Allocate(1, 0, 7, 0, 0);
  REQUIRE(reader.ReadPool(1)->used_per_bank == 7 && reader.damage().empty());
}

// Children are forked while other threads make the ledger, grow it and hold its locks.
void ForkUnderLoad() {
  std::array<std::jthread, 3> threads;
  for (uint64_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::jthread([t](const std::stop_token& stop) {
      Writer& writer = *Writer::Current();
      const PoolId pool = writer.OpenPool({});
      for (uint64_t i = 0; !stop.stop_requested(); ++i) {
        writer.Allocate(pool, t << 32 | i, 1, 0, 0);
        if (i >= 20'000) REQUIRE(writer.Free(pool, t << 32 | (i - 20'000)));
      }
    });
  }
  for (int round = 0; round < 30; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      REQUIRE(Writer::Existing() == nullptr);
      Writer& writer = Start();
      writer.Allocate(1, 64, 5, 0, 0);
      Reader reader = Reader::Open(writer.path());
      REQUIRE(reader.identity().pid == getpid() && reader.CopyTable().buffers.size() == 1);
      _exit(unlink(writer.path().c_str()));
    }
    Reap(child);
  }
  threads = {};
  Reader reader = Reader::Open(Writer::Current()->path());
  REQUIRE(reader.identity().pid == getpid() && reader.ReadStatus().losses == Losses{});
}

// No atfork handler runs.
void RawFork() {
  Start();
  const auto child = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (child == 0) _exit(Writer::Existing() != nullptr);
  Reap(child);
}

// Runs `then` in a child that has a ledger. It leaves a `cat` behind, which must not keep the ledger alive.
void ExpectEndBefore(void (*then)(void (*become_cat)())) {
  std::array<int, 2> to{};
  std::array<int, 2> from{};
  REQUIRE(pipe2(to.data(), O_CLOEXEC) == 0 && pipe2(from.data(), O_CLOEXEC) == 0);
  const pid_t child = fork();
  if (child == 0) {
    REQUIRE(dup2(to[0], 0) == 0 && dup2(from[1], 1) == 1 && close(to[1]) == 0);
    const std::string path = Start().path();
    REQUIRE(write(1, path.c_str(), path.size() + 1) > 0);
    then([] {
      for (char byte = 0; read(0, &byte, 1) == 1;) REQUIRE(write(1, &byte, 1) == 1);
    });
    _exit(0);
  }
  close(from[1]);
  std::array<char, 4096> path{};
  REQUIRE(read(from[0], path.data(), path.size()) > 0);
  REQUIRE(write(to[1], "x", 1) == 1);
  char echo = 0;
  REQUIRE(read(from[0], &echo, 1) == 1);
  const Reader reader = Reader::Open(path.data());
  while (reader.Alive()) usleep(1000);  // The test's time limit ends this if the lock was passed on.
  close(to[1]);
  Reap(child);
}

void Exec() {
  ExpectEndBefore([](void (*)()) { execlp("cat", "cat", nullptr); });
}

void SurvivingChild() {
  ExpectEndBefore([](void (*become_cat)()) {
    if (fork() == 0) become_cat();
  });
}

void CloseEveryDescriptor() {
  Writer& writer = Start();
  const int errors = fcntl(STDERR_FILENO, F_DUPFD, 1000);
  for (int fd = 0; fd < 1000; ++fd) close(fd);
  REQUIRE(chdir("/") == 0);
  Fill(writer);
  const bool left_none_open = fcntl(0, F_GETFD) < 0;
  dup2(errors, STDERR_FILENO);
  Reader reader = Reader::Open(writer.path());
  REQUIRE(left_none_open && reader.Alive() && reader.CopyTable().buffers.size() == kMany);
}

void Overflow() {
  Writer& writer = Start();
  Reader reader = Reader::Open(writer.path());
  FillBeyondItsRoom(writer, reader);
}

void Deleted() {
  Writer& writer = Start();
  Reader reader = Reader::Open(writer.path());
  REQUIRE(unlink(writer.path().c_str()) == 0);
  FillBeyondItsRoom(writer, reader);
  REQUIRE(reader.Alive());
}

void FileSizeLimit() {
  const rlimit limit{8 << 20, 8 << 20};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  Overflow();
}

void NoLedger() {
  errno = EDOM;
  for (int i = 0; i < 3; ++i) REQUIRE(Writer::Current() == nullptr && errno == EDOM);
}

void NoLedgerAndABrokenPipe() {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
  std::signal(SIGPIPE, SIG_DFL);
  NoLedger();
}

// With TTMEM_RUN_ID=sample, this makes the latest sample in src/ledger/testdata.
void Story() {
  REQUIRE(Writer::Current() != nullptr);
  WriteStory(*Writer::Current());
}

}  // namespace
}  // namespace ttmem::ledger

int main(int argc, char** argv) {
  using namespace ttmem::ledger;
  const std::map<std::string_view, void (*)()> scenes = {{"fork-under-load", ForkUnderLoad},
                                                         {"raw-fork", RawFork},
                                                         {"exec", Exec},
                                                         {"surviving-child", SurvivingChild},
                                                         {"close-every-descriptor", CloseEveryDescriptor},
                                                         {"overflow", Overflow},
                                                         {"deleted", Deleted},
                                                         {"file-size-limit", FileSizeLimit},
                                                         {"no-ledger", NoLedger},
                                                         {"broken-pipe", NoLedgerAndABrokenPipe},
                                                         {"story", Story}};
  REQUIRE(argc == 2 && scenes.contains(argv[1]));
  scenes.at(argv[1])();
}
