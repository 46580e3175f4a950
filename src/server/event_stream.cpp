#include "server/event_stream.h"

#include <nlohmann/json.hpp>

#include "views/explain/json.h"

namespace ttmem {
namespace {

// JSON on one line has no line break of its own, so no text of a job's can begin another event.
std::string Format(std::string_view name, const Json& data) {
  return "event: " + std::string(name) + "\ndata: " + Dump(data, -1) + "\n";
}

Json JobJson(const std::string& id, const Identity& identity) {
  Json json = IdentityJson(identity);
  json["job"] = id;
  return json;
}

}  // namespace

Response EventStream::Subscribe(const Viewer& viewer, const Snapshot& now) {
  return {.content_type = "text/event-stream",
          .body = "retry: 1000\n" + Format("status", StatusJson(now)),
          .stream = [this, viewer](std::weak_ptr<ResponseStream> stream) {
            subscribers_.push_back({viewer, std::move(stream)});
            if (on_subscribe) on_subscribe();
          }};
}

void EventStream::Publish(const Snapshot& snapshot) {
  Send("status", [&] { return StatusJson(snapshot); });
}

void EventStream::OnStarted(const JobEntry& entry) {
  Send("job_started", [&] { return JobJson(entry.id, entry.identity); });
}

void EventStream::OnFailed(const Job& job) {
  Send("failure", [&] { return FailuresJson(MakeRun({job})); }, &job.identity);
}

void EventStream::OnEnded(const Job& job) {
  Send("job_ended", [&] {
    Json json = JobJson(job.id, job.identity);
    json["state"] = job.state == JobState::kKilled ? "killed" : "exited";
    return json;
  });
}

void EventStream::Send(std::string_view name, const std::function<Json()>& make, const Identity* owner) {
  std::erase_if(subscribers_, [](const Subscriber& subscriber) { return subscriber.stream.expired(); });
  std::string text;
  for (const Subscriber& subscriber : subscribers_) {
    if (owner != nullptr && !subscriber.viewer.MaySee(*owner)) continue;
    if (text.empty()) text = Format(name, make());
    if (const auto stream = subscriber.stream.lock()) stream->Send(text);
  }
}

}  // namespace ttmem
