#include "server/routes/api.h"

#include "base/text.h"
#include "base/units.h"
#include "codec/codec.h"
#include "host/daemon_host.h"
#include "host/untracked.h"
#include "monitor/monitor.h"
#include "views/explain/documents.h"
#include "views/history/history.h"
#include "views/metrics/prometheus.h"

namespace ttmem {
namespace {

constexpr uint64_t kDefaultBuffers = 1000, kMostBuffers = 100'000, kMostHistoryRows = 10'000;

JsonObject ProcessesJson(const Snapshot& snapshot) {
  return {[&snapshot](JsonWriter& out) {
    out.Key("schema").Value(1);
    out.Key("processes").Objects(snapshot.processes, [&](const Process& each) {
      WriteProcess(out, each, snapshot);
    });
  }};
}

// In the shape that monitors of the prototype allocation server read.
JsonObject DeviceStatsJson(const Snapshot& snapshot, const std::string& index) {
  for (const Chip& chip : snapshot.chips) {
    if (std::to_string(chip.index) != index) continue;
    return {[&chip](JsonWriter& out) {
      out.Key("device_id").Value(chip.index);
      for (const Kind kind : kKinds) {
        out.Key(std::string(Name(kind)) + "_allocated").Value(chip.footprint.memory[kind].used_bytes);
      }
    }};
  }
  throw HttpError(404, "no chip has the index " + Printable(index));
}

ExplainOptions OptionsOf(const Call& call) { return ExplainOptions().WithStacks(call.Switch("stacks")); }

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

using Which = JobQuery::Which;

enum class Needs : uint8_t { kBuffers, kTracker };

// `show` gets the job that is named, or else those of `otherwise`.
Later<Response> OfJobs(Host& host, const Call& call, const std::string& name, Which otherwise, Needs needs,
                       std::function<Response(const Run&, const ExplainOptions&)> show) {
  return [options = OptionsOf(call),
          find = host.FindJobs(call.viewer, {name.empty() ? otherwise : Which::kNamed, name}), needs,
          show = std::move(show)] {
    const Run run = MakeRun(find());
    if (needs == Needs::kTracker) std::ranges::for_each(run.jobs, RequireTracker);
    return show(run, options);
  };
}

Later<Past> HistoryOf(Host& host, const Call& call) {
  HistoryQuery query{.until_unix = UnixNow() - call.Duration("before").value_or(0),
                     .chip = call.Text("chip")};
  query.period = call.Duration("since").value_or(query.period);
  query.limit = call.Number("limit", query.limit, kMostHistoryRows);
  return host.ReadHistory(call.viewer, query);
}

void AddStatusRoutes(Router& router, Host& host) {
  const auto add = [&](std::string_view path,
                       const std::function<Response(const Snapshot&, const Call&)>& show) {
    router.Add(path, [&host, show](const Call& call) { return show(host.TakeSnapshot(call.viewer), call); });
  };
  add("/api/v1/status", [](const Snapshot& now, const Call&) { return Response{.body = StatusLine(now)}; });
  add("/api/v1/processes", [](const Snapshot& now, const Call&) { return JsonResponse(ProcessesJson(now)); });
  add("/api/device/*/stats", [](const Snapshot& now, const Call& call) {
    return JsonResponse(DeviceStatsJson(now, call.argument));
  });
  add("/metrics", [](const Snapshot& now, const Call& call) {
    return Response{.content_type = kPrometheusType,
                    .body = PrometheusText(MetricFamilies(now, call.Switch("processes")))};
  });
  add("/model/v1/snapshot", [](const Snapshot& now, const Call&) { return Response{.body = Encode(now)}; });
}

void AddJobRoutes(Router& router, Host& host) {
  router.AddSlow("/api/v1/processes/*", [&](const Call& call) {
    return OfJobs(
        host, call, call.argument, Which::kNamed, Needs::kTracker,
        [](const Run& run, const ExplainOptions& options) { return JsonResponse(ReportJson(run, options)); });
  });
  router.AddSlow("/api/v1/buffers", [&](const Call& call) {
    const BufferQuery query = BufferQueryOf(call);
    const uint64_t limit = call.Number("limit", kDefaultBuffers, kMostBuffers);
    return OfJobs(host, call, call.JobName(), Which::kRunning,
                  query.min_age > 0 ? Needs::kTracker : Needs::kBuffers,
                  [=](const Run& run, const ExplainOptions& options) {
                    return JsonResponse(BuffersJson(SelectBuffers(BuffersAtEnd(run), query, options.grouping),
                                                    options, limit));
                  });
  });
  router.AddSlow("/api/v1/map", [&](const Call& call) {
    return OfJobs(host, call, call.JobName(), Which::kRunning, Needs::kBuffers,
                  [kind = call.MemoryKind()](const Run& run, const ExplainOptions& options) {
                    return JsonResponse(MapJson(BuffersAtEnd(run), kind, options));
                  });
  });
  router.AddSlow("/api/v1/leaks", [&](const Call& call) {
    return OfJobs(host, call, call.JobName(), Which::kRunning, Needs::kTracker,
                  [age = call.Duration("older_than")](const Run& run, const ExplainOptions& options) {
                    return JsonResponse(LeaksJson(FindLeaks(run, options.grouping, age), options));
                  });
  });
  router.AddSlow("/api/v1/failures", [&](const Call& call) {
    return OfJobs(host, call, call.JobName(), Which::kRecentlyFailed, Needs::kTracker,
                  [](const Run& run, const ExplainOptions& options) {
                    return JsonResponse(FailuresJson(run, options));
                  });
  });
  for (size_t which = 0; which < kJobPaths.size(); ++which) {
    router.AddSlow("/model/v1/" + std::string(kJobPaths[which]), [&host, which](const Call& call) {
      return [find = host.FindJobs(call.viewer, {static_cast<Which>(which), call.argument})] {
        Response response;
        for (const Job& job : find()) response.body += Encode(job) + '\n';
        return response;
      };
    });
  }
}

}  // namespace

void AddHostRoutes(Router& router, Host& host) {
  router.AddPublic("/healthz",
                   [](const Call&) { return Response{.content_type = kPlainText, .body = "ok\n"}; });
  AddStatusRoutes(router, host);
  AddJobRoutes(router, host);
  router.AddSlow("/api/v1/history", [&](const Call& call) {
    return [read = HistoryOf(host, call)] { return JsonResponse(HistoryJson(read())); };
  });
  router.AddSlow("/model/v1/history", [&](const Call& call) {
    return [read = HistoryOf(host, call)] { return Response{.body = Encode(read())}; };
  });
}

}  // namespace ttmem
