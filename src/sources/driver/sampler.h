#pragma once

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "base/clock.h"

namespace ttmem {

// The thread never takes a signal, so it cannot swallow one that the command waits for.
template <typename Work>
void StartDetached(Work work) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(std::move(work)).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// How long a snapshot waits for the readings that it has asked for. Later ones go into the next.
constexpr Nanos kReadingPatience = 20 * kMillisecond;

// Makes a read on a thread of its own, at once and then whenever it is asked. A read of a chip in reset
// blocks and cannot be interrupted, so the thread is never joined: `read` must own all that it uses.
template <typename T>
class Sampler {
 public:
  template <typename Read>
  explicit Sampler(Read read) {
    StartDetached([shared = shared_, read = std::move(read)]() mutable { Run(*shared, read); });
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    const std::lock_guard lock(shared_->mutex);
    shared_->stopped = true;
    shared_->changed.notify_all();
  }

  // Starts a read, unless the last is still under way.
  void Ask() {
    {
      const std::lock_guard lock(shared_->mutex);
      overdue_ = std::exchange(shared_->reading, true);
    }
    shared_->changed.notify_all();
  }

  // Until the read ends. One that has outlasted an Ask() is not waited for again.
  void Await(Nanos deadline) {
    std::unique_lock lock(shared_->mutex);
    shared_->changed.wait_for(lock, std::chrono::nanoseconds(deadline - Now()),
                              [&] { return overdue_ || !shared_->reading; });
  }

  // The newest sample, if there is one that has not been taken.
  std::optional<T> Take() {
    const std::lock_guard lock(shared_->mutex);
    return std::exchange(shared_->sample, std::nullopt);
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<T> sample;
    bool reading = true, stopped = false;
  };

  template <typename Read>
  static void Run(Shared& shared, Read& read) {
    for (;;) {
      T sample = read();
      std::unique_lock lock(shared.mutex);
      shared.sample = std::move(sample);
      shared.reading = false;
      lock.unlock();
      shared.changed.notify_all();
      lock.lock();
      shared.changed.wait(lock, [&] { return shared.reading || shared.stopped; });
      if (shared.stopped) return;
    }
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  bool overdue_ = false;
};

}  // namespace ttmem
