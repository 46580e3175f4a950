#pragma once

#include "model/past.h"
#include "views/status_json.h"

namespace ttmem {

// What `ttmem history --json` prints and the daemon serves. docs/openapi.yaml gives the shape.
JsonObject HistoryJson(const Past& past);

// `width` is the terminal's, or 0 for no limit.
std::string HistoryText(const Past& past, size_t width = 0);

}  // namespace ttmem
