// The web dashboard: its page, and the route that only it uses. docs/dashboard.md describes it.
#pragma once

#include "model/run.h"
#include "server/http/router.h"

namespace ttmem {

// Gives a run of the one job that the call's argument names, or throws.
using RunFinder = std::function<Later<Run>(const Call&)>;

// The page also asks for /api/v1/status and /api/v1/history.
void AddDashboardRoutes(Router& router, RunFinder find);
// `host` must outlive the router.
void AddDashboardRoutes(Router& router, Host& host);

}  // namespace ttmem
