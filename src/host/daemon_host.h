#pragma once

#include "host/host.h"

namespace ttmem {

// Where this machine's daemon may listen, in the order that clients try: $TTMEM_SOCKET alone if it is set,
// and otherwise the user's own socket and then the system's.
std::vector<std::string> DaemonSocketPaths();
// The one of those on which a daemon answers. If a socket is there all the same, `why_not` is given the
// cause.
std::optional<std::string> FindDaemonSocket(std::string& why_not);

// Under /model/v1/, by JobQuery::Which. The answer has a record on each line.
constexpr std::array<std::string_view, 5> kJobPaths = {"jobs/*", "latest-job", "latest-failure",
                                                       "running-jobs", "failed-jobs"};

// A machine as its daemon tells of it. An Error has the daemon's own message, or says that it did not answer.
std::unique_ptr<Host> DaemonHost(const std::string& socket_path);
std::unique_ptr<Host> DaemonHost(const Endpoint& other);

}  // namespace ttmem
