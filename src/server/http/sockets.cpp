#include "server/http/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "base/numbers.h"

namespace ttmem {
namespace {

constexpr int kSocketType = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

template <typename Address>
sockaddr* Generic(Address& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

void Enable(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

// The umask is for files: it must not shut clients out.
std::string MakeFolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  std::string name = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  const mode_t mask = umask(0);
  const bool exists = mkdir(name.c_str(), 0755) == 0 || errno == EEXIST;
  umask(mask);
  if (!exists) throw SystemError("cannot make " + name);
  return name;
}

// Makes two servers that start together take turns. Anyone can lock /tmp, so it does not wait for long.
Fd LockFolder(const std::string& name) {
  Fd folder(open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int tries = 0; folder && tries < 100 && flock(folder.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    usleep(10'000);
  }
  return folder;
}

void RemoveDeadSocket(sockaddr_un& address) {
  const std::string path = address.sun_path;
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return;
  if (!S_ISSOCK(file.st_mode)) throw Error("cannot listen on " + path + ": it exists, and is not a socket");
  const Fd probe(socket(AF_UNIX, kSocketType, 0));
  if (connect(probe.get(), Generic(address), sizeof address) == 0 || errno == EAGAIN) {
    throw Error("another server is already listening on " + path + "; stop it, or choose another socket");
  }
  if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) throw SystemError("cannot replace " + path);
}

// The address in its usual form, in which an IPv4 client of an IPv6 socket has its IPv4 address.
std::string HostOf(sockaddr_storage& address) {
  char text[NI_MAXHOST] = "";
  getnameinfo(Generic(address), sizeof address, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  const std::string host = text;
  const bool mapped = host.starts_with("::ffff:") && host.find('.') != std::string::npos;
  return mapped ? host.substr(host.rfind(':') + 1) : host;
}

std::optional<sockaddr_storage> Resolve(const TcpAddress& address) {
  sockaddr_storage storage{};
  auto& v4 = reinterpret_cast<sockaddr_in&>(storage);
  auto& v6 = reinterpret_cast<sockaddr_in6&>(storage);
  if (inet_pton(AF_INET, address.host.c_str(), &v4.sin_addr) == 1) {
    v4.sin_family = AF_INET;
    v4.sin_port = htons(address.port);
  } else if (inet_pton(AF_INET6, address.host.c_str(), &v6.sin6_addr) == 1) {
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(address.port);
  } else {
    return std::nullopt;
  }
  return storage;
}

std::vector<uint32_t> SupplementaryGroups(const Fd& connection) {
  socklen_t size = 0;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);  // Fails, and tells the size.
  std::vector<uint32_t> groups(size / sizeof(gid_t));
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  return groups;
}

}  // namespace

SocketFile::SocketFile(std::string path, std::optional<uint32_t> group) : path_(std::move(path)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path_.size() >= sizeof address.sun_path) {
    throw Error("cannot listen on " + path_ + ": the path of a socket may have at most 107 bytes");
  }
  path_.copy(address.sun_path, path_.size());
  const Fd lock = LockFolder(MakeFolderOf(path_));
  RemoveDeadSocket(address);

  socket_.Reset(socket(AF_UNIX, kSocketType, 0));
  const mode_t mask = umask(group ? 0117 : 0111);
  const int bound = bind(socket_.get(), Generic(address), sizeof address);
  umask(mask);
  if (bound != 0) throw SystemError("cannot listen on " + path_);
  // Nobody can connect before listen(), so the group is in force from the first connection.
  if (group && lchown(path_.c_str(), -1, *group) != 0) {
    throw SystemError("cannot give " + path_ + " to group " + std::to_string(*group));
  }
  struct stat file{};
  if (listen(socket_.get(), SOMAXCONN) != 0 || lstat(path_.c_str(), &file) != 0) {
    throw SystemError("cannot listen on " + path_);
  }
  inode_ = file.st_ino;
}

SocketFile::~SocketFile() {
  struct stat file{};
  if (lstat(path_.c_str(), &file) == 0 && file.st_ino == inode_) unlink(path_.c_str());
}

bool TcpAddress::loopback() const { return host.starts_with("127.") || host == "::1"; }

std::string TcpAddress::text() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

TcpAddress ParseTcpAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto number = ParseNumber<uint16_t>(port);
  TcpAddress address{std::string(host == "localhost" ? "127.0.0.1" : host), number.value_or(0)};
  std::optional<sockaddr_storage> resolved = Resolve(address);
  if (!number || !resolved) {
    throw UsageError("'" + std::string(text) + "' is not an address and a port, such as 127.0.0.1:8080");
  }
  address.host = HostOf(*resolved);
  return address;
}

Fd ListenTcp(TcpAddress& address) {
  sockaddr_storage storage = Resolve(address).value_or(sockaddr_storage{});
  socklen_t size = sizeof storage;
  Fd listener(socket(storage.ss_family, kSocketType, 0));
  Enable(listener, SOL_SOCKET, SO_REUSEADDR);
  Enable(listener, IPPROTO_TCP, TCP_NODELAY);  // Accepted sockets inherit it.
  if (bind(listener.get(), Generic(storage), size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), Generic(storage), &size) != 0) {
    throw SystemError("cannot listen on " + address.text());
  }
  address.port = ntohs(reinterpret_cast<sockaddr_in&>(storage).sin_port);  // At the same place for IPv6.
  return listener;
}

std::optional<Peer> PeerOf(const Fd& connection) {
  sockaddr_storage local{}, remote{};
  socklen_t size = sizeof local;
  if (getsockname(connection.get(), Generic(local), &size) != 0) return std::nullopt;
  if (local.ss_family != AF_UNIX) {
    if (getpeername(connection.get(), Generic(remote), &size) != 0) return std::nullopt;
    // Any local user can call from any of 127.0.0.0/8, and must not get a new share of the limits with each.
    const std::string address = HostOf(remote);
    return Peer{.address = address.starts_with("127.") ? "127.0.0.1" : address,
                .local_address = HostOf(local)};
  }
  ucred credentials{};
  size = sizeof credentials;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return std::nullopt;
  Peer peer{.uid = credentials.uid, .groups = SupplementaryGroups(connection)};
  peer.groups.push_back(credentials.gid);
  return peer;
}

}  // namespace ttmem
