#include "server/http/http_server.h"

#include <fmt/core.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <deque>
#include <list>

#include "server/http/sockets.h"

namespace ttmem {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;
using Parser = http::request_parser<http::empty_body>;

std::string Text(boost::beast::string_view view) { return {view.data(), view.size()}; }

std::string Head(const Response& response, bool keep_alive) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
      "Connection: {}\r\n",
      response.status, Text(http::obsolete_reason(http::int_to_status(response.status))),
      response.content_type, keep_alive ? "keep-alive" : "close");
  if (!response.stream) head += fmt::format("Content-Length: {}\r\n", response.body.size());
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

class Connection;

// What the connections of a server share.
struct Shared {
  HttpServer::Handler handler;
  HttpLimits limits;
  Counters counters;
  std::list<Connection*> open;  // Least recently answered first.

  size_t UnsentBytes(const std::string& user) const;
  // False if a limit is reached and no connection can give way.
  bool MakeRoom(const std::string& user);
};

// Kept alive by its pending read or write, and while it is open by its timer.
class Connection : public ResponseStream, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, Socket socket, Peer peer)
      : shared_(shared),
        socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        peer_(std::move(peer)),
        user_(peer_.name()) {}

  void Start(asio::ssl::context* tls) {
    place_ = shared_.open.insert(shared_.open.end(), this);
    if (tls == nullptr) return AwaitRequest();
    ResetTimer();
    tls_.emplace(socket_, *tls);
    tls_->async_handshake(asio::ssl::stream_base::server,
                          [self = shared_from_this()](const ErrorCode& error) {
                            if (error || !self->socket_.is_open())
                              return self->Close(Counter::kHttpTlsFailures);
                            self->AwaitRequest();
                          });
  }

  void Send(std::string text) override {
    if (unsent_bytes_ > shared_.limits.unsent_bytes_per_stream) return Close(Counter::kHttpSlowReaders);
    Queue(std::move(text));
  }

  void Close(std::optional<Counter> counter = std::nullopt) {
    if (!socket_.is_open()) return;
    if (counter) ++shared_.counters[*counter];
    shared_.open.erase(place_);
    socket_.close();
    timer_.cancel();
  }

  const std::string& user() const { return user_; }
  size_t unsent_bytes() const { return unsent_bytes_; }
  bool idle() const { return output_.empty() && after_ < After::kStream; }

 private:
  enum class After : uint8_t { kClose, kNextRequest, kStream, kAnswer };

  void ResetTimer() {
    timer_.expires_after(std::chrono::nanoseconds(shared_.limits.patience));
    timer_.async_wait([self = shared_from_this()](const ErrorCode& error) {
      if (!error && self->socket_.is_open()) self->OnTimeout();
    });
  }

  void OnTimeout() {
    if (!output_.empty()) return Close(Counter::kHttpSlowReaders);
    if (after_ >= After::kStream) return ResetTimer();
    Close(input_.empty() ? std::nullopt : std::optional(Counter::kHttpBadRequests));
  }

  void AwaitRequest() {
    parser_.emplace();
    parser_->header_limit(shared_.limits.request_bytes);
    ResetTimer();
    Parse();
  }

  void Parse() {
    ErrorCode error = http::error::need_more;
    if (!input_.empty())
      input_.erase(0, parser_->put(asio::const_buffer(input_.data(), input_.size()), error));
    if (error == http::error::need_more) return Read();
    if (error == http::error::header_limit) {
      return Reject(431, fmt::format("a request may have at most {} bytes", shared_.limits.request_bytes));
    }
    if (error) return Reject(400, "this is not an HTTP request: " + error.message());
    const http::verb method = parser_->get().method();
    if (method != http::verb::get && method != http::verb::head) {
      return Reject(405, "only GET and HEAD are served");
    }
    if (!parser_->is_done()) return Reject(400, "a request may not have a body");
    Answer(parser_->get());
  }

  void Read() {
    auto done = [self = shared_from_this()](const ErrorCode& error, size_t count) {
      if (error || !self->socket_.is_open()) {
        return self->Close(self->input_.empty() ? std::nullopt : std::optional(Counter::kHttpBadRequests));
      }
      self->input_.append(self->block_.data(), count);
      self->Parse();
    };
    const asio::mutable_buffer block(block_.data(), block_.size());
    tls_ ? tls_->async_read_some(block, std::move(done)) : socket_.async_read_some(block, std::move(done));
  }

  void Reject(int status, std::string_view message, Counter counter = Counter::kHttpBadRequests) {
    ++shared_.counters[counter];
    const Response response = ErrorResponse(status, message);
    after_ = After::kClose;
    Queue(Head(response, false) + response.body);
  }

  void Answer(const Parser::value_type& message) {
    shared_.open.splice(shared_.open.end(), shared_.open, place_);
    if (RejectsSlowReader()) return;
    Response response = shared_.handler({.peer = peer_,
                                         .method = Text(message.method_string()),
                                         .target = Text(message.target()),
                                         .host = Text(message[http::field::host]),
                                         .authorization = Text(message[http::field::authorization]),
                                         .accept = Text(message[http::field::accept])});
    if (!response.deferred) return Respond(std::move(response));
    after_ = After::kAnswer;
    response.deferred([self = shared_from_this()](Response late) {
      if (self->socket_.is_open() && !self->RejectsSlowReader()) self->Respond(std::move(late));
    });
  }

  bool RejectsSlowReader() {
    if (shared_.UnsentBytes(user_) <= shared_.limits.unsent_bytes_per_user) return false;
    Reject(429, "read the answers to your earlier requests first", Counter::kHttpSlowReaders);
    return true;
  }

  void Respond(Response response) {
    const bool keep_alive = parser_->get().keep_alive() && !response.stream;
    after_ = keep_alive ? After::kNextRequest : After::kClose;
    Queue(Head(response, keep_alive));
    if (parser_->get().method() == http::verb::head) return;
    Queue(std::move(response.body));
    if (!response.stream) return;
    after_ = After::kStream;
    response.stream(weak_from_this());
  }

  void Queue(std::string text) {
    if (!socket_.is_open() || text.empty()) return;
    unsent_bytes_ += text.size();
    output_.push_back(std::move(text));
    if (output_.size() == 1) Write();
  }

  void Write() {
    ResetTimer();
    auto done = [self = shared_from_this()](const ErrorCode& error, size_t count) {
      if (error || !self->socket_.is_open()) return self->Close();
      self->OnWritten(count);
    };
    const asio::const_buffer rest(output_.front().data() + written_, output_.front().size() - written_);
    tls_ ? tls_->async_write_some(rest, std::move(done)) : socket_.async_write_some(rest, std::move(done));
  }

  void OnWritten(size_t count) {
    unsent_bytes_ -= count;
    written_ += count;
    if (written_ == output_.front().size()) {
      output_.pop_front();
      written_ = 0;
    }
    if (!output_.empty()) return Write();
    if (after_ == After::kNextRequest) return AwaitRequest();
    if (after_ == After::kClose) Close();
  }

  Shared& shared_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  asio::steady_timer timer_;
  Peer peer_;
  std::string user_;
  std::list<Connection*>::iterator place_;

  std::array<char, 2048> block_;
  std::string input_;
  std::optional<Parser> parser_;

  std::deque<std::string> output_;
  size_t written_ = 0;  // Of the first of output_.
  size_t unsent_bytes_ = 0;
  After after_ = After::kClose;
};

