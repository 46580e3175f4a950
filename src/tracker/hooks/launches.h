// Records each launch, with its programs and the room that they left in L1.
#pragma once

#include "tracker/hooks/programs.h"

namespace ttmem::tracker {

// Of a program that belongs to no workload.
void RecordLoneLaunch(const Layout& layout, const void* device);

// What a workload's launches report is worked out once, as its plan. These need the registry's lock.
void ForgetPlan(const void* workload);
void ForgetPlans(const Group& group);
// One of its programs has been destroyed.
void ForgetWorkload(const void* workload, const void* program);

}  // namespace ttmem::tracker
