// GET /api/v1/events: the status and what happens to jobs, as server-sent events.
#pragma once

#include <atomic>

#include "server/http/router.h"
#include "server/recording/recorder.h"

namespace ttmem {

class EventStream : public JobObserver {
 public:
  EventStream(Router& router, Host& host, EventLoop& loop);

  std::function<void()> on_subscribe;

  void Publish(const Snapshot& snapshot);
  bool watched() const { return watched_; }

  void OnStarted(const JobEntry& entry) override;
  void OnFailed(const Job& job) override;
  void OnEnded(const Job& job) override;

 private:
  struct Subscriber {
    Viewer viewer;
    std::weak_ptr<ResponseStream> stream;
  };

  // `make` gives one line of JSON for each sort of viewer, or none for those who may not know.
  void Send(std::string_view name, const std::function<std::string(const Viewer&)>& make);

  EventLoop& loop_;
  std::vector<Subscriber> subscribers_;
  std::atomic<bool> watched_ = false;
};

}  // namespace ttmem
