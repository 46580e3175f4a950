// The thread that a server answers on, and its worker. This interface keeps Asio, which is slow to compile,
// in few files.
#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"

namespace boost::asio {
class io_context;
}

namespace ttmem {

class Worker;

class EventLoop {
 public:
  // From here on SIGTERM, SIGINT and SIGHUP end Run() instead of the process, and SIGPIPE is ignored.
  EventLoop();
  ~EventLoop();

  // Returns at one of those signals. An exception that leaves a task is logged, and the loop goes on.
  void Run();
  // Calls `task` whenever `fd` is readable, for as long as the loop lives.
  void WhenReadable(int fd, std::function<void()> task);
  boost::asio::io_context& context();

  // For work that would keep the loop from answering.
  Worker& worker();
  // Any thread may have the loop run a task.
  void Post(std::function<void()> task);
  // After Run(): waits for the worker, and runs what it has posted.
  void Finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Runs a task again and again, each time after the delay that it returned. The first run is at once.
class Repeater {
 public:
  Repeater(EventLoop& loop, std::function<Nanos()> task);
  ~Repeater();

  // These run the task out of turn, in place of the run that was due next: within the call, or just after it.
  void RunNow();
  void RunSoon();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ttmem
