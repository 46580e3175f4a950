#pragma once

#include "model/job.h"

namespace ttmem {

// A job's record. While that is longer than `limit`, it gives up detail in steps and says so in its notice.
// The last step keeps the peaks and who the job was, whatever the limit.
std::string EncodeWithin(const Job& job, size_t limit);

}  // namespace ttmem
