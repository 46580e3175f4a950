// The shapes that the status, `run --json` and `report --json` share.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/snapshot.h"

namespace ttmem {

using Json = nlohmann::ordered_json;

// {"schema": 1, "chips", "processes", "gpus", "failures": [], "notices", "counters"}
Json StatusJson(const Snapshot& snapshot);
// The same as one line of text, and much quicker.
std::string StatusLine(const Snapshot& snapshot);
Json ChipJson(const Chip& chip);
Json ProcessJson(const Process& process, const Snapshot& snapshot);
Json IdentityJson(const Identity& identity);

// Ends in a newline. Bytes that are not UTF-8 become U+FFFD. An indent of -1 gives one line.
std::string Dump(const Json& json, int indent = 2);

}  // namespace ttmem
