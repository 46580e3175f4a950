#include "server/api.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "codec/codec.h"
#include "views/explain/json.h"
#include "views/history/history.h"
#include "views/metrics/prometheus.h"
#include "views/or_null.h"

namespace ttmem {
namespace {

constexpr uint64_t kDefaultBuffers = 1000, kMostBuffers = 100'000, kMostHistoryRows = 10'000;

Json ProcessesJson(const Snapshot& snapshot) {
  Json json;
  json["schema"] = 1;
  Json& processes = json["processes"] = Json::array();
  for (const Process& process : snapshot.processes) processes.push_back(ProcessJson(process, snapshot));
  return json;
}

// In the shape that monitors of the prototype allocation server read.
Json DeviceStatsJson(const Snapshot& snapshot, const std::string& index) {
  for (const Chip& chip : snapshot.chips) {
    if (std::to_string(chip.index) != index) continue;
    Json json;
    json["device_id"] = chip.index;
    for (const Kind kind : kKinds) {
      json[std::string(Name(kind)) + "_allocated"] = OrNull(chip.footprint.memory[kind].used_bytes);
    }
    return json;
  }
  throw HttpError(404, "no chip has the index " + Printable(index));
}

ExplainOptions OptionsOf(const Call& call) { return {.stacks = call.Switch("stacks")}; }

BufferQuery BufferQueryOf(const Call& call) {
  using Order = BufferQuery::Order;
  BufferQuery query{.kind = call.MemoryKind(),
                    .min_age = call.Duration("min_age").value_or(0),
                    .match = call.Text("match")};
  if (!call.Text("min_size").empty()) query.min_used_bytes = ParseBytes(call.Text("min_size"));
  const std::string order = call.Text("sort");
  if (order == "age") {
    query.order = Order::kAge;
  } else if (order == "address") {
    query.order = Order::kAddress;
  } else if (order != "size" && !order.empty()) {
    throw HttpError(400, "sort must be size, age or address");
  }
  return query;
}

Run RunOf(Job job) {
  std::vector<Job> jobs;
  jobs.push_back(std::move(job));
  return MakeRun(std::move(jobs));
}

// The job that the query names, or else all that `list` gives.
Run RunOf(const Call& call, JobFinder& jobs, std::vector<Job> (JobFinder::*list)(const Viewer&)) {
  const std::string name = call.JobName();
  return name.empty() ? MakeRun((jobs.*list)(call.viewer)) : RunOf(jobs.Find(call.viewer, name));
}

}  // namespace

void AddStatusRoutes(Router& router, const SnapshotFunction& snapshot, EventStream& events) {
  router.AddPublic("/healthz",
                   [](const Call&) { return Response{.content_type = kPlainText, .body = "ok\n"}; });
  router.Add("/api/v1/status", [=](const Call&) { return Response{.body = StatusLine(snapshot())}; });
  router.Add("/api/v1/processes", [=](const Call&) { return JsonResponse(ProcessesJson(snapshot())); });
  router.Add("/api/v1/events",
             [=, &events](const Call& call) { return events.Subscribe(call.viewer, snapshot()); });
  router.Add("/api/device/*/stats",
             [=](const Call& call) { return JsonResponse(DeviceStatsJson(snapshot(), call.argument)); });
  router.Add("/metrics", [=](const Call& call) {
    return Response{.content_type = kPrometheusType,
                    .body = PrometheusText(MetricFamilies(snapshot(), call.Switch("processes")))};
  });
  router.Add("/model/v1/snapshot", [=](const Call&) { return Response{.body = Encode(snapshot())}; });
}

void AddJobRoutes(Router& router, JobFinder& jobs) {
  router.Add("/api/v1/processes/*", [&](const Call& call) {
    return JsonResponse(ReportJson(RunOf(jobs.Find(call.viewer, call.argument)), OptionsOf(call)));
  });
  router.Add("/api/v1/buffers", [&](const Call& call) {
    const BufferQuery query = BufferQueryOf(call);
    const uint64_t limit = call.Number("limit", kDefaultBuffers, kMostBuffers);
    const Run run = RunOf(call, jobs, &JobFinder::Running);
    return JsonResponse(BuffersJson(SelectBuffers(run, query), OptionsOf(call), limit));
  });
  router.Add("/api/v1/map", [&](const Call& call) {
    return JsonResponse(MapJson(RunOf(call, jobs, &JobFinder::Running), call.MemoryKind(), OptionsOf(call)));
  });
  router.Add("/api/v1/leaks", [&](const Call& call) {
    const Run run = RunOf(call, jobs, &JobFinder::Running);
    return JsonResponse(LeaksJson(FindLeaks(run, {}, call.Duration("older_than")), OptionsOf(call)));
  });
  router.Add("/api/v1/failures", [&](const Call& call) {
    return JsonResponse(FailuresJson(RunOf(call, jobs, &JobFinder::RecentlyFailed), OptionsOf(call)));
  });

  router.Add("/model/v1/jobs/*", [&](const Call& call) {
    return Response{.body = Encode(jobs.Find(call.viewer, call.argument))};
  });
  router.Add("/model/v1/latest-job", [&](const Call& call) {
    return Response{.body = Encode(jobs.Latest(call.viewer, /*with_failure=*/false))};
  });
  router.Add("/model/v1/latest-failure", [&](const Call& call) {
    return Response{.body = Encode(jobs.Latest(call.viewer, /*with_failure=*/true))};
  });
}

void AddAllocationRoute(Router& router, AllocationFeeds& feeds) {
  router.Add("/api/v1/allocations", [&](const Call& call) { return feeds.NextPage(call); });
}

void AddHistoryRoutes(Router& router, Recorder& recorder) {
  router.Add("/api/v1/history", [&](const Call& call) {
    HistoryQuery query{.chip = call.Text("chip")};
    query.period = call.Duration("since").value_or(query.period);
    query.limit = call.Number("limit", query.limit, kMostHistoryRows);
    if (!call.viewer.sees_all) query.failures_of = call.viewer.uid;
    recorder.Flush();
    query.until_unix = UnixNow() - call.Duration("before").value_or(0);
    Past past = HistoryReader().Query(query);
    if (!call.viewer.sees_all && !call.viewer.uid) {
      past.failures.clear();
      past.more_failures = false;
    }
    return JsonResponse(HistoryJson(past));
  });
}

}  // namespace ttmem
