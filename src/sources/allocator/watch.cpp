#include "sources/allocator/watch.h"

#include <pthread.h>

#include <utility>

#include "sources/driver/sampler.h"

namespace ttmem::allocator {
namespace {

// A process may cost this much CPU at once, and one part in so many of the time in the long run.
constexpr Nanos kBurst = 500 * kMillisecond;
constexpr Nanos kShare = 50;
// A look that has taken this long waits for the job, not for a core.
constexpr Nanos kLongestLook = 5 * kSecond;

}  // namespace

struct Watch::Shared {
  void Run(const Look& look) {
    pthread_setname_np(pthread_self(), "ttmem-read");
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [&] { return wanted > done || stopped; });
      if (stopped) return;
      const bool insists = std::exchange(insist, false);
      const uint64_t answers = wanted;
      began = Now();
      lock.unlock();
      const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
      Reading fresh = look(insists);
      const Nanos cost = ReadClock(CLOCK_THREAD_CPUTIME_ID) - start;
      lock.lock();
      paid_until = std::max(paid_until, Now()) + cost * kShare;
      failures += fresh.problem == Problem::kBusy || fresh.problem == Problem::kNotUnderstood;
      reading = std::move(fresh);
      done = answers;
      began.reset();
      late = false;
      lock.unlock();
      answered.notify_all();
      lock.lock();
    }
  }

  std::mutex mutex;
  std::condition_variable changed, answered;
  uint64_t wanted = 0, done = 0, failures = 0;
  bool insist = false, late = false, stopped = false;
  Nanos asked = Now(), paid_until = 0;
  std::optional<Nanos> began;
  Reading reading;
};

Watch::Watch(Look look) : shared_(std::make_shared<Shared>()) {
  StartDetached([shared = shared_, look = std::move(look)] { shared->Run(look); });
}

Watch::~Watch() {
  const std::lock_guard lock(shared_->mutex);
  shared_->stopped = true;
  shared_->changed.notify_all();
}

void Watch::Ask(bool insist) {
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->asked = Now();
    if (shared_->paid_until - shared_->asked > kBurst * kShare) return;
    ++shared_->wanted;
    shared_->insist = shared_->insist || insist;
  }
  shared_->changed.notify_all();
}

Reading Watch::Await(Nanos deadline, bool insist) {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  const auto answered = [&, wanted = shared.wanted] { return shared.done >= wanted; };
  if (shared.began) deadline = std::min(deadline, *shared.began + kLongestLook);
  if (insist || !shared.late)
    shared.answered.wait_for(lock, std::chrono::nanoseconds(deadline - Now()), answered);
  Reading reading = shared.reading;
  if (answered()) return reading;
  shared.late = true;
  reading.problem = Problem::kBlocked;
  return reading;
}

Nanos Watch::idle() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->wanted > shared_->done ? 0 : Now() - shared_->asked;
}

uint64_t Watch::TakeFailures() {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->failures, 0);
}

}  // namespace ttmem::allocator
