// GET /api/v1/events: the status and what happens to jobs, as server-sent events.
#pragma once

#include "server/recorder.h"
#include "server/router.h"

namespace ttmem {

class EventStream : public JobObserver {
 public:
  std::function<void()> on_subscribe;

  // The stream begins with `now`.
  Response Subscribe(const Viewer& viewer, const Snapshot& now);
  void Publish(const Snapshot& snapshot);
  bool watched() const { return !subscribers_.empty(); }

  void OnStarted(const JobEntry& entry) override;
  void OnFailed(const Job& job) override;
  void OnEnded(const Job& job) override;

 private:
  struct Subscriber {
    Viewer viewer;
    std::weak_ptr<ResponseStream> stream;
  };

  // `make` is called only if someone listens. With an `owner`, it goes to those alone who may see its detail.
  void Send(std::string_view name, const std::function<std::string()>& make, const Identity* owner = nullptr);

  std::vector<Subscriber> subscribers_;
};

}  // namespace ttmem
