// tests/e2e/test_verdicts.py has the cases that need a runtime or another user.
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>

#include "base/fd.h"
#include "base/files.h"
#include "family/reasons.h"
#include "family/run_list.h"

namespace ttmem::family {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::StartsWith;

// A child that says one thing, and then waits to be ended.
class Forked {
 public:
  explicit Forked(const std::function<std::string()>& work) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
    pid_ = fork();
    if (pid_ == 0) {
      close(ends[0]);
      WriteAll(ends[1], ">" + work());
      char byte = 0;
      _exit(read(ends[1], &byte, 1) == 0 ? 0 : 1);
    }
    close(ends[1]);
    socket_.Reset(ends[0]);
    said_.resize(1024);
    said_.resize(read(socket_.get(), said_.data(), said_.size()));
  }
  ~Forked() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }
  std::string said() const { return said_.substr(1); }

 private:
  pid_t pid_;
  Fd socket_;
  std::string said_;
};

std::string Enter() { return Membership().Enter(); }

TEST(RunList, TellsEnteredFromNamed) {
  std::string list;
  AddRun(list, "ab", Tie::kEntered);
  AddRun(list, "abc", Tie::kNamed);
  EXPECT_EQ(TieTo("ab", list), Tie::kEntered);
  EXPECT_EQ(TieTo("abc", list), Tie::kNamed);
  EXPECT_EQ(TieTo("b", list), Tie::kNone);
  EXPECT_EQ(TieTo("ab", "ab"), Tie::kNamed);  // As version 1 ledgers have it.
  EXPECT_EQ(TieTo("ab", ""), Tie::kNone);
}

TEST(Roll, CountsThoseWhoEnterAndThoseWhoStillRun) {
  const auto roll = Roll::Create("outer", "/tmp");
  ASSERT_TRUE(roll);
  const Forked idle([] { return Membership().folder(); });
  EXPECT_EQ(idle.said(), "/tmp");
  EXPECT_EQ(TieTo("outer", Enter()), Tie::kNone);  // Its keeper is no member.
  {
    const Forked member(Enter);
    EXPECT_EQ(TieTo("outer", member.said()), Tie::kEntered);
    EXPECT_EQ(roll->Read().present, 1U);
  }
  EXPECT_EQ(roll->Read().entered, 1U);
  EXPECT_EQ(roll->Read().present, 0U);
}

TEST(Roll, NestedRollsAreBothEnteredAndTheNearestGivesTheFolder) {
  const auto outer = Roll::Create("outer", "/tmp");
  const Forked keeper([] {
    const auto inner = Roll::Create("inner", "/proc");
    return Forked([] { return Membership().folder() + " " + Enter(); }).said();
  });
  EXPECT_THAT(keeper.said(), StartsWith("/proc "));
  EXPECT_EQ(TieTo("inner", keeper.said()), Tie::kEntered);
  EXPECT_EQ(TieTo("outer", keeper.said()), Tie::kEntered);
}

TEST(Roll, AStrangerEntersOnlyByName) {
  const std::string id = "run-" + std::to_string(getpid());
  const Forked keeper([&] { return Roll::Create(id, "/tmp").release() != nullptr ? "kept" : ""; });
  const auto enter_with = [](const std::string& name) {
    return Forked([&] {
             setenv("TTMEM_RUN_ID", name.c_str(), 1);
             return Enter();
           })
        .said();
  };
  EXPECT_EQ(TieTo(id, enter_with(id)), Tie::kEntered);
  EXPECT_EQ(TieTo(id, enter_with("other")), Tie::kNone);
  EXPECT_EQ(TieTo("other", enter_with("other")), Tie::kNamed);
}

TEST(Descendants, AreThoseStartedSinceTheRestWereDisowned) {
  const Forked earlier([] { return ""; });
  Descendants descendants;
  descendants.DisownPresent();
  {
    const Forked parent([] { return std::to_string((new Forked([] { return ""; }))->pid()); });
    descendants.Look();
    EXPECT_THAT(descendants.Living(),
                testing::UnorderedElementsAre(Field(&Descendant::pid, parent.pid()),
                                              Field(&Descendant::pid, std::stoi(parent.said()))));
  }
  do {
    descendants.Look();
  } while (!descendants.Living().empty());
  EXPECT_TRUE(descendants.TakeDoubtful().empty());
}

TEST(Reasons, EachAbsenceIsCountedOnce) {
  EXPECT_THAT(AbsenceReasons({.entered = 3}, 3), ElementsAre());
  EXPECT_THAT(AbsenceReasons({.entered = 9, .switched_off = 1, .without_ledger = 2}, 3),
              ElementsAre(StartsWith("1 process used a device with the tracker switched off"),
                          StartsWith("2 processes could not make a ledger"),
                          StartsWith("3 processes left no ledger")));
}

TEST(Reasons, NameAFewPrograms) {
  EXPECT_THAT(SurvivorsReason({{1, "d"}, {2, "a"}, {3, "a"}, {4, "c"}, {5, "b"}, {6, "e"}}),
              HasSubstr("6 processes (a, b, c, ...) outlived"));
}

}  // namespace
}  // namespace ttmem::family
