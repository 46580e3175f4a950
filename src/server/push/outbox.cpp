#include "server/push/outbox.h"

#include <algorithm>
#include <random>
#include <utility>

#include "server/log.h"

namespace ttmem {
namespace {

constexpr Nanos kFirstBackoff = kSecond, kLongestBackoff = 30 * kSecond;
constexpr Nanos kRetryFor = 300 * kSecond;
constexpr Nanos kLastChance = 2 * kSecond;

// So that a fleet does not come back at its collector all at once.
Nanos WithJitter(Nanos pause) {
  std::random_device random;
  return std::uniform_int_distribution<Nanos>(pause / 2, pause + pause / 2)(random);
}

}  // namespace

Outbox::Outbox(Options options, Deliver deliver)
    : options_(std::move(options)), deliver_(std::move(deliver)), worker_([this] { Work(); }) {}

void Outbox::Close() {
  const std::scoped_lock lock(mutex_);
  if (!closed_) closed_ = Now();
  changed_.notify_all();
}

Outbox::~Outbox() {
  Close();
  {
    std::unique_lock lock(mutex_);
    const std::chrono::nanoseconds left(closed_.value_or(0) + kLastChance - Now());
    changed_.wait_for(lock, left, [this] { return finished_; });
  }
  cancel_ = true;
  worker_.join();
  if (queue_.empty()) return;
  Log(Level::kWarning, "stopping with messages undelivered",
      {{"to", options_.name}, {"count", std::to_string(queue_.size())}});
}

void Outbox::Send(std::string body) {
  const std::scoped_lock lock(mutex_);
  if (queue_.size() >= options_.capacity) {
    queue_.pop_front();
    ++dropped_;
    if (!std::exchange(overflowing_, true)) {
      Log(Level::kWarning, "the queue is full; dropping the oldest messages", {{"to", options_.name}});
    }
  }
  queue_.push_back(std::move(body));
  changed_.notify_all();
}

void Outbox::Report(Counters& counters) const {
  counters[options_.delivered] += delivered_;
  counters[options_.attempt_failed] += attempts_failed_;
  counters[options_.dropped] += dropped_;
}

void Outbox::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closed_ || !queue_.empty(); });
    if (queue_.empty() || cancel_) break;
    const std::string body = std::move(queue_.front());
    queue_.pop_front();
    if (queue_.empty()) overflowing_ = false;
    lock.unlock();
    ++(DeliverWithRetries(body) ? delivered_ : dropped_);
    lock.lock();
  }
  finished_ = true;
  changed_.notify_all();
}

bool Outbox::DeliverWithRetries(const std::string& body) {
  const Nanos give_up = Now() + kRetryFor;
  for (Nanos backoff = kFirstBackoff;; backoff = std::min(2 * backoff, kLongestBackoff)) {
    Delivery delivery;
    try {
      delivery = deliver_({body, options_.timeout, cancel_});
    } catch (const std::exception& error) {
      delivery.problem = error.what();
    }
    if (delivery.problem.empty()) return true;

    const bool retry = delivery.retryable && Now() < give_up && !cancel_;
    Log(Level::kWarning, "cannot deliver",
        {{"to", options_.name}, {"error", delivery.problem}, {"next", retry ? "retry" : "drop"}});
    ++attempts_failed_;
    if (!retry) return false;
    const std::chrono::nanoseconds pause(std::max(WithJitter(backoff), delivery.retry_after));
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, pause, [this] { return closed_.has_value(); })) return false;
  }
}

}  // namespace ttmem
