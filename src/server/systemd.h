#pragma once

#include <string_view>

namespace ttmem {

// Sends a state such as "READY=1" to the service manager, if $NOTIFY_SOCKET names one. See sd_notify(3).
void NotifySystemd(std::string_view state);

}  // namespace ttmem
