#include "server/routes/event_stream.h"

#include "views/explain/documents.h"
#include "views/words.h"

namespace ttmem {
namespace {

// JSON on one line has no line break of its own, so no text of a job's can begin another event.
std::string Format(std::string_view name, const std::string& line) {
  return "event: " + std::string(name) + "\ndata: " + line + "\n";
}

std::string JobLine(const std::string& id, const Identity& identity, std::optional<JobState> end = {}) {
  const JsonObject job{[&](JsonWriter& out) {
    WriteIdentity(out, identity);
    out.Key("job").Value(id);
    if (end) out.Key("state").Value(StateName(*end));
  }};
  return Dump(job, -1);
}

}  // namespace

EventStream::EventStream(Router& router, Host& host, EventLoop& loop) : loop_(loop) {
  router.Add("/api/v1/events", [this, &host](const Call& call) {
    return Response{.content_type = "text/event-stream",
                    .body = "retry: 1000\n" + Format("status", StatusLine(host.TakeSnapshot(call.viewer))),
                    .stream = [this, viewer = call.viewer](std::weak_ptr<ResponseStream> stream) {
                      subscribers_.push_back({viewer, std::move(stream)});
                      watched_ = true;
                      if (on_subscribe) on_subscribe();
                    }};
  });
}

void EventStream::Publish(const Snapshot& snapshot) {
  Send("status", [&](const Viewer& viewer) { return StatusLine(viewer.Shown(snapshot)); });
}

void EventStream::OnStarted(const JobEntry& entry) {
  Send("job_started", [&](const Viewer& viewer) { return JobLine(entry.id, viewer.Shown(entry.identity)); });
}

void EventStream::OnFailed(const Job& job) {
  if (!watched_) return;
  loop_.Post([this, owner = job.identity, line = Dump(FailuresJson(MakeRun(job)), -1)] {
    Send("failure", [&](const Viewer& viewer) { return viewer.MaySee(owner) ? line : ""; });
  });
}

void EventStream::OnEnded(const Job& job) {
  loop_.Post([this, id = job.id, owner = job.identity, state = job.state] {
    Send("job_ended", [&](const Viewer& viewer) { return JobLine(id, viewer.Shown(owner), state); });
  });
}

void EventStream::Send(std::string_view name, const std::function<std::string(const Viewer&)>& make) {
  std::erase_if(subscribers_, [](const Subscriber& subscriber) { return subscriber.stream.expired(); });
  watched_ = !subscribers_.empty();
  std::map<Viewer, std::string> lines;
  for (const Subscriber& subscriber : subscribers_) {
    const auto [line, fresh] = lines.try_emplace(subscriber.viewer);
    if (fresh) line->second = make(subscriber.viewer);
    const auto stream = subscriber.stream.lock();
    if (stream && !line->second.empty()) stream->Send(Format(name, line->second));
  }
}

}  // namespace ttmem
