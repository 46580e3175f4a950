#include "server/legacy/listener.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "sources/identity/identity.h"
#include "sources/legacy/legacy_source.h"

namespace ttmem {
namespace {

using boost::asio::io_context;
using boost::asio::steady_timer;
using boost::system::error_code;
using Descriptor = boost::asio::posix::stream_descriptor;
using namespace std::chrono_literals;

constexpr size_t kMaxConnections = 4096, kMaxConnectionsPerUser = 2048, kMaxProcesses = 4096;
constexpr size_t kReadBytes = 64 << 10;
constexpr int kReadsPerTurn = 8, kAcceptsPerTurn = 64;  // Then the rest of the loop has its turn.
// Each user may have 100 fresh snapshots a second, and save up 1000.
constexpr Nanos kSnapshotEvery = 10 * kMillisecond, kSavedSnapshots = 1000;
// How long a connection's first query may pause at a possible frame size before it is taken to be whole.
// A later query that is shorter than the frames before it is far more likely to be unfinished.
constexpr auto kFirstQueryPause = 10ms, kLaterQueryPause = 2000ms;
constexpr auto kAcceptRetry = 100ms;

// The process at the other end of one or more connections. Clients never say goodbye and may reconnect, so
// its records last until it dies. If we cannot watch it, as in another pid namespace, they last as long as
// the connection.
struct Peer {
  Peer(io_context& loop, std::shared_ptr<legacy::LegacySource> records)
      : source(std::move(records)), death(loop) {}
  ~Peer() { Release(); }

  void Release() {
    if (client) source->Leave(*client);
    client.reset();
  }

  std::shared_ptr<legacy::LegacySource> source;
  Descriptor death;                                    // A pidfd.
  std::optional<legacy::LegacySource::Handle> client;  // None once it has died.
};

struct Connection {
  Connection(io_context& loop, Fd accepted, ucred peer)
      : socket(loop, accepted.Release()), pause(loop), credentials(peer) {}

