#include "client/allocations.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace ttmem {
namespace {

using Json = nlohmann::ordered_json;

constexpr useconds_t kRestMicroseconds = 100'000;

}  // namespace

void FollowAllocations(const DaemonClient& daemon, const AllocationQuery& query,
                       const std::function<void(std::string_view)>& show) try {
  std::string parameters = "job=" + UrlEncode(query.job) + "&kind=" + UrlEncode(query.kind) +
                           "&skip_frames=" + UrlEncode(Join(query.skip_frames, "\n")) +
                           "&format=" + (query.json ? "json" : "text");
  for (;;) {
    const Json page = Json::parse(daemon.Get("/api/v1/allocations?" + parameters));
    std::string lines;
    for (const Json& event : page.at("events")) {
      lines += (query.json ? event.dump() : Printable(event.get<std::string>())) + "\n";
    }
    show(lines);
    if (page.at("feed").is_null()) return;
    parameters = "feed=" + UrlEncode(page.at("feed").get<std::string>());
    if (!page.at("more").get<bool>()) usleep(kRestMicroseconds);
  }
} catch (const Json::exception& error) {
  throw Error(std::string("the daemon's events are damaged: ") + error.what());
}

}  // namespace ttmem
