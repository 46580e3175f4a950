#include "server/event_stream.h"

#include <nlohmann/json.hpp>

#include "views/explain/json.h"

namespace ttmem {
namespace {

// JSON on one line has no line break of its own, so no text of a job's can begin another event.
std::string Format(std::string_view name, const std::string& line) {
  return "event: " + std::string(name) + "\ndata: " + line + "\n";
}

Json JobJson(const std::string& id, const Identity& identity) {
  Json json = IdentityJson(identity);
  json["job"] = id;
  return json;
}

}  // namespace

Response EventStream::Subscribe(const Viewer& viewer, const Snapshot& now) {
  return {.content_type = "text/event-stream",
          .body = "retry: 1000\n" + Format("status", StatusLine(now)),
          .stream = [this, viewer](std::weak_ptr<ResponseStream> stream) {
            subscribers_.push_back({viewer, std::move(stream)});
            if (on_subscribe) on_subscribe();
          }};
}

void EventStream::Publish(const Snapshot& snapshot) {
  Send("status", [&] { return StatusLine(snapshot); });
}

void EventStream::OnStarted(const JobEntry& entry) {
  Send("job_started", [&] { return Dump(JobJson(entry.id, entry.identity), -1); });
}

void EventStream::OnFailed(const Job& job) {
  Send("failure", [&] { return Dump(FailuresJson(MakeRun({job})), -1); }, &job.identity);
}

void EventStream::OnEnded(const Job& job) {
  Send("job_ended", [&] {
    Json json = JobJson(job.id, job.identity);
    json["state"] = job.state == JobState::kKilled ? "killed" : "exited";
    return Dump(json, -1);
  });
}

void EventStream::Send(std::string_view name, const std::function<std::string()>& make,
                       const Identity* owner) {
  std::erase_if(subscribers_, [](const Subscriber& subscriber) { return subscriber.stream.expired(); });
  std::string text;
  for (const Subscriber& subscriber : subscribers_) {
    if (owner != nullptr && !subscriber.viewer.MaySee(*owner)) continue;
    if (text.empty()) text = Format(name, make());
    if (const auto stream = subscriber.stream.lock()) stream->Send(text);
  }
}

}  // namespace ttmem
