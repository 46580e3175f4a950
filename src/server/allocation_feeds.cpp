#include "server/allocation_feeds.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "monitor/event_follower.h"
#include "views/event_lines.h"

namespace ttmem {
namespace {

constexpr size_t kPageEvents = 4096;  // Few enough that the daemon's own polls stay on time.
constexpr size_t kMostFeeds = 32;
constexpr ptrdiff_t kMostFeedsOfOneUser = 8;
constexpr Nanos kPatience = 60 * kSecond;

bool WantsText(const Call& call) {
  const std::string format = call.Text("format");
  if (!format.empty() && format != "json" && format != "text")
    throw HttpError(400, "format must be json or text");
  return format == "text";
}

ExplainOptions OptionsOf(const Call& call) {
  ExplainOptions options;
  const std::string globs = call.Text("skip_frames");
  for (const std::string_view glob : Split(globs, '\n')) options.grouping.skip_frames.emplace_back(glob);
  return options;
}

}  // namespace

struct AllocationFeeds::Feed {
  Viewer viewer;
  std::optional<Kind> kind;
  bool text = false;
  EventLines lines;
  std::unique_ptr<EventFollower> follower;
  std::string name = std::to_string(UnixNow());  // So that none is mistaken for one from before a restart.
  Nanos last_read = 0;
  std::deque<EventBatch> pending;
  size_t sent = 0;  // Of the first pending batch.

  bool BelongsTo(const Viewer& other) const {
    return viewer.uid == other.uid && viewer.sees_all == other.sees_all;
  }

  // The items of a JSON array.
  std::string TakePage() {
    std::string items;
    for (size_t count = 0; count < kPageEvents && !pending.empty(); ++count) {
      const Job& job = *pending.front().job;
      const Event& event = pending.front().events[sent];
      if (Selects(job, event, kind)) {
        std::string line = lines.Line(job, event, FindKernel(job, event));
        line.pop_back();
        items += (items.empty() ? "" : ",") + (text ? Dump(line, -1) : line);
      }
      if (++sent < pending.front().events.size()) continue;
      pending.pop_front();
      sent = 0;
    }
    return items;
  }
};

AllocationFeeds::AllocationFeeds(JobFinder& jobs, const std::vector<std::string>& extra_folders)
    : jobs_(jobs), extra_folders_(extra_folders) {}
AllocationFeeds::~AllocationFeeds() = default;

Response AllocationFeeds::NextPage(const Call& call) {
  call.viewer.RequireKnown();
  call.Text("feed").empty() ? Open(call) : Resume(call);
  Feed& feed = feeds_.back();
  feed.last_read = Now();
  if (feed.pending.empty()) {
    feed.follower->SetExtraFolders(extra_folders_);
    for (EventBatch& batch : feed.follower->Poll()) feed.pending.push_back(std::move(batch));
  }
  const std::string events = feed.TakePage();
  const bool more = !feed.pending.empty(), ended = !more && feed.follower->ended();
  const std::string name = ended ? "null" : '"' + feed.name + '"';
  if (ended) feeds_.pop_back();
  return {.body =
              fmt::format("{{\"schema\":1,\"feed\":{},\"more\":{},\"events\":[{}]}}\n", name, more, events)};
}

void AllocationFeeds::Open(const Call& call) {
  const bool text = WantsText(call);
  Feed feed{
      .viewer = call.viewer, .kind = call.MemoryKind(), .text = text, .lines = {!text, OptionsOf(call)}};
  const std::string job_id = call.JobName().empty() ? "" : jobs_.Find(call.viewer, call.JobName()).id;
  const auto own = [&](const Feed& each) { return each.BelongsTo(call.viewer); };
  // A client that was interrupted leaves its feed behind, and must not keep the next one out.
  const bool replaces = std::count_if(feeds_.begin(), feeds_.end(), own) >= kMostFeedsOfOneUser;
  if (!replaces && feeds_.size() >= kMostFeeds) {
    throw HttpError(503, fmt::format("{} feeds of events are open already; try again later", kMostFeeds));
  }
  try {
    const auto may_see = [viewer = call.viewer](const Identity& owner) { return viewer.MaySee(owner); };
    feed.follower = std::make_unique<EventFollower>(job_id, may_see, extra_folders_);
  } catch (const Error& error) {
    throw HttpError(404, error.what());
  }
  if (replaces) feeds_.erase(std::find_if(feeds_.begin(), feeds_.end(), own));
  feeds_.push_back(std::move(feed));
}

void AllocationFeeds::Resume(const Call& call) {
  const auto feed = std::find_if(feeds_.begin(), feeds_.end(), [&](const Feed& each) {
    return each.name == call.Text("feed") && each.BelongsTo(call.viewer);
  });
  if (feed == feeds_.end()) {
    throw HttpError(404,
                    fmt::format("this feed of events is closed: it was not read for {}, you opened {} newer "
                                "ones, or the daemon restarted",
                                FormatDuration(kPatience), kMostFeedsOfOneUser));
  }
  feeds_.splice(feeds_.end(), feeds_, feed);
}

void AllocationFeeds::Expire() {
  while (!feeds_.empty() && Now() > feeds_.front().last_read + kPatience) feeds_.pop_front();
}

}  // namespace ttmem
