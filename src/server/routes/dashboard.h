// The web dashboard: its page, and the routes that only it uses. docs/dashboard.md describes it.
#pragma once

#include "model/run.h"
#include "server/http/router.h"

namespace ttmem {

// The page also asks for /api/v1/status and /api/v1/history. `host` must outlive the router.
void AddDashboardRoutes(Router& router, Host& host);
// Reads the run's events, which takes a while. `run` must outlive the router.
void AddDashboardRoutes(Router& router, const Run& run);

}  // namespace ttmem
