#include "server/routes/allocation_feeds.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "base/worker.h"

namespace ttmem {
namespace {

constexpr size_t kMostFeeds = 32;
constexpr ptrdiff_t kMostFeedsOfOneUser = 8;
constexpr Nanos kPatience = 60 * kSecond;

EventQuery QueryOf(const Call& call) {
  const std::string format = call.Text("format"), globs = call.Text("skip_frames");
  if (!format.empty() && format != "json" && format != "text")
    throw HttpError(400, "format must be json or text");
  EventQuery query{.job = call.JobName(), .kind = call.MemoryKind(), .json = format != "text"};
  for (const std::string_view glob : Split(globs, '\n')) query.skip_frames.emplace_back(glob);
  return query;
}

}  // namespace

struct AllocationFeeds::Feed {
  Viewer viewer;
  bool json = false;
  std::unique_ptr<EventFeed> events;
  std::string name = std::to_string(UnixNow());  // So that none is mistaken for one from before a restart.
  Nanos last_read = 0;
};

AllocationFeeds::AllocationFeeds(Router& router, Host& host, Worker& worker) : worker_(worker) {
  router.AddSlow("/api/v1/allocations", [this, &host](const Call& call) -> Later<Response> {
    call.viewer.RequireKnown();
    if (const std::string name = call.Text("feed"); !name.empty()) {
      return [this, viewer = call.viewer, name] {
        Resume(viewer, name);
        return NextPage();
      };
    }
    const EventQuery query = QueryOf(call);
    return [this, viewer = call.viewer, json = query.json, follow = host.FollowEvents(call.viewer, query)] {
      Open({viewer, json}, follow);
      return NextPage();
    };
  });
}

AllocationFeeds::~AllocationFeeds() = default;

Response AllocationFeeds::NextPage() {
  Feed& feed = feeds_.back();
  feed.last_read = Now();
  EventFeed::Page page = feed.events->Next();
  const std::string name = page.ended ? "" : feed.name;
  const bool json = feed.json;
  if (page.ended) feeds_.pop_back();
  return JsonResponse({[&](JsonWriter& out) {
    out.Key("schema").Value(1);
    out.Key("feed").TextOrNull(name);
    out.Key("more").Value(page.more);
    out.Key("events").Array(page.lines,
                            [&](const std::string& line) { json ? out.Plain(line) : out.Value(line); });
  }});
}

void AllocationFeeds::Open(Feed feed, const Later<std::unique_ptr<EventFeed>>& follow) {
  // A client that was interrupted leaves its feed behind, and must not keep the next one out.
  const bool replaces = std::ranges::count(feeds_, feed.viewer, &Feed::viewer) >= kMostFeedsOfOneUser;
  if (!replaces && feeds_.size() >= kMostFeeds) {
    throw HttpError(503, fmt::format("{} feeds of events are open already; try again later", kMostFeeds));
  }
  feed.events = follow();
  if (replaces) feeds_.erase(std::ranges::find(feeds_, feed.viewer, &Feed::viewer));
  feeds_.push_back(std::move(feed));
  any_open_ = true;
}

void AllocationFeeds::Resume(const Viewer& viewer, const std::string& name) {
  const auto feed = std::ranges::find_if(
      feeds_, [&](const Feed& each) { return each.name == name && each.viewer == viewer; });
  if (feed == feeds_.end()) {
    throw HttpError(404,
                    fmt::format("this feed of events is closed: it was not read for {}, you opened {} newer "
                                "ones, or the daemon restarted",
                                FormatDuration(kPatience), kMostFeedsOfOneUser));
  }
  feeds_.splice(feeds_.end(), feeds_, feed);
}

void AllocationFeeds::Expire() {
  if (!any_open_) return;
  worker_.Add([this] {
    while (!feeds_.empty() && Now() > feeds_.front().last_read + kPatience) feeds_.pop_front();
    any_open_ = !feeds_.empty();
  });
}

}  // namespace ttmem
