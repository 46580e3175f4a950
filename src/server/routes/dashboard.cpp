#include "server/routes/dashboard.h"

#include "monitor/monitor.h"
#include "views/page/run_page.h"
#include "web/assets.h"

namespace ttmem {
namespace {

constexpr std::string_view kJobPath = "/model/v1/dashboard/*";

void AddPage(Router& router) {
  router.AddPublic("/", [](const Call&) {
    return Response{.content_type = "text/html; charset=utf-8",
                    .body = std::string(kDashboardPage),
                    .headers = {{"X-Frame-Options", "DENY"}}};
  });
}

}  // namespace

void AddDashboardRoutes(Router& router, Host& host) {
  AddPage(router);
  router.AddSlow(kJobPath, [&host](const Call& call) {
    return [find = host.FindJobs(call.viewer, {.name = call.argument})] {
      const Run run = MakeRun(find());
      return Response{.body = RunPage(run, {}).Served(run.jobs.at(0).id)};
    };
  });
}

void AddDashboardRoutes(Router& router, const Run& run) {
  AddPage(router);
  const auto page = std::make_shared<const RunPage>(run, ExportOptions{});
  router.AddSlow(kJobPath, [page](const Call& call) {
    return [page, job = call.argument] { return Response{.body = page->Served(job)}; };
  });
  router.AddSlow("/model/v1/dashboard/*/scene", [page](const Call& call) {
    const auto number = [&](const char* name) {
      return static_cast<uint32_t>(call.Number(name, 0, UINT32_MAX));
    };
    return [page, job = call.argument, pool = number("pool"), from = number("from"), to = number("to")] {
      return Response{.body = page->Closer(job, pool, from, to)};
    };
  });
}

}  // namespace ttmem
