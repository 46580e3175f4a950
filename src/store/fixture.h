// What the tests of run files and of the history share.
#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "model/job.h"

namespace ttmem {

constexpr Nanos kHour = 3600 * kSecond, kNoon = 1'800'000'000 / 86400 * 24 * kHour + 12 * kHour;

inline Job MakeJob(const std::string& id, int32_t pid = 100, uint32_t uid = 1000, Nanos ended_unix = kNoon) {
  Job job = {.id = id,
             .identity = {.pid = pid,
                          .uid = uid,
                          .user = "ana",
                          .command = "python serve.py",
                          .program = "python serve.py"},
             .state = JobState::kExited,
             .started_unix = ended_unix - kSecond,
             .as_of = kSecond};
  job.chips.resize(1);
  job.footprints.resize(1);
  job.footprints[0].memory[Kind::kDram].peak_bytes = 4096;
  job.pools.push_back({.chips = {0}, .capacity_bytes_per_bank = 1 << 20});
  job.facts.push_back({{{{.file = "model.py", .line = 88, .function = "prefill"}}, "warm-up"}});
  return job;
}

// Its record is so large that a few of them are worth folding.
inline Job Bulky(const std::string& id) {
  Job job = MakeJob(id);
  job.run_id.assign(400'000, 'x');
  return job;
}

inline Job Failed(Job job) {
  job.failures.push_back(
      {.cause = FailureCause::kOutOfMemory, .pool = 0, .facts = 1, .time = kSecond, .count = 3});
  return job;
}

inline std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_ERROR(action, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, ErrorOf([&] { action; }))

// Runs `work` in a child, which calls its argument after each step, and kills it a random time after the
// first. Returns the number of steps that it finished.
inline size_t KillDuring(const std::function<void(const std::function<void()>&)>& work) {
  int ends[2];
  EXPECT_EQ(pipe(ends), 0);
  const Fd steps(ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    work([&] { WriteAll(ends[1], "."); });
    _exit(0);
  }
  close(ends[1]);
  const size_t first = ReadAll(steps.get(), 1)->size();
  usleep(std::random_device{}() % 8000);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return first + ReadAll(steps.get(), 1 << 20)->size();
}

class StoreTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    path_ = folder_ + "/a ?#%.db";
  }

  void TearDown() override {
    for (const auto& [name, content] : Files()) unlink((folder_ + "/" + name).c_str());
    rmdir(folder_.c_str());
  }

  std::map<std::string, std::string> Files() const {
    std::map<std::string, std::string> files;
    const auto names = ListFolder(folder_);
    for (const std::string& name : *names) files[name] = ReadFile(folder_ + "/" + name).value_or("");
    return files;
  }

  void Sql(const char* sql) const {
    sqlite3* database = nullptr;
    ASSERT_EQ(sqlite3_open(path_.c_str(), &database), SQLITE_OK);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sqlite3_errmsg(database);
    sqlite3_close(database);
  }

  std::string folder_ = testing::TempDir() + "ttmem-store-XXXXXX", path_;
};

}  // namespace ttmem
