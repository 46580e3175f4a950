// Serves HTTP/1.1 on an event loop. Whatever a client does, it costs that client alone, and is counted.
#pragma once

#include "base/fd.h"
#include "model/counters.h"
#include "server/event_loop.h"
#include "server/http/message.h"

namespace ttmem {

struct HttpLimits {
  // At either limit, a connection that waits for a request makes room; failing that, the new one is refused.
  size_t connections = 4096;
  size_t connections_per_user = 256;
  size_t request_bytes = 16 << 10;
  size_t unsent_bytes_per_user = 64 << 20;  // Above this, the user's next requests are refused.
  size_t unsent_bytes_per_stream = 4 << 20;
  Nanos patience = 30 * kSecond;  // For a whole request, and for any progress in reading a response.
};

struct TlsFiles {
  std::string certificate, key;  // PEM.
};

class HttpServer {
 public:
  // The handler is given GET and HEAD requests, and must not throw. The loop must outlive the server.
  using Handler = std::function<Response(const Request&)>;
  HttpServer(EventLoop& loop, Handler handler, HttpLimits limits = {});
  ~HttpServer();

  // Takes a listening socket, Unix or TCP. Throws an Error if the TLS files are unusable.
  void Serve(Fd socket, const std::optional<TlsFiles>& tls = std::nullopt);
  const Counters& counters() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ttmem
