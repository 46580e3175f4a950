// The blocks of events in run files of version 1.
#pragma once

#include "model/event.h"

namespace ttmem {

// As UnpackEvents() of codec/rows.h.
size_t UnpackFirstVersion(std::string_view packed, std::vector<Event>& events, size_t most);

}  // namespace ttmem
