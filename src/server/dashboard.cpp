// web/src/dashboard/data.ts describes the shapes that this writes.
#include "server/dashboard.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/holders.h"
#include "analysis/layout.h"
#include "monitor/monitor.h"
#include "views/explain/json.h"
#include "views/export/export.h"
#include "web/assets.h"

namespace ttmem {
namespace {

constexpr size_t kMostBuffers = 20'000;  // Of each pool, the largest.

Json LivePoolJson(const Job& job, PoolId id) {
  const std::span<const Buffer> live = LiveBuffers(job, id);
  std::vector<const Buffer*> shown;
  shown.reserve(live.size());
  for (const Buffer& buffer : live) shown.push_back(&buffer);
  std::stable_sort(shown.begin(), shown.end(),
                   [](const Buffer* a, const Buffer* b) { return a->bytes_per_bank > b->bytes_per_bank; });
  shown.resize(std::min(shown.size(), kMostBuffers));

  Json sites = Json::array(), buffers = Json::array();
  std::map<FactsId, size_t> site_indexes;
  for (const Buffer* buffer : shown) {
    const auto [entry, added] = site_indexes.try_emplace(buffer->facts, sites.size());
    if (added) sites.push_back(SiteJson(job.SiteOf(buffer->facts)));
    const double age = Seconds(LiveBuffer{&job, buffer}.age());
    buffers.push_back(Json::array({entry->second, buffer->address, buffer->bytes_per_bank,
                                   job.UsedBytes(*buffer), age, job.facts[buffer->facts].label}));
  }
  const Range range = AddressRange(job.pools[id]);
  Json json;
  json["id"] = id;
  json["range"] = job.pools[id].opaque ? Json() : Json::array({range.begin, range.end});
  json["count"] = live.size();
  json["holders"] = HoldersJson(GroupBySite(job, live, {}));
  json["sites"] = std::move(sites);
  json["buffers"] = std::move(buffers);
  return json;
}

Response JobPage(const Run& run) {
  const Job& job = run.jobs.at(0);
  Json pools = Json::array();
  for (PoolId id = 0; id < job.pools.size(); ++id) {
    if (!LiveBuffers(job, id).empty()) pools.push_back(LivePoolJson(job, id));
  }
  std::string report;
  WriteReportData(run, {}, [&](std::string_view text) { report += text; });

  Json json = LeaksJson(FindLeaks(run, {}, std::nullopt));
  json["identity"] = IdentityJson(job.identity);
  json["pools"] = std::move(pools);
  json["report"] = Json::parse(report);
  return JsonResponse(json);
}

}  // namespace

void AddDashboardRoutes(Router& router, RunFinder find) {
  router.AddPublic("/", [](const Call&) {
    return Response{.content_type = "text/html; charset=utf-8",
                    .body = std::string(kDashboardPage),
                    .headers = {{"X-Frame-Options", "DENY"}}};
  });
  router.AddSlow("/model/v1/dashboard/*", [find = std::move(find)](const Call& call) {
    return [read = find(call)] { return JobPage(read()); };
  });
}

void AddDashboardRoutes(Router& router, Host& host) {
  AddDashboardRoutes(router, [&host](const Call& call) {
    return [find = host.FindJobs(call.viewer, {.name = call.argument})] { return MakeRun(find()); };
  });
}

}  // namespace ttmem
