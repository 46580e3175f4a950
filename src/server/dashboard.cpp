#include "server/dashboard.h"

namespace ttmem {

void AddDashboardRoutes(Router& /*router*/, JobFinder& /*jobs*/) {}

}  // namespace ttmem
