#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>

namespace ttmem {

// Runs tasks one after another on a thread of its own, which starts with the first. Any thread may add one.
class Worker {
 public:
  Worker() = default;
  ~Worker();  // Waits for all tasks.

  void Add(std::function<void()> task);  // It must not throw.
  void Drain();                          // Waits for those that were added before.

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

// Has `worker` run a task; if there is none, runs it now.
template <typename Task>
auto Submit(Worker* worker, Task task) {
  const auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
  auto result = packaged->get_future();
  if (worker != nullptr) {
    worker->Add([packaged] { (*packaged)(); });
  } else {
    (*packaged)();
  }
  return result;
}

template <typename T>
bool IsReady(const std::future<T>& result) {
  return result.valid() && result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace ttmem
