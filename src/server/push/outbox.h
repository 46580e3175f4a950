// Delivers messages in order on a thread of its own, so that no receiver can hold up the daemon.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "model/counters.h"
#include "server/push/destination.h"

namespace ttmem {

class Outbox {
 public:
  struct Options {
    Counter delivered, attempt_failed, dropped;
    std::string name;  // For the log.
    size_t capacity = 256;
    Nanos timeout = 10 * kSecond;  // Of each attempt.
  };
  using Deliver = std::function<Delivery(const Attempt&)>;

  Outbox(Options options, Deliver deliver);
  // What is queued gets a last try, until shortly after Close().
  ~Outbox();
  // Closing all outboxes before destroying any lets them use that time together.
  void Close();

  // Never waits. If the queue is full, its oldest message is dropped.
  void Send(std::string body);
  void Report(Counters& counters) const;

 private:
  void Work();
  bool DeliverWithRetries(const std::string& body);

  const Options options_;
  const Deliver deliver_;
  std::atomic<uint64_t> delivered_ = 0, attempts_failed_ = 0, dropped_ = 0;
  std::atomic<bool> cancel_ = false;

  std::mutex mutex_;  // Guards the members below, and is never held during an attempt.
  std::condition_variable changed_;
  std::deque<std::string> queue_;
  std::optional<Nanos> closed_;
  bool overflowing_ = false, finished_ = false;

  std::thread worker_;
};

}  // namespace ttmem
