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

// Repeats a read on a thread of its own. A read of a chip in reset blocks and cannot be interrupted, so the
// thread is never joined: `read` must own all that it uses.
template <typename T>
class Sampler {
 public:
  template <typename Read>
  Sampler(Nanos interval, Read read) {
    StartDetached(
        [shared = shared_, interval, read = std::move(read)]() mutable { Run(*shared, interval, read); });
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    const std::lock_guard lock(shared_->mutex);
    shared_->stopped = true;
    shared_->changed.notify_all();
  }

  // The newest sample, if there is one that has not been taken.
  std::optional<T> Take() {
    const std::lock_guard lock(shared_->mutex);
    return std::exchange(shared_->sample, std::nullopt);
  }

  void AwaitFirst(Nanos deadline) {
    std::unique_lock lock(shared_->mutex);
    shared_->changed.wait_for(lock, std::chrono::nanoseconds(deadline - Now()),
                              [&] { return shared_->sampled; });
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<T> sample;
    bool sampled = false, stopped = false;
  };

  template <typename Read>
  static void Run(Shared& shared, Nanos interval, Read& read) {
    for (;;) {
      T sample = read();
      std::unique_lock lock(shared.mutex);
      shared.sample = std::move(sample);
      if (!std::exchange(shared.sampled, true)) shared.changed.notify_all();
      if (shared.changed.wait_for(lock, std::chrono::nanoseconds(interval), [&] { return shared.stopped; }))
        return;
    }
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace ttmem
