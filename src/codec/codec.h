// The model as JSON text, without loss, for run files, the history and the daemon's own clients. Fields that
// a text lacks keep their defaults, and fields that we do not know are ignored. The JSON that users read is
// made in views/.
#pragma once

#include "model/job.h"
#include "model/past.h"
#include "model/snapshot.h"

namespace ttmem {

std::string Encode(const Job& job);
std::string Encode(const Snapshot& snapshot);
std::string Encode(const Past& past);

// These validate, and throw an Error for a damaged text.
Job DecodeJob(std::string_view text);
Snapshot DecodeSnapshot(std::string_view text);
Past DecodePast(std::string_view text);

}  // namespace ttmem
