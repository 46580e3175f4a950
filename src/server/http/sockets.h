// Opens the sockets that a server listens on. All are non-blocking, and failures throw an Error.
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "server/http/message.h"

namespace ttmem {

// A listening Unix socket and its file, which goes when this does.
class SocketFile {
 public:
  // Replaces the socket of a dead server, but never a live one, nor a file of another kind. Only `group` may
  // connect, or without one everybody.
  SocketFile(std::string path, std::optional<uint32_t> group);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  Fd TakeSocket() { return std::move(socket_); }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  Fd socket_;
  ino_t inode_ = 0;
};

struct TcpAddress {
  std::string host;  // An IPv4 or IPv6 address, without brackets.
  uint16_t port = 0;

  bool loopback() const;
  std::string text() const;  // "127.0.0.1:8080", "[::1]:8080"
};

// Takes what text() gives, and "localhost:PORT". Throws a UsageError.
TcpAddress ParseTcpAddress(std::string_view text);
// If the port is 0, the system chooses one, and `address` is given it.
Fd ListenTcp(TcpAddress& address);

// None if the connection is already lost.
std::optional<Peer> PeerOf(const Fd& connection);

}  // namespace ttmem
