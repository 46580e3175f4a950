#include "base/subprocess.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"

namespace ttmem {
namespace {

std::string OutputOf(const std::vector<std::string>& command, SpawnOptions options = {}) {
  int ends[2];
  if (pipe(ends) != 0) throw SystemError("pipe");
  Fd reader(ends[0]), writer(ends[1]);
  options.output = writer.get();
  const pid_t child = Spawn(command, options);
  writer.Reset();
  const std::string text = ReadAll(reader.get(), SIZE_MAX).value_or("unreadable");
  waitpid(child, nullptr, 0);
  return text;
}

TEST(Spawn, InputOfAnySizeArrivesAndNeedNotBeRead) {
  const std::string input(1 << 20, 'x');
  EXPECT_EQ(OutputOf({"cat"}, {.input = input}), input);
  EXPECT_EQ(OutputOf({"echo", "$a; b"}, {.input = input}), "$a; b\n");
}

TEST(Spawn, AVariableReplacesOnlyItsNamesake) {
  setenv("SPAWN_TEST", "old", 1);
  setenv("SPAWN_TEST_TOO", "kept", 1);
  EXPECT_EQ(OutputOf({"printenv", "SPAWN_TEST", "SPAWN_TEST_TOO"}, {.variables = {"SPAWN_TEST=new"}}),
            "new\nkept\n");
}

TEST(Spawn, DescriptorsAreNotInherited) {
  EXPECT_EQ(OutputOf({"ls", "/proc/self/fd"}), "0\n1\n2\n3\n");  // 3 is the folder that ls reads.
}

TEST(Spawn, TheChildLeadsASessionAndHeedsSignalsThatWeBlockAndIgnore) {
  sigset_t blocked, before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto handler = std::signal(SIGUSR1, SIG_IGN);
  const pid_t child = Spawn({"sleep", "30"});
  (void)std::signal(SIGUSR1, handler);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  EXPECT_EQ(getsid(child), child);
  kill(child, SIGUSR1);
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WTERMSIG(status), SIGUSR1);
}

TEST(Spawn, AMissingProgramIsNamed) {
  try {
    Spawn({"/no/such/program"});
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "cannot run /no/such/program: No such file or directory");
  }
}

TEST(AskPython, GivesTheLastLineOfAProgramThatSucceeds) {
  EXPECT_EQ(AskPython("python3", "print('noise'); print(6 * 7)"), "42");
  EXPECT_EQ(AskPython("python3", "print('' in sys.path)"), "False");
  EXPECT_EQ(AskPython("python3", "print(42); sys.exit(1)"), std::nullopt);
  EXPECT_EQ(AskPython("python3", "pass"), std::nullopt);
  EXPECT_EQ(AskPython("python3", "while True: print('x' * 65536)"), std::nullopt);
  EXPECT_EQ(AskPython("/no/such/python", "print(42)"), std::nullopt);
}

}  // namespace
}  // namespace ttmem