size_t Shared::UnsentBytes(const std::string& user) const {
  size_t bytes = 0;
  for (const Connection* connection : open) {
    if (connection->unsent_bytes() > 0 && connection->user() == user) bytes += connection->unsent_bytes();
  }
  return bytes;
}

bool Shared::MakeRoom(const std::string& user) {
  const auto own = [&](const Connection* connection) { return connection->user() == user; };
  const bool user_is_full =
      static_cast<size_t>(std::count_if(open.begin(), open.end(), own)) >= limits.connections_per_user;
  if (!user_is_full && open.size() < limits.connections) return true;
  const auto victim = std::find_if(open.begin(), open.end(), [&](const Connection* connection) {
    return connection->idle() && (!user_is_full || own(connection));
  });
  if (victim == open.end()) return false;
  (*victim)->Close(Counter::kHttpConnectionsEvicted);
  return true;
}

asio::ssl::context LoadTls(const TlsFiles& files) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  // Without this, a key that has a password would wait for one at the terminal.
  SSL_CTX_set_default_passwd_cb(context.native_handle(), [](char*, int, int, void*) { return 0; });
  for (const std::string& path : {files.certificate, files.key}) {
    if (access(path.c_str(), R_OK) != 0) throw SystemError("cannot read " + path);
  }
  if (SSL_CTX_use_certificate_chain_file(context.native_handle(), files.certificate.c_str()) != 1) {
    throw Error(files.certificate + " is not a certificate in PEM form");
  }
  if (SSL_CTX_use_PrivateKey_file(context.native_handle(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    throw Error(files.key + " is not the key of " + files.certificate + ", in PEM form with no password");
  }
  return context;
}

class Listener {
 public:
  Listener(asio::io_context& context, Shared& shared, Fd socket, const std::optional<TlsFiles>& tls)
      : context_(context), shared_(shared), socket_(context, socket.Release()), pause_(context) {
    if (tls) tls_.emplace(LoadTls(*tls));
    Wait();
  }

 private:
  void Wait() {
    socket_.async_wait(asio::posix::descriptor_base::wait_read, [this](const ErrorCode& error) {
      if (!error) Accept();
    });
  }

  // By accept4(), since Asio's own would leave the socket open in the commands that a server starts.
  void Accept() {
    sockaddr_storage address{};
    socklen_t length = sizeof address;
    Fd client(accept4(socket_.native_handle(), reinterpret_cast<sockaddr*>(&address), &length,
                      SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!client && errno != EAGAIN && errno != ECONNABORTED) return Pause();
    Wait();
    if (client) Admit(std::move(client), address.ss_family);
  }

  // Out of descriptors: the socket stays readable, and waiting on it would spin.
  void Pause() {
    ++shared_.counters[Counter::kHttpAcceptFailures];
    pause_.expires_after(std::chrono::milliseconds(100));
    pause_.async_wait([this](const ErrorCode& error) {
      if (!error) Wait();
    });
  }

  void Admit(Fd client, int family) {
    std::optional<Peer> peer = PeerOf(client);
    if (!peer) return;
    if (!shared_.MakeRoom(peer->name())) {
      ++shared_.counters[Counter::kHttpConnectionsRefused];
      const Response response = ErrorResponse(503, "too many connections");
      const std::string text = Head(response, false) + response.body;
      if (!tls_) send(client.get(), text.data(), text.size(), MSG_NOSIGNAL);
      return;
    }
    Socket socket(context_, asio::generic::stream_protocol(family, 0), client.Release());
    std::make_shared<Connection>(shared_, std::move(socket), std::move(*peer))
        ->Start(tls_ ? &*tls_ : nullptr);
  }

  asio::io_context& context_;
  Shared& shared_;
  asio::posix::stream_descriptor socket_;
  asio::steady_timer pause_;
  std::optional<asio::ssl::context> tls_;
};

}  // namespace

class HttpServer::Impl {
 public:
  asio::io_context& context;
  Shared shared;
  std::list<Listener> listeners;
};

HttpServer::HttpServer(EventLoop& loop, Handler handler, HttpLimits limits)
    : impl_(new Impl{loop.context(), {std::move(handler), limits}}) {}

HttpServer::~HttpServer() {
  while (!impl_->shared.open.empty()) impl_->shared.open.front()->Close();
}

void HttpServer::Serve(Fd socket, const std::optional<TlsFiles>& tls) {
  impl_->listeners.emplace_back(impl_->context, impl_->shared, std::move(socket), tls);
}

const Counters& HttpServer::counters() const { return impl_->shared.counters; }

}  // namespace ttmem
