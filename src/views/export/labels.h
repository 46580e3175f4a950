// The names that all formats use. They are not yet made Printable().
#pragma once

#include "model/run.h"

namespace ttmem {

// "4242 python serve.py"
std::string JobLabel(const Job& job);
// "chips 0-7", and " #2" if the job used such a pool before.
std::string ChipsLabel(const Job& job, PoolId id);
// "DRAM on chips 0-7"
std::string PoolLabel(const Job& job, PoolId id);
// "model.py:88", with as few folders as tell the file apart.
std::string PlaceLabel(const Frame& frame);

// What is missing from the run, and so from its export.
std::vector<std::string> ExportCaveats(const Run& run);

}  // namespace ttmem
