#include "server/systemd.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "server/log.h"

namespace ttmem {

void NotifySystemd(std::string_view state) {
  const std::string path = Env("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';  // A name in the abstract namespace.
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(sender.get(), state.data(), state.size(), MSG_DONTWAIT, reinterpret_cast<sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + path.size()) < 0) {
    Log(Level::kWarning, SystemError("cannot notify systemd at " + path).what());
  }
}

}  // namespace ttmem
