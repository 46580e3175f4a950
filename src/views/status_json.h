// The shapes that the status, `run --json` and `report --json` share. docs/openapi.yaml describes them.
#pragma once

#include "model/snapshot.h"
#include "views/json_writer.h"

namespace ttmem {

JsonObject StatusJson(const Snapshot& snapshot);
std::string StatusLine(const Snapshot& snapshot);  // As one line of text.

// These write the members of one object.
void WriteIdentity(JsonWriter& out, const Identity& identity);
void WriteChip(JsonWriter& out, const Chip& chip);
void WriteProcess(JsonWriter& out, const Process& process, const Snapshot& snapshot);
// Those that a status and a report have in common.
void WriteHost(JsonWriter& out, const Snapshot& snapshot);

}  // namespace ttmem