  Descriptor socket;
  steady_timer pause;
  ucred credentials;
  std::shared_ptr<Peer> peer;  // From its first report on.
  legacy::Decoder decoder;
  uint64_t bytes_read = 0;
  std::string unsent;  // Replies. Nothing is read while there are any, so one read bounds them.
  bool was_slow = false;
};

using ConnectionPtr = std::shared_ptr<Connection>;

bool HasHungUp(int socket) {
  pollfd watched = {.fd = socket, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

class LegacyListener::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(io_context& loop, Fd socket, Monitor& monitor)
      : loop_(loop), monitor_(monitor), acceptor_(loop, socket.Release()), retry_(loop) {
    acceptor_.non_blocking(true);
    monitor.Add(source_);
  }

  void Accept() {
    for (int turn = 0; turn < kAcceptsPerTurn; ++turn) {
      Fd accepted(accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (accepted) {
        Admit(std::move(accepted));
      } else if (errno == EAGAIN) {
        break;
      } else if (errno != EINTR && errno != ECONNABORTED) {
        source_->LogAnomaly(std::nullopt, "cannot accept a connection; raise the limit on open files");
        retry_.expires_after(kAcceptRetry);
        return retry_.async_wait(Then([this] { Accept(); }));
      }
    }
    acceptor_.async_wait(Descriptor::wait_read, Then([this] { Accept(); }));
  }

 private:
  using Handler = std::function<void(const error_code&)>;

  // A handler that does nothing if its wait was cancelled, or the listener is gone.
  Handler Then(std::function<void()> action) {
    return [alive = weak_from_this(), action = std::move(action)](const error_code& error) {
      if (const auto self = alive.lock(); self && !error) action();
    };
  }

  // The same, and nothing if the connection is gone. Handlers own no connection: `connections_` does.
  Handler Then(const ConnectionPtr& connection, std::function<void(const ConnectionPtr&)> action) {
    return Then([weak = std::weak_ptr(connection), action = std::move(action)] {
      if (const ConnectionPtr open = weak.lock()) action(open);
    });
  }

  void Admit(Fd accepted) {
    ucred peer{};
    socklen_t length = sizeof peer;
    if (getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        connections_.size() >= kMaxConnections || users_[peer.uid].connections >= kMaxConnectionsPerUser) {
      ++source_->counters().refused_connections;
      return source_->LogAnomaly(peer.pid, "connection over the limit");
    }
    ++users_[peer.uid].connections;
    const auto connection = std::make_shared<Connection>(loop_, std::move(accepted), peer);
    connections_[connection.get()] = connection;
    Serve(connection);
  }

  void Close(const ConnectionPtr& connection) {
    --users_[connection->credentials.uid].connections;
    connections_.erase(connection.get());
  }

  void Serve(const ConnectionPtr& connection) {
    const Handler again = Then(connection, [this](const ConnectionPtr& same) { Serve(same); });
    for (int turn = 0; Send(*connection); ++turn) {
      if (turn == kReadsPerTurn) return connection->socket.async_wait(Descriptor::wait_read, again);
      const ssize_t count = recv(connection->socket.native_handle(), buffer_.data(), buffer_.size(), 0);
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        if (connection->decoder.paused_in_query()) AwaitEndOfQuery(connection);
        return connection->socket.async_wait(Descriptor::wait_read, again);
      }
      if (count <= 0) return EndStream(connection);
      connection->bytes_read += count;
      const bool well_formed =
          connection->decoder.Feed({buffer_.data(), static_cast<size_t>(count)}, requests_);
      Dispatch(*connection);
      if (!well_formed) return RefuseStream(connection);
    }
    if (!std::exchange(connection->was_slow, true)) ++source_->counters().slow_readers;
    connection->socket.async_wait(Descriptor::wait_write, again);
  }

  void AwaitEndOfQuery(const ConnectionPtr& connection) {
    connection->pause.expires_after(connection->decoder.frame_size_is_known() ? kLaterQueryPause
                                                                              : kFirstQueryPause);
    connection->pause.async_wait(
        Then(connection, [this, at = connection->bytes_read](const ConnectionPtr& same) {
          char next = 0;
          if (same->bytes_read != at || recv(same->socket.native_handle(), &next, 1, MSG_PEEK) > 0) return;
          same->decoder.EndQuery(requests_);
          Dispatch(*same);
          Send(*same);
        }));
  }

  void EndStream(const ConnectionPtr& connection) {
    if (!connection->decoder.at_frame_end()) ++source_->counters().truncated_frames;
    connection->decoder.EndQuery(requests_);  // It may have closed only its own direction.
    Dispatch(*connection);
    Send(*connection);
    Close(connection);
  }

  void RefuseStream(const ConnectionPtr& connection) {
    ++source_->counters().malformed_streams;
    source_->LogAnomaly(connection->credentials.pid,
                        "closed a connection that sent something other than frames");
    if (connection->peer && connection->peer->client) (*connection->peer->client)->lossy = true;
    Send(*connection);
    Close(connection);
  }

  // False if the client must read before more can be sent.
  static bool Send(Connection& connection) {
    while (!connection.unsent.empty()) {
      const ssize_t count = send(connection.socket.native_handle(), connection.unsent.data(),
                                 connection.unsent.size(), MSG_NOSIGNAL);
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
      // A client that has left without its replies may still have sent reports.
      connection.unsent.erase(0, count < 0 ? std::string::npos : count);
    }
    return true;
  }

  void Dispatch(Connection& connection) {
    source_->counters().frames += requests_.size();
    uint64_t unowned = 0;
    for (const legacy::Request& request : requests_) {
      if (request.is_query()) {
        connection.unsent += legacy::MakeReply(request, SnapshotFor(connection.credentials.uid));
      } else if (!source_->Dump(request)) {
        legacy::Client* client = ClientOf(connection);
        if (client != nullptr) source_->Apply(*client, request);
        unowned += client == nullptr;
      }
    }
    requests_.clear();
    // The last words of a dead process are no loss. Those of a child that kept its connection are.
    if (unowned > 0 && !HasHungUp(connection.socket.native_handle())) {
      source_->counters().dropped_reports += unowned;
      source_->LogAnomaly(connection.credentials.pid, "reports on the connection of a process that has died");
    }
  }

  const Snapshot& SnapshotFor(uint32_t uid) {
    const Nanos now = Now();
    Nanos& next = users_[uid].next_snapshot;
    if (snapshot_ && next > now + kSavedSnapshots * kSnapshotEvery) {
      ++source_->counters().cached_replies;
    } else {
      next = std::max(next, now) + kSnapshotEvery;
      snapshot_ = monitor_.TakeSnapshot();
    }
    return *snapshot_;
  }

  // Null if the process has died.
  legacy::Client* ClientOf(Connection& connection) {
    if (!connection.peer) connection.peer = FindPeer(connection.credentials);
    return connection.peer->client ? &**connection.peer->client : nullptr;
  }

  std::shared_ptr<Peer> FindPeer(const ucred& credentials) {
    const int32_t pid = credentials.pid;
    const auto start = pid > 0 ? StartTicks(pid) : std::nullopt;
    const PeerKey key = {pid, credentials.uid, start};
    if (const auto known = peers_.find(key); known != peers_.end()) return known->second;

    auto peer = std::make_shared<Peer>(loop_, source_);
    if (pid > 0 && peers_.size() < kMaxProcesses) {
      const int pidfd = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
      if (pidfd < 0 && errno == ESRCH) return peer;
      if (pidfd >= 0) {
        peer->death.assign(pidfd);
        peer->death.async_wait(Descriptor::wait_read,
                               Then([this, key] { peers_.extract(key).mapped()->Release(); }));
        peers_[key] = peer;
      }
    }
    Identity identity = pid > 0 ? Identify(pid) : Identity{};
    identity.uid = credentials.uid;
    identity.user = UserName(credentials.uid);
    peer->client = source_->Join(std::move(identity), start && *start < listening_since_ticks_);
    return peer;
  }

  struct User {
    size_t connections = 0;
    Nanos next_snapshot = 0;  // When the snapshots that it has had will have been earned.
  };
  using PeerKey = std::tuple<int32_t, uint32_t, std::optional<uint64_t>>;  // Pid, uid and start.

  io_context& loop_;
  Monitor& monitor_;
  Descriptor acceptor_;
  steady_timer retry_;
  const std::shared_ptr<legacy::LegacySource> source_ = std::make_shared<legacy::LegacySource>();
  const uint64_t listening_since_ticks_ = ReadClock(CLOCK_BOOTTIME) / (kSecond / sysconf(_SC_CLK_TCK));
  std::map<const Connection*, ConnectionPtr> connections_;
  std::map<PeerKey, std::shared_ptr<Peer>> peers_;
  std::map<uint32_t, User> users_;
  std::optional<Snapshot> snapshot_;
  std::array<char, kReadBytes> buffer_{};
  std::vector<legacy::Request> requests_;  // Empty between turns.
};

LegacyListener::LegacyListener(io_context& loop, Fd socket, Monitor& monitor)
    : impl_(std::make_shared<Impl>(loop, std::move(socket), monitor)) {
  impl_->Accept();
}

LegacyListener::~LegacyListener() = default;

}  // namespace ttmem
