// web/src/dashboard/data.ts describes the shapes that this writes.
#include "server/routes/dashboard.h"

#include <algorithm>

#include "analysis/holders.h"
#include "analysis/layout.h"
#include "monitor/monitor.h"
#include "views/explain/json.h"
#include "views/export/export.h"
#include "web/assets.h"

namespace ttmem {
namespace {

constexpr size_t kMostBuffers = 20'000, kMostHolders = 200;  // Of each pool, the largest.

void WriteLivePool(JsonWriter& out, const PoolState& state) {
  const Job& job = *state.job;
  std::vector<const Buffer*> shown;
  shown.reserve(state.buffers.size());
  for (const Buffer& buffer : state.buffers) shown.push_back(&buffer);
  std::ranges::stable_sort(shown, std::greater(), &Buffer::bytes_per_bank);
  shown.resize(std::min(shown.size(), kMostBuffers));

  const Range range = AddressRange(state.pool());
  const std::vector<Holder> holders = GroupBySite(job, state.buffers);
  out.Key("id").Value(state.id);
  state.pool().opaque ? out.Key("range").Null() : out.Key("range").Values(std::array{range.begin, range.end});
  WriteHolders(out, "holders", holders, {}, kMostHolders);
  WriteTotals(out, holders);
  SiteGroups groups({});
  std::vector<const Site*> sites;
  out.Key("buffers").Array(shown, [&](const Buffer* buffer) {
    const Facts& facts = job.facts[buffer->facts];
    const size_t site = groups.Of(facts.site);
    if (site == sites.size()) sites.push_back(&facts.site);
    out.Row(site, buffer->address, buffer->bytes_per_bank, job.UsedBytes(*buffer),
            Seconds(state.time - buffer->time), facts.label);
  });
  out.Key("sites").Objects(sites, [&](const Site* site) { WriteSite(out, *site); });
}

Response JobPage(const Run& run) {
  Moment pools = AtEnd(run);
  std::erase_if(pools, [](const PoolState& state) { return state.buffers.empty(); });
  return JsonResponse(JsonObject{[&](JsonWriter& out) {
    LeaksJson(FindLeaks(run)).write(out);
    out.Key("identity").Object([&] { WriteIdentity(out, run.jobs.at(0).identity); });
    out.Key("pools").Objects(pools, [&](const PoolState& state) { WriteLivePool(out, state); });
    std::string report;
    WriteReportData(run, {}, [&](std::string_view text) { report += text; });
    out.Key("report").Plain(report);
  }});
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
