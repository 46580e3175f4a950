// The web dashboard: its page, and the routes that only it uses. docs/dashboard.md describes it.
#pragma once

#include "server/job_finder.h"
#include "server/router.h"

namespace ttmem {

// The page needs the status, job and history routes too. `jobs` must outlive the router.
void AddDashboardRoutes(Router& router, JobFinder& jobs);

}  // namespace ttmem
