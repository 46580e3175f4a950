#include "client/connection.h"

#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/units.h"

namespace ttmem {
namespace {

constexpr int kChunkBytes = 16 << 10;
constexpr Nanos kCancelInterval = 100 * kMillisecond;

std::string TlsReason() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return reason != nullptr ? reason : "the connection was closed";
}

}  // namespace

Connection::Connection(const Url& url, const HttpRequest& request)
    : url_(url), request_(request), deadline_(Now() + request.timeout) {
  Dial();
  if (url.tls) StartTls();
}

void Connection::Dial() {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(url_.host.c_str(), url_.port.c_str(), &hints, &found); error != 0) {
    throw Error(url_.authority + " is unreachable: " + gai_strerror(error));
  }
  const std::shared_ptr<addrinfo> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    socket_.Reset(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket_ && connect(socket_.get(), address->ai_addr, address->ai_addrlen) == 0) return;
    error = errno;
    if (error != EINPROGRESS) continue;
    error = ETIMEDOUT;
    // A silent address must leave time for the next.
    if (!Await(POLLOUT, address->ai_next != nullptr ? (Now() + deadline_) / 2 : deadline_)) continue;
    socklen_t size = sizeof error;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error == 0) return;
  }
  errno = error;
  throw SystemError(url_.authority + " is unreachable");
}

// OpenSSL works on memory, not on the socket, where its writes could raise SIGPIPE.
template <typename Step>
bool Connection::Pump(Step step) {
  for (;;) {
    ERR_clear_error();
    const int result = step();
    if (result <= 0 && SSL_get_error(tls_.get(), result) != SSL_ERROR_WANT_READ) return false;
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(tls_.get())), '\0');
    BIO_read(SSL_get_wbio(tls_.get()), bytes.data(), static_cast<int>(bytes.size()));
    SendPlain(bytes);
    if (result > 0) return true;
    bytes = ReceivePlain();
    if (bytes.empty()) return false;
    BIO_write(SSL_get_rbio(tls_.get()), bytes.data(), static_cast<int>(bytes.size()));
  }
}

void Connection::StartTls() {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) throw Error("cannot start TLS: " + TlsReason());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (request_.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context.get());
  } else if (SSL_CTX_load_verify_locations(context.get(), request_.ca_file.c_str(), nullptr) != 1) {
    throw Error("cannot read PEM certificates from " + request_.ca_file);
  }
  tls_.reset(SSL_new(context.get()), SSL_free);
  if (!tls_) throw Error("cannot start TLS: " + TlsReason());
  SSL* tls = tls_.get();
  SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), url_.host.c_str()) != 1) {
    if (SSL_set1_host(tls, url_.host.c_str()) != 1) throw Error("cannot start TLS: " + TlsReason());
    SSL_set_tlsext_host_name(tls, url_.host.c_str());
  }
  if (Pump([&] { return SSL_connect(tls); })) return;
  if (const long verdict = SSL_get_verify_result(tls); verdict != X509_V_OK) {
    throw Error(url_.authority + " has a bad certificate: " + X509_verify_cert_error_string(verdict));
  }
  throw Error("TLS with " + url_.authority + " failed (" + TlsReason() + "); does it serve plain http://?");
}

void Connection::Send(std::string_view bytes) {
  if (!tls_) return SendPlain(bytes);
  size_t written = 0;
  if (!Pump([&] { return SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written); })) {
    throw Error("cannot send to " + url_.authority + ": " + TlsReason());
  }
}

std::string Connection::Receive() {
  if (!tls_) return ReceivePlain();
  std::string bytes(kChunkBytes, '\0');
  size_t count = 0;
  const bool more = Pump([&] { return SSL_read_ex(tls_.get(), bytes.data(), bytes.size(), &count); });
  if (!more && ERR_peek_error() != 0) throw Error("TLS with " + url_.authority + " failed: " + TlsReason());
  bytes.resize(more ? count : 0);
  return bytes;
}

bool Connection::Await(short events, Nanos deadline) const {
  for (Nanos left = deadline - Now(); left > 0; left = deadline - Now()) {
    if (request_.cancel != nullptr && *request_.cancel) {
      throw Error("the request to " + url_.authority + " was cancelled");
    }
    pollfd wanted{.fd = socket_.get(), .events = events};
    if (poll(&wanted, 1, static_cast<int>(std::min(left, kCancelInterval) / kMillisecond) + 1) > 0)
      return true;
  }
  return false;
}

void Connection::AwaitOrThrow(short events) const {
  if (Await(events, deadline_)) return;
  throw Error(url_.authority + " did not answer within " + FormatDuration(request_.timeout));
}

void Connection::SendPlain(std::string_view bytes) {
  while (!bytes.empty()) {
    AwaitOrThrow(POLLOUT);
    const ssize_t count = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) throw SystemError("cannot send to " + url_.authority);
    if (count > 0) bytes.remove_prefix(count);
  }
}

std::string Connection::ReceivePlain() {
  std::string bytes(kChunkBytes, '\0');
  for (;;) {
    AwaitOrThrow(POLLIN);
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (count >= 0) return bytes.resize(count), bytes;
    if (errno == ECONNRESET) return "";
    if (errno != EAGAIN) throw SystemError("cannot receive from " + url_.authority);
  }
}

}  // namespace ttmem
