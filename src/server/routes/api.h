// The routes. docs/openapi.yaml describes them, and the tests hold each answer to it.
#pragma once

#include "server/http/router.h"

namespace ttmem {

// The status, the metrics, jobs and the history. Events have routes of their own.
void AddHostRoutes(Router& router, Host& host);

}  // namespace ttmem
