#include "server/legacy/listener.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "server/http/access.h"
#include "server/legacy/legacy_log.h"
#include "sources/identity/identity.h"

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
constexpr double kSnapshotsPerSecond = 200;             // Fresh ones, for each user.
// How long a connection's first query may pause at a possible frame size before it is taken to be whole.
// A later query that is shorter than the frames before it is far more likely to be unfinished.
constexpr auto kFirstQueryPause = 10ms, kLaterQueryPause = 2000ms;
constexpr auto kAcceptRetry = 100ms;

// The clock by which the kernel dates a process's start.
uint64_t NowInTicks() { return ReadClock(CLOCK_BOOTTIME) / (kSecond / sysconf(_SC_CLK_TCK)); }

// The process at the other end of one or more connections. Clients never say goodbye and may reconnect, so
// its records last until it dies. If we cannot watch it, as in a pid namespace outside ours, they last as
// long as the connection.
struct Sender {
  Sender(io_context& loop, std::shared_ptr<legacy::LegacySource> records)
      : source(std::move(records)), death(loop) {}
  ~Sender() { Release(); }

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
  uint64_t accepted_ticks = NowInTicks();
  std::shared_ptr<Sender> sender;  // From its first report on.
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
        log_.Anomaly(std::nullopt, "cannot accept a connection; raise the limit on open files");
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
        connections_.size() >= kMaxConnections || connections_by_uid_[peer.uid] >= kMaxConnectionsPerUser) {
      ++source_->counters().refused_connections;
      return log_.Anomaly(peer.pid, "connection over the limit");
    }
    ++connections_by_uid_[peer.uid];
    const auto connection = std::make_shared<Connection>(loop_, std::move(accepted), peer);
    connections_[connection.get()] = connection;
    Serve(connection);
  }

  void Close(const ConnectionPtr& connection) {
    --connections_by_uid_[connection->credentials.uid];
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
    log_.Anomaly(connection->credentials.pid, "closed a connection that sent something other than frames");
    if (connection->sender && connection->sender->client) (*connection->sender->client)->lossy = true;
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
    bool refreshed = false;  // Queries that come together, with no report between them, share a snapshot.
    for (const legacy::Request& request : requests_) {
      if (request.is_query()) {
        if (!std::exchange(refreshed, true)) RefreshSnapshot(connection.credentials.uid);
        connection.unsent += legacy::MakeReply(request, snapshot_);
      } else if (request.is_dump()) {
        log_.Dump(request, *source_);
      } else if (legacy::Client* client = ClientOf(connection)) {
        log_.Report(*client, request, source_->Apply(*client, request));
        refreshed = false;
      } else {
        ++unowned;
      }
    }
    requests_.clear();
    // The last words of a dead process are no loss. Those of a child that kept its connection are.
    if (unowned > 0 && !HasHungUp(connection.socket.native_handle())) {
      source_->counters().dropped_reports += unowned;
      log_.Anomaly(connection.credentials.pid, "reports on the connection of a process that has died");
    }
  }

  void RefreshSnapshot(uint32_t uid) {
    const std::string user = std::to_string(uid);
    if (!limiter_.Allow(user, Now())) {
      ++source_->counters().cached_replies;
      return;
    }
    const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
    snapshot_ = monitor_.TakeSnapshot();
    limiter_.Charge(user, ReadClock(CLOCK_THREAD_CPUTIME_ID) - start);
  }

  // Null if the process has died.
  legacy::Client* ClientOf(Connection& connection) {
    if (!connection.sender) connection.sender = FindSender(connection);
    return connection.sender->client ? &**connection.sender->client : nullptr;
  }

  std::shared_ptr<Sender> FindSender(const Connection& connection) {
    const int32_t pid = connection.credentials.pid;
    const uint32_t uid = connection.credentials.uid;
    const auto start = pid > 0 ? StartTicks(pid) : std::nullopt;
    auto sender = std::make_shared<Sender>(loop_, source_);
    if (start > connection.accepted_ticks) return sender;  // It has died, and another process has its pid.
    const SenderKey key = {pid, uid, start};
    if (const auto known = senders_.find(key); known != senders_.end()) return known->second;

    if (pid > 0 && senders_.size() < kMaxProcesses) {
      const int pidfd = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
      if (pidfd < 0 && errno == ESRCH) return sender;
      if (pidfd >= 0) {
        sender->death.assign(pidfd);
        sender->death.async_wait(Descriptor::wait_read,
                                 Then([this, key] { senders_.extract(key).mapped()->Release(); }));
        senders_[key] = sender;
      }
    }
    Identity identity = pid > 0 ? Identify(pid) : Identity{};
    identity.uid = uid;
    identity.user = UserName(uid);
    const bool may_predate_us = !start || *start < listening_since_ticks_;
    sender->client = source_->Join(std::move(identity), may_predate_us);
    return sender;
  }

  using SenderKey = std::tuple<int32_t, uint32_t, std::optional<uint64_t>>;  // Pid, uid and start.

  io_context& loop_;
  Monitor& monitor_;
  Descriptor acceptor_;
  steady_timer retry_;
  const std::shared_ptr<legacy::LegacySource> source_ = std::make_shared<legacy::LegacySource>();
  const uint64_t listening_since_ticks_ = NowInTicks();
  std::map<const Connection*, ConnectionPtr> connections_;
  std::map<SenderKey, std::shared_ptr<Sender>> senders_;
  std::map<uint32_t, size_t> connections_by_uid_;
  RateLimiter limiter_{kSnapshotsPerSecond};
  Snapshot snapshot_;  // The latest. A user's first query always renews it.
  LegacyLog log_;
  std::array<char, kReadBytes> buffer_{};
  std::vector<legacy::Request> requests_;  // Empty between turns.
};

LegacyListener::LegacyListener(io_context& loop, Fd socket, Monitor& monitor)
    : impl_(std::make_shared<Impl>(loop, std::move(socket), monitor)) {
  impl_->Accept();
}

LegacyListener::~LegacyListener() = default;

}  // namespace ttmem
