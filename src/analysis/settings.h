// The sizes of the two regions that a device is opened with, in the units of open_device's arguments.
#pragma once

#include "model/run.h"

namespace ttmem {

constexpr std::array<Kind, 2> kRegions = {Kind::kL1Small, Kind::kTrace};
std::string_view SettingName(Kind region);  // "l1_small_size"

struct Setting {
  std::optional<Bytes> given, needed;
  // The region was too small, or something may have been missed, so a whole run may need more.
  bool at_least = false;
};
// Of one mesh, by the pool that is its region.
Setting FindSetting(const Job& job, const Pool& region);
// Of the mesh that needed most.
Setting FindSetting(const Run& run, Kind region);

// What each bank of a region would have if the device were opened with this size.
Bytes RegionBytesPerBank(const Pool& region, Bytes size);

// The pool that is cut out of the same memory as this one: its group's L1_SMALL or trace region. May be null.
const Pool* RegionOf(const Job& job, const Pool& pool);

}  // namespace ttmem
